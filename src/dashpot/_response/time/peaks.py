"""The largest absolute values of a response, for one history or for many records."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import listed
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.dofs import Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.ground.motion import Motion, as_motions
from dashpot._model.materials.inner import MOST_NODES, most_coordinates, n_nodes
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._progress import progress
from dashpot._reduction.converge import (
    Converged,
    Readings,
    Watch,
    checked_tolerance,
    converge,
    error_note,
    linear_goal,
    must_reduce,
)
from dashpot._response.fitted.fit import needs_survey
from dashpot._response.fitted.history import HistoryFit
from dashpot._response.quantities import OF_OUTPUTS, OF_STOREYS, Quantities
from dashpot._response.realization.build import history_cost, realization
from dashpot._response.time.devices.solve import device_method, solve_with_devices
from dashpot._response.time.loads import Loads, even_loads, suite_loads
from dashpot._response.time.start import resolve_start
from dashpot._response.time.steppers.base import Probe, Stepper
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.reduced import WatchedRows, stepper_on
from dashpot._table import Table, Tabular, jsonable

_FEWEST_TO_CONVOLVE = 3  # records; the impulse responses cost as much as two
_MAX_KERNEL_ENTRIES = 8e6
_BLOCK_ENTRIES = 2**16  # transformed at a time, so that the temporaries stay in the cache


class PeakValues(dict[str, Array]):
    """Peaks by quantity. Any that is not yet `known` is found on its first use."""

    def __init__(
        self, find: Callable[[Sequence[str]], Mapping[str, Array]], known: Mapping[str, Array]
    ) -> None:
        super().__init__(known)
        self._find = find

    def __missing__(self, name: str) -> Array:
        return self.setdefault(name, self._find([name])[name])


@dataclass(frozen=True, eq=False, repr=False)
class Peaks(Tabular):
    """One number for each row of each quantity of a time response: its peak, or the peak's time.

    `base_shear` is a single number, or under a GroundMotion one for each direction. A quantity that
    the model lacks raises the reason.
    """

    _quantities: Quantities
    _values: Mapping[str, Array]
    _name: str
    _column: int | slice  # of each quantity's values

    def _of(self, name: str) -> Array:
        return self._values[name][:, self._column]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The labels of the rows of displacement, velocity and both accelerations."""
        return self._quantities.outputs.labels

    @property
    def damper_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `damper_force`, `damper_stroke` and `damper_velocity`."""
        return self._quantities.labels("damper_force")

    @property
    def drift_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `drift`."""
        return self._quantities.labels("drift")

    @property
    def spring_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `spring_force`."""
        return self._quantities.labels("spring_force")

    @property
    def storey_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `drift_ratio`, `storey_shear` and `overturning`."""
        return self._quantities.labels("drift_ratio")

    @property
    def base_shear_labels(self) -> tuple[str, ...]:
        """The directions of `base_shear`, under a GroundMotion."""
        return self._quantities.labels("base_shear")

    displacement = property(lambda self: self._of("displacement"))
    velocity = property(lambda self: self._of("velocity"))
    acceleration = property(lambda self: self._of("acceleration"))
    absolute_acceleration = property(lambda self: self._of("absolute_acceleration"))
    damper_force = property(lambda self: self._of("damper_force"))
    damper_stroke = property(lambda self: self._of("damper_stroke"))
    damper_velocity = property(lambda self: self._of("damper_velocity"))
    drift = property(lambda self: self._of("drift"))
    spring_force = property(lambda self: self._of("spring_force"))
    base_shear = property(
        lambda self: self._quantities.shaped("base_shear", self._of("base_shear"))
    )
    drift_ratio = property(lambda self: self._of("drift_ratio"))
    storey_shear = property(lambda self: self._of("storey_shear"))
    overturning = property(lambda self: self._of("overturning"))

    def _rows(self, names: Sequence[str]) -> tuple[dict[str, Any], Array]:
        """The columns that name each row of the table, and the values."""
        rows = [(name, label) for name in names for label in self._quantities.labels(name)]
        columns = {"quantity": [row[0] for row in rows], "output": [row[1] for row in rows]}
        return columns, np.concatenate([self._of(name) for name in names])

    def _table(self) -> Table:
        columns, values = self._rows(self._quantities.names)
        return Table("Peaks", {**columns, self._name: values})

    def _shown(self, most: int | None = None) -> Table:
        columns, values = self._rows(names := self._quantities.sure_names)
        table = Table("Peaks", {**columns, self._name: values})
        return without_helpers(table, self._quantities, names).head(most)

    def to_dict(self) -> dict[str, Any]:
        """For each quantity, its labels and values as JSON-ready data."""
        return {
            name: jsonable({"outputs": self._quantities.labels(name), self._name: self._of(name)})
            for name in self._quantities.names
        }


