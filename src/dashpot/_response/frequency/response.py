"""The steady response to harmonic forces or ground motion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense, read_only
from dashpot._messages import warn
from dashpot._model.checks import require_choice
from dashpot._model.cores import sharing_cores
from dashpot._model.damping import angular_frequencies, is_beyond_rayleigh
from dashpot._model.dofs import GROUND
from dashpot._model.outputs import Outputs, damper_outputs, resolve_outputs
from dashpot._model.reduced_system import ReducedSystem, full_model
from dashpot._model.system import System, require_system
from dashpot._reduction.converge import (
    GOAL,
    Readings,
    Watch,
    error_note,
    is_reduced,
    require_few,
    settle,
)
from dashpot._reduction.reduce import MOST_LOADS
from dashpot._response.frequency.grid import resolving_grid, warn_of_false_peaks
from dashpot._response.frequency.sweep import METHODS, require_sweep_fits, sweep
from dashpot._table import Table, Tabular, jsonable

_CANCELLED = 1e-6
_DIRECT_WORK = 3e7  # lines × entries of K, up to which solving each line is a fair way out


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyResponse(Tabular):
    """Complex amplitudes of motion exp(+iωt) for a unit input, as (output, input, frequency).

    Under ground motion the input is a unit acceleration, and all but `transmissibility` are
    relative to the ground. `damper_force` has one row for each damper. `error_estimate` is the
    error from reducing the model, as a share of the peaks; else 0.
    """

    omega: Array
    receptance: Array
    damper_force: Array
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    damper_labels: tuple[str, ...]
    method: str
    backward_error: float
    _transmissibility: Array | None
    error_estimate: float = 0.0
    length_unit: str = "m"

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @cached_property
    def mobility(self) -> Array:
        """Velocity: iω · receptance."""
        return read_only(np.asarray(1j * self.omega * self.receptance))

    @cached_property
    def accelerance(self) -> Array:
        """Acceleration: −ω² · receptance."""
        return read_only(np.asarray(-(self.omega**2) * self.receptance))

    @property
    def transmissibility(self) -> Array:
        """Absolute acceleration over ground acceleration."""
        if self._transmissibility is None:
            raise ModelError(
                "Transmissibility is a response to ground motion, and these inputs are forces. "
                "Use inputs='ground'."
            )
        return self._transmissibility

    @property
    def _quantities(self) -> tuple[str, ...]:
        ground = () if self._transmissibility is None else ("transmissibility",)
        return ("receptance", "mobility", "accelerance", *ground)

    def _table(self) -> Table:
        columns: dict[str, Any] = {
            "output": np.repeat(self.outputs, len(self.inputs)),
            "input": np.tile(self.inputs, len(self.outputs)),
        }
        last = "accelerance" if self._transmissibility is None else "transmissibility"
        for name in ("receptance", last):
            size = np.abs(getattr(self, name)).reshape(-1, len(self.omega))
            columns[name] = size.max(axis=1)
            columns[f"{name}_hz"] = self.frequency_hz[size.argmax(axis=1)]
        note = (
            f"{len(self.omega)} frequencies from {self.frequency_hz.min():.6g} to "
            f"{self.frequency_hz.max():.6g} Hz. Solver: {self.method}; "
            f"backward error {self.backward_error:.1e}.{error_note(self.error_estimate)}"
        )
        return Table("Largest magnitudes, and their frequencies", columns, (note,))

    def to_dict(self) -> dict[str, Any]:
        """The table of peaks as JSON-ready data."""
        about = {"method": self.method, "backward_error": jsonable(self.backward_error)}
        about["error_estimate"] = jsonable(self.error_estimate)
        return about | {"peaks": self._table().records()}


@sharing_cores
def frequency_response(
    system: System,
    *,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    inputs: object = None,
    outputs: object = None,
    influence: object = None,
    method: str = "auto",
) -> FrequencyResponse:
    """Solve (K − ω² M + iω C) x = f, with f a unit force at each input, or −M ι for "ground".

    With no frequencies given, a grid is chosen that resolves every resonance. A large model
    is reduced until the outputs settle, unless `method` is "direct".
    """
    require_system(system)
    require_choice(method, "method", METHODS)
    seen = resolve_outputs(full_model(system), outputs)
    loads, shift = resolve_inputs(system, inputs, influence)
    if omega is None and frequency_hz is None:
        lines = resolving_grid(system)
        warn_of_false_peaks(system, lines)
    else:
        lines = angular_frequencies(omega=omega, frequency_hz=frequency_hz)
    return respond_at(system, lines, loads, shift, seen, method)


def resolve_inputs(
    system: System, inputs: object, influence: object
) -> tuple[Outputs, Array | None]:
    """The labelled columns of force, and the influence vector if the ground moves."""
    system = full_model(system)
    is_pair = isinstance(inputs, tuple) and len(inputs) == 2
    items = list(inputs) if isinstance(inputs, list | tuple) and not is_pair else [inputs]
    if any(isinstance(item, str) and item == GROUND for item in items):
        if len(items) > 1:
            raise ModelError("inputs is either 'ground' or forces. Make one call for each.")
        shift = system._dof_table.influence(influence)
        return Outputs((GROUND,), -(system.M @ shift)[:, None]), shift
    if influence is not None:
        raise ModelError("influence describes ground motion, so it needs inputs='ground'.")
    return resolve_outputs(system, inputs, "inputs"), None


def respond_at(
    system: System,
    omega: Array,
    loads: Outputs,
    shift: Array | None,
    seen: Outputs,
    method: str = "auto",
) -> FrequencyResponse:
    """The frequency response, for arguments that have been resolved."""
    if not is_reduced(system) or (method == "direct" and system is full_model(system)):
        _warn_past_damped_modes(system, float(omega.max()))
        return _solved(system, omega, loads, shift, seen, method)
    full = full_model(system)
    require_sweep_fits(full.n_dofs, len(loads), len(seen) + len(full.dampers), len(omega))
    can_solve_lines = (
        system is full
        and not is_beyond_rayleigh(full.damping)
        and len(omega) * full.K.nnz <= _DIRECT_WORK
    )
    if len(loads) > MOST_LOADS and can_solve_lines and not loads.is_all:
        return _solved(full, omega, loads, shift, seen, "direct")
    require_few(len(loads), "Name the inputs that you need, or use method='direct'.")
    forces, motions = driving(loads, shift)
    watch = Watch(seen.weights, forces)

    def read(model: ReducedSystem) -> Readings:
        response = _on_model(model, omega, loads, shift, watch.outputs, method)
        values = {name: getattr(response, name).swapaxes(0, 1) for name in response._quantities}
        sizes = np.asarray(abs(damper_outputs(model._full).weights).sum(axis=0))
        force = response.damper_force.swapaxes(0, 1), watch.still(values["mobility"]) * sizes
        return {name: watch.reading(values[name]) for name in values} | {"damper_force": force}

    # A few cheap lines are not worth a large basis.
    is_cheap = can_solve_lines and len(omega) * full.K.nnz <= _DIRECT_WORK / 30
    found = settle(system, forces, motions, seen, read, 8 * len(omega) if is_cheap else np.inf)
    if found.error > GOAL and can_solve_lines:
        return _solved(full, omega, loads, shift, seen, "direct")
    response = _on_model(found.model, omega, loads, shift, seen, method)
    response = replace(response, method=found.method(response.method), error_estimate=found.error)
    found.report(response, "Take lower frequencies, or use method='direct'.")
    return response


def _warn_past_damped_modes(system: System, omega: float) -> None:
    """The factors of a large model's modal damping leave its high modes undamped."""
    if not (system._is_large and is_beyond_rayleigh(system.damping)):
        return
    squares = system._damped_modes.eigenvalues
    if len(squares) < np.count_nonzero(system.M.diagonal()) and 4 * omega**2 > squares.max():
        warn(
            f"With method='direct', the modal damping of a large model reaches its lowest "
            f"{len(squares)} modes, up to {np.sqrt(abs(squares.max())) / (2 * np.pi):.6g} Hz. "
            "Lines above half of that feel the undamped ones. Use method='auto', or list more "
            "ratios in zeta."
        )


