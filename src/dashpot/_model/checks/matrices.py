"""Checks on the matrices that a user hands in."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, entries_above, stored_entries
from dashpot._messages import advice, argument, listed, set_within, warn

_whole_names: ContextVar[Collection[str]] = ContextVar("whole matrices", default=())


def require_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse a text option that is not one of `choices`, whatever its type."""
    if not isinstance(value, str) or value not in choices:
        raise ModelError(f"{argument(name)} is one of {', '.join(choices)}, not {value!r}.")


def real_square_matrix(given: Any, name: str) -> Matrix:
    """A float copy of a matrix, as an ndarray or a CSR array."""
    if not sparse.issparse(given):
        try:
            given = np.asarray(given)
            if given.dtype.kind == "O":
                given = given.astype(complex)
        except (TypeError, ValueError) as error:
            raise ModelError(
                f"{name} is not a matrix of numbers with rows of equal length ({error})."
            ) from None
        if given.size == 1:
            given = given.reshape(1, 1)
    if given.dtype.kind not in "biufc":
        raise ModelError(f"{name} must hold numbers. To read it from a file, use read_system.")
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.shape[0]:
        hint = " For a diagonal matrix, use numpy.diag." if given.ndim == 1 else ""
        raise ModelError(f"{name} must be a square matrix, but has shape {given.shape}.{hint}")
    if sparse.issparse(given):
        given = sparse.csr_array(given, copy=True)
        given.sum_duplicates()
        given.eliminate_zeros()
    if not np.isfinite(_values(given)).all():
        value, place = _first(given, ~np.isfinite(_values(given)))
        raise ModelError(f"{name} has {value} at {place}. Every entry must be a finite number.")
    if given.dtype.kind == "c":
        if _values(given).imag.any():
            value, place = _first(given, _values(given).imag != 0)
            raise ModelError(
                f"{name} is complex: it has {value} at {place}. Only the system's K may be, "
                "and its imaginary part is then a loss-factor material."
            )
        given = given.real.copy()
    if sparse.issparse(given):
        return given.astype(float, copy=False)
    return np.array(given, float, order="C")


def _values(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.data)


def _first(matrix: Matrix, is_bad: Array) -> tuple[Any, str]:
    first = int(is_bad.argmax())
    if isinstance(matrix, np.ndarray):
        row, column = divmod(first, len(matrix))
    else:
        row, column = matrix.tocoo().row[first], matrix.indices[first]
    return _values(matrix).flat[first], f"row {row + 1}, column {column + 1}"


def require_same_size(matrix: Matrix, name: str, M: Matrix) -> None:
    """Refuse a matrix whose size is not M's."""
    if matrix.shape != M.shape:
        raise ModelError(
            f"{name} has {matrix.shape[0]} rows but M has {M.shape[0]}. "
            "Were both exported with the same supports applied?"
        )


def triangle_sides(matrix: Matrix) -> tuple[int, int] | None:
    """The numbers of entries above and below the diagonal, if only one side has any."""
    if isinstance(matrix, np.ndarray):
        if matrix.diagonal(1).any() and matrix.diagonal(-1).any():
            return None
        rows, columns = np.nonzero(matrix)
    else:
        rows, columns, values = stored_entries(matrix)
        rows, columns = rows[values != 0], columns[values != 0]
    above, below = np.count_nonzero(rows < columns), np.count_nonzero(rows > columns)
    return (int(above), int(below)) if bool(above) != bool(below) else None


def known_whole(names: Collection[str]) -> AbstractContextManager[None]:
    """Within the block, the matrices of these names are one-sided only by chance, and are kept."""
    return set_within(_whole_names, names)


def whole_matrix(matrix: Matrix, name: str, triangular: str | None) -> Matrix:
    """The matrix, with a lone triangle kept or mirrored as `triangular` says, or else refused."""
    is_kept = triangular == "keep" or (triangular is None and name in _whole_names.get())
    if is_kept or (sides := triangle_sides(matrix)) is None:
        return matrix
    if triangular == "mirror":
        whole = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
        return sparse.csr_array(whole) if sparse.issparse(matrix) else np.asarray(whole)
    full, empty = ("above", "below") if sides[0] else ("below", "above")
    raise ModelError(
        f"{name} has entries {full} its diagonal and none {empty}: it looks like one "
        f"triangle of a symmetric matrix. If so, give {argument('triangular', 'mirror')}. If it "
        f"really is one-sided, give {argument('triangular', 'keep')}."
    )


