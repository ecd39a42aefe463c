"""Add values to a sweep until no resonance of its response lies between them.

No eigenproblem is solved. A rational function is fitted to the responses around each interval, and
its poles show a resonance by its tails, long before a value falls on the peak.
"""

from collections.abc import Callable

import numpy as np

from dashpot._linalg.arrays import EPS, Array
from dashpot._messages import warn

_LEAST_INTERVALS = 24
_WINDOW, _ZEROS, _POLES = 10, 4, 3  # of each fit: its values, and the degrees above and below
_BLENDS = 4  # random sums of the curves, which stand for all of them in the fits
_STEP = 0.4  # of the distance to the nearest pole; a peak is then missed by 2 % at most
_VISIBLE = 0.01  # a resonance that adds less than this share to the response is left alone
_UNDAMPED, _UNDAMPED_WIDTH = 1e-6, 1e-3  # a peak narrower than the first is resolved as the second
_PEAK_ERROR = 1e-3
_LEVEL = 1e-3  # a curve that changes by less than this share from one value to the next
NOISE = 1e-9  # a curve this far below the largest may be rounding
_NARROWEST, _NEAREST_REST = 1e-7, 1e-4  # intervals, over their own end and over the last value
_SPLIT = 0.4937  # off the middle, where a textbook's undamped resonance would lie exactly
_MOST_ADDED = 3000