def driving(loads: Outputs, shift: Array | None) -> tuple[Array, Array]:
    """The forces that a basis must carry, and the ground's motion, which it must hold."""
    forces = dense(loads.weights)
    return (forces, forces[:, :0]) if shift is None else (forces[:, :0], shift[:, None])


def _on_model(
    model: ReducedSystem,
    omega: Array,
    loads: Outputs,
    shift: Array | None,
    seen: Outputs,
    method: str,
) -> FrequencyResponse:
    """Solve a reduced model, for arguments on the full model's DOFs."""
    if shift is None:
        return _solved(model._small, omega, loads.on(model), None, seen.on(model), method)
    held, outputs = model._coordinates(shift[:, None])[:, 0], seen.on(model)
    response = _solved(model._small, omega, loads.on(model), held, outputs, method)
    # The part of the ground's motion that the basis lacks is still carried along.
    lacking = (seen.of(shift) - outputs.of(held))[:, None, None]
    return replace(response, _transmissibility=read_only(response.transmissibility + lacking))


def _solved(
    system: System, omega: Array, loads: Outputs, shift: Array | None, seen: Outputs, method: str
) -> FrequencyResponse:
    dampers = damper_outputs(system)
    swept = sweep(system, omega, loads.weights, seen, dampers, method)
    absolute = None
    if shift is not None:
        absolute = read_only(_absolute(system, omega, swept.values, shift, seen, method))
    return FrequencyResponse(
        omega=read_only(omega),
        receptance=read_only(swept.values),
        damper_force=read_only(1j * omega * swept.strokes),
        inputs=loads.labels,
        outputs=seen.labels,
        damper_labels=dampers.labels,
        method=swept.method,
        backward_error=swept.backward_error,
        _transmissibility=absolute,
        length_unit=system.length_unit,
    )


def _absolute(
    system: System, omega: Array, relative: Array, shift: Array, seen: Outputs, method: str
) -> Array:
    """ι − ω² x. Where that cancels, the same from the supports' pull: Q⁻¹ (K + iω C) ι."""
    carried = seen.of(shift)[:, None, None]
    absolute: Array = carried - omega**2 * relative
    is_cancelled = np.abs(absolute) < _CANCELLED * np.abs(carried)
    lines = np.flatnonzero(is_cancelled.any(axis=(0, 1)))
    if len(lines):
        _, viscous, elastic = system._pencil.products(shift[:, None])
        none = Outputs((), np.zeros((len(shift), 0)))
        pull = sweep(system, omega[lines], np.hstack([elastic, viscous]), seen, none, method).values
        exact = pull[:, :1] + 1j * omega[lines] * pull[:, 1:]
        absolute[:, :, lines] = np.where(is_cancelled[:, :, lines], exact, absolute[:, :, lines])
    return absolute
