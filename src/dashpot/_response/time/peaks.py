"""The largest absolute values of a response, for one history or for many records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._model.cores import sharing_cores
from dashpot._model.outputs import resolve_outputs
from dashpot._model.record import Record
from dashpot._model.reduced_system import ReducedSystem, full_model
from dashpot._model.system import System, require_system
from dashpot._progress import progress
from dashpot._reduction.converge import error_note, is_reduced
from dashpot._response.quantities import Quantities
from dashpot._response.realization.build import realization
from dashpot._response.time.loads import ground_loads
from dashpot._response.time.start import resolve_start
from dashpot._response.time.steppers.base import Probe, Stepper
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.reduced import ReducedStepper, settle_in_time
from dashpot._table import Table, Tabular, jsonable

_FEWEST_TO_CONVOLVE = 3  # records; the impulse responses cost as much as two
_MAX_KERNEL_ENTRIES = 8e6
_BLOCK_ENTRIES = 2**16  # transformed at a time, so that the temporaries stay in the cache


@dataclass(frozen=True, eq=False, repr=False)
class Peaks(Tabular):
    """One number for each row of each quantity of a time response: its peak, or the peak's time.

    `base_shear` is a single number. A quantity that the model lacks raises the reason.
    """

    _quantities: Quantities
    _values: Mapping[str, Array]
    _name: str

    def _of(self, name: str) -> Array:
        if name not in self._values:
            self._quantities.require(name)
        return self._values[name]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The labels of the rows of displacement, velocity and both accelerations."""
        return self._quantities.outputs.labels

    @property
    def damper_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `damper_force`."""
        return self._quantities.labels("damper_force")

    @property
    def drift_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `drift`."""
        return self._quantities.labels("drift")

    displacement = property(lambda self: self._of("displacement"))
    velocity = property(lambda self: self._of("velocity"))
    acceleration = property(lambda self: self._of("acceleration"))
    absolute_acceleration = property(lambda self: self._of("absolute_acceleration"))
    damper_force = property(lambda self: self._of("damper_force"))
    drift = property(lambda self: self._of("drift"))
    base_shear = property(lambda self: self._of("base_shear")[0])

    def _rows(self) -> tuple[dict[str, list[str]], Array]:
        """The columns that name each row of the table, and the values."""
        names = self._quantities.names
        rows = [(name, label) for name in names for label in self._quantities.labels(name)]
        columns = {"quantity": [row[0] for row in rows], "output": [row[1] for row in rows]}
        return columns, np.concatenate([self._of(name) for name in names])

    def _table(self) -> Table:
        columns, values = self._rows()
        return Table("Peaks", {**columns, self._name: values})

    def to_dict(self) -> dict[str, Any]:
        """For each quantity, its labels and values as JSON-ready data."""
        return {
            name: jsonable({"outputs": self._quantities.labels(name), self._name: self._of(name)})
            for name in self._quantities.names
        }


@dataclass(frozen=True, eq=False, repr=False)
class PeakResponses(Peaks):
    """The peaks under each record, as (output, record). `base_shear` is (record,)."""

    records: tuple[str, ...]
    method: str
    _motions: Sequence[tuple[float, Array]]
    _drift: list[Array]  # found on first use, because a tall model has many storeys
    _model: System  # the one that is stepped
    error_estimate: float = 0.0  # from reducing the model, as a share of the peaks

    def _of(self, name: str) -> Array:
        if name != "drift":
            return super()._of(name)
        if not self._drift:
            found = _record_peaks(self._model, self._quantities, [name], self._motions)
            self._drift.append(found[name])
        return self._drift[0]

    def _table(self) -> Table:
        columns, values = self._rows()
        by_record = {f"{i + 1}: {name}": values[:, i] for i, name in enumerate(self.records)}
        notes = [f"Method: {self.method}.{error_note(self.error_estimate)}"]
        is_noted = isinstance(self._model, ReducedSystem)
        return Table("Peaks under each record", {**columns, **by_record}, notes * is_noted)

    def to_dict(self) -> dict[str, Any]:
        """The records' names, and for each quantity its labels and (output, record) peaks."""
        about = {"method": self.method, "error_estimate": jsonable(self.error_estimate)}
        return {**about, "records": list(self.records), **super().to_dict()}


