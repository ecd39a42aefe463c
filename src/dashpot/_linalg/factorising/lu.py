"""LU with pivoting, for a matrix that may be dense, complex or unsymmetric."""

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs
from scipy.sparse.linalg import splu

from dashpot._linalg.arrays import Array, Matrix, unit_diagonal_scale
from dashpot._linalg.factorising.factor import Solve


def factorise_lu(matrix: Matrix, scale: Array | None = None, least_pivot: float = 0.0) -> Solve:
    """Factorise the matrix times `scale` on both sides; by default, with a unit diagonal.

    Raises LinAlgError if a pivot is no larger than `least_pivot`.
    """
    factors = unit_diagonal_scale(matrix.diagonal()) if scale is None else scale
    solve: Solve
    if sparse.issparse(matrix):
        scaled = sparse.csc_array(matrix, copy=True)
        scaled.data *= factors[scaled.indices] * np.repeat(factors, np.diff(scaled.indptr))
        try:
            found = splu(scaled, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.1)
        except RuntimeError as error:
            raise np.linalg.LinAlgError(str(error)) from None
        # Reading SuperLU's pivots copies its factor, and it has refused a zero one already.
        solve, pivots = found.solve, found.U.diagonal() if least_pivot else np.ones(1)
    else:
        getrf, getrs = get_lapack_funcs(("getrf", "getrs"), (matrix,))
        LU, order, _ = getrf(matrix * factors[:, None] * factors)
        solve, pivots = (lambda loads: getrs(LU, order, loads)[0]), LU.diagonal()
    if not np.abs(pivots).min() > least_pivot:
        raise np.linalg.LinAlgError("the matrix is singular")
    return lambda loads: (factors * solve((factors * loads.T).T).T).T
