"""Which modes a sweep follows, and each one's path from the first value to the last."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import numpy as np

from dashpot._design.sweep.solvers.spectrum import REPEATED
from dashpot._design.sweep.tracking import Step, Tracker, first_step
from dashpot._linalg.arrays import Array

_FEWEST_STEPS = 16


@dataclass(frozen=True)
class Point:
    """One mode at one value: a position in a step's spectrum, or −1 where it has no pole."""

    step: Step
    position: int

    @property
    def value(self) -> float:
        """The parameter."""
        return self.step.value

    @property
    def pole(self) -> complex:
        """The upper pole, or NaN."""
        if self.position < 0:
            return complex(np.nan, np.nan)
        s = self.step.spectrum.poles[self.position]
        return complex(s.real, abs(s.imag))

    def moved(self, tracker: Tracker, value: float) -> "Point":
        """The same mode at another value."""
        step = tracker.advance(self.step.following(np.array([self.position])), value)[-1]
        return Point(step, int(step.index[0]))


Branch = list[Point]  # by rising value


def stops_for(values: Array) -> list[float]:
    """The given values, and more in any gap too wide to show how the poles bend."""
    longest = (values[-1] - values[0]) / _FEWEST_STEPS
    stops = [float(values[0])]
    for low, high in pairwise(values):
        n_steps = int(np.ceil((high - low) / longest - 1e-9))
        stops += np.linspace(low, high, max(n_steps, 1) + 1)[1:].tolist()
    return stops


def follow_lowest(
    tracker: Tracker, stops: list[float], count: int | None, advance: Callable[[int], None]
) -> list[Branch]:
    """Every mode that is among the `count` lowest at any stop, over the whole sweep.

    Those that are so at the first value come before the others.
    """
    step = first_step(stops[0], tracker.spectrum(stops[0]), np.zeros(0, dtype=int))
    branches: list[Branch] = []
    for at, stop in enumerate(stops):
        if at:
            steps = tracker.advance(step, stop)
            for branch, points in zip(branches, _points(steps), strict=True):
                branch += points
            step = steps[-1]
        if len(joining := _unfollowed(step, step.spectrum.lowest(count))):
            earlier = tracker.through(step.following(joining), stops[:at][::-1])
            branches += _points(earlier[::-1])
            step = step.following(np.append(step.index, joining))
        if not at:
            n_first = len(branches)
        advance(1)
    return _in_order(branches[:n_first]) + _in_order(branches[n_first:])


def _points(steps: list[Step]) -> list[Branch]:
    rows = range(len(steps[0].index))
    return [[Point(step, int(step.index[row])) for step in steps] for row in rows]


def _unfollowed(step: Step, upper: Array) -> Array:
    """Those of the upper poles that are not followed, themselves or as their conjugates."""
    upper, poles = upper[~np.isin(upper, step.index)], step.spectrum.poles
    for s in step.poles[step.poles.imag < 0]:
        if s.conjugate() not in step.poles:
            upper = np.delete(upper, np.flatnonzero(poles[upper] == s.conjugate())[:1])
    return upper


def _in_order(branches: list[Branch]) -> list[Branch]:
    """By the modulus at the first value; and modes that start as one, by where they go."""

    def compare(one: Branch, other: Branch) -> int:
        moduli = {point.value: abs(point.pole) for point in other}
        for point in one:
            gap = abs(point.pole) - moduli.get(point.value, np.nan)
            if abs(gap) > REPEATED * abs(point.pole):
                return 1 if gap > 0 else -1
        return 0

    return sorted(branches, key=cmp_to_key(compare))