@dataclass(frozen=True, eq=False, repr=False)
class PeakResponses(Peaks):
    """The peaks under each record, as (output, record). `mean` and `largest` sum them up.

    `base_shear` is (record,), or (direction, record) if any record is a GroundMotion.
    """

    records: tuple[str, ...]
    method: str
    error_estimate: float = 0.0  # from a reduction, devices or a fitted series; of the peaks

    def _over_records(self, combine: Callable[..., Array]) -> Peaks:
        def find(names: Sequence[str]) -> dict[str, Array]:
            return {name: combine(self._of(name), axis=1, keepdims=True) for name in names}

        return Peaks(self._quantities, PeakValues(find, {}), "peak", 0)

    @property
    def mean(self) -> Peaks:
        """The mean of each peak over the records."""
        return self._over_records(np.mean)

    @property
    def largest(self) -> Peaks:
        """The largest of each peak over the records."""
        return self._over_records(np.max)

    def _table(self) -> Table:
        columns, values = self._rows(self._quantities.names)
        by_record = {f"{i + 1}: {name}": values[:, i] for i, name in enumerate(self.records)}
        notes = [f"Method: {self.method}.{error_note(self.error_estimate)}"]
        return Table(
            "Peaks under each record", {**columns, **by_record}, notes * (self.method != "exact")
        )

    def _shown(self, most: int | None = None) -> Table:
        """Titles are long, so the columns have numbers, which the notes explain."""
        table = without_helpers(self._table(), self._quantities, self._quantities.names).head(most)
        columns = {name.partition(":")[0]: values for name, values in table.columns.items()}
        legend = [name for name in table.columns if name not in columns]
        if len(legend) > 1:
            peaks = np.array([table.columns[name] for name in legend])
            summary = {"mean": peaks.mean(axis=0), "largest": peaks.max(axis=0)}
            columns = {name: columns[name] for name in ("quantity", "output")} | summary | columns
        return replace(table, columns=columns, notes=[*legend, *table.notes])

    def to_dict(self) -> dict[str, Any]:
        """The records' names, and for each quantity its labels and (output, record) peaks."""
        about = {"method": self.method, "error_estimate": jsonable(self.error_estimate)}
        return {**about, "records": list(self.records), **super().to_dict()}


@public_analysis
def peak_responses(
    system: System,
    records: Motion | Iterable[Motion],
    *,
    influence: Influence | None = None,
    outputs: OutputsLike | None = None,
    tolerance: float = 1e-3,
) -> PeakResponses:
    """Find the peak response to each of several ground motions, from rest.

    A loss factor or a fractional law goes through a Prony series that is fitted for each record.

    Parameters
    ----------
    system : System
        The model.
    records : Record or GroundMotion, or a list of them
        The ground motions.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    tolerance : float, default 1e-3
        The error allowed in each peak, as a share of it. A linear model is solved more closely.

    Returns
    -------
    PeakResponses
        The largest absolute values at the samples, as (output, record).

    Examples
    --------
    >>> import dashpot as dp
    >>> building = dp.load_example("building")
    >>> dp.peak_responses(building, [dp.example_record()], outputs="floor3").displacement.shape
    (1, 1)
    """
    given, full = as_motions(records), full_model(system)
    runs = suite_loads(full, given, influence)
    excitation = runs[0].excitation
    quantities = Quantities.under(full, resolve_outputs(full, outputs), excitation)

    titles = tuple(record.title or f"record {i + 1}" for i, record in enumerate(given))
    made = partial(PeakResponses, quantities, _name="peak", _column=slice(None), records=titles)
    tolerance = checked_tolerance(tolerance)
    if needs_survey(full):
        return _with_series(made, system, quantities, runs, tolerance)
    if has_nonlinear_devices(system):
        return _with_devices(made, quantities, runs, tolerance)
    found = _converged(system, quantities, runs, linear_goal(tolerance))
    shaken = partial(_Records(found.view, runs).by_name, quantities)
    # Drifts and spring forces wait for their first use, because a tall model has many.
    values = PeakValues(shaken, shaken([*OF_OUTPUTS, "damper_force", "base_shear"]))
    peaks = made(values, method=found.method("exact"), error_estimate=found.error)
    found.report(peaks, _check(full))
    return peaks


