"""Massless DOFs that only springs act on, and that therefore follow the others statically."""

from contextlib import suppress

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.sparse.shifted import ShiftedPencil

_BALANCED = 1e-9  # share of the spring forces that meet at a DOF


class Condensation:
    """Keeps those DOFs in balance in every vector of a basis.

    Orthogonalising magnifies any rounding in them, until the basis holds a motion of next to no
    mass, and a pole too fast to solve for.
    """

    def __init__(self, shifted: ShiftedPencil, loads: Array, starts: Array) -> None:
        pencil = shifted.pencil
        is_massless = pencil.bounds[:, 0] == 0
        is_released = np.abs(pencil.K @ starts) > _BALANCED * (abs(pencil.K) @ np.abs(starts))
        is_driven = (pencil.coupling_bound > 0) | loads.any(axis=1) | is_released.any(axis=1)
        is_massless &= not len(shifted.constraints.rows)  # a basis leaves their reactions out
        self.driven = np.flatnonzero(is_massless & is_driven)
        self._static = np.flatnonzero(is_massless & ~is_driven)
        self._rows = pencil.K[self._static]
        self._factor: Factor | None = None
        if len(self._static):
            with suppress(np.linalg.LinAlgError):  # a mechanism is named later
                own = self._rows[:, self._static]
                self._factor = factorise(own, is_symmetric=pencil.has_real_modes)

    def enforced(self, motions: Array) -> Array:
        """The same motions of the other DOFs, with these in balance."""
        if self._factor is None or not motions.size:
            return motions
        motions = np.array(motions)
        motions[self._static] -= self._factor.solve(self._rows @ motions)
        return motions
