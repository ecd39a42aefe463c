"""The followed modes as numbers, and the search along them for a multiple of the parameter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashpot._design.sweep.branches import Branch, Point
from dashpot._design.sweep.roots import resolved, root_between
from dashpot._design.sweep.solvers.spectrum import REPEATED
from dashpot._design.sweep.tracking import Tracker
from dashpot._design.sweep.whirl import Orbits
from dashpot._linalg.arrays import Array, padded, read_only

_RESONATES = 0.7  # zeta, above which a mode has no peak


@dataclass(frozen=True)
class Curve:
    """Points of modes, as arrays with one entry for each. `whirl` is None without stations."""

    values: Array
    poles: Array
    omega: Array
    zeta: Array
    whirl: Array | None


def log_decrement(poles: Array) -> Array:
    """−2π Re s / Im s, which is infinite for a real pole."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(-2 * np.pi * poles.real / poles.imag + 0.0)


@dataclass(frozen=True)
class Followed:
    """The branches of a sweep, with the tracker that can add to them."""

    tracker: Tracker
    branches: list[Branch]
    stops: list[float]  # values at which every branch has a point
    orbits: Orbits | None

    def at(self, values: Array) -> list[Point]:
        """Each branch's points at these stops, branch by branch."""
        wanted = set(values.tolist())
        return [point for branch in self.branches for point in branch if point.value in wanted]

    @cached_property
    def curves(self) -> list[Curve]:
        """Each branch's numbers at all its points."""
        return [self.curve(branch) for branch in self.branches]

    def curve(self, points: list[Point]) -> Curve:
        """The numbers of these points."""
        omega, zeta = np.full((2, len(points)), np.nan)
        for at, point in enumerate(points):
            if point.position >= 0:
                spectrum = point.step.spectrum
                omega[at], zeta[at] = spectrum.omega[point.position], spectrum.zeta[point.position]
        values = np.array([point.value for point in points])
        poles = np.array([point.pole for point in points], dtype=complex)
        whirl = None if self.orbits is None else read_only(self._whirl(points, self.orbits))
        return Curve(read_only(values), read_only(poles), read_only(omega), read_only(zeta), whirl)

    def shapes(self, points: list[Point]) -> Array:
        """(dof, point), of the upper pole and with largest entry 1; NaN where there is no pole."""
        solver = self.tracker.solver
        vectors = np.full((solver.metric.shape[0], len(points)), complex(np.nan, np.nan))
        for at, point in enumerate(points):
            if point.position >= 0:
                spectrum = point.step.spectrum
                x = padded(spectrum.vectors[:, point.position], len(vectors))
                vectors[:, at] = x.conj() if spectrum.poles[point.position].imag < 0 else x
        shapes = solver.expand(vectors)
        with np.errstate(invalid="ignore"):
            return np.asarray(shapes / shapes[np.abs(shapes).argmax(axis=0), range(len(points))])

    def _whirl(self, points: list[Point], orbits: Orbits) -> Array:
        errors = np.array([point.step.spectrum.error for point in points])
        whirl = orbits.directions(self.shapes(points), errors)
        whirl[[not _is_simple(point) for point in points]] = "none"
        return whirl

    def crossings(self, order: float) -> list[tuple[int, Point]]:
        """Each mode's row and point wherever its damped frequency is `order` times the value."""

        def excess(point: Point) -> float:
            return point.pole.imag - order * point.value

        found = []
        for row, given in enumerate(self.branches):
            branch = resolved(self.tracker, given, excess, 1e-9)
            signs = np.sign([excess(point) for point in branch])
            points = [branch[at] for at in np.flatnonzero(signs == 0)]
            for at in np.flatnonzero(signs[:-1] * signs[1:] < 0):
                points.append(root_between(self.tracker, branch[at], branch[at + 1], excess))
            found += [(row, point) for point in points if point.pole.imag > 0]
        return sorted(found, key=lambda one: one[1].value)

    def first_unlisted(self, order: float) -> float | None:
        """The first stop at which a mode that is not followed may be below that line."""
        points = np.array(self.at(np.array(self.stops)), dtype=object).reshape(-1, len(self.stops))
        for value, listed in zip(self.stops, points.T, strict=True):
            spectrum = self.tracker.solved[value]
            s = spectrum.poles[spectrum.poles.real > -_RESONATES * np.abs(spectrum.poles)]
            followed = np.array([point.pole for point in listed], dtype=complex)
            followed = followed[followed.real > -_RESONATES * np.abs(followed)]
            line = order * value
            n_below, n_listed = (((x.imag > 0) & (x.imag < line)).sum() for x in (s, followed))
            if n_below > n_listed or line > spectrum.listed:
                return value
        return None


def _is_simple(point: Point) -> bool:
    """Whether it oscillates with a shape of its own. That of a repeated pole is any mixture."""
    gaps = np.abs(point.step.spectrum.poles - point.pole)
    return point.pole.imag > 0 and int((gaps <= REPEATED * abs(point.pole)).sum()) == 1
