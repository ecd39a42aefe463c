"""Find the peaks of one model under each of several ground motions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dashpot._linalg.arrays import Array, read_only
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
    linear_goal,
    must_reduce,
)
from dashpot._response.fitted.fit import needs_survey
from dashpot._response.fitted.history import HistoryFit
from dashpot._response.quantities import OF_OUTPUTS, Quantities
from dashpot._response.realization.build import history_cost, realization
from dashpot._response.time.devices.solve import device_method, solve_with_devices
from dashpot._response.time.loads import Loads, even_loads, suite_loads
from dashpot._response.time.peaks import PeakResponses, PeakValues, by_quantity, running_peaks
from dashpot._response.time.start import resolve_start
from dashpot._response.time.steppers.base import Probe, Stepper
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.reduced import WatchedRows, stepper_on

_FEWEST_TO_CONVOLVE = 3  # records; the impulse responses cost as much as two
_MAX_KERNEL_ENTRIES = 8e6
_BLOCK_ENTRIES = 2**16  # transformed at a time, so that the temporaries stay in the cache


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
