"""Records in plain tables: a column for each channel, or one series written across the rows."""

import re

import numpy as np

from dashpot._files.records.channels import (
    OTHER_MOTION,
    Channel,
    is_other_motion,
    sole_acceleration_unit,
    stated_units,
)
from dashpot._files.tables.series import SECONDS_IN, sampling_step, time_series
from dashpot._files.tables.table import TextTable, read_table
from dashpot._files.text import ContentError, InputFile
from dashpot._linalg.arrays import Array

# A bare g after a name is no unit: a_g is the usual symbol for ground acceleration.
_UNIT_IN_NAME = re.compile(
    r"(?:[(\[]([^()\[\]]+)[)\]]|\sin\s+(\S+)|(?:^|[\s_])(gal|[a-z]+/\S+))\s*$", re.IGNORECASE
)
_FACTOR = re.compile(r"[*×/]\s*10|\bx\s*10|\b10\s*(\^|\*\*)|\b1e[-+]?\d", re.IGNORECASE)
_COUNTS = re.compile(r"Scale Factor\s+\d+\(gal\)/")
_FEWEST_ROWS_TO_COMPARE = 20


def read(file: InputFile) -> list[Channel]:
    table = read_table(file.text)
    if table.rows.size < 2:
        raise ContentError("a record needs at least two values.")
    if factor := next(filter(_COUNTS.match, table.notes), None):
        raise ContentError(
            f"the values are an instrument's counts ({factor[:60]!r}). Convert them to "
            "acceleration, and remove that line."
        )
    series = time_series(table)
    stream = np.concatenate([table.rows.ravel(), table.remainder])
    if series.times is None and len(series.columns) > 1 and _reads_across(table):
        return [_channel(table, stream, None, None)]
    if series.times is not None and _holds_pairs(table, stream):
        return [_channel(table, stream[1::2], stream[::2], None)]
    table.require_full_rows()
    if len(table.rows) < 2:
        raise ContentError("a record needs at least two rows.")
    return [_channel(table, table.rows[:, at], series.times, at) for at in series.columns]


def _channel(table: TextTable, values: Array, times: Array | None, column: int | None) -> Channel:
    names = [] if column is None else [row[column] for row in table.headings]
    matches = filter(None, map(_UNIT_IN_NAME.search, names))
    units = ["".join(match.groups("")) for match in matches]
    if column is not None:  # A row of units is recognised by a unit of time in its first cell.
        units += [row[column] for row in table.headings if column and row[0].lower() in SECONDS_IN]
    units = units or stated_units(table.notes)
    unit = sole_acceleration_unit(units)
    is_other = any(is_other_motion(name, [] if unit else units) for name in names or [""])
    if any(map(_FACTOR.search, names)):
        unit = None
    dt = None if times is None else sampling_step(times)
    name = names[-1] if names and table.rows.shape[1] > 2 else ""
    other = OTHER_MOTION if is_other else ""
    return Channel(values, dt, None if dt else times, unit, name, other)


def _holds_pairs(table: TextTable, stream: Array) -> bool:
    """Whether each row holds several pairs of time and value."""
    width = table.rows.shape[1]
    is_paired = width >= 4 and width % 2 == 0 and len(stream) % 2 == 0 and len(table.rows) > 2
    return is_paired and bool((stream[2::2] > stream[:-2:2]).all())


def _reads_across(table: TextTable) -> bool:
    """Whether a table with no times is one series, row after row, rather than one a column."""
    if table.headings and table.separator:
        return False
    if len(table.rows) == 1:
        return True
    if len(table.rows) >= _FEWEST_ROWS_TO_COMPARE:
        # A motion changes least between neighbours in time. Read across, the step from the end
        # of one row to the start of the next is like any step within a row.
        rows = table.rows / (np.abs(table.rows).max() or 1.0)
        down, within = np.mean(np.diff(rows, axis=0) ** 2), np.mean(np.diff(rows, axis=1) ** 2)
        wrap = np.mean((rows[1:, 0] - rows[:-1, -1]) ** 2)
        if max(within, wrap) < min(down / 2, 3 * min(within, wrap)):
            return True
        if down < min(within, wrap) / 2:
            return False
    if len(table.remainder):
        return True
    if table.headings:
        return False
    raise ContentError(
        f"the first of the {table.rows.shape[1]} columns is not a time, and it is not clear "
        "whether each column is a channel or the rows are to be read across. Put a row of "
        "names above the columns, or write one value on each line."
    )
