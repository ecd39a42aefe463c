"""Checks on the matrices that a user hands in."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, entries_above
from dashpot._messages import argument, listed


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
                f"{name} is complex: it has {value} at {place}. M, C and K must be real; replace "
                "hysteretic damping by viscous damping, such as ModalDamping(zeta=loss_factor/2)."
            )
        given = given.real
    return given.astype(float) if sparse.issparse(given) else np.array(given, float, order="C")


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


def refuse_triangle(matrix: Matrix, name: str) -> None:
    """Refuse a matrix that has entries on one side of the diagonal only."""
    if isinstance(matrix, np.ndarray):
        if matrix.diagonal(1).any() and matrix.diagonal(-1).any():
            return
        rows, columns = np.nonzero(matrix)
    else:
        rows, columns = matrix.nonzero()
    above, below = np.count_nonzero(rows < columns), np.count_nonzero(rows > columns)
    if bool(above) != bool(below):
        full, empty = ("above", "below") if above else ("below", "above")
        raise ModelError(
            f"{name} has {above + below} entries {full} its diagonal and none {empty}: it looks "
            f"like one triangle of a symmetric matrix. Mirror it: {name} + {name}.T - diag({name})."
            f" If it really is one-sided, put a negligible entry such as 1e-300 {empty} it."
        )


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
            "how it moves. Remove those rows and columns, or connect them."
        )
