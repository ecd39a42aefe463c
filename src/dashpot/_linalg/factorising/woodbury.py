"""Solve with a factorised matrix plus a few dense terms, which are never added to it."""

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import Array
from dashpot._linalg.factorising.factor import Solve


def updated_solver(solve: Solve, directions: Array, coefficients: Array) -> Solve:
    """From A⁻¹, the inverse of A + U diag(c) Uᵀ, for loads as (dof, column)."""
    moved = solve(directions.astype(coefficients.dtype))
    core = np.eye(len(coefficients)) + coefficients[:, None] * (directions.T @ moved)
    factors = scipy.linalg.lu_factor(core, check_finite=False)

    def updated(loads: Array) -> Array:
        motion = solve(loads)
        pull = coefficients[:, None] * (directions.T @ motion)
        return np.asarray(motion - moved @ scipy.linalg.lu_solve(factors, pull, check_finite=False))

    return updated
