"""The motion in time under forces, ground motion and an initial state."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import warn
from dashpot._model.checks import require_choice
from dashpot._model.cores import sharing_cores
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import ReducedSystem, full_model
from dashpot._model.system import System, require_system
from dashpot._reduction.converge import changes, error_note, is_reduced
from dashpot._response.quantities import MOTIONS, Quantities
from dashpot._response.time.energy import EnergyBalance, energy_balance
from dashpot._response.time.loads import Loads, resolve_loads
from dashpot._response.time.peaks import Peaks, by_quantity, running_peaks
from dashpot._response.time.start import Start, resolve_start
from dashpot._response.time.steppers.base import Probe, Stepper, require_room
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.newmark import NewmarkStepper, newmark_stepper
from dashpot._response.time.steppers.reduced import (
    ReducedStepper,
    compressed,
    settle_in_time,
    watched_probes,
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

    Drift, damper forces, base shear, peaks and energy are computed on first use.
    `error_estimate` is the error from reducing the model, as a share of the peaks; else 0.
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

    def _history(self, name: str) -> Array:
        return self._stepper.histories([self._quantities.probe(name, self._stepper.loads)])[0]

    def _full_state(self) -> list[Array]:
        """q and v of every DOF, each (dof, time)."""
        return self._stepper.histories(self._stepper.state_probes())

    @cached_property
    def absolute_acceleration(self) -> Array:
        """The acceleration plus the ground's: what an accelerometer reads."""
        loads = self._stepper.loads
        if loads.influence is None:
            return self.acceleration
        ground = loads.histories[slice(None) if loads.shown is None else loads.shown, -1]
        total = self._quantities.outputs.of(loads.influence)[:, None] * ground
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
    def damper_force(self) -> Array:
        """(damper, time): c (v_a − v_b) for each Damper(a, b) of the system."""
        return self._history("damper_force")

    @property
    def damper_labels(self) -> tuple[str, ...]:
        """The rows of `damper_force`."""
        return self._quantities.labels("damper_force")

    @cached_property
    def base_shear(self) -> Array:
        """(time,): ιᵀ(K q + C v), the force of all springs and damping on the ground."""
        shear: Array = self._history("base_shear")[0]
        return shear

    @cached_property
    def energy(self) -> EnergyBalance:
        """The input, kinetic, strain and dissipated energy at each time."""
        stepper = self._stepper
        stepper = stepper.inner if isinstance(stepper, ReducedStepper) else stepper
        return energy_balance(stepper, self.t, is_exact=self.method.startswith("exact"))

    @cached_property
    def _peaks(self) -> tuple[Peaks, Peaks]:
        quantities, names = self._quantities, self._quantities.names
        probes = [quantities.probe(name, self._stepper.loads) for name in names]
        values, rows = running_peaks(self._stepper.read(probes))
        return (
            Peaks(quantities, by_quantity(names, probes, values), "peak"),
            Peaks(quantities, by_quantity(names, probes, self.t[rows]), "time"),
        )

    @property
    def peaks(self) -> Peaks:
        """The largest absolute value at the samples, under the name of each history."""
        return self._peaks[0]

    @property
    def peak_times(self) -> Peaks:
        """The time of each of the `peaks`."""
        return self._peaks[1]

    def _table(self) -> Table:
        columns = {**self.peaks._table().columns, **self.peak_times._table().columns}
        note = f"{len(self.t)} times from {self.t[0]:g} to {self.t[-1]:g}. Method: {self.method}."
        return Table("Peak response", columns, (note + error_note(self.error_estimate),))

    def to_dict(self) -> dict[str, Any]:
        """The histories that the model has, their labels and the peaks, as JSON-ready data."""
        names = [*self._quantities.names, "damper_labels"]
        names += ["drift_labels"] * ("drift" in names)
        data = {name: getattr(self, name) for name in ("method", "t", "outputs", *names)}
        data["error_estimate"] = self.error_estimate
        return {**jsonable(data), "peaks": self._table().records()}


