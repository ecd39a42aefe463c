"""Search for the spring and the damper, in x = (log k, log c)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dashpot._design.absorber.host import Host
from dashpot._design.absorber.response import MOTION, Heights, Trial
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array

_N_TARGETS = 6  # modes that get a start of their own
_N_STARTS = 3
_N_ROUNDS = 12
_SAME_VALLEY = 0.1  # in log k
_STRIDE = 1.5  # how far one round may move x
_RANGE = 14.0  # how far x may end from its start
_STATIONARY = 1e-4
_LEVEL = 1e-6  # peaks this close to the highest count as equal
_UNSTABLE = 1e3


@dataclass(frozen=True)
class Tuning:
    """What is to be made small, for any k and c."""

    host: Host
    mass: float
    push: float
    objective: str

    def trial(self, x: Array) -> Trial:
        """The absorber at x."""
        return Trial(self.host, self.mass, float(np.exp(x[0])), float(np.exp(x[1])), self.push)

    def measure(self, trial: Trial, which: int = MOTION) -> Heights:
        """The heights whose largest is the objective."""
        return trial.peaks(which) if self.objective == "peak" else trial.rms(which)

    def heights(self, x: Array) -> Heights:
        """The same at x; an unstable design is higher than any other."""
        trial = self.trial(x)
        if trial.is_stable:
            return self.measure(trial)
        return Heights(np.zeros(1), np.full(1, _UNSTABLE), np.zeros((1, 2)), np.zeros(1))


def search(tuning: Tuning) -> tuple[Array, bool]:
    """The best x from several starts, and whether it is a minimum."""
    starts = _starts(tuning)
    firsts = [tuning.heights(x) for x in starts]
    values = np.array([first.values.max() for first in firsts])
    if values.min() == _UNSTABLE:
        raise ModelError(
            "Every absorber that was tried leaves the structure unstable or undamped. Give the "
            "structure some damping, or choose another DOF."
        )
    ends: list[tuple[Array, Heights, bool]] = []
    for i in np.argsort(values)[:_N_STARTS]:
        is_known = any(done and abs(starts[i][0] - x[0]) < _SAME_VALLEY for x, _, done in ends)
        if values[i] < _UNSTABLE and not is_known:
            ends.append(_descend(tuning, starts[i], firsts[i]))
    # Among ends that rounding cannot tell apart, a converged one wins.
    x, heights, is_converged = min(ends, key=lambda end: end[1].values.max() - 1e-9 * end[2])
    return x, is_converged and not _is_limit(tuning, x, heights)


def _is_limit(tuning: Tuning, x: Array, heights: Heights) -> bool:
    """On the way to k or c of 0 or ∞ the gradient fades too, but going further costs nothing."""
    top = heights.values.argmax()
    if tuning.objective == "peak" and heights.omega[top] <= 1e-3 * np.abs(tuning.host.poles).min():
        return False  # the static deflection is the peak, and no absorber goes below it
    if tuning.objective == "peak" and heights.omega[top] >= 1e3 * np.abs(tuning.host.poles).max():
        return False  # nor below the acceleration that a fast force gives to the bare mass
    further = x + np.vstack([np.eye(2), -np.eye(2)]) * np.log(100)
    return any(tuning.heights(y).values.max() <= heights.values[top] + _LEVEL for y in further)


def _starts(tuning: Tuning) -> list[Array]:
    """Den Hartog's tuning for each mode that matters, and broader ones at and between them."""
    host, mass = tuning.host, tuning.mass
    low, high = host.band
    size = np.abs(host.poles)
    is_target = (size >= low) & (size <= high) & (size > 0) & (host.poles.imag >= 0)
    poles, (reach, drive) = host.poles[is_target], np.abs(host.residues[is_target].T)
    omega = np.abs(poles)
    ratio = np.clip(2 * mass * reach * omega, 1e-10, 3.0)  # of the mass to the modal mass
    cured = drive / (np.abs(poles.real) + omega * np.sqrt(ratio) / 4)
    bare = drive / (np.abs(poles.real) + 1e-6 * omega)
    chosen = np.union1d(np.argsort(-cured)[: _N_TARGETS // 2], np.argsort(-bare)[: _N_TARGETS // 2])
    tunings = []
    for w, mu in zip(omega[chosen], ratio[chosen], strict=True):
        zeta = np.sqrt(3 * mu / (8 * (1 + mu)))
        tunings += [(w / (1 + mu), zeta), (w / (1 + mu), np.sqrt(zeta))]
    if len(chosen) != 1:
        span = omega[chosen] if len(chosen) else [w for w in host.band if 0 < w < np.inf]
        tunings += [(w, 0.4) for w in np.unique(np.geomspace(min(span), max(span), 5))]
    return [np.log([mass * w * w, 2 * mass * w * zeta]) for w, zeta in tunings]


def _descend(tuning: Tuning, start: Array, heights: Heights) -> tuple[Array, Heights, bool]:
    x = start
    for _ in range(_N_ROUNDS):
        before = heights.values.max()
        x, heights = _round(tuning, x, heights)
        if _is_stationary(heights):
            return x, heights, True
        if heights.values.max() >= before or np.abs(x - start).max() > _RANGE:
            break
    return x, heights, False


def _round(tuning: Tuning, start: Array, first: Heights) -> tuple[Array, Heights]:
    """Try on the start's lines, which is cheap, and keep the end if its own poles confirm it."""
    if first.lines is not None:
        x, hoped = _lowered(
            tuning, start, first, lambda y: tuning.trial(y).peaks(lines=first.lines)
        )
        found = first if hoped is first else tuning.heights(x)
        is_confirmed = abs(found.values.max() - hoped.values.max()) <= _LEVEL / 100
        if is_confirmed and (found.values.max() < first.values.max() or _is_stationary(found)):
            return x, found
    return _lowered(tuning, start, first, tuning.heights)


def _lowered(
    tuning: Tuning, start: Array, first: Heights, heights_at: Callable[[Array], Heights]
) -> tuple[Array, Heights]:
    """Lower a ceiling over the present peaks: their maximum has kinks, but each is smooth."""
    from scipy.optimize import minimize

    cuts, level = (first.tops[1:] + first.tops[:-1]) / 2, first.values.max()
    # A light absorber's tuning is sharp in k, by about its damping ratio.
    zeta = np.exp(start[1] - start[0] / 2) / (2 * np.sqrt(tuning.mass))
    scale = np.array([min(1.0, 4 * zeta), 1.0])
    tried = {(0.0, 0.0): first}

    def clearances(point: Array) -> Array:
        """Rows of the ceiling's height over a peak, and its gradient."""
        key = (point[0], point[1])
        if key not in tried:
            tried[key] = heights_at(start + scale * point[:2])
        heights = tried[key]
        part, rows = np.searchsorted(cuts, heights.omega), []
        for number in range(len(cuts) + 1):
            top = np.where(part == number, heights.values, -np.inf).argmax()
            slope = -scale * heights.gradients[top]
            rows.append([point[2] + level - heights.values[top], *slope, 1.0])
        return np.array(rows)

    minimize(
        lambda point: (point[2], np.array([0.0, 0.0, 1.0])),
        np.zeros(3),
        jac=True,
        method="SLSQP",
        bounds=[(-_STRIDE, _STRIDE)] * 2 + [(None, None)],
        constraints={
            "type": "ineq",
            "fun": lambda point: clearances(point)[:, 0].copy(),
            "jac": lambda point: clearances(point)[:, 1:].copy(),
        },
        options={"ftol": 1e-13, "maxiter": 30},
    )
    best = min(tried, key=lambda key: tried[key].values.max())
    return start + scale * best, tried[best]


def _is_stationary(heights: Heights) -> bool:
    """Whether no step lowers all the highest peaks: some mean of their gradients vanishes."""
    from scipy.optimize import nnls

    gradients = heights.gradients[heights.values >= heights.values.max() - _LEVEL]
    gradients = gradients / np.maximum(np.abs(gradients).max(axis=0), 1.0)
    matrix = np.vstack([gradients.T, np.ones(len(gradients))])
    return bool(nnls(matrix, np.array([0.0, 0.0, 1.0]))[1] <= _STATIONARY)
