"""Sweep the whole model, or a reduction on which the outputs have converged."""

from dataclasses import replace
from functools import partial

import numpy as np

from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.tolerances import REDUCTION_GOAL
from dashpot._messages import advice, warn
from dashpot._model.damping.laws import law_of
from dashpot._model.excitation import Excitation
from dashpot._model.outputs import Outputs, damper_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._reduction.converge import (
    Readings,
    Watch,
    converge,
    must_reduce,
    require_few,
)
from dashpot._reduction.reduce import MOST_LOADS
from dashpot._response.frequency.phases import Phases
from dashpot._response.frequency.result import FrequencyResponse, transfer_names
from dashpot._response.frequency.sweep import (
    material_sweep_cost,
    require_sweep_fits,
    sweep,
    sweep_cost,
)

_CANCELLED = 1e-6
_LINE_SLACK = 1e3  # times the goal for the peak: the error allowed on a line, of its own size
_FORCE_SLACK, _LEAST_FORCE = 10, 1e-6  # the same for a transmitted force, and its floor
_DIRECT_WORK = 3e7  # lines × entries of K, up to which solving each line is a fair way out


def respond_at(
    system: System,
    omega: Array,
    excitation: Excitation,
    outputs: Outputs,
    method: str = "auto",
    *,
    is_only_use: bool = False,
    by_line: bool = False,
    phases: Phases | None = None,
) -> FrequencyResponse:
    """The frequency response, for arguments that have been resolved.

    Unless this `is_only_use` of the model's modes, they are taken to be solved for anyway.
    If it goes `by_line`, only the transmissibility is wanted, to a share of each line's own size.
    With `phases`, the inputs are complex sums of the excitation's patterns.
    """
    full, cost, most = full_model(system), None, np.inf
    if method == "direct" and system is full:
        _warn_past_damped_modes(system, float(omega.max()))
        return solve_on(law_view(system), omega, excitation, outputs, method, phases)
    direct, can_solve_lines = advice(" Or use method='direct'."), False
    if must_reduce(system):
        n_rows, work = len(outputs) + len(full.dampers), len(omega) * analysis(full).explicit.K.size
        require_sweep_fits(full.n_dofs, len(excitation), n_rows, len(omega))
        can_solve_lines = (
            system is full and not law_of(full.damping).needs_modes and work <= _DIRECT_WORK
        )
        if len(excitation) > MOST_LOADS and can_solve_lines and not excitation.loads.is_all:
            return respond_at(full, omega, excitation, outputs, "direct", phases=phases)
        require_few(len(excitation), "Name the inputs that you need." + direct)
        if can_solve_lines and work <= _DIRECT_WORK / 30:
            most = 8 * len(omega)  # a few cheap lines are not worth a large basis
    elif materials_of(full):
        cost = partial(material_sweep_cost, full, len(omega))
    elif is_only_use:
        cost = partial(sweep_cost, len(omega))

    def read(view: View, watch: Watch) -> Readings:
        response = solve_on(view, omega, excitation, watch.outputs, method, phases)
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
        return respond_at(full, omega, excitation, outputs, "direct", phases=phases)
    response = solve_on(found.view, omega, excitation, outputs, method, phases)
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
    view: View,
    omega: Array,
    given: Excitation,
    outputs: Outputs,
    method: str,
    phases: Phases | None = None,
) -> FrequencyResponse:
    """Solve the view's equations, for arguments on the full model's DOFs."""
    system, excitation, wanted = view.system, given.on(view), view.outputs(outputs)
    dampers = damper_outputs(system)
    swept = sweep(system, omega, excitation.patterns, wanted, dampers, method, view.is_reduced)
    phases, absolute = phases or Phases(excitation.loads.labels), None
    if excitation.moves_ground:
        absolute = _absolute(system, omega, swept.values, excitation.influences, wanted, method)
        if view.is_reduced:  # the part of the ground's motion that the basis lacks moves along too
            absolute += (given.carried(outputs) - excitation.carried(wanted))[:, :, None]
        read_only(absolute)
    return FrequencyResponse(
        omega=read_only(omega),
        receptance=read_only(phases.of(swept.values)),
        damper_force=read_only(1j * omega * phases.of(swept.strokes)),
        inputs=phases.labels,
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
