"""Equations on a Schur form, which stay well posed where poles meet."""

import numpy as np
from scipy.linalg import lapack

from dashpot._linalg.arrays import Array

_SMALL = 64  # rows


def shifted_solve(T: Array, shifts: Array, right: Array) -> Array:
    """(shift − T)⁻¹ right for an upper triangular T, with one column for each shift."""
    x = np.empty((len(T), len(shifts)), dtype=complex)
    for row in reversed(range(len(T))):
        x[row] = (right[row] + T[row, row + 1 :] @ x[row + 1 :]) / (shifts - T[row, row])
    return x


def solve_lyapunov(T: Array, R: Array, *, is_transposed: bool = False) -> Array:
    """X of T X + X Tᵀ = R, or of Tᵀ X + X T = R, for a real Schur form T.

    It goes by halves, so that matrix products do the work. LAPACK's solver goes entry by entry.
    """
    if is_transposed:  # in reverse order, Tᵀ is a Schur form too
        return solve_lyapunov(np.ascontiguousarray(T.T[::-1, ::-1]), R[::-1, ::-1])[::-1, ::-1]
    X = np.array(R, order="C")
    _solve_in_place(T, T, X)
    return X


def _solve_in_place(A: Array, B: Array, X: Array) -> None:
    """Overwrite the right side of A X + X Bᵀ = R."""
    if max(X.shape) <= _SMALL:
        solution, scale, _ = lapack.dtrsyl(A, B, X, tranb="T")
        X[:] = solution / scale
    elif len(A) < len(B):
        _solve_in_place(B, A, X.T)
    else:
        half = len(A) // 2
        half += bool(A[half, half - 1])  # a complex pair stays whole
        _solve_in_place(A[half:, half:], B, X[half:])
        X[:half] -= A[:half, half:] @ X[half:]
        _solve_in_place(A[:half, :half], B, X[:half])