def _check(system: System) -> str:
    """A study folder keeps its warning, so this is worded for Python and the shell alike."""
    if n_nodes(system) > MOST_NODES:
        return "Filter out the record's highest frequencies, or sample it more closely."
    return "Check one record's history with the newmark method and short steps."


def _converged(
    system: System, quantities: Quantities, runs: list[Loads], goal: float | None
) -> Converged:
    excitation = runs[0].excitation

    def read(view: View, watch: Watch) -> Readings:
        rows = WatchedRows(quantities, excitation, watch)
        return rows.readings(_Records(view, runs).peaks(rows.probes).T[:, :, None])

    most = most_coordinates(full_model(system))
    return converge(
        system, excitation, quantities.outputs, read, most=most, cost=history_cost, goal=goal
    )


def _with_series(
    made: Callable[..., PeakResponses],
    system: System,
    quantities: Quantities,
    runs: list[Loads],
    tolerance: float,
) -> PeakResponses:
    """Each record has a series of its own, so that its peaks do not depend on the others."""
    rest, names = resolve_start(quantities.system, None, None), quantities.names
    columns, errors, misfits, methods = [], [], [], []
    reports: list[Callable[[object], None]] = []
    with progress("Records", len(runs)) as advance:
        for loads in runs:
            fit = HistoryFit(system, quantities, loads, rest, tolerance)
            own = replace(quantities, system=full_model(fit.series.system))
            if has_nonlinear_devices(system):
                ((solved, stepper),) = solve_with_devices(own, [loads], rest, tolerance)
                method, error = device_method([solved]), solved.error
                reports.append(solved.report)
            else:
                found = _converged(fit.series.system, own, [loads], fit.goal)
                stepper = stepper_on(found.view, RealizedStepper, loads, rest)
                method, error = found.method("exact"), found.error
                if error:  # a view that is not reduced has nothing to say, and is large to keep
                    reports.append(partial(found.report, check=_check(own.system)))
            columns.append(_stepped_peaks(quantities, [stepper], names))
            misfits.append(fit.error(stepper))
            errors.append(error + misfits[-1].error)
            methods.append(fit.series.method(method))
            advance(1)
    worst = int(np.argmax(errors))
    method = methods[worst] + f" (record {worst + 1}; each has its own)" * (len(set(methods)) > 1)
    known = {name: read_only(np.hstack([one[name] for one in columns])) for name in names}
    values = PeakValues(partial(_stepped_peaks, quantities, []), known)
    peaks = made(values, method=method, error_estimate=errors[worst])
    max(misfits, key=lambda misfit: misfit.change).report(system)
    for report in reports:
        report(peaks)
    return peaks


def _with_devices(
    made: Callable[..., PeakResponses], quantities: Quantities, runs: list[Loads], tolerance: float
) -> PeakResponses:
    """Each history is read and dropped; but a large model's is kept, as its springs are many."""
    is_large, rest = must_reduce(quantities.system), resolve_start(quantities.system, None, None)
    first = [n for n in quantities.names if not is_large or n not in ("drift", "spring_force")]
    columns, outcomes, kept = [], [], list[Stepper]()
    with progress("Records", len(runs)) as advance:
        for solved, stepper in solve_with_devices(quantities, runs, rest, tolerance):
            columns.append(_stepped_peaks(quantities, [stepper], first))
            outcomes.append(solved)
            kept += [stepper] * is_large
            advance(1)
    found = {name: read_only(np.hstack([one[name] for one in columns])) for name in first}
    values = PeakValues(partial(_stepped_peaks, quantities, kept), found)
    worst = max(outcomes, key=lambda solved: solved.error)
    peaks = made(values, method=device_method(outcomes), error_estimate=worst.error)
    worst.report(peaks)
    return peaks


def _stepped_peaks(
    quantities: Quantities, steppers: Sequence[Stepper], names: Sequence[str]
) -> dict[str, Array]:
    if not steppers:
        quantities.rows(names[0])  # all that the model has were found, so this raises the reason
    probes = [quantities.probe(name, steppers[0].loads.excitation) for name in names]
    columns = [running_peaks(stepper.read(probes))[0] for stepper in steppers]
    return by_quantity(names, probes, np.column_stack(columns))


def peaks_of(peaks: Peaks, name: str) -> Array:
    """A quantity's values, with a row axis even for base shear."""
    return peaks._of(name)