def support_rows(matrices: Mapping[str, Matrix], has_damper: Array) -> tuple[Array, Array]:
    """Which rows look like supports that an FE program left in, and which are empty.

    A support is cut off from the other DOFs, with a placeholder on the diagonal of K: the same as
    that of M, or a 1 among far larger entries.
    """

    def is_alone(matrix: Matrix) -> Array:
        is_entry = matrix != 0
        counts = np.asarray(is_entry.sum(axis=0) + is_entry.sum(axis=1)).ravel()
        return np.asarray(counts == 2 * is_entry.diagonal())

    m, k = matrices["M"].diagonal(), matrices["K"].diagonal()
    is_suspect = ((k == m) | (k == 1)) & ~has_damper
    if not is_suspect.any():
        return is_suspect, is_suspect
    is_cut = is_alone(matrices["K"])
    is_apart = is_suspect & is_cut & is_alone(matrices["M"])
    is_empty = is_apart & (k == 0)
    if (C := matrices.get("C")) is not None:
        is_apart &= is_alone(C)
        is_empty &= is_apart & (C.diagonal() == 0)
    if is_cut.all():
        return np.zeros_like(is_cut), is_empty
    # A damped unit oscillator is at home in a model of unit size.
    if C is not None and np.median(np.abs(k[~is_cut])) <= 10 * np.median(m[~is_cut]):
        is_apart &= C.diagonal() == 0
    is_token = is_suspect & is_cut & (k == 1) & (np.median(np.abs(k[~is_cut])) > 1e3)
    return (is_apart & (k == m) & (k != 0)) | is_token, is_empty


def warn_of_supports(is_support: Array, M: Matrix, K: Matrix, labels: Sequence[str]) -> None:
    """Name the supports that have mass, since each of those adds a false mode."""
    if len(rows := np.flatnonzero(is_support & (M.diagonal() > 0))):
        omega = np.sqrt(abs(K.diagonal()[rows[0]]) / M.diagonal()[rows[0]])
        warn(
            f"The rows of {listed([labels[row] for row in rows.tolist()])} look like supports "
            "left in an export: K holds only a placeholder on their diagonal, which "
            f"gives false modes, as at ω = {omega:.4g}. To leave them out, give {_drop()}; if they "
            f"are meant, give {advice('drop_supports=False', '--keep-supports')}."
        )


def _drop() -> str:
    return advice("drop_supports=True", "--drop-supports")


def refuse_negative_mass(M: Matrix, labels: Sequence[str]) -> None:
    """Refuse what the diagonal shows; the eigensolvers find any other negative mass."""
    diagonal = M.diagonal()
    if diagonal.min() > 0:
        return
    worst = int(diagonal.argmin())
    if diagonal[worst] < 0:
        raise ModelError(
            f"M has the negative mass {diagonal[worst]:g} at DOF {labels[worst]} "
            f"(row {worst + 1}). Check its sign, and that M and K are not swapped."
        )
    noise = np.full(len(diagonal), 1e-6 * np.sqrt(diagonal.max()))
    rows, columns, _ = entries_above(M, noise)
    if not len(rows):
        return
    unbacked = np.flatnonzero((diagonal[rows] == 0) & (M[columns, rows] != 0))
    if len(unbacked):
        row, column = int(rows[unbacked[0]]), int(columns[unbacked[0]])
        raise ModelError(
            f"M couples DOF {labels[row]}, which has no mass, to DOF {labels[column]}. "
            "That gives some motion a negative mass."
        )


def refuse_unattached(matrices: Sequence[Matrix], labels: Sequence[str]) -> None:
    """Refuse DOFs whose row is empty in every matrix."""
    is_attached = np.zeros(len(labels), dtype=bool)
    for matrix in matrices:
        is_attached |= np.asarray(abs(matrix).sum(axis=1)).ravel() > 0
    if not is_attached.all():
        loose = [labels[position] for position in np.flatnonzero(~is_attached).tolist()]
        raise ModelError(
            f"No mass, spring or damper is attached to DOF {listed(loose)}, so nothing decides "
            f"how it moves. Connect it or, if it is a support in an export, read it with {_drop()}."
        )
