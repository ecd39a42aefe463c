"""The poles that an equivalent structure must have, and how far it misses them."""

from dataclasses import dataclass

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, chains
from dashpot._linalg.dense.classical import scalar_roots
from dashpot._model.system import System, analysis
from dashpot._modes.complex import ComplexModes

EXACT = 1e-7  # rounding alone splits a critical pair by 1e-8
SAME_FREQUENCY = 1e-7


@dataclass(frozen=True)
class Oscillators:
    """Each mode as s² + rate·s + stiffness = 0, by ascending stiffness."""

    poles: Array  # (mode, 2)
    rows: Array  # each one's row in the mode table
    first_order: Array  # the poles with no partner, in the table's order

    @property
    def stiffness(self) -> Array:
        """ω² = s1 s2; negative for a mode that buckles."""
        return np.asarray(self.poles.prod(axis=1).real)

    @property
    def rate(self) -> Array:
        """2ζω = −(s1 + s2)."""
        return np.asarray(0.0 - self.poles.sum(axis=1).real)

    @property
    def omega(self) -> Array:
        """√|s1 s2|."""
        return np.asarray(np.sqrt(np.abs(self.stiffness)))

    @property
    def scale(self) -> Array:
        """omega, but the slowest pole that is not zero for a rigid-body mode."""
        return np.where(self.omega > 0, self.omega, self._slowest)

    @property
    def _slowest(self) -> float:
        moduli = np.abs(self.poles[self.poles != 0])
        return float(moduli.min()) if moduli.size else 1.0

    def errors(self, poles: Array) -> Array:
        """|Δs| / |s| for each pole; a zero pole is measured against the slowest other one."""
        size = np.where(self.poles != 0, np.abs(self.poles), self._slowest)
        straight, crossed = (np.abs(side - self.poles) / size for side in (poles, poles[:, ::-1]))
        return np.asarray(
            np.where((crossed.max(axis=1) < straight.max(axis=1))[:, None], crossed, straight)
        )

    def partners(self, other: "Oscillators") -> Array:
        """The other's poles, mode for mode: by frequency, and by damping where that repeats."""
        poles: Array = other.poles.copy()
        stiffness, rate, other_rate = self.stiffness, self.rate, other.rate
        for run in chains(np.diff(stiffness) <= SAME_FREQUENCY * np.abs(stiffness[1:])):
            poles[run][np.argsort(rate[run])] = other.poles[run][np.argsort(other_rate[run])]
        return poles


def oscillators_of(modes: ComplexModes) -> Oscillators:
    """Split a mode table into its pairs of poles and the rest."""
    is_paired = modes.pole_index[:, 1] >= 0
    poles = modes.poles[modes.pole_index[is_paired]]
    order = np.argsort(poles.prod(axis=1).real, kind="stable")
    alone = modes.poles[modes.pole_index[~is_paired, 0]].real
    return Oscillators(poles[order], np.flatnonzero(is_paired)[order], alone)


def roots_of(rate: Array, stiffness: Array) -> Array:
    """(mode, 2): the roots of s² + rate·s + stiffness."""
    return np.column_stack(scalar_roots(np.ones(len(rate)), rate, stiffness))


def massless_beta(system: System, target: Oscillators) -> float:
    """The β that puts every massless motion's pole at −1/β, or 0; refuse other lone poles."""
    basis, alone = analysis(system).basis, target.first_order
    beta = float(-1 / alone.mean()) if len(alone) and alone.mean() else 0.0
    _, viscous, elastic = analysis(system).pencil.products(basis.static)
    stray, size = (np.abs(part).max(axis=0) for part in (viscous - beta * elastic, viscous))
    if len(alone) and (len(alone) != len(size) or (stray > EXACT * size).any()):
        raise ModelError(
            f"The system has {len(alone)} first-order pole{'s' * (len(alone) > 1)} (the slowest "
            f"is s = {alone[0]:.6g}), as when a damper acts on a DOF with no mass. A damped "
            "normal mode has two poles, so no modal or Rayleigh damping can stand for this. Give "
            "such DOFs a small mass."
        )
    if basis.loose.size:
        dof = system.dofs[np.abs(basis.loose[:, 0]).argmax()]
        raise ModelError(
            f"DOF {dof} has no mass and no spring of its own, like a Lagrange multiplier, so no "
            "springs and dampers are equivalent. Eliminate it, or give it a mass or a spring."
        )
    if len(target.rows) != len(basis.eigenvalues):
        raise ModelError(
            f"The system has {len(target.rows)} pairs of poles, but its masses allow a classical "
            f"structure {len(basis.eigenvalues)}. Give the damped massless DOFs a small mass."
        )
    return beta
