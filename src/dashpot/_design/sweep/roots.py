"""Where a measure of one mode, such as its growth, passes through zero along the sweep.

A new point is reached from the next higher one, since modes that start as one have no shapes of
their own until they part.
"""

from collections.abc import Callable

import numpy as np

from dashpot._design.sweep.branches import Branch, Point
from dashpot._design.sweep.tracking import Tracker
from dashpot._linalg.arrays import Array

Measure = Callable[[Point], float]

_SAFETY = 4.0  # on the curvature that the neighbouring steps show
_EXACT = 1e-8  # of the parameter; a finer search would bisect the rounding of the poles


def hiding_roots(values: Array, measures: Array, noise: Array | float) -> Array:
    """Whether each gap may hold more roots than the signs at its ends show."""
    widths = np.diff(values)
    rises = np.diff(measures)
    bends = np.nan_to_num(np.diff(rises / widths) / (widths[1:] + widths[:-1]))
    bends = np.array([np.append(0.0, bends), np.append(bends, 0.0)]) * _SAFETY * widths**2
    is_above = measures > 0
    toward_zero = np.where(is_above[1:], bends, -bends).max(axis=0, initial=0.0)
    # A parabola through both ends touches zero when it bends by (√a + √b)².
    roots = np.sqrt(np.abs(measures) + noise)
    may_touch = toward_zero > (roots[1:] + roots[:-1]) ** 2
    may_turn = np.abs(bends).max(axis=0) > np.abs(rises) + (roots[1:] ** 2 + roots[:-1] ** 2) * 1e-9
    is_known = np.isfinite(rises)
    return np.asarray(is_known & np.where(is_above[1:] == is_above[:-1], may_touch, may_turn))


def resolved(tracker: Tracker, branch: Branch, measure: Measure, noise: float) -> Branch:
    """The branch with points added until each root shows as a change of sign.

    `noise` is the measure's error, as a share of the pole.
    """
    while len(branch) > 2:
        values = np.array([point.value for point in branch])
        floor = noise * np.abs([point.pole for point in branch])
        gaps = np.flatnonzero(hiding_roots(values, np.array(list(map(measure, branch))), floor))
        added = [
            branch[at + 1].moved(tracker, (values[at] + values[at + 1]) / 2)
            for at in gaps
            if not tracker.is_shortest(values[at], values[at + 1])
        ]
        if not added:
            break
        branch = sorted(branch + added, key=lambda point: point.value)
    return branch


def root_between(tracker: Tracker, low: Point, high: Point, measure: Measure) -> Point:
    """The mode where its measure, which has opposite signs at these two points, is zero."""
    from scipy.optimize import brentq

    known = {low.value: low, high.value: high}

    def measured(value: float) -> float:
        if value not in known:
            known[value] = known[min(one for one in known if one > value)].moved(tracker, value)
        return float(np.nan_to_num(measure(known[value])))

    width = high.value - low.value
    root = brentq(measured, low.value, high.value, xtol=1e-7 * _EXACT * width, rtol=_EXACT)
    measured(root)
    return known[root]
