"""The motion in time under forces, ground motion and an initial state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import argument, warn
from dashpot._model.checks.matrices import require_choice
from dashpot._model.devices.braces import braced_dampers
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.dofs import Influence, OutputsLike, Weights
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import known_influence
from dashpot._model.ground.motion import Motion
from dashpot._model.materials.inner import MOST_NODES, most_coordinates, n_nodes
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import full_model, view_of
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._reduction.converge import (
    Converged,
    Readings,
    Watch,
    changes,
    checked_tolerance,
    converge,
    error_note,
    linear_goal,
    must_reduce,
)
from dashpot._response.fitted.fit import needs_survey
from dashpot._response.fitted.history import HistoryFit
from dashpot._response.quantities import MOTIONS, Quantities
from dashpot._response.realization.build import history_cost, newmark_advice
from dashpot._response.time.devices.solve import device_method, solve_with_devices
from dashpot._response.time.energy import EnergyBalance, energy_balance
from dashpot._response.time.loads import Loads, resolve_loads
from dashpot._response.time.peaks import (
    Peaks,
    PeakValues,
    by_quantity,
    running_peaks,
    without_helpers,
)
from dashpot._response.time.start import Start, resolve_start
from dashpot._response.time.steppers.base import Stepper, require_room
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.newmark import NewmarkStepper, newmark_stepper
from dashpot._response.time.steppers.reduced import (
    WatchedRows,
    compressed,
    innermost,
    stepper_on,
)
from dashpot._response.time.steppers.variational import VariationalStepper
from dashpot._table import Table, Tabular, jsonable

STEPPERS: dict[str, Callable[[System, Loads, Start], Stepper]] = {
    "exact": RealizedStepper,
    "newmark": newmark_stepper,
    "variational": VariationalStepper,
}
_FELT = 1e-3  # of a peak


@dataclass(frozen=True, eq=False, repr=False)
class TimeResponse(Tabular):
    """Histories as (output, time). Under ground motion they are relative to the ground.

    Drift, forces, base shear, peaks and energy are computed on first use.
    `error_estimate` is the error from reducing the model, from stepping nonlinear devices and from
    any Prony series that stands for another law, as a share of the peaks; else 0.
    """

    t: Array
    outputs: tuple[str, ...]
    displacement: Array
    velocity: Array
    acceleration: Array
    method: str
    _stepper: Stepper
    _quantities: Quantities
    error_estimate: float = 0.0
    _notes: tuple[str, ...] = ()

    def _history(self, name: str) -> Array:
        probe = self._quantities.probe(name, self._stepper.loads.excitation)
        return self._quantities.shaped(name, self._stepper.histories([probe])[0])

    @cached_property
    def absolute_acceleration(self) -> Array:
        """The acceleration plus the ground's: what an accelerometer reads."""
        loads = self._stepper.loads
        if not loads.excitation.moves_ground:
            return self.acceleration
        grounds = slice(loads.excitation.n_forces, None)
        histories = loads.histories[slice(None) if loads.shown is None else loads.shown, grounds]
        total = self._quantities.outputs.of(loads.excitation.influences) @ histories.T
        total += self.acceleration
        return read_only(total)

    @cached_property
    def drift(self) -> Array:
        """(spring, time): the extension of each storey or spring, whatever the outputs."""
        return self._history("drift")

    @property
    def drift_labels(self) -> tuple[str, ...]:
        """The rows of `drift`: "b-a" is q_b − q_a."""
        return self._quantities.labels("drift")

    @cached_property
    def spring_force(self) -> Array:
        """(spring, time): k (q_a − q_b) for each Spring(a, b), times any modulus that it has."""
        return self._history("spring_force")

    @property
    def spring_labels(self) -> tuple[str, ...]:
        """The rows of `spring_force`."""
        return self._quantities.labels("spring_force")

    @cached_property
    def damper_force(self) -> Array:
        """(damper, time): the force in each device, which is positive against q_a − q_b."""
        return self._history("damper_force")

    @cached_property
    def damper_stroke(self) -> Array:
        """(damper, time): q_a − q_b of each device, less the stretch of any brace."""
        return self._history("damper_stroke")

    @cached_property
    def damper_velocity(self) -> Array:
        """(damper, time): the rate of `damper_stroke`."""
        return self._history("damper_velocity")

    @property
    def damper_labels(self) -> tuple[str, ...]:
        """The rows of `damper_force`, `damper_stroke` and `damper_velocity`."""
        return self._quantities.labels("damper_force")

    @cached_property
    def base_shear(self) -> Array:
        """(time,): the force of all springs, damping and devices on the ground.

        Under a GroundMotion it is (direction, time).
        """
        return self._history("base_shear")

    @property
    def base_shear_labels(self) -> tuple[str, ...]:
        """The directions of `base_shear`, under a GroundMotion."""
        return self._quantities.labels("base_shear")

    @cached_property
    def drift_ratio(self) -> Array:
        """(storey, time): each storey's drift over its height."""
        return self._history("drift_ratio")

    @cached_property
    def storey_shear(self) -> Array:
        """(storey, time): the force that each storey carries, with its damping and devices."""
        return self._history("storey_shear")

    @cached_property
    def overturning(self) -> Array:
        """(storey, time): the moment of the shears at the foot of each storey."""
        return self._history("overturning")

    @property
    def storey_labels(self) -> tuple[str, ...]:
        """The rows of `drift_ratio`, `storey_shear` and `overturning`, from the ground up."""
        return self._quantities.labels("drift_ratio")

    @cached_property
    def energy(self) -> EnergyBalance:
        """The input, kinetic, strain and dissipated energy at each time."""
        return energy_balance(innermost(self._stepper), self.t, self.damper_labels)

    def _peaks_of(self, names: Sequence[str]) -> dict[str, Array]:
        """For each quantity, its rows' peaks beside their times."""
        probes = [self._quantities.probe(name, self._stepper.loads.excitation) for name in names]
        values, rows = running_peaks(self._stepper.read(probes))
        return by_quantity(names, probes, np.column_stack([values, self.t[rows]]))

    @cached_property
    def _peaks(self) -> tuple[Peaks, Peaks]:
        found = PeakValues(self._peaks_of, self._peaks_of(self._quantities.sure_names))
        return Peaks(self._quantities, found, "peak", 0), Peaks(self._quantities, found, "time", 1)

    @property
    def peaks(self) -> Peaks:
        """The largest absolute value at the samples, under the name of each history."""
        return self._peaks[0]

    @property
    def peak_times(self) -> Peaks:
        """The time of each of the `peaks`."""
        return self._peaks[1]

    def _table(self) -> Table:
        return self._table_of(self._quantities.names)

    def _shown(self, most: int | None = None) -> Table:
        names = self._quantities.sure_names
        return without_helpers(self._table_of(names), self._quantities, names).head(most)

    def _table_of(self, names: Sequence[str]) -> Table:
        columns, peaks = self.peaks._rows(names)
        columns |= {"peak": peaks, "time": self.peak_times._rows(names)[1]}
        note = f"{len(self.t)} times from {self.t[0]:g} to {self.t[-1]:g}. Method: {self.method}."
        note += error_note(self.error_estimate)
        return Table("Peak response", columns, (note, *self._notes))

    def to_dict(self) -> dict[str, Any]:
        """The histories that the model has, their labels and the peaks, as JSON-ready data."""
        names = [*self._quantities.names, *self._quantities.label_fields]
        data = {name: getattr(self, name) for name in ("method", "t", "outputs", *names)}
        data["error_estimate"] = self.error_estimate
        return {**jsonable(data), "peaks": self._table().records()}


