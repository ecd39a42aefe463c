"""Time series in tables: which column is the time, and whether its steps are even."""

import re
from dataclasses import dataclass

import numpy as np

from dashpot._files.tables.table import TIME_NAME, TextTable
from dashpot._files.text import ContentError
from dashpot._linalg.arrays import Array

SECONDS_IN = {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "μs": 1e-6}
SECONDS_IN |= {"min": 60.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "second": 1.0, "seconds": 1.0}


@dataclass(frozen=True)
class TimeSeries:
    """Times in seconds, if the table has them, and the positions of the columns of values."""

    times: Array | None
    columns: list[int]


def time_series(table: TextTable) -> TimeSeries:
    """Find the time by its name, or as a first column that rises. Row numbers are left out."""
    columns = list(range(table.rows.shape[1]))
    named = [at for at in columns if any(TIME_NAME.match(row[at]) for row in table.headings)]
    if len(columns) > 1 and 0 not in named and _is_row_number(table.rows[:, 0]):
        columns.pop(0)
    monotonic = [at for at in named + columns[:1] if _is_nearly_monotonic(table.rows[:, at])]
    # With spaces between cells, a title can pass for a row of names.
    time = next(iter(monotonic or (named if table.separator else [])), None)
    if time is None or len(columns) == 1:
        return TimeSeries(None, columns)
    times = table.rows[:, time]
    for row in np.flatnonzero(times[1:] <= times[:-1])[:1] + 1:
        cause = f"times must rise, but {times[row]:.10g} follows {times[row - 1]:.10g}."
        raise ContentError(cause, table.lines[row])
    if np.abs(times).max() > 1e100:
        raise ContentError(f"the time {np.abs(times).max():g} is out of range.")
    words = [w for row in table.headings for w in re.findall(r"[^\W\d_]+", row[time].lower())]
    scale = next((SECONDS_IN[word] for word in words if word in SECONDS_IN), 1.0)
    return TimeSeries(times * scale, [at for at in columns if at != time])


def _is_row_number(column: Array) -> bool:
    return column[0] in (0, 1) and np.array_equal(column, column[0] + np.arange(len(column)))


def _is_nearly_monotonic(column: Array) -> bool:
    """Whether nearly all steps go one way, as those of times do even if a few are mistyped."""
    rises, falls = np.sum(column[1:] > column[:-1]), np.sum(column[1:] < column[:-1])
    return bool(min(rises, falls) <= 0.05 * len(column) and max(rises, falls) >= 0.3 * len(column))


def sampling_step(times: Array) -> float | None:
    """The step at which an instrument sampled, if times are even but for rounding or jitter."""
    index = np.arange(len(times))
    elapsed = times - times[0]
    step = float(elapsed[-1] / index[-1])
    spread = np.ptp(elapsed - step * index)
    if spread > max(0.01 * step, 2 * _print_resolution(times, step)):
        return None
    # Prefer the step, or sampling rate, with the fewest digits that fits the times as well.
    allowed = 1.5 * spread + 4 * np.spacing(np.abs(times).max())
    for digits in range(12):
        for rounded in (float(f"{step:.{digits}e}"), 1 / float(f"{1 / step:.{digits}e}")):
            if np.ptp(elapsed - rounded * index) <= allowed:
                return rounded
    return step


def _print_resolution(times: Array, step: float) -> float:
    """The last printed decimal place, or 0 if it is too coarse to explain uneven steps."""
    late = times[len(times) // 2 :]
    for decimals in range(1, 10):
        if np.allclose(late, late.round(decimals), rtol=1e-14, atol=0):
            resolution = 10.0**-decimals
            return resolution if len(times) >= 20 and resolution <= step / 3 else 0.0
    return 0.0
