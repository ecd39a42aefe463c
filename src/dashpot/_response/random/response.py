"""The stationary response to random forces or ground motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, padded, read_only
from dashpot._messages import advice, argument, collected_warnings, warn
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.dofs import GROUND, Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import Excitation, ground_directions, resolve_inputs
from dashpot._model.outputs import Outputs, damper_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, materials_of
from dashpot._model.view import View
from dashpot._reduction.converge import (
    Readings,
    Watch,
    converge,
    error_note,
    must_reduce,
    require_few,
)
from dashpot._response.frequency.materials import has_few_terms
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.random.cross import CrossLike, FunctionCross, TabulatedCross, resolve_cross
from dashpot._response.random.densities import (
    automatic_grid,
    densities_at,
    load_densities,
    load_rms,
    require_tables_cover_load,
    warn_of_missed_peaks,
)
from dashpot._response.random.mean_squares import Problem, root_mean_squares
from dashpot._response.random.psd import (
    KanaiTajimi,
    Tabulated,
    White,
    require_interpolation,
    resolve_density,
)
from dashpot._response.realization.build import history_cost
from dashpot._table import Table, Tabular, figure

_PHASE_MATTERS = 0.01  # share of an RMS
_MOST_VECTORS = 180  # with materials under a load with no end, where each one adds a peak
_WHOLE_UP_TO = 300  # DOFs, under such a load
_STILL = 1e-4  # an RMS this far below the largest of its kind is judged against that


@dataclass(frozen=True, eq=False, repr=False)
class RandomResponse(Tabular):
    """Root mean squares, one for each output or damper; inf where no finite one exists.

    The `psd_` arrays are (output, frequency), one-sided and per Hz, and computed on first use.
    `error_estimate` is the error from reducing the model, as a share of each value; else 0.
    """

    rms_displacement: Array
    rms_velocity: Array
    rms_acceleration: Array
    rms_absolute_acceleration: Array
    rms_damper_force: Array
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    damper_labels: tuple[str, ...]
    method: str
    check_error: float
    _system: System
    _problem: Problem
    _given_omega: Array | None
    error_estimate: float = 0.0
    _is_table_grid: bool = False  # the lines are the load's own points, which nobody chose for this

    _FIELDS = ("method", "check_error", "error_estimate")
    _ROWS = "outputs"

    @cached_property
    def omega(self) -> Array:
        """The frequencies of the densities: those given, or a grid that resolves every peak."""
        if self._given_omega is not None:
            return read_only(self._given_omega)
        return read_only(automatic_grid(self._system, self._problem))

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @cached_property
    def _densities(self) -> Array:
        densities = densities_at(self._system, self._problem, self.omega)
        if self._is_table_grid:
            rms = np.array([getattr(self, f"rms_{name}") for name in OF_OUTPUTS])
            warn_of_missed_peaks(self._problem, self.omega, densities[:, : len(self.outputs)], rms)
        return read_only(densities)

    @property
    def psd_displacement(self) -> Array:
        """The spectral density of displacement."""
        return self._densities[0, : len(self.outputs)]

    @property
    def psd_velocity(self) -> Array:
        """The spectral density of velocity."""
        return self._densities[1, : len(self.outputs)]

    @property
    def psd_acceleration(self) -> Array:
        """The spectral density of acceleration relative to the ground."""
        return self._densities[2, : len(self.outputs)]

    @property
    def psd_absolute_acceleration(self) -> Array:
        """The spectral density of acceleration, the ground's own included."""
        return self._densities[3, : len(self.outputs)]

    @property
    def psd_damper_force(self) -> Array:
        """The spectral density of each damper's force."""
        return self._densities[1, len(self.outputs) :]

    def _table(self) -> Table:
        columns = {f"rms_{name}": getattr(self, f"rms_{name}") for name in OF_OUTPUTS}
        forces = zip(self.damper_labels, self.rms_damper_force, strict=True)
        notes = [f"Force in damper {label}: {figure(force)}" for label, force in forces]
        notes.append(f"Method: {self.method}; error {self.check_error:.1e}.")
        notes[-1] += error_note(self.error_estimate)
        return Table("Stationary random response", {"output": self.outputs} | columns, notes)

    def to_dict(self) -> dict[str, Any]:
        """The root mean squares as JSON-ready data; an infinite one is None."""
        dampers = Table("", {"damper": self.damper_labels, "rms_force": self.rms_damper_force})
        return super().to_dict() | {"dampers": dampers.records()}