@sharing_cores
def time_response(
    system: System,
    t: ArrayLike | None = None,
    *,
    force: object = None,
    ground: object = None,
    influence: object = None,
    q0: object = None,
    v0: object = None,
    outputs: object = None,
    method: str = "exact",
) -> TimeResponse:
    """Solve M q'' + C q' + K q = f − M ι a_g, from q0 and v0 at the first time.

    `force` is an (n_dofs, n_t) array or {dof: samples}. `ground` is a Record, or accelerations on
    `t`, and `influence` is ι. Loads are linear between samples, and for such loads "exact" has no
    error from the step size. "newmark" is the average-acceleration rule. A large model is
    reduced until the outputs settle, except under "newmark".
    """
    require_system(system)
    require_choice(method, "method", STEPPERS)
    given, system = system, full_model(system)
    times, loads = resolve_loads(system, t, force, ground, influence)
    along = None if influence is None else system._dof_table.influence(influence)
    if along is None:
        with suppress(ModelError):  # only base shear needs a direction, and it asks again
            along = system._dof_table.influence(None)
    quantities = Quantities(system, resolve_outputs(system, outputs), along)
    start, make = resolve_start(system, q0, v0), STEPPERS[method]
    if given is system and method == "newmark" and _unreached_rate(system):
        return _checked_newmark(times, make(system, loads, start), quantities)
    if not is_reduced(given) or (given is system and method == "newmark"):
        return _response(times, make(system, loads, start), quantities, method, 0.0)
    require_room(3 * len(quantities.outputs), len(times))
    loads = compressed(loads)

    def run(model: ReducedSystem, probes: list[Probe]) -> Array:
        return np.vstack(ReducedStepper(make, model, loads, start).histories(probes))

    found = settle_in_time(given, quantities, loads, start, run)
    stepper = ReducedStepper(make, found.model, loads, start)
    stepper.require_start_reached()
    response = _response(times, stepper, quantities, found.method(method), found.error)
    found.report(response, "Smooth sudden loads, or use method='newmark' with short steps.")
    return response


def _unreached_rate(system: System) -> float:
    """The last damped mode's rate, if a large model's modal damping leaves later ones out."""
    modal = system._pencil.modal if system._is_large else None
    if modal is None or not 0 < len(modal) < np.count_nonzero(system.M.diagonal()):
        return 0.0
    return float(abs(modal.coefficients[-1]))


def _checked_newmark(times: Array, stepper: Stepper, quantities: Quantities) -> TimeResponse:
    """Step again with the unreached modes damped, and warn if that shows."""
    system, loads = stepper.system, stepper.loads
    probes, read = watched_probes(quantities, loads)
    q, v, a, *ours = stepper.histories([*(quantities.probe(n, loads) for n in MOTIONS), *probes])
    damped = NewmarkStepper(system, loads, stepper.start, _unreached_rate(system))
    errors = changes(read(np.vstack(ours)), read(np.vstack(damped.histories(probes))))
    if missed := [f"{name} {error:.1e}" for name, error in errors.items() if error > _FELT]:
        warn(
            "With method='newmark', the modal damping of a large model reaches its lowest "
            f"{len(system._damped_modes.eigenvalues)} modes, and this motion feels the others. "
            f"Estimated errors, as shares of the peaks: {', '.join(missed)}. Use method='exact', "
            "or list more ratios in zeta."
        )
    labels = quantities.outputs.labels
    return TimeResponse(read_only(times), labels, q, v, a, "newmark", stepper, quantities)


def _response(
    times: Array, stepper: Stepper, quantities: Quantities, method: str, error: float
) -> TimeResponse:
    q, v, a = stepper.histories([quantities.probe(name, stepper.loads) for name in MOTIONS])
    labels = quantities.outputs.labels
    return TimeResponse(read_only(times), labels, q, v, a, method, stepper, quantities, error)
