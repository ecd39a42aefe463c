"""Follow poles from no damper to a locked one, with steps that shrink where the modes change."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.mac import mac
from dashpot._design.materials import mode_rows
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._messages import collected_warnings
from dashpot._model.elements import Damper
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.origin import COMPUTED
from dashpot._model.system import System, analysis, system_from
from dashpot._modes.chooser import SMALL
from dashpot._modes.complex import complex_modes
from dashpot._modes.pairing import best_assignment

_LONGEST_STEP, _SHORTEST_STEP = np.log(10) / 12, 1e-3  # in log c
_SAME_SHAPE = 0.95
_STILL = 1e-8  # a relative move that may be rounding
_ARRIVED = 1e-3
_MOST_DECADES = 16
_FAR = 100.0  # how far past the followed modes a real pole has left for 0 or −∞


@dataclass(frozen=True)
class Step:
    """The followed poles at one c, as (mode, 2), and their vectors as (dof, pole)."""

    c: float
    poles: Array
    vectors: Array


class Tracker:
    """One more damper along `direction`, on a system small enough to solve whole at each c."""

    def __init__(self, system: System, direction: Array, count: int | None) -> None:
        self._system, self._direction = system, direction
        self._weights = {int(i): float(direction[i]) for i in np.flatnonzero(direction)}
        relaxes = isinstance(system, RelaxedSystem)
        modes = complex_modes(system, count=None if relaxes else count)
        index = modes.pole_index
        if relaxes:  # its first-order rows are the material's, and no modes
            index = index[mode_rows(modes, system)[:count]]
            if not len(index):
                raise ModelError("The model has no mode to follow: all its poles are relaxations.")
        self._exists = index >= 0
        poles = np.where(self._exists, modes.poles[index], np.nan)
        self.first = Step(0.0, poles, modes.vectors[:, index[self._exists]])
        self.locked = locked_poles(system, direction)
        sizes = np.abs(poles[self._exists])
        if not sizes.any():
            sizes = np.abs(complex_modes(system).poles)
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        self._slowest, self._fastest = sizes.min(), sizes.max()
        M, stiffness = dense(system.M), np.abs(system.K.diagonal())
        # Massless DOFs send "auto" to the secular iteration, three times slower on a small model.
        # The state matrix's poles pass the same check, or are handed on to that iteration.
        has_static = analysis(system).modal_form is not None and bool(
            analysis(system).basis.static.size
        )
        self._method = "general" if has_static and system.n_dofs <= SMALL else "auto"
        self._metric = M + np.diag(np.where(M.diagonal() == 0, stiffness / self._fastest**2, 0.0))

    def follow(self, stops: Array) -> tuple[list[Step], bool]:
        """Steps from 0 through every c in `stops` and on, and whether the damper locked."""
        start = min(self._start(), stops[stops > 0].min(initial=np.inf))
        steps = [self.first, self.advance(self.first, start)[0]]
        end = max(start, self._scale()) * 10.0**_MOST_DECADES
        stride, n_converged = _LONGEST_STEP, 0
        while True:
            last = steps[-1]
            ahead = stops[stops > last.c]
            if not len(ahead) and (n_converged >= 3 or last.c > end):
                return steps, n_converged >= 3
            c = min(last.c * np.exp(stride), ahead.min(initial=np.inf))
            step, is_smooth = self.advance(last, c)
            if not is_smooth and stride > _SHORTEST_STEP:
                stride /= 2
                continue
            steps.append(step)
            stride = min(1.5 * stride, _LONGEST_STEP)
            n_converged = 0 if np.isnan(self.limits(step)[self._exists]).any() else n_converged + 1

    def limits(self, step: Step) -> Array:
        """Where each pole ends as c → ∞, if it has all but arrived; else NaN."""
        s, before = step.poles[self._exists], self.first.poles[self._exists]
        nearest, size = self._nearest_locked(s), np.abs(s)
        allowed = np.minimum(_ARRIVED * size, 0.02 * np.abs(before - nearest)) + _STILL * size
        found = np.where(np.abs(s - nearest) <= allowed, nearest, np.nan)
        is_leaving = np.isnan(found) & (s.imag == 0)
        found[is_leaving & (size < self._slowest / _FAR)] = 0.0
        found[is_leaving & (size > self._fastest * _FAR)] = -np.inf
        limits = step.poles.copy()
        limits[self._exists] = found
        return limits

    def _nearest_locked(self, poles: Array) -> Array:
        ends = np.append(self.locked, 0.0)
        return np.asarray(ends[np.abs(poles[:, None] - ends).argmin(axis=1)])

    def _scale(self) -> float:
        """The c whose force equals the structure's own resistance, near the slowest pole."""
        system, s, b = self._system, self._slowest * np.exp(0.9j), self._direction
        stiffness = (s * dense(system.M) + dense(system.C)) * s + dense(system.K)
        mobility = abs(s * b @ np.linalg.solve(stiffness, b))
        return 1 / mobility if mobility else 1.0

    def _start(self) -> float:
        """A c at which no pole has gone more than a little of its way."""
        s = self.first.poles[self._exists]
        size = np.where(s == 0, self._slowest, np.abs(s))
        way = np.abs(s - self._nearest_locked(s))
        # A repeated pole has a copy among the locked ones, so its way is not known.
        allowed = size * np.where(way > 1e-6 * size, np.minimum(0.05 * way / size, 5e-3), 5e-3)
        c = 0.01 * self._scale()
        for _ in range(_MOST_DECADES // 2):
            if (np.abs(self.advance(self.first, c)[0].poles[self._exists] - s) <= allowed).all():
                break
            c /= 10
        return c

    def advance(self, last: Step, c: float) -> tuple[Step, bool]:
        """Match by nearness and shape, and say whether the step was short enough to trust."""
        system = self._system
        with collected_warnings():
            damped = system.replace(dampers=[*system.dampers, Damper(self._weights, c=c)])
            modes = complex_modes(damped, method=self._method)
        old, new = last.poles[self._exists], modes.poles
        size = np.maximum(np.maximum(np.abs(old)[:, None], np.abs(new)), self._slowest / _FAR**2)
        moves = np.abs(old[:, None] - new) / size
        likeness = mac(self._metric, last.vectors, modes.vectors)
        cost = (moves + _STILL) * (1.05 - likeness)
        # A pole can go to infinity at one c, so spare columns keep the matching whole.
        spare = np.full((len(old), max(len(old) - len(new), 0)), 1e3)
        chosen = np.minimum(best_assignment(-np.hstack([cost, spare]))[1], len(new) - 1)
        index = np.full(self._exists.shape, -1)
        index[self._exists] = chosen
        _keep_pairs(index, last.poles, new, modes.pole_index)
        chosen, rows = index[self._exists], np.arange(len(old))
        move, alike = moves[rows, chosen], likeness[rows, chosen]
        is_short = move <= np.where((old.imag == 0) & (new[chosen].imag == 0), 0.3, 0.05)
        is_smooth = is_short & ((alike >= _SAME_SHAPE) | (move <= 100 * _STILL) | (alike == 0))
        poles = np.where(self._exists, new[index], np.nan)
        return Step(c, poles, modes.vectors[:, chosen]), bool(is_smooth.all())


def _keep_pairs(index: Array, before: Array, poles: Array, pairs: Array) -> None:
    """Among equal poles the matching is free: keep conjugates together, upper or slower first."""
    partner = np.full(len(poles) + 1, -1)
    partner[pairs[:, 0]], partner[pairs[:, 1]] = pairs[:, 1], pairs[:, 0]
    for row in np.flatnonzero(index[:, 1] >= 0):
        first = index[row, 0]
        if poles[first].imag and before[row, 0] == before[row, 1].conjugate():
            index[index == partner[first]] = index[row, 1]
            index[row, 1] = partner[first]
        a, b = poles[index[row]]
        if (a.imag < 0 and a == b.conjugate()) or (a.imag == b.imag == 0 and abs(a) > abs(b)):
            index[row] = index[row, ::-1]


def locked_poles(system: System, direction: Array) -> Array:
    """The poles of the structure with directionᵀ q = 0."""
    if system.n_dofs == 1:
        return np.zeros(0, dtype=complex)
    pivot = int(np.abs(direction).argmax())
    free = np.eye(system.n_dofs)
    free[pivot] = -direction / direction[pivot]
    free = np.delete(free, pivot, axis=1)
    M, C, K = (free.T @ dense(matrix) @ free for matrix in (system.M, system.C, system.K))
    with collected_warnings():
        return complex_modes(system_from(COMPUTED, M=M, C=C, K=K, precision=system.precision)).poles
