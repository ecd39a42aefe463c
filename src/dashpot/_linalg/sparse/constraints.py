"""Lagrange multipliers in a sparse K: rows G q = 0 with no mass and no diagonal."""

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.pencil import Pencil


class Constraints:
    """Keeps a basis inside the constraints, where K is definite, and finds the multipliers."""

    def __init__(self, pencil: Pencil, weights: Array) -> None:
        has_own = (pencil.M.diagonal() != 0) | (pencil.K.diagonal() != 0)
        self.rows = np.flatnonzero(~has_own & (pencil.coupling_bound == 0))
        if len(self.rows):
            self._G, self._reactions = pencil.K[self.rows], pencil.K[:, self.rows]
            self._spread = sparse.diags_array(1 / weights) @ self._G.T
            self._solve = factorise(self._G @ self._spread, is_symmetric=True).solve
            self._unspread = factorise(self._spread.T @ self._reactions, is_symmetric=False).solve

    def enforced(self, vectors: Array) -> Array:
        """The nearest vectors that obey the constraints, with their multipliers zero."""
        if len(self.rows):
            vectors = vectors - self._spread @ self._solve(self._G @ vectors)
            vectors[self.rows] = 0.0
        return vectors

    def balance(self, vectors: Array, residuals: Array, gains: Array | float = 1.0) -> None:
        """Set the multipliers to carry what they can of the residuals, in place.

        `gains` is what multiplies K in each residual: 1 + βs with Rayleigh damping.
        """
        if len(self.rows):
            loads = np.ascontiguousarray(self._spread.T @ residuals)
            forces = self._unspread(loads.view(float)).view(residuals.dtype)
            vectors[self.rows] -= forces / np.where(gains == 0, 1, gains)
            residuals -= self._reactions @ forces
