"""The steady response to harmonic forces or ground motion."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, read_only
from dashpot._linalg.threads import threads_for_analysis
from dashpot._linalg.tolerances import REDUCTION_GOAL
from dashpot._messages import advice, argument, warn, warns_once
from dashpot._model.checks.matrices import require_choice
from dashpot._model.damping.laws import angular_frequencies, law_of
from dashpot._model.dofs import GROUND, Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import Excitation, default_influence, excitation_of, resolve_inputs
from dashpot._model.materials.tables import require_tables_cover
from dashpot._model.outputs import Outputs, as_outputs, damper_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, dof_table, materials_of, transposed
from dashpot._model.view import ReducedView, View
from dashpot._reduction.converge import (
    Readings,
    Watch,
    converge,
    error_note,
    must_reduce,
    require_few,
)
from dashpot._reduction.reduce import MOST_LOADS
from dashpot._response.frequency.grid import resolving_grid, warn_of_false_peaks
from dashpot._response.frequency.sweep import (
    METHODS,
    material_sweep_cost,
    require_sweep_fits,
    sweep,
    sweep_cost,
)
from dashpot._table import Table, Tabular, figure

_CANCELLED = 1e-6
_LINE_SLACK = 1e3  # times the goal for the peak: the error allowed on a line, of its own size
_FORCE_SLACK, _LEAST_FORCE = 10, 1e-6  # the same for a transmitted force, and its floor
_FORCES_NOTED = 5  # under a table, those that transmit the most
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
    _transmitted: "_Transmitted | None" = None

    _FIELDS = ("method", "backward_error", "error_estimate")
    _ROWS = "peaks"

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

    @cached_property
    def force_transmissibility(self) -> Array:
        """The force on the ground, along `influence`, for each unit force: (input, frequency).

        It is the total through all springs, materials and dampers, and is found on first use.
        """
        if self._transmitted is None:
            raise ModelError(
                "Force transmissibility is a response to forces, and this input is ground motion. "
                "Name the loaded DOFs in inputs, or read transmissibility."
            )
        return read_only(self._transmitted.solve())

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
        forces = sorted(self._force_peaks(), key=lambda row: -row["peak"])[:_FORCES_NOTED]
        notes = [
            f"Force transmissibility from {row['input']}: at most {figure(row['peak'])}, at "
            f"{figure(row['peak_hz'])} Hz."
            for row in forces
        ]
        return Table("Largest magnitudes, and their frequencies", columns, (*notes, note))

    def _force_peaks(self) -> list[dict[str, Any]]:
        if not shows_force_transmissibility(self):
            return []
        size = np.abs(self.force_transmissibility)
        peaks = {"peak": size.max(axis=1), "peak_hz": self.frequency_hz[size.argmax(axis=1)]}
        return Table("", {"input": self.inputs} | peaks).records()

    def to_dict(self) -> dict[str, Any]:
        """The peaks as JSON-ready data."""
        forces = self._force_peaks()
        return super().to_dict() | ({"force_transmissibility": forces} if forces else {})


@public_analysis
def frequency_response(
    system: System,
    *,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    inputs: OutputsLike | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | None = None,
    method: str = "auto",
) -> FrequencyResponse:
    """Find the steady response to harmonic loads, from (K − ω² M + iω C) x = f.

    Each material adds its modulus at that frequency, times its own K.

    Parameters
    ----------
    system : System
        The model.
    omega, frequency_hz : array, optional
        The frequencies, in rad/s or in Hz. Default: a grid that resolves every resonance.
    inputs : str, pair, mapping, or a list of them, optional
        Where unit forces act, named like outputs, or "ground" for a unit ground acceleration.
        Default: a force on every DOF.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
        With named forces, it is the direction of `force_transmissibility`.
    method : str, default "auto"
        "auto" uses modes where they pay, or a reduced model on which the outputs have converged.
        "direct" factorises the whole model at each frequency.

    Returns
    -------
    FrequencyResponse
        Receptance, mobility, accelerance and transmissibility, as (output, input, frequency),
        and force transmissibility, as (input, frequency).

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> abs(dp.frequency_response(oscillator, omega=[0, 2]).receptance[0, 0]).round(4).tolist()
    [0.25, 1.25]
    """
    require_choice(method, "method", METHODS)
    full = full_model(system)
    wanted = resolve_outputs(full, outputs)
    is_shaken = any(isinstance(one, str) and one == GROUND for one in as_outputs(inputs))
    excitation = resolve_inputs(full, inputs, influence if is_shaken or inputs is None else None)
    direction = None if is_shaken or influence is None else dof_table(full).influence(influence)
    if is_given := omega is not None or frequency_hz is not None:
        lines = angular_frequencies(omega=omega, frequency_hz=frequency_hz)
    else:
        lines = resolving_grid(system)
        warn_of_false_peaks(system, lines)
    if lines.any():  # 0 Hz is in no table, and is the law at rest
        require_tables_cover(system, lines[lines > 0].min(), lines.max())
    response = respond_at(system, lines, excitation, wanted, method, is_only_use=is_given)
    if is_shaken:
        return response
    return replace(
        response, _transmitted=_Transmitted(system, lines, excitation.loads, direction, method)
    )


@dataclass(frozen=True, eq=False)
class _Transmitted:
    """The force on the ground. By reciprocity, it is the loaded points' motion when that moves.

    So it takes one load however many forces there are, and `_absolute` keeps its small values.
    """

    system: System
    omega: Array
    forces: Outputs
    direction: Array | None  # if it was given
    method: str

    @property
    def is_shown(self) -> bool:
        """It takes a sweep of its own, so unasked it is only for a small chain with materials."""
        system = self.system
        if self.direction is not None:
            return True
        if must_reduce(system) or not materials_of(system):
            return False
        direction = default_influence(system)
        return direction is not None and not _is_free_along(system, direction)

    def solve(self) -> Array:
        """It comes as (input, frequency)."""
        system, view = self.system, law_view(self.system)
        direction = default_influence(view.full) if self.direction is None else self.direction
        if direction is None:
            raise ModelError(
                "Force transmissibility adds up the forces on the ground along one direction, and "
                "moving every DOF alike may be no translation of this model. Give "
                f"{argument('influence')}: 'x', 'y' or 'z' for node:component labels, a weight for "
                "each DOF, or 'all'."
            )
        # A basis for the motion does not hold so small a remainder of the forces.
        if not (isinstance(view, ReducedView) and view.origin):
            system = (
                view.full if analysis(view.full).explicit.is_symmetric else transposed(view.full)
            )
        if _is_free_along(full_model(system), direction):
            return np.zeros((len(self.forces), len(self.omega)), dtype=complex)
        shaking = excitation_of(full_model(system), None, direction[:, None])
        with warns_once(), threads_for_analysis(system.n_dofs):
            found = respond_at(
                system,
                self.omega,
                shaking,
                self.forces,
                self.method,
                is_only_use=True,
                by_line=True,
            )
        return found.transmissibility[:, 0]


def _is_free_along(system: System, direction: Array) -> bool:
    """Whether no more than rounding ties the model to the ground that way."""
    solved = analysis(system)
    pencil, level = solved.explicit, 64 * EPS + (system.precision or 0.0)
    if solved.damping.needs_modes or pencil.alpha:
        return False
    parts = [pencil.K, pencil.dampers.directions.T, *(term.K for term in pencil.materials)]
    parts += [] if pencil.plain is None else [pencil.plain]
    return all((abs(A @ direction) <= level * (abs(A) @ abs(direction))).all() for A in parts)


def shows_force_transmissibility(response: FrequencyResponse) -> bool:
    """Whether it belongs in a table or a file of the response."""
    return response._transmitted is not None and response._transmitted.is_shown


def transfer_names(response: FrequencyResponse) -> tuple[str, ...]:
    """The transfer functions of the outputs that a response has."""
    ground = () if response._transmissibility is None else ("transmissibility",)
    return ("receptance", "mobility", "accelerance", *ground)


def respond_at(
    system: System,
    omega: Array,
    excitation: Excitation,
    outputs: Outputs,
    method: str = "auto",
    *,
    is_only_use: bool = False,
    by_line: bool = False,
) -> FrequencyResponse:
    """The frequency response, for arguments that have been resolved.

    Unless this `is_only_use` of the model's modes, they are taken to be solved for anyway.
    If it goes `by_line`, only the transmissibility is wanted, to a share of each line's own size.
    """
    full, cost, most = full_model(system), None, np.inf
    if method == "direct" and system is full:
        _warn_past_damped_modes(system, float(omega.max()))
        return solve_on(law_view(system), omega, excitation, outputs, method)
    direct, can_solve_lines = advice(" Or use method='direct'."), False
    if must_reduce(system):
        n_rows, work = len(outputs) + len(full.dampers), len(omega) * analysis(full).explicit.K.size
        require_sweep_fits(full.n_dofs, len(excitation), n_rows, len(omega))
        can_solve_lines = (
            system is full and not law_of(full.damping).needs_modes and work <= _DIRECT_WORK
        )
        if len(excitation) > MOST_LOADS and can_solve_lines and not excitation.loads.is_all:
            return respond_at(full, omega, excitation, outputs, "direct")
        require_few(len(excitation), "Name the inputs that you need." + direct)
        if can_solve_lines and work <= _DIRECT_WORK / 30:
            most = 8 * len(omega)  # a few cheap lines are not worth a large basis
    elif materials_of(full):
        cost = partial(material_sweep_cost, full, len(omega))
    elif is_only_use:
        cost = partial(sweep_cost, len(omega))

    def read(view: View, watch: Watch) -> Readings:
        response = solve_on(view, omega, excitation, watch.outputs, method)
        if by_line:
            lines = response.transmissibility[: len(watch.rows), 0]
            least = np.maximum(np.abs(lines), _LEAST_FORCE * np.abs(lines).max(initial=1.0))
            return {"force_transmissibility": (lines[..., None], _FORCE_SLACK * least)}
        values = {name: getattr(response, name).swapaxes(0, 1) for name in transfer_names(response)}
        floor = watch.floor(values["mobility"], damper_outputs(view.full).weights)
        force = response.damper_force.swapaxes(0, 1), floor
        readings = {name: watch.reading(values[name]) for name in values} | {"damper_force": force}
        for name in values.keys() - {"mobility", "accelerance"} if watch.is_strict else ():
            # A curve is read on a logarithmic scale, so its lowest lines must be right too.
            lines = readings[name][0]
            readings[f"each line's {name}"] = lines[..., None], _LINE_SLACK * np.abs(lines)
        return readings

    band = float(omega.min()), float(omega.max())
    found = converge(
        system, excitation, outputs, read, most=most, cost=cost, keeps_laws=True, band=band
    )
    if found.error > REDUCTION_GOAL and can_solve_lines:
        return respond_at(full, omega, excitation, outputs, "direct")
    response = solve_on(found.view, omega, excitation, outputs, method)
    response = replace(response, method=found.method(response.method), error_estimate=found.error)
    found.report(response, "Take lower frequencies." + direct)
    return response


def _warn_past_damped_modes(system: System, omega: float) -> None:
    """The factors of a large model's modal damping leave its high modes undamped."""
    if not (analysis(system).is_large and law_of(system.damping).needs_modes):
        return
    squares = analysis(system).damped_modes.eigenvalues
    if len(squares) < np.count_nonzero(system.M.diagonal()) and 4 * omega**2 > squares.max():
        warn(
            f"With method='direct', the modal damping of a large model reaches its lowest "
            f"{len(squares)} modes, up to {np.sqrt(abs(squares.max())) / (2 * np.pi):.6g} Hz. "
            "Lines above half of that feel the undamped ones. Use method='auto', or list more "
            "ratios in zeta."
        )


