"""Read matrices from files of any format, and make a System of them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from dashpot._errors import FileFormatError, ModelError
from dashpot._files.matrices.alignment import aligned
from dashpot._files.matrices.formats import read_matrices
from dashpot._files.matrices.identity import identity_like, means_identity
from dashpot._files.matrices.picking import pick_named, pick_only, pick_role
from dashpot._files.matrices.precision import evident_precision
from dashpot._files.matrices.sizes import refuse_early_ends
from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._model import System

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise FileFormatError(f"Expected the path of a file, but got a {type(path).__name__}.")
    return Path(os.path.expanduser(path))


def read_matrix(path: PathLike, *, name: str | None = None) -> Array:
    """Read one matrix, sparse if it is stored so. ``name`` chooses among several in a file."""
    if not isinstance(name, str | None):
        raise FileFormatError(f"name is the name of a matrix in the file, as text, not {name!r}.")
    file, name = _split_name(as_path(path)) if name is None else (as_path(path), name)
    matrices = read_matrices(file)
    return (pick_only(matrices, file) if name is None else pick_named(matrices, name, file)).array


def read_system(*, M: PathLike, K: PathLike, C: PathLike | None = None) -> System:
    """Read M q'' + C q' + K q = f from one path for each matrix, aligned by DOF label.

    ``"model.mat:Kr"`` names one matrix in a file that holds several. ``M="identity"`` is M = I.
    """
    paths = {"M": M, "K": K} | ({} if C is None else {"C": C})
    files = MatrixFiles()
    implied = "M" if means_identity(M) else None
    picked = {role: files.read(as_path(p), role) for role, p in paths.items() if role != implied}
    if implied:
        picked = {"M": identity_like(picked["K"]), **picked}
    try:
        return System(**system_arguments(picked))
    except ModelError as error:
        sources = ", ".join(f"{role} from {path}" for role, path in paths.items())
        raise ModelError(f"{error} (Read {sources}.)") from None


@dataclass
class MatrixFiles:
    """Picks the matrices of one model, reading each file once."""

    _contents: dict[Path, list[StoredMatrix]] = field(default_factory=dict)

    def read(self, reference: Path, role: str) -> StoredMatrix:
        path, name = _split_name(reference)
        if path not in self._contents:
            self._contents[path] = read_matrices(path)
        if name is None:
            return pick_role(self._contents[path], role, path)
        return pick_named(self._contents[path], name, path)


def system_arguments(picked: Mapping[str, StoredMatrix]) -> dict[str, Any]:
    """Return the arguments of System for matrices read as "M", "K" and perhaps "C"."""
    refuse_early_ends(picked)
    stiffness = picked["K"]
    # Rigid modes are judged on K, so a coarsely rounded M must not set the precision.
    companions = [matrix.array for role, matrix in picked.items() if role != "K"]
    precision = stiffness.precision
    if precision is None:
        precision = evident_precision(stiffness.array, *companions)
    arrays, dofs = aligned(picked)
    return {**arrays, "dofs": dofs, "precision": precision or None}


def _split_name(reference: Path) -> tuple[Path, str | None]:
    """Split "file:name", unless a file is really called that."""
    file, _, name = reference.name.rpartition(":")
    if not file or not name or os.path.exists(reference):
        return reference, None
    return reference.parent / file, name