@public_analysis
def random_response(
    system: System,
    *,
    psd: ArrayLike | KanaiTajimi | None = None,
    inputs: OutputsLike,
    frequency_hz: ArrayLike | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | Sequence[Influence] | None = None,
    interpolation: str = "linear",
    cross_psd: CrossLike | None = None,
    output_frequency_hz: ArrayLike | str | None = None,
) -> RandomResponse:
    """Find the RMS of the stationary response to random loads: rms² = ∫ H S Hᴴ df.

    Each material acts with its modulus at every frequency.

    Parameters
    ----------
    system : System
        The model.
    psd : float, array or KanaiTajimi, optional
        The one-sided density per Hz of each input, all uncorrelated: a number for white noise, or
        one value for each of `frequency_hz` and zero outside them.
    inputs : str, pair, mapping, or a list of them
        Where forces act, or "ground".
    frequency_hz : array, optional
        The frequencies of a table, or the range and any corners of a function.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
        A list of directions, such as ["x", "y"], makes each one an input.
    interpolation : str, default "linear"
        Whether a table is joined by straight lines on "linear" or on "log" axes.
    cross_psd : array or function, optional
        In place of `psd`, for correlated inputs: S[i, j] = E[Xᵢ conj(Xⱼ)], one-sided and per Hz,
        which is `scipy.signal.csd(x[j], x[i])`. It is a table (input, input, frequency), one
        matrix for white noise, or a function from one frequency in Hz to a matrix.
    output_frequency_hz : array or "auto", optional
        The frequencies of the densities in the result; "auto" resolves every resonance. Default:
        `frequency_hz`, or "auto" without it or for a function. No RMS depends on it.

    Returns
    -------
    RandomResponse
        The RMS and the spectral density of each output and damper force.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> dp.random_response(oscillator, psd=1, inputs="q1").rms_displacement.round(4).tolist()
    [0.3953]

    Two equal forces add up to twice the RMS only if they are fully correlated.

    >>> both = dp.random_response(oscillator, cross_psd=[[1, 1], [1, 1]], inputs=["q1", "q1"])
    >>> both.rms_displacement.round(4).tolist()
    [0.7906]
    """
    omega = None if frequency_hz is None else angular_frequencies(frequency_hz=frequency_hz)
    full = full_model(system)
    wanted, dampers = resolve_outputs(full, outputs), damper_outputs(full)
    excitation = _excitation(full, inputs, influence)
    if psd is not None and cross_psd is None:
        density, cross = resolve_density(psd, omega, interpolation), None
    elif cross_psd is not None and psd is None:
        require_interpolation(interpolation)
        cross = resolve_cross(cross_psd, omega, interpolation, excitation.loads.labels)
        density = cross.envelope
    else:
        raise ModelError("Give either psd, for uncorrelated inputs, or cross_psd.")
    lines = _output_lines(output_frequency_hz, None if isinstance(cross, FunctionCross) else omega)
    problem = Problem(law_view(system), density, cross, excitation, _joined(wanted, dampers))

    def read(view: View, watch: Watch) -> Readings:
        watched = replace(problem, view=view, rows=_joined(watch.outputs, dampers))
        rms = root_mean_squares(watched, count := len(watch.outputs))[0][:, :, None]
        readings = {name: watch.reading(rms[at, :count]) for at, name in enumerate(OF_OUTPUTS)}
        floor = watch.floor(rms[1, :count], dampers.weights)
        return readings | {"damper_force": (rms[1, count:], floor)}

    if must_reduce(system):
        require_few(len(excitation), "Name the inputs that you need.")
    cost = history_cost if isinstance(density, White) else lambda sizes: sizes.poles_cost
    is_endless = bool(materials_of(full)) and not isinstance(density, Tabulated)
    # The sweeps of a large model are reduced themselves, so it cannot be solved whole.
    found = converge(
        system,
        excitation,
        wanted,
        read,
        cost=None if must_reduce(system) else cost,
        most=_MOST_VECTORS if is_endless else np.inf,
        # Every peak of the whole model would take hundreds of factorisations.
        is_too_large=is_endless and full.n_dofs > _WHOLE_UP_TO and not has_few_terms(full),
        keeps_laws=True,
        band=(density.omega[0], density.omega[-1]) if isinstance(density, Tabulated) else None,
    )
    problem = replace(problem, view=found.view)
    require_tables_cover_load(system, problem, lines)
    rms, method, error = root_mean_squares(problem, len(wanted))
    _warn_of_turning_phase(problem, rms, len(wanted))
    response = RandomResponse(
        rms_displacement=rms[0, : len(wanted)],
        rms_velocity=rms[1, : len(wanted)],
        rms_acceleration=rms[2, : len(wanted)],
        rms_absolute_acceleration=rms[3, : len(wanted)],
        rms_damper_force=rms[1, len(wanted) :],
        inputs=excitation.loads.labels,
        outputs=wanted.labels,
        damper_labels=dampers.labels,
        method=found.method(method),
        check_error=error,
        _system=system,
        _problem=problem,
        _given_omega=lines,
        error_estimate=found.error,
        _is_table_grid=isinstance(density, Tabulated) and lines is omega,
    )
    found.report(response, "Give a psd that ends where the real excitation does.")
    return response


