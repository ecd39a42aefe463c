"""Read matrices from files of any format, and make a System of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import FileFormatError, ModelError
from dashpot._files.matrices.alignment import ROLES, aligned
from dashpot._files.matrices.complex_stiffness import require_real, split_loss
from dashpot._files.matrices.formats import detect_format, read_matrices
from dashpot._files.matrices.picking import (
    pick_named,
    pick_only,
    pick_role,
    unused_structural_damping,
    warn_of_structural_damping,
)
from dashpot._files.matrices.plain import matrix_table
from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._files.records import reader as records
from dashpot._files.tables.dialects import using_decimal
from dashpot._files.text import (
    ContentError,
    InputFile,
    PathLike,
    as_path,
    errors_in,
    opened,
    split_name,
)
from dashpot._linalg.digits import evident_precision
from dashpot._messages import advice, warn
from dashpot._model.checks.matrices import triangle_sides
from dashpot._model.dofs import DofTable
from dashpot._model.materials.material import Material
from dashpot._model.materials.moduli import LossFactor
from dashpot._model.origin import Origin
from dashpot._model.system import System, system_from


def read_matrix(path: PathLike, *, name: str | None = None, decimal: str | None = None) -> Array:
    """Read one matrix from a file.

    The format is recognised by the content: Matrix Market, Harwell-Boeing, Nastran OUTPUT4 or
    DMIG, Abaqus, CalculiX, MATLAB, NumPy, Excel, CSV or plain text.

    Parameters
    ----------
    path : str or path-like
        The file. ``"model.mat:Kr"`` is short for ``"model.mat", name="Kr"``.
    name : str, optional
        Which matrix to read, in a file that holds several. "Kr.real" and "Kr.imag" are the parts
        of a complex one.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a table that leaves it open, as one with "250,000" can.

    Returns
    -------
    numpy.ndarray or scipy.sparse.csr_array
        The whole matrix, even if the file stores one triangle. It is sparse if stored so.

    Examples
    --------
    >>> import dashpot as dp
    >>> import numpy as np
    >>> np.savez("model.npz", M=np.eye(2), K=[[30, -10], [-10, 10]])
    >>> dp.read_matrix("model.npz", name="K")
    array([[ 30., -10.],
           [-10.,  10.]])
    """
    if not isinstance(name, str | None):
        raise FileFormatError(f"name is the name of a matrix in the file, as text, not {name!r}.")
    with using_decimal(decimal):
        return read_stored(as_path(path), name).array


def read_stored(path: Path, name: str | None = None) -> StoredMatrix:
    """Return the matrix of `read_matrix`, with what its file says about it."""
    with opened(path, name, takes_name=True) as file:
        if file.is_workbook and file.name is None:
            file = file.part(file.sheet.title)
        matrices = matrices_in(file)
        matrix = pick_only(matrices) if file.name is None else pick_named(matrices, file.name)
        is_typed = matrix.is_square and (file.is_workbook or detect_format(file) is matrix_table)
    if is_typed and (sides := triangle_sides(matrix.array)):
        warn(
            f"{path}: every entry {'below' if sides[0] else 'above'} the diagonal is zero, and was "
            "taken so. If this is half of a symmetric matrix, fill in the other half."
        )
    return matrix


def matrices_in(file: InputFile) -> list[StoredMatrix]:
    """Every matrix in a file. A record's rows of values would pass for one."""
    is_plain = not file.is_workbook and detect_format(file) in (None, matrix_table)
    if is_plain and any(known.recognises(file) for known in records.FORMATS):
        way = advice("Read it with read_record.", "Give it as --ground.", needs="ground")
        raise ContentError(
            f"this is a ground motion record, not a model or a matrix. {way}".strip()
        )
    return read_matrices(file)


