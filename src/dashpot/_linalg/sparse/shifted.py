"""The factorisation that every sparse solve of one model shares. Nothing here changes once made."""

from functools import cached_property

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.pencil import Pencil, quadratic
from dashpot._linalg.rigid import StiffnessRounding
from dashpot._linalg.sparse.constraints import Constraints

VERY_LARGE = 100_000  # DOFs above which only one factor is held at a time
_SHIFT = 1000 * EPS  # of a typical K_ii / M_ii: just enough to hold a free body
_HEAVY = 1e-4  # of that too: the rounding of a huge mass must not swamp the others


class ShiftedPencil:
    """A sparse pencil, a small shift σ that makes K + σ²M regular, and the weights of its norm."""

    def __init__(self, pencil: Pencil, rounding: StiffnessRounding) -> None:
        self.pencil, self.rounding = pencil, rounding
        m, c, k = pencil.bounds.T
        both = (m > 0) & (k > 0)
        ratios = k[both] / m[both] if both.any() else np.ones(1)
        # A typical K_ii / M_ii. Rotations with a token inertia say nothing of the low modes.
        self.typical = float(np.median(ratios[ratios <= 1e4 * np.quantile(ratios, 0.25)]))
        self.shift = np.sqrt(_SHIFT * self.typical)
        weights = k + self.shift * c * (m == 0) + _HEAVY * self.typical * m
        self.weights = np.where(weights > 0, weights, 1.0)
        self._order: Array | None = None
        self._is_unsprung = pencil.K.diagonal() == 0
        self._has_damped_massless = bool(pencil.coupling_bound[m == 0].any())

    @cached_property
    def constraints(self) -> Constraints:
        """The Lagrange multipliers, which a basis leaves out."""
        return Constraints(self.pencil, self.weights)

    @cached_property
    def factor(self) -> Factor:
        """K + σ²M, with σC too if dampers hold any massless DOF."""
        pencil = self.pencil
        if self._has_damped_massless:
            matrix, is_symmetric = pencil.at(self.shift), pencil.is_symmetric
        else:
            matrix, is_symmetric = pencil.K + self.shift**2 * pencil.M, pencil.has_real_modes
        try:
            factor = factorise(matrix, is_symmetric=is_symmetric)
        except np.linalg.LinAlgError:
            factor = self._held(matrix)
        self._order = factor.order
        return factor

    def _held(self, matrix: Matrix) -> Factor:
        """The factor of a singular matrix, with just enough added to its diagonal."""
        held = factorise(matrix + sparse.diags_array(8 * EPS * self.weights), is_symmetric=False)
        motion = self.random_forces(1, np.random.default_rng(0))
        for _ in range(8):
            motion = held.solve(self.weights[:, None] * motion)
            motion /= np.abs(motion).max()
        # The shift can be lost in the rounding of a very stiff free part, which is no mechanism.
        self.refuse_mechanism(motion)
        return held

    @property
    def expansion_point(self) -> float:
        """The s at which `factor` is Q(s), but for a trace of M."""
        return float(self.shift) if self._has_damped_massless else 0.0

    def loads_for(self, motions: Array) -> Array:
        """The loads under which `factor` deflects into these motions."""
        inertia, viscous, elastic = self.pencil.products(motions)
        viscous *= self._has_damped_massless
        return np.asarray(quadratic(self.shift, inertia, viscous, elastic))

    def make_room(self) -> None:
        """Let a very large factor go before another is made. It is made again if it is needed."""
        if self.pencil.size > VERY_LARGE:
            vars(self).pop("factor", None)

    def factor_of(self, matrix: Matrix) -> tuple[Factor | None, int | None]:
        """Another symmetric matrix's factor and number of negative motions, where they exist."""
        self.make_room()
        try:
            factor = factorise(matrix, is_symmetric=True, order=self._order)
        except np.linalg.LinAlgError:
            return None, None
        n_negative = factor.count_negative()
        # Each Lagrange multiplier has a negative pivot of its own.
        return factor, None if n_negative is None else n_negative - len(self.constraints.rows)

    def random_forces(self, count: int, rng: np.random.Generator) -> Array:
        """Loads that reach every mode. Massless DOFs get a share, so that a mechanism shows."""
        m, _, k = self.pencil.bounds.T
        size = np.sqrt(np.where(m > 0, m, 1e-6 * k / self.typical))
        size[self._is_unsprung] *= m[self._is_unsprung] > 0
        return np.asarray(size[:, None] * rng.standard_normal((len(m), count)))

    def refuse_mechanism(self, unresisted: Array) -> None:
        """Refuse the model if one of these motions, which no spring holds, meets nothing else."""
        inertia, viscous, _ = self.pencil.products(unresisted)
        rate = np.sqrt(self.typical)
        held = column_dots(unresisted, rate**2 * inertia + rate * viscous)
        is_loose = np.abs(held) < 1e-12 * (self.weights @ unresisted**2)
        if is_loose.any():
            raise self.pencil.mechanism_error(unresisted[:, is_loose.argmax()])