@public_analysis
def time_response(
    system: System,
    t: ArrayLike | None = None,
    *,
    force: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    ground: Motion | ArrayLike | None = None,
    influence: Influence | None = None,
    q0: ArrayLike | Weights | None = None,
    v0: ArrayLike | Weights | None = None,
    outputs: OutputsLike | None = None,
    method: str = "exact",
    tolerance: float = 1e-3,
) -> TimeResponse:
    """Find the motion in time, from M q'' + C q' + K q = f − M ι a_g.

    Loads are linear between their samples. Where it is faster, the model is reduced until the
    outputs converge, except under "newmark". Nonlinear devices are stepped in substeps, which are
    halved until the peaks meet `tolerance`. A Prony material is exact. A loss factor or a
    fractional law goes through a series that is fitted for these loads, as `method` then says.

    Parameters
    ----------
    system : System
        The model.
    t : array, optional
        The rising times in seconds. Default: those of the record.
    force : array or mapping, optional
        Forces at the times, as (dof, time) or as {dof: samples}.
    ground : Record, GroundMotion or array, optional
        The ground's acceleration: a record, several at once, or values at the times in the model's
        units.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    q0, v0 : array or mapping, optional
        Displacements and velocities at the first time. Default: at rest. Materials start relaxed,
        as if q0 had been held for long.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    method : str, default "exact"
        "exact" has no error from the step size. "newmark" is the average-acceleration rule, and
        "variational" steps each mode's discrete Lagrangian. Those two take linear models only.
    tolerance : float, default 1e-3
        The error allowed in each peak, as a share of it. A linear model is solved more closely.

    Returns
    -------
    TimeResponse
        Histories as (output, time), relative to the ground, with their peaks and energies.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> dp.time_response(oscillator, [0, 1, 2], q0=[1]).displacement.round(4).tolist()
    [[1.0, -0.2581, -0.4983]]
    """
    require_choice(method, "method", STEPPERS)
    full = full_model(system)
    times, loads = resolve_loads(full, t, force, ground, influence)
    rows = resolve_outputs(full, outputs)
    if loads.excitation.moves_ground:
        quantities = Quantities.under(full, rows, loads.excitation)
    else:  # only base shear needs a direction, and it asks again
        quantities = Quantities(full, rows, known_influence(full, influence))
    start, tolerance = resolve_start(full, q0, v0), checked_tolerance(tolerance)
    if is_reduced := must_reduce(system) and (method != "newmark" or system is not full):
        require_room(3 * len(quantities.outputs), len(times))
    loads = compressed(full, loads) if is_reduced else loads

    _require_method(full, method)
    fit = HistoryFit(system, quantities, loads, start, tolerance) if needs_survey(full) else None
    system = system if fit is None else fit.series.system
    solved_for = replace(quantities, system=full_model(system))

    def made(stepper: Stepper, method: str, error: float) -> TimeResponse:
        stepper.require_start_reached()
        probes = [quantities.probe(name, stepper.loads.excitation) for name in MOTIONS]
        q, v, a = stepper.histories(probes)
        labels = quantities.outputs.labels
        found = TimeResponse(read_only(times), labels, q, v, a, method, stepper, quantities, error)
        if fit is None:
            return found
        (own := fit.error(stepper, is_history=True)).report(full)
        method, error = fit.series.method(method), error + own.error
        return replace(found, method=method, error_estimate=error, _notes=own.notes)

    if not has_nonlinear_devices(system):
        goal = linear_goal(tolerance) if fit is None else fit.goal
        found = _linear_view(system, solved_for, loads, start, method, goal)
        stepper = stepper_on(found.view, STEPPERS[method], loads, start)
        if method == "newmark" and not found.view.is_reduced:
            _warn_of_undamped_modes(found.view, stepper, quantities)
        response = made(stepper, found.method(method), found.error)
        way = f"use {newmark_advice()} with short steps"
        way = "give them at closer times" if n_nodes(solved_for.system) > MOST_NODES else way
        found.report(response, f"Smooth sudden loads, or {way}.")
        return response
    ((solved, stepper),) = solve_with_devices(
        solved_for, [loads], start, tolerance, is_history=True
    )
    response = made(stepper, device_method([solved]), solved.error)
    solved.report(response)
    return response


