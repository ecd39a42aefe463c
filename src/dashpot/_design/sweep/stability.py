"""Find the first value at which any pole of the model grows."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.sweep.branches import Branch, Point
from dashpot._design.sweep.roots import hiding_roots, resolved, root_between
from dashpot._design.sweep.solvers.spectrum import Spectrum
from dashpot._design.sweep.tracking import Tracker, first_step
from dashpot._linalg.tolerances import UNDAMPED

_MOST_HALVINGS = 10  # in search of a real pole that has no row
_OVERSHOOT = 0.03  # of the way back from an extrapolated threshold, so that the pole still grows
_AT_REST = 1e-3  # times the slowest mode at the first value
_TINY = 1e-300  # a pole on the axis is still stable


@dataclass(frozen=True)
class Onset:
    """Where growth starts, its damped frequency, and the row of its mode if it has one."""

    value: float
    omega: float
    row: int | None

    @property
    def kind(self) -> str:
        """Whether the pole that grows oscillates, or passes through zero."""
        return "flutter" if self.omega else "divergence"


def first_instability(tracker: Tracker, branches: list[Branch]) -> Onset | None:
    """None if no pole grows at any value, solved so far or added by the search."""
    for branch in branches:
        high = _first_unstable(tracker)
        resolved(tracker, [point for point in branch if point.value < high], _growth, UNDAMPED)
    _resolve_real_poles(tracker)
    while (high := _first_unstable(tracker)) < np.inf:
        growing = _fastest_growing(high, tracker.solved[high])
        if found := _onset_before(tracker, growing):
            return Onset(*found, _row_of(tracker, branches, growing))
    return None


def _onset_before(tracker: Tracker, growing: Point) -> tuple[float, float] | None:
    """The value and the frequency at which this pole starts to grow.

    None if it has only solved more values, which narrow the search or show an earlier instability.
    """
    stable = sorted(value for value in tracker.solved if value < growing.value)
    if not stable:
        return growing.value, growing.pole.imag
    if tracker.is_shortest(low := stable[-1], growing.value):
        return _threshold(tracker, low, growing), growing.pole.imag
    before = growing.moved(tracker, low)
    if not _decays(before):  # that value may be the very threshold
        before = before.moved(tracker, stable[-2:][0])
    if _first_unstable(tracker) < growing.value:
        return None
    if not _decays(before):  # an undamped pole gives no sign of how near it is to growing
        tracker.spectrum(_closer(tracker, low, growing), abs(growing.pole))
        return None
    root = root_between(tracker, before, growing, lambda point: point.pole.real or -_TINY)
    sooner = _first_unstable(tracker)
    is_first = sooner >= root.value or tracker.is_shortest(sooner, root.value)
    # With a loss factor, a mode that diverges oscillates all the way to zero.
    oscillates = root.pole.imag > (0.0 if growing.pole.imag else _AT_REST * tracker.slow)
    return (root.value, root.pole.imag) if is_first and oscillates else None


def _closer(tracker: Tracker, low: float, first: Point) -> float:
    """Where to solve next, between an undamped value and the `first` growing point."""
    start = _start_of_growth(tracker, first)
    if start is None or not low < start < first.value:
        return (low + first.value) / 2
    if tracker.is_shortest(below := max(2 * start - first.value, low), first.value):
        return below
    return start + _OVERSHOOT * (first.value - start)


def _start_of_growth(tracker: Tracker, first: Point) -> float | None:
    """Extrapolated from three growing points, if so many are solved.

    The value is a smooth function of the growth, even where the growth sets in as a square root.
    """
    points = [point := first]
    for value in sorted(one for one in tracker.solved if one > first.value):
        point = point.moved(tracker, value)
        if not point.pole.real > 0 or bool(point.pole.imag) != bool(first.pole.imag):
            break
        if point.pole.real > 1.3 * points[-1].pole.real:
            points.append(point)
        if len(points) == 3:
            rates = [one.pole.real / point.pole.real for one in points]
            offsets = [one.value - first.value for one in points]
            return first.value + float(np.polyfit(rates, offsets, 2)[-1])
    return None


def _threshold(tracker: Tracker, low: float, first: Point) -> float:
    """The value of the `first` growing point or, if rounding hid the start of its growth, that.

    A solver makes a real pole exactly zero as far as the worst rounding of K could reach.
    """
    is_hidden = not first.pole.imag and first.moved(tracker, low).pole == 0
    start = _start_of_growth(tracker, first) if is_hidden else None
    return first.value if start is None else min(max(start, min(tracker.solved)), first.value)


def _decays(point: Point) -> bool:
    return point.pole.real < -UNDAMPED * abs(point.pole)


def _growth(point: Point) -> float:
    """Unknown once the model is unstable, since nothing later matters."""
    return np.nan if point.step.spectrum.is_growing.any() else min(point.pole.real, 0.0)


def _first_unstable(tracker: Tracker) -> float:
    return min((v for v, one in tracker.solved.items() if one.is_growing.any()), default=np.inf)


def _fastest_growing(value: float, spectrum: Spectrum) -> Point:
    growth = np.where(spectrum.is_growing & (spectrum.poles.imag >= 0), spectrum.poles.real, 0.0)
    return Point(first_step(value, spectrum, np.zeros(0, dtype=int)), int(growth.argmax()))


def _row_of(tracker: Tracker, branches: list[Branch], growing: Point) -> int | None:
    for row, branch in enumerate(branches):
        near = next(point for point in branch if point.value >= growing.value)
        there = near if near.value == growing.value else near.moved(tracker, growing.value)
        if there.pole.real > 0 and abs(there.pole / growing.pole - 1) < 1e-3:
            return row
    return None


def _resolve_real_poles(tracker: Tracker) -> None:
    """Add values wherever the slowest real pole may pass through zero and come back."""
    for _ in range(_MOST_HALVINGS):
        high = _first_unstable(tracker)
        values = np.array(sorted(value for value in tracker.solved if value < high))
        if len(values) < 3:
            return
        slowest = np.array([_slowest_real(tracker.solved[value]) for value in values])
        for at in np.flatnonzero(hiding_roots(values, slowest, 0.0)):
            tracker.spectrum((values[at] + values[at + 1]) / 2)


def _slowest_real(spectrum: Spectrum) -> float:
    s = spectrum.poles
    rates = s.real[(s.imag == 0) & (s.real < 0)]
    return float(rates.max()) if len(rates) else np.nan
