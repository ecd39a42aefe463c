"""Universal files (UFF): each function, dataset 58 or 58b, is a channel."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from dashpot._files.records.stored import StoredChannel, is_other_motion
from dashpot._files.records.uff_sets import FUNCTION, Dataset, datasets
from dashpot._files.records.values import positive_number, whole_number
from dashpot._files.tables.dialects import separate_touching
from dashpot._files.tables.series import SECONDS_IN, sampling_step
from dashpot._files.text import file_error, leading_text
from dashpot._model.units import METRES_IN, acceleration_unit

# A third line of one number belongs to a column of values that starts with -1.
_SIGNATURE = re.compile(
    r"-1[ \t]*[\r\n]+[ \t]*(?:58b|\d{1,6}[ \t]*[\r\n]++(?![ \t]*[-+.,\de]*[ \t]*(?:[\r\n]|$)))",
    re.IGNORECASE,
)
_UNITS = 164
_TIME_RESPONSE = 1
_ACCELERATION, _TIME = 12, 17
_UNSPECIFIED = (0, 1)
_FUNCTIONS = {4: "a frequency response", 6: "a coherence", 7: "a correlation", 8: "a correlation"}
_FUNCTIONS |= dict.fromkeys((2, 3, 9, 10, 12, 24), "a spectrum")
_QUANTITIES = {2: "a stress", 3: "a strain", 8: "a displacement", 11: "a velocity"}
_QUANTITIES |= {9: "a force", 13: "a force", 15: "a pressure"}
_OTHER_UNITS = {"n", "kn", "lbf", "pa", "kpa", "mpa", "psi", "nm", "rpm"}
_DIRECTIONS = {
    str(sign * code): mark + axis
    for sign, mark in [(1, "+"), (-1, "-")]
    for code, axis in enumerate(["X", "Y", "Z", "RX", "RY", "RZ"], start=1)
}
_UNIT_COLUMN = 47


def recognises(content: bytes) -> bool:
    return bool(_SIGNATURE.match(leading_text(content)))


def read(content: bytes, path: Path) -> list[StoredChannel]:
    channels, system_unit = [], None
    for dataset in datasets(content, path):
        if dataset.number == _UNITS:
            system_unit = _system_unit(dataset, path)
        elif dataset.number == FUNCTION:
            channels.append(_channel(dataset, system_unit, path))
    if not channels:
        raise file_error(path, "this universal file has no function (dataset 58 or 58b).")
    return channels


def _system_unit(dataset: Dataset, path: Path) -> str | None:
    """The unit of acceleration, from the number of the file's lengths in a metre."""
    word = "".join(" ".join(dataset.records[1:2]).split()[:1])
    per_metre = positive_number(word, "the length factor", path, dataset.line + 2)
    for length, metres in METRES_IN.items():
        if math.isclose(per_metre * metres, 1, rel_tol=1e-5):
            return f"{length}/s2"
    return None


def _channel(dataset: Dataset, system_unit: str | None, path: Path) -> StoredChannel:
    title, place = dataset.records[0].strip(), dataset.records[5]
    direction = _DIRECTIONS.get(place[51:55].strip(), "")
    point = place[41:51].strip() + direction if direction else ""
    name = " ".join(part for part in (title, point) if part and part.upper() != "NONE")
    function, along, quantity = (_code(dataset, record, path) for record in (6, 8, 9))
    time_label, label = (_unit_label(dataset.records[at]) for at in (7, 8))
    seconds = SECONDS_IN.get(time_label.lower())
    is_time = along in (*_UNSPECIFIED, _TIME) and (seconds or not time_label)
    other = ""
    if function not in (0, _TIME_RESPONSE):
        other = _FUNCTIONS.get(function, f"a function of type {function}")
    elif not (is_time and (function == _TIME_RESPONSE or along == _TIME or seconds)):
        other = f"a function whose abscissa (type {along}, unit {time_label!r}) is not a known time"
    elif dataset.ordinates.shape[1] > 1:
        other = "a complex function"
    elif quantity not in (*_UNSPECIFIED, _ACCELERATION):
        other = _QUANTITIES.get(quantity, f"a quantity of type {quantity}")
    elif is_other_motion("", [label]) or label.lower() in _OTHER_UNITS:
        other = f"a quantity in {label}"
    elif "R" in direction:
        other = "a rotation"
    channel = StoredChannel(
        dataset.ordinates[:, 0], name=name, other_quantity=other, line=dataset.line
    )
    if other:
        return channel
    unit = acceleration_unit(label)
    if not label and quantity == _ACCELERATION:
        unit = system_unit
    caution = ""
    if unit and system_unit and unit != system_unit:
        caution = (
            f"this channel is labelled {unit}, which was taken, but the file's units "
            f"(dataset 164) would make it {system_unit}. Check the peak."
        )
    return _timed(replace(channel, unit=unit, caution=caution), dataset, seconds or 1.0, path)


def _timed(channel: StoredChannel, dataset: Dataset, seconds: float, path: Path) -> StoredChannel:
    if dataset.abscissas is None:
        word = "".join(separate_touching(dataset.records[6]).split()[4:5])
        step = positive_number(word, "the time step", path, dataset.line + 7)
        return replace(channel, dt=step * seconds)
    times = dataset.abscissas
    if len(times) < 2 or np.abs(times).max() > 1e100:
        raise file_error(path, "this dataset needs two or more times, in range.", dataset.line)
    rises = np.diff(times) > 1e-100
    if not rises.all():
        at = int(rises.argmin()) + 1
        cause = f"times must rise, but {times[at]:.10g} follows {times[at - 1]:.10g}"
        raise file_error(path, f"{cause} at point {at + 1} of this dataset.", dataset.line)
    dt = sampling_step(times * seconds)
    return replace(channel, dt=dt, times=None if dt else times * seconds)


def _code(dataset: Dataset, record: int, path: Path) -> int:
    """The first field of a record, which is 5 wide in record 6 and 10 wide below."""
    word = "".join(dataset.records[record - 1][: 5 if record == 6 else 10].split()[:1])
    return whole_number(word, "the type", path, dataset.line + record)


def _unit_label(record: str) -> str:
    # A name padded by bytes, not characters, moves the unit to the left: mg must not become g.
    start = record.rfind(" ", 0, _UNIT_COLUMN) + 1 if len(record) >= _UNIT_COLUMN else len(record)
    label = record[start:].strip(" ()[]")
    return "" if label.upper() == "NONE" else label