def _require_method(system: System, method: str) -> None:
    if method != "exact" and has_nonlinear_devices(system):
        raise ModelError(
            f"{argument('method', method)} is for linear models, and this one has nonlinear "
            f"devices. Leave it out, and set the accuracy with {argument('tolerance')}."
        )
    if method == "variational" and (braced_dampers(system) or materials_of(system)):
        part = "a material" if materials_of(system) else "a damper on a brace"
        raise ModelError(
            f"The variational method steps oscillators, and {part} is not one. Use "
            f"{argument('method', 'exact')}."
        )


def _linear_view(
    system: System,
    quantities: Quantities,
    loads: Loads,
    start: Start,
    method: str,
    goal: float | None,
) -> Converged:
    if method == "newmark" and system is quantities.system:
        return Converged(view_of(system))  # this rule steps sparse matrices of any size

    def read(view: View, watch: Watch) -> Readings:
        return _readings(stepper_on(view, STEPPERS[method], loads, start), quantities, watch)

    may_reduce = method == "exact" and not _shows_free_motion(loads, quantities)
    return converge(
        system,
        loads.excitation,
        quantities.outputs,
        read,
        start=start.motions,
        cost=history_cost if may_reduce else None,
        most=most_coordinates(quantities.system),
        goal=goal,
    )


def stepper_of(response: TimeResponse) -> Stepper:
    """What made a response: its system, its loads, and any further history."""
    return response._stepper


def quantities_of(result: TimeResponse | Peaks) -> Quantities:
    """What can be read from a response, or from its peaks."""
    return result._quantities


def _shows_free_motion(loads: Loads, quantities: Quantities) -> bool:
    """Whether an invariant could be taken of the result. That needs every mode, to rounding."""
    if materials_of(quantities.system):
        return False
    ends_free = not loads.histories[-2:].any()
    return not loads.histories.any() or (ends_free and quantities.outputs.is_all)


def _readings(stepper: Stepper, quantities: Quantities, watch: Watch) -> Readings:
    rows = WatchedRows(quantities, stepper.loads.excitation, watch)
    return rows.readings(np.vstack(stepper.histories(rows.probes)))


def _unreached_rate(system: System) -> float:
    """The last damped mode's rate, if a large model's modal damping leaves later ones out."""
    modal = analysis(system).pencil.modal if analysis(system).is_large else None
    if modal is None or not 0 < len(modal) < np.count_nonzero(system.M.diagonal()):
        return 0.0
    return float(abs(modal.coefficients[-1]))


def _warn_of_undamped_modes(view: View, stepper: Stepper, quantities: Quantities) -> None:
    """Step again with any unreached modes damped, and warn if that shows."""
    system, loads = view.system, stepper.loads
    if not (rate := _unreached_rate(system)):
        return
    watch = Watch(quantities.outputs, loads.excitation)
    damped = stepper_on(view, partial(NewmarkStepper, rate=rate), loads, stepper.start)
    errors = changes(*(_readings(one, quantities, watch) for one in (stepper, damped)))
    n_damped = len(analysis(system).damped_modes.eigenvalues)
    if missed := [f"{name} {error:.1e}" for name, error in errors.items() if error > _FELT]:
        warn(
            f"Under Newmark's rule, the modal damping of a large model reaches its lowest "
            f"{n_damped} modes, and this motion feels the others. Errors, as shares of the peaks: "
            f"{', '.join(missed)}. Use {argument('method', 'exact')}, or list more ratios in zeta."
        )
