"""Build sparse matrices from lists of entries, and fill in a triangle that was left out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dashpot._files.text import file_error

# A damping matrix may be nearly empty, but each empty row still takes memory.
_MOST_EMPTY_ROWS = 20_000_000


def check_sparse_size(
    path: Path, size: int, n_entries: int, line: int | None = None, *, source: str = "header"
) -> None:
    """Refuse a number of rows or columns that no real model with so few entries has."""
    if size > _MOST_EMPTY_ROWS + 2 * n_entries:
        raise file_error(
            path,
            f"the {source} claims {size} rows or columns for only {n_entries} entries. "
            "It seems damaged.",
            line,
        )


def check_indices(
    indices: NDArray[np.float64], largest: int, what: str, path: Path, line_of: Callable[[int], int]
) -> None:
    """Refuse the first index that is not a whole number from 1 to `largest`."""
    is_valid = (indices >= 1) & (indices <= largest) & (indices == np.floor(indices))
    if not is_valid.all():
        first = int(np.argmin(is_valid))
        cause = f"{what} {indices[first]:.15g} is not a whole number from 1 to {largest}."
        raise file_error(path, cause, line_of(first))


def from_entries(
    rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], shape: tuple[int, int]
) -> sparse.csr_array:
    """Return the matrix with these entries, counted from 0. Repeated entries add up."""
    index = np.int32 if max(shape) < 2**31 else np.int64
    matrix = sparse.csr_array((values, (rows.astype(index), columns.astype(index))), shape=shape)
    matrix.eliminate_zeros()
    return matrix


def mirror_triangle(triangle: sparse.csr_array) -> sparse.csr_array:
    """Complete a symmetric matrix whose entries all lie on one side of the diagonal, or on it."""
    image = triangle.T.tocsr()
    rows = np.arange(image.shape[0], dtype=image.indices.dtype)
    image.data[image.indices == np.repeat(rows, np.diff(image.indptr))] = 0
    return sparse.csr_array(triangle + image)


def mirror(matrix: sparse.csr_array, path: Path, symmetry: str = "symmetric") -> sparse.csr_array:
    """Complete a matrix said to be symmetric, skew-symmetric or hermitian.

    Each entry may be stored on either side of the diagonal, or on both. It counts once.
    """

    def reflect(part: sparse.csr_array) -> sparse.csr_array:
        image = part.T.tocsr()
        if symmetry == "skew-symmetric":
            return -image
        return image.conj() if symmetry == "hermitian" else image

    image = reflect(matrix)
    stored, stored_image = matrix.astype(bool), image.astype(bool)
    twice = stored.multiply(stored_image).tocsr()
    here, there = matrix.multiply(twice).tocsr(), image.multiply(twice).tocsr()
    _check_agreement(here, there, path, symmetry)
    return sparse.csr_array((matrix - here) + (image - there) + (here + there) / 2)


def _check_agreement(
    here: sparse.csr_array, there: sparse.csr_array, path: Path, symmetry: str
) -> None:
    gap = abs(here - there).tocoo()
    if gap.nnz == 0:
        return
    # The two copies may differ in their last printed digit, or both be rounding noise.
    scale = np.sqrt(np.abs(here.diagonal()))
    allowed = 1e-5 * np.abs(here[gap.row, gap.col]) + 1e-12 * scale[gap.row] * scale[gap.col]
    for index in np.flatnonzero(gap.data > allowed)[:1]:
        row, column = int(gap.row[index]), int(gap.col[index])
        raise file_error(
            path,
            f"the matrix is said to be {symmetry}, but entry ({row + 1}, {column + 1}) is "
            f"{here[row, column]:.9g} and entry ({column + 1}, {row + 1}) is "
            f"{here[column, row]:.9g}. If both are right, mark it as general.",
        )