def resolved(response: RandomResponse) -> RandomResponse:
    """The response on the automatic grid, unless its user chose another."""
    if not response._is_table_grid:
        return response
    return replace(response, _given_omega=None, _is_table_grid=False)


@dataclass(frozen=True)
class RandomLoad:
    """What a response tells of its load, for reports and plots."""

    _response: RandomResponse

    @property
    def moves_ground(self) -> bool:
        """Whether the inputs are accelerations of the ground."""
        return self._response._problem.excitation.moves_ground

    @property
    def length_unit(self) -> str:
        """The model's."""
        return self._response._system.length_unit

    @property
    def rms(self) -> Array:
        """Of each input; inf for white noise."""
        return load_rms(self._response._problem)

    @property
    def densities(self) -> Array:
        """Each input's own, as (input, frequency) on the response's grid."""
        return load_densities(self._response._problem, self._response.omega)


def _excitation(system: System, inputs: object, influence: object) -> Excitation:
    if isinstance(influence, list | tuple) and inputs in (GROUND, [GROUND]):
        kinds = (str, Mapping, Sequence, np.ndarray)
        if influence and all(isinstance(one, kinds) for one in influence):
            return ground_directions(system, influence)
    return resolve_inputs(system, inputs, influence)


def _output_lines(given: ArrayLike | str | None, default: Array | None) -> Array | None:
    """Rad/s, or None for the automatic grid."""
    if given is None:
        return default
    if not isinstance(given, str):
        try:
            return angular_frequencies(frequency_hz=given)
        except ModelError as error:
            raise ModelError(f"output_frequency_hz is no list of frequencies: {error}") from None
    if given != "auto":
        raise ModelError(f"output_frequency_hz is 'auto' or a list of frequencies, not {given!r}.")
    return None


def _warn_of_turning_phase(problem: Problem, rms: Array, n_outputs: int) -> None:
    """A straight line cuts across the arc of a turning phase. Say so if the result feels it."""
    table = problem.cross
    if not isinstance(table, TabulatedCross) or not table.turns.any():
        return
    with collected_warnings():
        on_arcs = replace(problem, cross=replace(table, follows_arcs=True))
        other = root_mean_squares(on_arcs, n_outputs)[0]
    rms, other = (np.where(np.isfinite(rms + other), values, 0.0) for values in (rms, other))
    change = 0.0
    for rows in (slice(n_outputs), slice(n_outputs, None)):
        floor = _STILL * rms[:, rows].max(axis=1, keepdims=True, initial=1e-300)
        shares = np.abs(other - rms)[:, rows] / np.maximum(rms[:, rows], floor)
        change = shares.max(initial=change)
    if change > _PHASE_MATTERS:
        at, i, j = np.unravel_index(np.abs(table.turns).argmax(), table.turns.shape)
        low, high = table.omega[at : at + 2] / (2 * np.pi)
        labels = problem.excitation.loads.labels
        warn(
            f"The points of {argument('cross_psd')} are too far apart for its phases: that of "
            f"{labels[i]} with {labels[j]} turns by at least "
            f"{np.degrees(abs(table.turns[at, i, j])):.0f}° from {low:.6g} to {high:.6g} Hz. An "
            f"RMS may be off by {change:.1%} or more. Give points that keep each turn under 10°"
            f"{advice(', or give cross_psd as a function of the frequency')}."
        )


def _joined(wanted: Outputs, dampers: Outputs) -> Outputs:
    parts = padded(wanted.weights, dampers.weights.shape[0]), dampers.weights
    weights = sparse.hstack([sparse.csr_array(part) for part in parts], "csr")
    return Outputs(wanted.labels + dampers.labels, weights)
