"""Count the roots that are not yet known, by the argument principle.

Regions are rectangles in z = log s, so they span any number of decades and stay off the negative
axis, where the laws have their poles and cuts.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.nonlinear.problem import Problem

REAL = 1e-6  # radians from the positive axis, within which growth does not oscillate
_LONGEST_STEP = 2.0
_SHORTEST_STEP = 1e-9
_BEND = 1.5  # a root beside the middle of a step changes slope × step by 4
_MISMATCH = 0.3  # between the change of the logarithm and the integral of its slope
_MOST_POINTS = 20_000


@dataclass(frozen=True)
class Sector:
    """The s whose logarithm lies between two corners."""

    low: complex
    high: complex

    @property
    def outline(self) -> list[complex]:
        """The corners, anticlockwise and back to the first."""
        a, b = self.low, self.high
        return [a, complex(b.real, a.imag), b, complex(a.real, b.imag), a]

    def halves(self) -> tuple["Sector", "Sector"]:
        """Cut across its longer side."""
        a, b, middle = self.low, self.high, (self.low + self.high) / 2
        if (b - a).real > (b - a).imag:
            return Sector(a, complex(middle.real, b.imag)), Sector(complex(middle.real, a.imag), b)
        return Sector(a, complex(b.real, middle.imag)), Sector(complex(a.real, middle.imag), b)


class Winding:
    """det Q(s) with the known roots divided out, which leaves it smooth beside them."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._seen: dict[complex, tuple[complex, complex]] = {}

    @property
    def points(self) -> Array:
        """Where the determinant has been taken."""
        return np.asarray(np.exp(list(self._seen)))

    def _at(self, z: complex, known: Array) -> tuple[complex, complex]:
        """The logarithm, and its derivative by z."""
        s = complex(np.exp(z))
        if z not in self._seen:
            self._seen[z] = self._problem.log_determinant(s)
        value, slope = self._seen[z]
        gaps = s - np.append(known, known[np.angle(known) > REAL].conj())
        with np.errstate(all="ignore"):
            return value - np.log(gaps).sum(), s * (slope - (1 / gaps).sum())

    def missing(self, sector: Sector, known: Array) -> int | None:
        """How many roots it holds beyond the known ones; None if its outline cannot be followed."""
        steps, turn = list(pairwise(sector.outline)), 0.0
        while steps:
            a, b = steps.pop()
            if abs(b - a) <= _LONGEST_STEP:
                (first, first_slope), (last, last_slope) = self._at(a, known), self._at(b, known)
                expected = (b - a) * (first_slope + last_slope) / 2
                off = last - first - expected
                off = complex(off.real, (off.imag + np.pi) % (2 * np.pi) - np.pi)
                if abs(off) < _MISMATCH and abs((b - a) * (last_slope - first_slope)) < _BEND:
                    turn += (expected + off).imag
                    continue
            if abs(b - a) < _SHORTEST_STEP or len(self._seen) > _MOST_POINTS:
                return None
            steps += [(a, (a + b) / 2), ((a + b) / 2, b)]
        return round(turn / (2 * np.pi))

    def approach(self, sector: Sector, known: Array) -> complex | None:
        """A point beside an unknown root, by Newton's method from the middle of a small sector."""
        z = middle = (sector.low + sector.high) / 2
        reach = abs(sector.high - sector.low)
        for _ in range(12 if reach < 2 else 0):
            step = 1 / (self._at(z, known)[1] or np.nan)
            z -= step
            if not (abs(z - middle) < reach and 0 < z.imag < np.pi):
                break
            if abs(step) < 1e-3 * reach:
                return complex(np.exp(z))
        return complex(np.exp(middle)) if reach < 0.1 else None