def storey_peaks(peaks: Peaks) -> dict[str, Array]:
    """Those quantities of the storeys that the model has."""
    return {name: peaks._of(name) for name in OF_STOREYS if name in peaks._quantities.names}


def without_helpers(table: Table, quantities: Quantities, names: Sequence[str]) -> Table:
    """A table of these quantities' rows, less those of massless helper nodes."""
    is_kept = np.concatenate([quantities.of_floors(name) for name in names])
    if is_kept.all():
        return table
    columns = {name: np.asarray(values)[is_kept] for name, values in table.columns.items()}
    hidden = listed(list(dict.fromkeys(np.asarray(table.columns["output"])[~is_kept].tolist())))
    note = f"Not shown, as they belong to nodes with no mass: {hidden}."
    return replace(table, columns=columns, notes=(*table.notes, note))


def are_times(peaks: Peaks) -> bool:
    """Whether these are the times of peaks, and not their sizes."""
    return peaks._name == "time"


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


@dataclass(frozen=True)
class _Records:
    """One model under each of several ground motions, which share their excitation."""

    view: View
    runs: Sequence[Loads]

    def by_name(self, quantities: Quantities, names: Sequence[str]) -> dict[str, Array]:
        probes = [quantities.probe(name, self.runs[0].excitation) for name in names]
        return by_quantity(names, probes, self.peaks(probes))

    def peaks(self, probes: Sequence[Probe]) -> Array:
        """(row, record)."""
        runs = self.runs
        peaks = np.empty((sum(map(len, probes)), len(runs)))
        with progress("Records", len(runs)) as advance:
            for step in {loads.step for loads in runs}:
                alike = [i for i, loads in enumerate(runs) if loads.step == step]
                found = _peaks_at_step(self.view, probes, [runs[i] for i in alike])
                for index, column in zip(alike, found, strict=True):
                    peaks[:, index] = column
                    advance(1)
        return peaks


def _peaks_at_step(view: View, probes: Sequence[Probe], runs: list[Loads]) -> Iterator[Array]:
    """Convolve with the response to one sample where that is safe and pays; otherwise step."""
    from scipy import fft

    def stepper(loads: Loads) -> Stepper:
        return stepper_on(view, RealizedStepper, loads, resolve_start(view.full, None, None))

    excitation, step = runs[0].excitation, runs[0].step
    records = [loads.histories[:, 0] for loads in runs]
    length, model = max(map(len, records)), realization(view.system)
    # A transform spreads the rounding of the largest value over all times, so growth must be mild.
    grows = model.all_poles.real.max(initial=0.0) * max(loads.times[-1] for loads in runs) > 3
    is_large = length * sum(map(len, probes)) > _MAX_KERNEL_ENTRIES
    if len(runs) < _FEWEST_TO_CONVOLVE or grows or is_large or step is None or len(excitation) > 1:
        yield from (running_peaks(stepper(loads).read(probes))[0] for loads in runs)
        return
    sharing: dict[tuple[int, int], list[int]] = {}  # probes that differ in the direct term alone
    for at, probe in enumerate(probes):
        sharing.setdefault((probe.order, id(probe.weights)), []).append(at)
    motions = [replace(probes[alike[0]], direct=None) for alike in sharing.values()]
    # The first sample has only half a triangle, and its acceleration may feel the second's slope.
    pulses = (even_loads(excitation, step, pulse) for pulse in np.eye(2, length))
    openings, laters = (stepper(pulse).histories(motions) for pulse in pulses)
    size = fft.next_fast_len(2 * length, real=True)
    kernels = [fft.rfft(later[:, 1:], size) for later in laters]
    n_rows = 4 * max(_BLOCK_ENTRIES // (4 * size), 1)  # the transform takes rows in fours
    for values in records:
        spectrum, count = fft.rfft(values[1:], size), len(values)
        peaks = [np.empty(len(probe)) for probe in probes]
        for alike, opening, later, kernel in zip(
            sharing.values(), openings, laters, kernels, strict=True
        ):
            for rows in (slice(first, first + n_rows) for first in range(0, len(kernel), n_rows)):
                response = values[0] * opening[rows, :count]
                response[:, 0] += values[1] * later[rows, 0]
                response[:, 1:] += fft.irfft(kernel[rows] * spectrum, size)[:, : count - 1]
                for at in alike:
                    direct = probes[at].direct
                    total = response if direct is None else response + direct[rows] * values
                    peaks[at][rows] = np.maximum(total.max(axis=1), 0.0 - total.min(axis=1))
        yield np.concatenate(peaks)
