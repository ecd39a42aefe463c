"""Array types, and the few operations that must treat dense and sparse matrices alike."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D ndarray or a scipy.sparse.csr_array
_Frozen = TypeVar("_Frozen")

EPS = float(np.finfo(float).eps)


def dense(matrix: Matrix) -> Array:
    """The matrix as an ndarray, not copied if it is one."""
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def read_only(matrix: _Frozen) -> _Frozen:
    """Lock an array in place, because cached results share it."""
    held: Any = matrix
    if isinstance(held, np.ndarray):
        held.flags.writeable = False
    else:
        held.sum_duplicates()  # SciPy would otherwise do this later, in place
        held.data.flags.writeable = False
    return matrix


def times(matrix: Matrix, vectors: Array) -> Array:
    """A real matrix times real or complex columns, at half the cost of a complex product."""
    if vectors.dtype.kind != "c" or vectors.ndim != 2:
        return np.asarray(matrix @ vectors)
    interleaved = np.ascontiguousarray(vectors).view(float)
    return np.ascontiguousarray(matrix @ interleaved).view(complex)


def squared_modulus(values: Array) -> Array:
    """|z|², with no square root taken."""
    return values.real**2 + values.imag**2 if values.dtype.kind == "c" else values * values


def column_dots(left: Array, right: Array) -> Array:
    """leftᵀ right for each pair of columns, with no conjugation."""
    return np.asarray(np.einsum("ij,ij->j", left, right))


def unit_diagonal_scale(diagonal: Array) -> Array:
    """The scale t that makes t_i² |A_ii| = 1, and 1 where A_ii = 0."""
    return np.asarray(1 / np.sqrt(np.where(diagonal != 0, np.abs(diagonal), 1.0)))


def entries_above(matrix: Matrix, scale: Array) -> tuple[Array, Array, Array]:
    """Rows, columns and values of the entries with |A_ij| > scale_i scale_j."""
    if isinstance(matrix, np.ndarray):
        # By strips, which stay in cache.
        is_above = np.empty(matrix.shape, dtype=bool)
        for start in range(0, len(matrix), 32):
            strip = slice(start, start + 32)
            np.greater(np.abs(matrix[strip]), scale[strip, None] * scale, out=is_above[strip])
        rows, columns = np.divmod(np.flatnonzero(is_above), len(matrix))
        return rows, columns, matrix[rows, columns]
    rows, columns, values = stored_entries(matrix)
    keep = np.abs(values) > scale[rows] * scale[columns]
    return rows[keep], columns[keep], values[keep]


def stored_entries(matrix: Matrix) -> tuple[Array, Array, Array]:
    """Rows, columns and values of a sparse matrix, without the checks that a COO copy makes."""
    matrix = matrix.tocsr()
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype).repeat(np.diff(matrix.indptr))
    return rows, matrix.indices, matrix.data


def is_symmetric(matrix: Matrix, precision: float = 0.0) -> bool:
    """Whether A = Aᵀ to rounding, judged against the diagonal so that units do not matter."""
    if isinstance(matrix, np.ndarray) and (matrix == matrix.T).all():
        return True
    tolerance = max(256 * EPS, 2 * precision)
    scale = np.sqrt(tolerance * np.abs(matrix.diagonal()))
    rows, columns, gaps = entries_above(matrix - matrix.T, scale)
    return not len(rows) or bool(np.all(np.abs(gaps) <= tolerance * np.abs(matrix[rows, columns])))


def chains(linked_to_next: Array) -> list[slice]:
    """The runs of two or more neighbours, given which items are linked to the next one."""
    if not linked_to_next.any():
        return []
    edges = np.flatnonzero(np.diff(np.concatenate([[0], linked_to_next, [0]]).astype(int)))
    return [slice(start, stop + 1) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def padded(columns: Matrix, n_rows: int) -> Matrix:
    """The columns, dense or sparse, with zeros below them up to this height."""
    if not (missing := n_rows - columns.shape[0]):
        return columns
    if sparse.issparse(columns):
        return sparse.vstack([columns, sparse.csr_array((missing, columns.shape[1]))], "csr")
    return np.concatenate([columns, np.zeros((missing, *columns.shape[1:]))])


def bordered(matrix: Matrix, corner: Array) -> Matrix:
    """The matrix with more rows and columns, which hold only these diagonal entries."""
    if sparse.issparse(matrix):
        return sparse.csr_array(sparse.block_diag([matrix, sparse.diags_array(corner)]))
    whole = np.pad(matrix, (0, len(corner)))
    whole[len(matrix) :, len(matrix) :] = np.diag(corner)
    return whole
