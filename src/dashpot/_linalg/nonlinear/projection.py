"""A pencil with materials, projected on a growing basis."""

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.nonlinear.frame import Frame, general_frame, modal_frame
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.sparse.rigid_motions import rigid_motions_first
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace


class Projection:
    """`shifted` holds the same M, C and K, with no materials and no modal damping."""

    def __init__(self, pencil: Pencil, shifted: ShiftedPencil) -> None:
        self.pencil, self.space = pencil, Subspace(shifted)
        self._parts = np.zeros((len(pencil.materials), 0, 0))

    def matrices(self) -> Array:
        """M, C, K and each material's K on the basis; on its own modes, if it has any."""
        space, own, old = self.space, self.space.pencil, self._parts.shape[1]
        if added := space.size - old:
            new = space.expanded(np.eye(space.size, added, -old))
            self._parts = np.pad(self._parts, ((0, 0), (0, added), (0, added)))
            for part, term in zip(self._parts, self.pencil.materials, strict=True):
                part[:, old:] = space.projected(term.K @ new)
                part[old:, :old] = part[:old, old:].T
        C = (
            own.alpha * space.M
            + own.beta * space.K
            + (0 if (plain := space.plain) is None else plain)
        )
        for terms in (own.dampers, self.pencil.modal):
            if terms is not None and len(terms):
                C += LowRank(space.projected(terms.directions), terms.coefficients).matrix()
        if not self.pencil.has_real_modes:
            return np.array([space.M, C, space.K, *self._parts])
        ritz = space.ritz()
        C, *parts = (ritz.coordinates.T @ A @ ritz.coordinates for A in (C, *self._parts))
        return np.array([np.diag(ritz.mass), C, np.diag(ritz.stiffness), *parts])

    def frame(self) -> Frame:
        """The small problem, whose motions are coordinates on the basis."""
        space = self.space
        if not self.pencil.has_real_modes:
            Y, rigid = rigid_motions_first(space)
            return general_frame(self.pencil, self.matrices(), Y, len(rigid), space.expanded)
        return modal_frame(self.pencil, self.matrices(), space.ritz().coordinates, space.expanded)