@sharing_cores
def peak_responses(
    system: System,
    records: Record | Iterable[Record],
    *,
    influence: object = None,
    outputs: object = None,
) -> PeakResponses:
    """The largest absolute values at the samples under each ground motion, from rest and exact."""
    require_system(system)
    given = list(records) if isinstance(records, Iterable) else [records]
    if not given:
        raise ModelError("records is empty. Give at least one Record.")
    for number, record in enumerate(given, start=1):
        if not isinstance(record, Record):
            raise ModelError(
                f"Record {number} is a {type(record).__name__}. Make each with "
                "Record(values=..., dt=..., unit=...), or read it with read_record(path)."
            )
    motions = [(record.dt, record._acceleration_in(system.length_unit)) for record in given]
    full = full_model(system)
    along = full._dof_table.influence(influence)
    quantities = Quantities(full, resolve_outputs(full, outputs), along)
    names = [name for name in Quantities.ALL if name != "drift"]
    titles = tuple(record.title or f"record {i + 1}" for i, record in enumerate(given))
    if not is_reduced(system):
        values = _record_peaks(system, quantities, names, motions)
        return PeakResponses(quantities, values, "peak", titles, "exact", motions, [], system)

    def run(model: ReducedSystem, probes: list[Probe]) -> Array:
        return _probe_peaks(model, along, probes, motions).T[:, :, None]

    loads, rest = ground_loads(full, along, *motions[0]), resolve_start(full, None, None)
    found = settle_in_time(system, quantities, loads, rest, run)
    values, method = _record_peaks(found.model, quantities, names, motions), found.method("exact")
    peaks = PeakResponses(
        quantities, values, "peak", titles, method, motions, [], found.model, found.error
    )
    found.report(peaks, "Check a record with time_response(method='newmark') and short steps.")
    return peaks


def running_peaks(chunks: Iterable[Array]) -> tuple[Array, Array]:
    """The largest absolute value of each column of (time, output) chunks, and its first row."""
    peaks, rows, first = np.array(-1.0), np.array(0), 0
    for chunk in filter(len, chunks):
        size = np.abs(chunk)
        largest = size.max(axis=0)
        rows = np.where(largest > peaks, first + size.argmax(axis=0), rows)
        peaks, first = np.maximum(peaks, largest), first + len(chunk)
    return peaks, rows


def by_quantity(names: Sequence[str], probes: Sequence[Probe], rows: Array) -> dict[str, Array]:
    """Split rows that stand in the order of the probes."""
    parts = np.split(read_only(rows), np.cumsum([*map(len, probes)])[:-1])
    return dict(zip(names, parts, strict=True))


def _record_peaks(
    model: System,
    quantities: Quantities,
    names: Sequence[str],
    motions: Sequence[tuple[float, Array]],
) -> dict[str, Array]:
    system = quantities.system
    along = system._dof_table.influence(quantities.influence)
    probes = [quantities.probe(n, ground_loads(system, along, *motions[0])) for n in names]
    return by_quantity(names, probes, _probe_peaks(model, along, probes, motions))


def _probe_peaks(
    system: System, along: Array, probes: Sequence[Probe], motions: Sequence[tuple[float, Array]]
) -> Array:
    peaks = np.empty((sum(map(len, probes)), len(motions)))
    with progress("Records", len(motions)) as advance:
        for step in {step for step, _ in motions}:
            alike = [i for i, motion in enumerate(motions) if motion[0] == step]
            found = _peaks_at_step(system, along, probes, step, [motions[i][1] for i in alike])
            for index, column in zip(alike, found, strict=True):
                peaks[:, index] = column
                advance(1)
    return peaks


def _peaks_at_step(
    system: System, along: Array, probes: Sequence[Probe], step: float, records: list[Array]
) -> Iterator[Array]:
    """Convolve with the response to one sample where that is safe and pays; otherwise step."""
    from scipy import fft

    def stepper(values: Array) -> Stepper:
        full = full_model(system)
        loads, rest = ground_loads(full, along, step, values), resolve_start(full, None, None)
        if isinstance(system, ReducedSystem):
            return ReducedStepper(RealizedStepper, system, loads, rest)
        return RealizedStepper(system, loads, rest)

    stepped = system._small if isinstance(system, ReducedSystem) else system
    length, model = max(map(len, records)), realization(stepped)
    # A transform spreads the rounding of the largest value over all times, so growth must be mild.
    grows = model.all_poles.real.max(initial=0.0) * step * length > 3
    is_large = length * sum(map(len, probes)) > _MAX_KERNEL_ENTRIES
    if len(records) < _FEWEST_TO_CONVOLVE or grows or is_large:
        yield from (running_peaks(stepper(values).read(probes))[0] for values in records)
        return
    # The first sample has only half a triangle, and its acceleration may feel the second's slope.
    pulses = np.eye(2, length)
    opening, later = (np.vstack(stepper(pulse).histories(probes)) for pulse in pulses)
    size = fft.next_fast_len(2 * length, real=True)
    kernel = fft.rfft(later[:, 1:], size)
    n_rows = 4 * max(_BLOCK_ENTRIES // (4 * size), 1)  # the transform takes rows in fours
    for values in records:
        spectrum, count = fft.rfft(values[1:], size), len(values)
        peaks = np.empty(len(kernel))
        for first in range(0, len(kernel), n_rows):
            rows = slice(first, first + n_rows)
            response = values[0] * opening[rows, :count]
            response[:, 0] += values[1] * later[rows, 0]
            response[:, 1:] += fft.irfft(kernel[rows] * spectrum, size)[:, : count - 1]
            peaks[rows] = np.abs(response).max(axis=1)
        yield peaks
