"""Find the first value at which any pole of the model grows."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.sweep.branches import Branch, Point
from dashpot._design.sweep.roots import hiding_roots, resolved, root_between
from dashpot._design.sweep.solvers.spectrum import Spectrum
from dashpot._design.sweep.tracking import Tracker, first_step
from dashpot._linalg.tolerances import UNDAMPED

_MOST_HALVINGS = 10  # in search of a real pole that has no row
_TINY = 1e-300  # a pole on the axis is still stable


@dataclass(frozen=True)
class Onset:
    """Where growth starts, its damped frequency, and the row of its mode if it has one."""

    value: float
    omega: float
    row: int | None


def first_instability(tracker: Tracker, branches: list[Branch]) -> Onset | None:
    """None if no pole grows at any value, solved so far or added by the search."""
    for branch in branches:
        high = _first_unstable(tracker)
        resolved(tracker, [point for point in branch if point.value < high], _growth, UNDAMPED)
    _resolve_real_poles(tracker)
    while (high := _first_unstable(tracker)) < np.inf:
        growing = _fastest_growing(high, tracker.solved[high])
        low = max((value for value in tracker.solved if value < high), default=None)
        if low is None or tracker.is_shortest(low, high):
            value = high if low is None else _divergence(tracker, growing, low)
            return Onset(value, growing.pole.imag, _row_of(tracker, branches, growing))
        before = growing.moved(tracker, low)
        if not _decays(before):  # that value may be the very threshold
            before = before.moved(tracker, max((v for v in tracker.solved if v < low), default=low))
        if _first_unstable(tracker) < high:
            continue
        if not _decays(before):  # an undamped pole gives no sign of how near it is to growing
            tracker.spectrum((low + high) / 2, abs(growing.pole))
            continue
        root = root_between(tracker, before, growing, lambda point: point.pole.real or -_TINY)
        sooner = _first_unstable(tracker)  # of another pole, which the refinement came upon
        if root.pole.imag and (sooner >= root.value or tracker.is_shortest(sooner, root.value)):
            return Onset(root.value, root.pole.imag, _row_of(tracker, branches, growing))
    return None


def _divergence(tracker: Tracker, first: Point, low: float) -> float:
    """The value of the `first` growing point or, if rounding hid the start of its growth, that.

    A solver makes a real pole exactly zero as far as the worst rounding of K could reach. The
    value is a smooth function of that pole, so three later points lead back to its true zero.
    """
    if first.pole.imag or first.moved(tracker, low).pole != 0:
        return first.value
    points = [point := first]
    for value in sorted(one for one in tracker.solved if one > first.value):
        point = point.moved(tracker, value)
        if point.pole.imag or len(points) == 3:
            break
        if point.pole.real > 2 * points[-1].pole.real:
            points.append(point)
    if len(points) < 3:
        return first.value
    rates = [one.pole.real / points[-1].pole.real for one in points]
    return first.value + float(
        np.polyfit(rates, [one.value - first.value for one in points], 2)[-1]
    )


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
