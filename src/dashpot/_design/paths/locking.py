"""Grow one damper from nothing until it locks, and follow the poles on the way."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.materials import mode_rows
from dashpot._design.sweep.solvers.spectrum import Spectrum, shape_metric, spectrum_of
from dashpot._design.sweep.tracking import Step, Tracker, first_step
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._messages import collected_warnings
from dashpot._model.elements import Damper
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.origin import COMPUTED
from dashpot._model.system import System, analysis, system_from
from dashpot._modes.chooser import SMALL
from dashpot._modes.complex import complex_modes

_STRIDE, _SHORTEST_STEP = 10 ** (1 / 12), 1e-3  # ratio and share of c
_LONGEST_MOVE = 0.05  # short enough to draw the paths, and to interpolate zeta
_STILL = 1e-8  # a relative move that may be rounding
_ARRIVED = 1e-3
_MOST_DECADES = 16
_FAR = 100.0  # how far past the followed modes a real pole has left for 0 or −∞


@dataclass(frozen=True)
class State:
    """The followed poles at one c, as (mode, 2), and each mode's shape, as (dof, mode)."""

    c: float
    poles: Array
    shapes: Array
    step: Step


class _WithDamper:
    """Solves a small system whole, with one more damper whose c is the value."""

    def __init__(self, system: System, direction: Array) -> None:
        self._system, self.metric = system, shape_metric(system)
        self._weights = {int(i): float(direction[i]) for i in np.flatnonzero(direction)}
        # Massless DOFs send "auto" to the secular iteration, three times slower on a small model.
        # The state matrix's poles pass the same check, or are handed on to that iteration.
        solved = analysis(system)
        has_static = solved.modal_form is not None and bool(solved.basis.static.size)
        self.method = "general" if has_static and system.n_dofs <= SMALL else "auto"

    def solve(self, value: float, reach: float) -> Spectrum:
        system = self._system
        with collected_warnings():
            damped = system.replace(dampers=[*system.dampers, Damper(self._weights, c=value)])
            return spectrum_of(complex_modes(damped, method=self.method), np.inf, np.inf)

    def expand(self, vectors: Array) -> Array:
        return vectors


class GrowingDamper:
    """One more damper along `direction`, on a system small enough to solve whole at each c."""

    def __init__(self, system: System, direction: Array, count: int | None) -> None:
        self._system, self._direction = system, direction
        modes = complex_modes(system)
        # The first-order rows of inner nodes are a material's, and no modes.
        rows = mode_rows(modes, system) if isinstance(system, RelaxedSystem) else slice(None)
        index = modes.pole_index[rows]
        if not len(index):
            raise ModelError("The model has no mode to follow: all its poles are relaxations.")
        slower, faster = np.abs(modes.poles)[index.T]
        index = index[np.sort(np.lexsort((faster, slower))[:count])]  # as `complex_modes` counts
        self._exists = index >= 0
        self.first = _state(first_step(0.0, spectrum_of(modes, np.inf, np.inf), index.ravel()))
        self.locked = locked_poles(system, direction)
        sizes = np.abs(self.first.poles[self._exists])
        sizes = sizes if sizes.any() else np.abs(modes.poles)
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        self._slowest, self._fastest = sizes.min(), sizes.max()
        self._tracker = Tracker(
            _WithDamper(system, direction),
            longest_move=_LONGEST_MOVE,
            is_shortest=lambda low, high: not low or high < low * (1 + _SHORTEST_STEP),
            slow=self._slowest / _FAR**2,
        )

    def follow(self, stops: Array) -> tuple[list[State], bool]:
        """States from 0 through every c in `stops` and on, and whether the damper locked."""
        start = min(self._start(), stops[stops > 0].min(initial=np.inf))
        states, n_converged = [self.first, *self.advance(self.first, start)], 0
        end = max(start, self._scale()) * 10.0**_MOST_DECADES
        while True:
            last = states[-1]
            ahead = stops[stops > last.c]
            if not len(ahead) and (n_converged >= 3 or last.c > end):
                return states, n_converged >= 3
            states += self.advance(last, min(last.c * _STRIDE, ahead.min(initial=np.inf)))
            is_moving = np.isnan(self.limits(states[-1])[self._exists]).any()
            n_converged = 0 if is_moving else n_converged + 1

    def advance(self, last: State, c: float) -> list[State]:
        """The states that lead to a larger c."""
        states = [last]
        for step in self._tracker.advance(last.step, c):
            states.append(_state(step, states[-1].poles))
        return states[1:]

    def limits(self, state: State) -> Array:
        """Where each pole ends as c → ∞, if it has all but arrived; else NaN."""
        s, before = state.poles[self._exists], self.first.poles[self._exists]
        nearest, size = self._nearest_locked(s), np.abs(s)
        allowed = np.minimum(_ARRIVED * size, 0.02 * np.abs(before - nearest)) + _STILL * size
        found = np.where(np.abs(s - nearest) <= allowed, nearest, np.nan)
        is_leaving = np.isnan(found) & (s.imag == 0)
        found[is_leaving & (size < self._slowest / _FAR)] = 0.0
        found[(is_leaving & (size > self._fastest * _FAR)) | np.isnan(s)] = -np.inf
        limits = state.poles.copy()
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
            if (np.abs(self.advance(self.first, c)[-1].poles[self._exists] - s) <= allowed).all():
                break
            c /= 10
        return c


def _state(step: Step, before: Array | None = None) -> State:
    """Among equal poles the match is free: keep conjugates together, upper or slower first."""
    index, poles = step.index.reshape(-1, 2).copy(), step.spectrum.poles
    were_pairs = () if before is None else np.flatnonzero(before[:, 0] == before[:, 1].conj())
    for row in were_pairs:
        first, second = poles[index[row]]
        if first.imag and second != first.conjugate() and index[row].min() >= 0:
            partner = np.flatnonzero(poles == first.conjugate())[0]
            index[index == partner], index[row, 1] = index[row, 1], partner
    a, b = step.following(index).poles.T
    are_real = (a.imag == 0) & (b.imag == 0)
    is_swapped = np.where(are_real, np.abs(a) > np.abs(b), (a.imag < 0) & (a == b.conj()))
    index[is_swapped] = index[is_swapped, ::-1]
    step = step.following(index.ravel())
    return State(step.value, step.poles.reshape(-1, 2), step.spectrum.vectors[:, index[:, 0]], step)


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