def read_system(
    *,
    M: PathLike,
    K: PathLike,
    C: PathLike | None = None,
    drop_supports: bool | None = None,
    triangular: str | None = None,
    K4: PathLike | None = None,
    loss_factor: float | None = None,
    decimal: str | None = None,
) -> System:
    """Read M q'' + C q' + K q = f from one file for each matrix.

    The files may have any format that `read_matrix` reads. ``"model.mat:Kr"`` names one matrix
    in a file that holds several. Matrices with DOF labels are aligned by them.

    Parameters
    ----------
    M : str or path-like
        The file of the mass matrix, or "identity" for M = I.
    K : str or path-like
        The file of the stiffness matrix. The imaginary part of a complex one becomes a loss-factor
        material, unless it is named as in ``"model.mat:K.real"``.
    C : str or path-like, optional
        The file of the damping matrix. Without it, there is no viscous damping.
    drop_supports, triangular : optional
        As in `System`: whether to leave out the rows of supports, and what a lone triangle means.
    K4 : str or path-like, optional
        The file of a structural damping matrix, such as Nastran's K4AA. The stiffness is K + iK4.
    loss_factor : float, optional
        One loss factor on all of K, as a fraction, such as Nastran's PARAM,G. It adds to K4.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a table that leaves it open, as one with "250,000" can.

    Returns
    -------
    System
        The model, with the DOF labels and the precision that the files show.

    Examples
    --------
    >>> import dashpot as dp
    >>> import numpy as np
    >>> np.savetxt("mass.txt", [[2, 0], [0, 1]])
    >>> np.savetxt("stiffness.txt", [[30, -10], [-10, 10]])
    >>> dp.read_system(M="mass.txt", K="stiffness.txt").M
    array([[2., 0.],
           [0., 1.]])
    """
    paths = {"M": M, "K": K} | {role: x for role, x in (("C", C), ("K4", K4)) if x is not None}
    damping = None if loss_factor is None else LossFactor(eta=loss_factor)
    sources = {role: as_path(path) for role, path in paths.items()}
    if means_identity(M):
        del sources["M"]
    with using_decimal(decimal):
        picked = read_roles(sources)
    try:
        return system_of(
            picked, damping=damping, drop_supports=drop_supports, triangular=triangular
        )
    except ModelError as error:
        origins = ", ".join(f"{role} from {path}" for role, path in paths.items())
        raise ModelError(f"{error} (Read {origins}.)") from None


def means_identity(reference: object, folder: Path = Path()) -> bool:
    """Whether a mass matrix is given as "identity", and no file is really called that."""
    return str(reference).lower() == "identity" and not os.path.isfile(folder / str(reference))


def read_roles(sources: Mapping[str, Path | StoredMatrix]) -> dict[str, StoredMatrix]:
    """Return the matrix for each role, such as "K", reading each file once. M defaults to I."""
    files: dict[Path, InputFile] = {}
    contents: dict[Path, list[StoredMatrix]] = {}

    def read(reference: Path, role: str) -> StoredMatrix:
        path, name = split_name(reference)
        if path not in files:
            with opened(path) as file:
                files[path] = file
        with errors_in(path):
            if name and files[path].is_workbook:  # Its other sheets may hold anything.
                return pick_only(read_matrices(files[path].part(name)))
            if path not in contents:
                contents[path] = matrices_in(files[path])
            matrices = contents[path]
            return pick_named(matrices, name) if name else pick_role(matrices, role, path)

    picked = {role: read(s, role) if isinstance(s, Path) else s for role, s in sources.items()}
    for path, matrices in contents.items() if "K" in picked and "K4" not in picked else ():
        if unused := unused_structural_damping(matrices, picked["K"]):
            warn_of_structural_damping(path, unused, picked["K"], {"K4": f"{path}:{unused.name}"})
    if "M" in picked or "K" not in picked:
        return picked
    K, size = picked["K"], picked["K"].shape[0]
    identity = sparse.eye_array(size, format="csr") if sparse.issparse(K.array) else np.eye(size)
    return {"M": StoredMatrix(identity, labels=K.labels), **picked}


def system_of(
    picked: Mapping[str, StoredMatrix],
    make_materials: Callable[[Sequence[str], Mapping[str, Array]], list[Material]] | None = None,
    **arguments: Any,
) -> System:
    """Return the System of matrices read as "M", "K" and perhaps "C" and "K4".

    Any other matrix is a material's. `make_materials` gets the DOFs, and all the matrices on them.
    """
    require_real(picked)
    # Nastran writes a K4 of one zero where no element has structural damping.
    picked = {role: m for role, m in picked.items() if role != "K4" or (m.array != 0).sum()}
    precision, digits = _rounding(picked)
    arrays, dofs = aligned(picked)
    found = {role: arrays[role] for role in "MC" if role in arrays}
    found["K"], materials = split_loss(arrays["K"], arrays.get("K4"), picked["K"].name)
    settings = {"dofs": dofs, "precision": precision or None, "drop_supports": None} | arguments
    if make_materials:
        labels = DofTable(settings["dofs"], arrays["M"].shape[0]).labels  # type: ignore[arg-type]
        materials = [*make_materials(labels, arrays), *materials]
    return system_from(Origin(digits=digits), **found, materials=materials, **settings)


def _rounding(picked: Mapping[str, StoredMatrix]) -> tuple[float, int | None]:
    """The precision of the coarsest part of the stiffness, and the digits that its file shows."""
    # Rigid modes are judged on the stiffness, so a coarsely rounded M must not set the precision.
    parts = [matrix for role, matrix in picked.items() if role == "K" or role not in ROLES]
    others = [picked[role].array for role in "MC" if role in picked]
    precisions = (
        evident_precision(part.array, *others) if part.precision is None else part.precision
        for part in parts
    )
    digits = [0 if part.precision == 0 else part.digits for part in parts]
    fewest = min(filter(None, digits), default=None if None in digits else 0)
    return max(filter(None, precisions), default=0.0), fewest
