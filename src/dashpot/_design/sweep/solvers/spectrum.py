"""The poles at one value of a sweep, and what a solver of them must offer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix
from dashpot._linalg.tolerances import UNDAMPED
from dashpot._model.system import System, analysis
from dashpot._modes.complex import ComplexModes, is_swinging

REPEATED = 1e-6  # relative gap within which two poles are one, and two branches truly cross
GUARD = 2.0  # poles up to this many times the reach are listed, as rivals of the followed ones


@dataclass(frozen=True)
class Spectrum:
    """Poles with their conjugates. Every pole up to `reach` is there, and is accurate.

    Up to `listed` they may be rough, and up to `checked` any that grows is there. `omega` and
    `zeta` are those of each pole's mode, and `vectors` is (coordinate, pole).
    """

    poles: Array
    vectors: Array
    omega: Array
    zeta: Array
    oscillates: Array
    reach: float
    listed: float
    checked: float
    error: float = 0.0

    @cached_property
    def is_growing(self) -> Array:
        """Whether each pole is unstable by more than rounding."""
        return np.asarray(self.poles.real > UNDAMPED * np.abs(self.poles))

    def lowest(self, count: int | None) -> Array:
        """The positions of the upper poles of the lowest modes that oscillate, and their copies."""
        upper = np.flatnonzero(self.oscillates & (self.poles.imag > 0))
        moduli = np.abs(self.poles[upper])
        top = np.sort(moduli)[:count].max(initial=0.0)
        return np.asarray(upper[np.argsort(moduli)][: (moduli <= (1 + REPEATED) * top).sum()])


class Solver(Protocol):
    """Solves the model at any value, with all vectors in the same coordinates."""

    @property
    def method(self) -> str:
        """How the poles are found."""

    @property
    def metric(self) -> Matrix:
        """The inner product by which shapes are compared. More coordinates may be appended."""

    def solve(self, value: float, reach: float) -> Spectrum:
        """At least the lowest modes, and every pole up to `reach`."""

    def expand(self, vectors: Array) -> Array:
        """The columns on the user's DOFs."""


def spectrum_of(modes: ComplexModes, reach: float, checked: float) -> Spectrum:
    """A mode table's poles. Those far past `reach` are left out, unless they grow."""
    rows = np.empty(len(modes.poles) + 1, dtype=int)
    rows[modes.pole_index] = np.arange(len(modes.omega))[:, None]
    kept = np.flatnonzero((np.abs(modes.poles) <= GUARD * reach) | (modes.poles.real > 0))
    rows = rows[kept]
    return Spectrum(
        poles=modes.poles[kept],
        vectors=modes.vectors[:, kept],
        omega=modes.omega[rows],
        zeta=modes.zeta[rows],
        oscillates=is_swinging(modes)[rows],
        reach=reach,
        listed=min(GUARD * reach, checked),
        checked=checked,
    )


def shape_metric(system: System) -> Matrix:
    """M, with a slight mass on each massless DOF, so that a motion of those alone has a size."""
    m, _, k = analysis(system).explicit.bounds.T
    fastest = (k[m > 0] / m[m > 0]).max(initial=0.0) or 1.0
    M, slight = (system.M + system.M.T) / 2, np.where(m > 0, 0.0, k / fastest)
    return M + (sparse.diags_array(slight) if sparse.issparse(M) else np.diag(slight))
