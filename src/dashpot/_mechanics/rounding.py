"""Tell from a history how coarsely it was stored: in single precision, or printed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.digits import needs_bits, significant_digits

_SAMPLE_SIZE = 300
_FEWEST_WITNESSES = 20  # fewer distinct values may have been typed, and typed numbers are exact
_PRINTED_DIGITS = range(3, 15)


@dataclass(frozen=True)
class Rounding:
    """Each entry may be off by `relative` times its size, plus `absolute`: one for q, one for v."""

    relative: float
    absolute: tuple[float, float]


def evident_rounding(q: Array, v: Array) -> Rounding:
    """The rounding that the type and the digits of (dof, time) arrays show."""
    if not (q.any() or v.any()):
        return Rounding(0.0, (0.0, 0.0))
    (of_q, q_floor), (of_v, v_floor) = _rounding(q), _rounding(v)
    return Rounding(max(of_q, of_v), (q_floor, v_floor))


def _rounding(history: Array) -> tuple[float, float]:
    is_short = history.dtype.kind == "f" and history.itemsize < 8
    stored: Any = history.dtype if is_short else float
    values = _sample(history)
    is_enough = len(values) >= _FEWEST_WITNESSES
    if is_enough and not is_short and not needs_bits(values, 24).any():
        is_widened = needs_bits(values, 18).any()
        stored = np.float32 if is_widened else stored
    relative, floor = float(np.finfo(stored).eps) / 2, float(np.finfo(stored).tiny)
    if is_enough:
        lengths = significant_digits(values)
        if (digits := int(lengths.max())) in _PRINTED_DIGITS:
            last_place = int((np.floor(np.log10(values)) + 1 - lengths).min())
            return max(relative, 5 * 10.0**-digits), max(floor, 10.0**last_place / 2)
    return relative, floor


def _sample(history: Array) -> Array:
    """Distinct magnitudes, from early times most, since a decayed motion may print as zeros."""
    rows, count = history.shape
    if history.size > _SAMPLE_SIZE and count > 1:
        columns = np.geomspace(1, count - 1, _SAMPLE_SIZE).astype(int)
        history = history[np.random.default_rng(0).integers(rows, size=_SAMPLE_SIZE), columns]
    else:
        history = history[:, 1:]  # the first state is often typed
    return np.asarray(np.unique(np.abs(history[history != 0])))
