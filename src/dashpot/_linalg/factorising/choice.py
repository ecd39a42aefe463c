"""Pick the factoriser by cost."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, unit_diagonal_scale
from dashpot._linalg.factorising.banded import factorise_banded, narrow_band
from dashpot._linalg.factorising.factor import Factor, require_factor_fits
from dashpot._linalg.factorising.superlu import factorise_superlu, superlu_bytes
from dashpot._linalg.memory import memory_limit

_TINY = 50_000  # entries; SuperLU is done before another solver is ready


def factorise(matrix: Matrix, *, is_symmetric: bool, order: Array | None = None) -> Factor:
    """Factorise a real sparse matrix. Raises LinAlgError if it is exactly singular."""
    scaled = sparse.csr_array(matrix, copy=True)
    scale = unit_diagonal_scale(scaled.diagonal())
    scaled.data *= scale[scaled.indices] * np.repeat(scale, np.diff(scaled.indptr))
    factor = _cheapest(scaled, is_symmetric, order)

    def solve(loads: Array) -> Array:
        return np.multiply(scale[:, None], factor.solve(scale[:, None] * loads), order="C")

    return replace(factor, solve=solve)


def _cheapest(matrix: Matrix, is_symmetric: bool, order: Array | None) -> Factor:
    if matrix.nnz <= _TINY:
        return factorise_superlu(matrix, is_symmetric=is_symmetric)
    from dashpot._linalg.factorising import pardiso

    if pardiso.library() is not None:
        with suppress(pardiso.PardisoError):
            return pardiso.factorise_pardiso(matrix, is_symmetric=is_symmetric, order=order)
    n, limit = matrix.shape[0], memory_limit()
    pattern = abs(matrix) + abs(matrix.T)
    band, per_row = narrow_band(pattern), matrix.nnz / n
    can_band = is_symmetric and bool(matrix.diagonal().all())
    # Banded work grows as n·width²; SuperLU's about as n·width·per_row, at a 40th of the speed.
    use_band = can_band and 100 <= band.width <= 40 * per_row and band.n_bytes < limit / 4
    if not use_band and 100 * n * np.sqrt(band.width * per_row) > limit:
        n_bytes = superlu_bytes(pattern)  # too near the limit for a rule of thumb
        use_band = can_band and band.n_bytes < n_bytes
        require_factor_fits(band.n_bytes if use_band else n_bytes, n)
    del pattern
    if use_band:
        with suppress(np.linalg.LinAlgError):
            return factorise_banded(matrix, band)
    return factorise_superlu(matrix, is_symmetric=is_symmetric)
