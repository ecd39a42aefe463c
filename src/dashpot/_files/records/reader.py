"""Read a record from a file of any known format. Formats are told by content."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from dashpot._errors import ModelError
from dashpot._files.matrices.reader import as_path
from dashpot._files.records import csmip, esm, knet, peer, table, uff
from dashpot._files.records.stored import StoredChannel
from dashpot._files.text import file_error, read_bytes
from dashpot._linalg.arrays import Array
from dashpot._messages import listed, warn
from dashpot._model import Record
from dashpot._model.dofs import finite_number
from dashpot._model.units import known_acceleration_unit

_FINEST_DIVISION = 20  # of the mean step of uneven times, unless dt is given
_MOST_SAMPLES = 10**8


@dataclass(frozen=True)
class RecordFormat:
    recognises: Callable[[bytes], bool]
    read: Callable[[bytes, Path], list[StoredChannel]]


# The first match wins. A table has no signature, so it stays last.
FORMATS = (
    RecordFormat(uff.recognises, uff.read),
    RecordFormat(csmip.recognises, csmip.read),
    RecordFormat(knet.recognises, knet.read),
    RecordFormat(esm.recognises, esm.read),
    RecordFormat(peer.recognises, peer.read),
    RecordFormat(lambda _content: True, table.read),
)


def read_record(
    path: str | PathLike[str], *, unit: str | None = None, dt: float | None = None, channel: int = 0
) -> Record:
    """Read ground acceleration from a PEER, CSMIP, K-NET, ESM or UFF 58 file, or a table.

    `unit` and `dt` (seconds) supply what the file does not state, and must agree with what it
    does. `channel` counts the series in the file from 0. The record starts at time 0.
    Uneven times are interpolated to an even step, `dt` if given, with a warning.
    """
    path = as_path(path)
    unit = None if unit is None else known_acceleration_unit(unit)
    if dt is not None and finite_number(dt, "dt") <= 0:
        raise ModelError(f"dt must be positive, not {dt:g}.")
    content = read_bytes(path)
    channels = next(known for known in FORMATS if known.recognises(content)).read(content, path)
    stored = _chosen(channels, channel, path)
    if unit and stored.unit and unit != stored.unit:
        raise file_error(
            path,
            f"the file states its unit as {stored.unit}, but {unit} was given. Leave the unit "
            "out: a record is converted to the model's unit when it is used.",
        )
    if stored.caution:
        warn(f"{path}: {stored.caution}")
    values, step = _evenly_sampled(stored, dt, path)
    title = f"{path.name}: {stored.name}" if stored.name else path.name
    try:
        return Record(values=values, dt=step, unit=unit or stored.unit, title=title)
    except ModelError as error:
        raise file_error(path, str(error)) from None


def _chosen(channels: list[StoredChannel], channel: int, path: Path) -> StoredChannel:
    if isinstance(channel, bool) or not isinstance(channel, Integral):
        raise ModelError(f"channel is a whole number from 0, not {channel!r}.")
    names = listed([f"{at} {stored.name}".strip() for at, stored in enumerate(channels)])
    if not 0 <= channel < len(channels):
        raise file_error(path, f"there is no channel {channel}. The channels are: {names}.")
    stored = channels[channel]
    if stored.other_quantity:
        usable = [
            f"{at} {other.name}".strip()
            for at, other in enumerate(channels)
            if not other.other_quantity
        ]
        advice = f"Choose a channel from: {listed(usable)}." if usable else "The file has none."
        cause = f"channel {channel} is {stored.other_quantity}, but a record is acceleration"
        raise file_error(path, f"{cause} against time. {advice}", stored.line)
    return stored


def _evenly_sampled(stored: StoredChannel, dt: float | None, path: Path) -> tuple[Array, float]:
    if stored.times is not None:
        return _interpolated(stored.times - stored.times[0], stored.values, dt, path)
    step = stored.dt or dt
    if step is None:
        raise file_error(
            path,
            "the file has no column of times, so give the time step in seconds: dt= in "
            "read_record, or --dt on the command line.",
        )
    if dt is not None and not math.isclose(dt, step, rel_tol=1e-4):
        raise file_error(
            path, f"the file's time step is {step:.8g} s, but dt is {dt:.8g}. Leave dt out."
        )
    return stored.values, step


def _interpolated(times: Array, values: Array, dt: float | None, path: Path) -> tuple[Array, float]:
    steps = np.diff(times)
    step = dt or float(f"{max(steps.min(), steps.mean() / _FINEST_DIVISION):.9g}")
    if times[-1] > step * _MOST_SAMPLES:
        raise file_error(path, f"{times[-1]:g} s at dt = {step:g} is too many samples.")
    grid = np.arange(math.ceil(times[-1] / step - 1e-6) + 1) * step
    even = np.interp(grid, times, values)
    loss = np.abs(np.interp(times, grid, even) - values).max() / (np.abs(values).max() or 1.0)
    warn(
        f"{path}: the time steps are uneven, from {steps.min():.6g} to {steps.max():.6g} s. The "
        f"record was interpolated linearly to dt = {step:.6g} s, which moves its points by at "
        f"most {loss:.2%} of the peak. Give dt to choose the step."
    )
    return even, step