def resolve_resonances(given: Array, motions: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The given and the added values, and the values at which an undamped resonance lies.

    `motions` takes values, and returns complex displacements as (curve, value).
    """
    values, widest = given, (given[-1] - given[0]) / _LEAST_INTERVALS
    motions(given)  # so that a fault is reported at a value that the user knows
    while (is_wide := np.diff(values) > 1.001 * widest).any():
        values = _split(values, is_wide)
    while True:
        curves = motions(values)
        first = int(values[0] == 0 and _jumps_from_rest(curves))
        curves[:, 0] = curves[:, first]
        is_wide, undamped = _near_poles(values, curves, first)
        floor = np.where(values[:-1] > 0, _NARROWEST * values[1:], _NEAREST_REST * values[-1])
        can_split = np.diff(values) > floor
        if not (is_wide & can_split).any():
            for power in (0, 2):  # a table gives the peaks of the acceleration too
                is_wide |= _beside_peaks(values, np.abs(curves) * values**power, undamped)
        if not (is_wide := is_wide & can_split).any():
            break
        if len(values) + is_wide.sum() > len(given) + _MOST_ADDED:
            low, high = values[:-1][is_wide][0], values[1:][is_wide][-1]
            warn(
                f"With {len(values) - len(given):,} added values, the response is not yet resolved "
                f"from {low:.6g} to {high:.6g}, so a peak there may be higher than it shows. Sweep "
                "a shorter range, and let the model change smoothly along it."
            )
            break
        values = _split(values, is_wide)
    poles = undamped[undamped > values[0] + floor[0]]
    return values, np.array([pole for pole in poles if _is_pole(pole, given, motions)])


def _jumps_from_rest(curves: Array) -> bool:
    """A free body's orbit under an unbalance is the same at any low speed. That is no resonance."""
    rest, low, higher = curves[:, :3].T
    return bool(not rest.any() and np.abs(higher - low).max() <= _LEVEL * np.abs(low).max())


def _is_pole(value: float, given: Array, motions: Callable[[Array], Array]) -> bool:
    """A step in the model is fitted by a pole too, but its jump does not grow on a closer look."""
    far, near = (
        np.abs(np.diff(motions(np.clip(value + np.array([-gap, gap]), given[0], given[-1])))).max()
        for gap in (2e-4 * value, 3e-5 * value)
    )
    return bool(near > 2 * far)


def _split(values: Array, is_wide: Array) -> Array:
    return np.union1d(values, (values[:-1] + _SPLIT * np.diff(values))[is_wide])


def _near_poles(values: Array, curves: Array, first: int) -> tuple[Array, Array]:
    """Which intervals are too wide for a pole nearby, and where the undamped poles are."""
    steps, middles = np.diff(values)[:, None], (values[1:] + values[:-1])[:, None] / 2
    weights = np.random.default_rng(0).standard_normal((_BLENDS, len(curves)))
    poles, residues = _fitted_poles(values, weights @ curves, first)
    narrowest = _UNDAMPED * np.abs(poles)
    is_undamped = np.abs(poles.imag) < narrowest
    gain = residues / np.maximum(np.abs(poles.imag), np.maximum(narrowest, EPS * steps))
    widths = np.where(is_undamped, _UNDAMPED_WIDTH * np.abs(poles), poles.imag)
    is_wide = (gain > _VISIBLE) & (steps > _STEP * np.hypot(poles.real - middles, widths))
    is_inside = np.abs(poles.real - middles) <= steps / 2
    return is_wide.any(axis=1), np.sort(poles.real[is_undamped & is_inside & (gain > 1)])


def _fitted_poles(values: Array, curves: Array, first: int) -> tuple[Array, Array]:
    """(interval, pole): the poles of a fit p/q, and their residues over the size of the curves.

    The values before the `first` are left out of the fits.
    """
    starts = np.clip(np.arange(len(values) - 1) + 1 - _WINDOW // 2, first, len(values) - _WINDOW)
    windows = starts[:, None] + np.arange(_WINDOW)
    middles = (values[1:] + values[:-1])[:, None] / 2
    spans = np.ptp(values[windows], axis=1, keepdims=True) / 2
    powers = ((values[windows] - middles) / spans)[:, :, None] ** np.arange(_ZEROS + 1)
    sizes = np.abs(curves).max(axis=0)
    local = np.maximum(np.maximum(sizes[1:], sizes[:-1]), np.finfo(float).tiny)
    is_moving = sizes[1:] + sizes[:-1] > 0
    samples = curves[:, windows] * (is_moving / local)[:, None]  # (curve, interval, value)

    # The q for which each curve times q is nearest to a polynomial, and those polynomials.
    products = samples[..., None] * powers[:, :, : _POLES + 1]
    fits = np.linalg.pinv(powers) @ products
    misfits = np.concatenate(products - powers @ fits, axis=1)
    q = np.linalg.svd(misfits, full_matrices=False)[2][:, -1].conj()
    p = (fits @ q[:, :, None])[..., 0]

    leading = np.where(np.abs(q[:, -1:]) > EPS, q[:, -1:], EPS)
    companion = np.tile(np.eye(_POLES, k=-1, dtype=complex), (len(q), 1, 1))
    companion[:, :, -1] = -q[:, :-1] / leading
    roots = np.linalg.eigvals(companion)
    at_roots = roots[:, :, None] ** np.arange(_ZEROS + 1)
    above = np.abs(at_roots @ p[..., None]).max(axis=0)[..., 0]
    slopes = q[:, 1:] * np.arange(1, _POLES + 1)
    below = np.abs(at_roots[:, :, :_POLES] @ slopes[:, :, None])[..., 0]
    return middles + spans * roots, spans * above / np.maximum(below, EPS)


def _beside_peaks(values: Array, sizes: Array, undamped: Array) -> Array:
    """The intervals in which a curve may rise above its largest value so far."""
    largest = sizes.max(axis=1, keepdims=True)
    is_real = largest[:, 0] > NOISE * largest.max()
    sizes, steps = sizes[is_real] / largest[is_real], np.diff(values)
    # A parabola through three values rises above the chord of an interval by bend · step² / 4.
    bends = -np.diff(np.diff(sizes) / steps) / (steps[1:] + steps[:-1])
    bends = np.pad(bends, ((0, 0), (1, 1)))
    bulges = np.maximum(np.maximum(bends[:, 1:], bends[:, :-1]), 0) * steps**2 / 4
    tops = np.maximum(sizes[:, 1:], sizes[:, :-1])
    rises = np.maximum(bulges - np.abs(np.diff(sizes)) / 4, 0) ** 2 / np.maximum(bulges, EPS)
    is_wide = (tops + 2 * rises > 1 + _PEAK_ERROR).any(axis=0)
    gaps = np.abs(values[1:, None] - undamped)
    return np.asarray(is_wide & (gaps > 4 * _UNDAMPED_WIDTH * undamped).all(axis=1))
