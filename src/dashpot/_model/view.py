"""A model as a solver sees it: its own equations, or their projection on a basis."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from dashpot._linalg.arrays import Array, Matrix, dense, padded
from dashpot._linalg.tolerances import BAND_MARGIN
from dashpot._messages import modes_named, warn
from dashpot._model.outputs import Outputs
from dashpot._model.system import System, analysis, origin_of

_HELD = 1e-8  # share of a load that may lie outside the named ones


@dataclass(frozen=True, eq=False)
class View:
    """`system` is solved, for coordinates y. Loads and results are on the DOFs of `full`.

    Here y is q itself, and then the stretch of any braces. `ReducedView` has a basis in place of q.
    Weights that read a damper have further rows, for those stretches.
    """

    full: System
    system: System
    warnings: tuple[str, ...] = field(default=(), kw_only=True)  # of making `system`

    is_reduced: ClassVar[bool] = False

    @property
    def is_complete(self) -> bool:
        """Whether there is a coordinate for every DOF."""
        return self.system.n_dofs - origin_of(self.system).n_inner >= self.full.n_dofs

    @property
    def band(self) -> float:
        """Rad/s: how far up `system` stands for `full`."""
        return np.inf

    def project(self, loads: Matrix) -> Matrix:
        """Columns of loads, or of output weights, on the coordinates."""
        return padded(loads, self.system.n_dofs)

    def expand(self, coordinates: Array) -> Array:
        """q for each column y."""
        return coordinates[: self.full.n_dofs]

    def coordinates(self, motions: Array) -> Array:
        """The y nearest to each column q, with no brace stretched."""
        return np.asarray(padded(motions, self.system.n_dofs))

    def outputs(self, outputs: Outputs) -> Outputs:
        """The same outputs, or loads, as weights on the coordinates."""
        if self.system is self.full:
            return outputs
        return Outputs(outputs.labels, self.project(outputs.weights))

    def holds(self, loads: Matrix) -> bool:
        """Whether the coordinates can take the static deflection under every load."""
        return True

    def warn_past_band(self, poles: Array, pole_index: Array) -> None:
        """Name the rows of a mode table that have a pole beyond the band."""
        is_past = (np.abs(poles[pole_index]) > self.band) & (pole_index >= 0)
        rows = np.flatnonzero(is_past.any(axis=1))
        if len(rows) and not self.is_complete:
            warn(
                "This reduced model holds the modes up to "
                f"{self.band / BAND_MARGIN / (2 * np.pi):.6g} Hz. A faster pole belongs to the "
                f"reduction, so the values of {modes_named(rows)} may not be the full model's. "
                "Ask for a lower count, reduce with more modes, or solve the full system."
            )


@dataclass(frozen=True, eq=False)
class ReducedView(View):
    """q = basis · y. Last come the stretches of braces, then of Prony terms, which move no DOF."""

    basis: Array
    named: Array  # (full DOF, load): the loads whose static deflections are in the basis
    highest: float = np.inf  # rad/s: the last mode that was kept
    error_estimate: float = np.nan
    finer: "ReducedView | None" = None  # a larger reduction, to measure this one against
    origin: "ReducedView | None" = None  # the reduction whose equations these replace, if any
    remake: "Callable[[System], ReducedView] | None" = None  # the same of another model

    is_reduced = True

    @property
    def band(self) -> float:
        return BAND_MARGIN * self.highest

    def project(self, loads: Matrix) -> Array:
        n = len(self.basis)
        if loads.shape[0] == n:
            return np.asarray(loads.T @ self.basis).T
        projected = self.project(loads[:n])
        count = loads.shape[0] - n
        first = len(projected) - max(origin_of(self.system).n_inner, count)
        projected[first : first + count] += dense(loads[n:])
        return projected

    def expand(self, coordinates: Array) -> Array:
        return np.asarray(self.basis @ coordinates)

    def coordinates(self, motions: Array) -> Array:
        """Nearest by mass, and by stiffness where there is no mass."""
        full, small = self.full, self.system
        if not analysis(full).has_real_modes:
            root = np.sqrt(analysis(full).shifted.weights)[:, None]
            return np.asarray(np.linalg.lstsq(root * self.basis, root * motions, rcond=None)[0])
        y = self.project(full.M @ motions)
        K, k = analysis(full).explicit.K, analysis(small).explicit.K.diagonal()
        if (static := (small.M.diagonal() == 0) & (k != 0)).any():
            y[static] = self.project(K @ motions)[static] / k[static, None]
        return y

    def outputs(self, outputs: Outputs) -> Outputs:
        weights = self.basis.T if outputs.is_all else self.project(outputs.weights)
        return Outputs(outputs.labels, weights)

    def holds(self, loads: Matrix) -> bool:
        if self.is_complete:
            return True
        loads = dense(loads)
        named = self.named / np.maximum(np.linalg.norm(self.named, axis=0), np.finfo(float).tiny)
        left = loads - named @ np.linalg.lstsq(named, loads, rcond=None)[0]
        return bool((np.linalg.norm(left, axis=0) <= _HELD * np.linalg.norm(loads, axis=0)).all())