def solve_on(
    view: View, omega: Array, given: Excitation, outputs: Outputs, method: str
) -> FrequencyResponse:
    """Solve the view's equations, for arguments on the full model's DOFs."""
    system, excitation, wanted = view.system, given.on(view), view.outputs(outputs)
    dampers = damper_outputs(system)
    swept = sweep(system, omega, excitation.patterns, wanted, dampers, method, view.is_reduced)
    absolute = None
    if excitation.moves_ground:
        absolute = _absolute(system, omega, swept.values, excitation.influences, wanted, method)
        if view.is_reduced:  # the part of the ground's motion that the basis lacks moves along too
            absolute += (given.carried(outputs) - excitation.carried(wanted))[:, :, None]
        read_only(absolute)
    return FrequencyResponse(
        omega=read_only(omega),
        receptance=read_only(swept.values),
        damper_force=read_only(1j * omega * swept.strokes),
        inputs=excitation.loads.labels,
        outputs=wanted.labels,
        damper_labels=dampers.labels,
        method=swept.method,
        backward_error=swept.backward_error,
        _transmissibility=absolute,
        length_unit=system.length_unit,
    )


def _absolute(
    system: System, omega: Array, relative: Array, influences: Array, wanted: Outputs, method: str
) -> Array:
    """ι − ω² x. Where that cancels, the same from the supports' pull: Q⁻¹ (Q + ω² M) ι."""
    carried = wanted.of(influences)[:, :, None]
    absolute: Array = carried - omega**2 * relative
    is_cancelled = np.abs(absolute) < _CANCELLED * np.abs(carried)
    lines = np.flatnonzero(is_cancelled.any(axis=(0, 1)))
    if len(lines):
        pencil, s = analysis(system).pencil, 1j * omega[lines]
        _, viscous, elastic = pencil.products(influences)
        loads = np.hstack([elastic, viscous, *(term.K @ influences for term in pencil.materials)])
        factors = [1.0, s, *(term.excess(s) for term in pencil.materials)]
        none = Outputs((), np.zeros((len(influences), 0)))
        pulls = np.hsplit(
            sweep(system, omega[lines], loads, wanted, none, method).values, len(factors)
        )
        exact = sum(factor * pull for factor, pull in zip(factors, pulls, strict=True))
        absolute[:, :, lines] = np.where(is_cancelled[:, :, lines], exact, absolute[:, :, lines])
    return absolute
