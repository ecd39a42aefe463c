"""The stationary response to random forces or ground motion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, padded, read_only, squared_modulus
from dashpot._messages import collected_warnings, command
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.dofs import Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import Excitation, resolve_inputs
from dashpot._model.outputs import Outputs, damper_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, analysis
from dashpot._model.view import View
from dashpot._modes.complex import complex_modes
from dashpot._reduction.converge import (
    Readings,
    Watch,
    converge,
    error_note,
    must_reduce,
    require_few,
)
from dashpot._response.frequency.grid import resolving_grid
from dashpot._response.frequency.poles import PoleSolver
from dashpot._response.frequency.response import respond_at
from dashpot._response.frequency.sweep import OnPoleError
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.random.poles import PoleSum, is_undamped
from dashpot._response.random.psd import Density, KanaiTajimi, Tabulated, White, resolve_density
from dashpot._response.random.quadrature import quadrature
from dashpot._response.realization.build import history_cost, realization
from dashpot._table import Table, Tabular, figure

_ORDERS = [kind.order for kind in OF_OUTPUTS.values()]
_CANCELLED = 1e-7  # a mean square this far below the terms of its sum has lost too many digits
_NARROWEST = 1e-11  # damping ratio; a narrower peak is blurred by the rounding of the nodes
_ROUNDED_DAMPING = 1e-5  # share of a decay rate
_NEGLIGIBLE = 1e-4  # share of an integral that one line adds
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class _Problem:
    """Arrays here are (quantity, row), where the rows are the outputs and then the dampers."""

    system: System
    density: Density
    excitation: Excitation
    rows: Outputs
    carried: Array  # (row, input): the ground's own part, which a basis may not hold

    def of(self, rows: Outputs) -> "_Problem":
        """The same problem for other rows of the full model."""
        return replace(self, rows=rows, carried=self.excitation.carried(rows))

    def on(self, view: View) -> "_Problem":
        """The same problem in a view's coordinates."""
        excitation, rows = self.excitation.on(view), view.outputs(self.rows)
        return replace(self, system=view.system, excitation=excitation, rows=rows)

    def gains(self, omega: Array) -> tuple[Array, float]:
        """|H|² summed over the inputs, as (quantity, row, line), and its backward error."""
        response = respond_at(self.system, omega, self.excitation, self.rows)
        if (absolute := response._transmissibility) is not None:
            absolute = absolute + (self.carried - self.excitation.carried(self.rows))[:, :, None]
        return _gains(omega, response.receptance, absolute), response.backward_error

    def gains_from_poles(self, omega: Array) -> tuple[Array, float]:
        """The same from the sum over the poles, and that sum's error."""
        solver = PoleSolver(realization(self.system))
        motion = solver.motion(omega, solver.project(self.excitation.patterns))
        receptance, absolute = np.tensordot(self.rows.of(solver.basis), motion, 1), None
        if self.excitation.moves_ground:
            absolute = self.carried[:, :, None] - omega**2 * receptance
        return _gains(omega, receptance, absolute), solver.model.error


def _gains(omega: Array, receptance: Array, transmissibility: Array | None) -> Array:
    gain = squared_modulus(receptance).sum(axis=1)
    gains = np.array([gain * omega ** (2 * order) for order in _ORDERS])
    if transmissibility is not None:
        gains[-1] = squared_modulus(transmissibility[:, 0])
    return gains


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
    _problem: _Problem
    _given_omega: Array | None
    error_estimate: float = 0.0

    _FIELDS = ("method", "check_error", "error_estimate")
    _ROWS = "outputs"

    @cached_property
    def omega(self) -> Array:
        """The frequencies of the densities: those given, or a grid that resolves every peak."""
        if self._given_omega is not None:
            return read_only(self._given_omega)
        return read_only(resolving_grid(self._problem.system, also=self._problem.density._poles))

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @cached_property
    def _densities(self) -> Array:
        return read_only(self._problem.gains(self.omega)[0] * self._problem.density._at(self.omega))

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
    psd: ArrayLike | KanaiTajimi,
    inputs: OutputsLike,
    frequency_hz: ArrayLike | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | None = None,
    interpolation: str = "linear",
) -> RandomResponse:
    """Find the RMS of the stationary response to random loads: rms² = ∫ |H|² psd df.

    Parameters
    ----------
    system : System
        The model.
    psd : float, array or KanaiTajimi
        The one-sided density per Hz of each input: a number for white noise, or one value for each
        of `frequency_hz` and zero outside them.
    inputs : str, pair, mapping, or a list of them
        Where uncorrelated forces act, or "ground".
    frequency_hz : array, optional
        The frequencies of a tabulated `psd`, and of the densities in the result.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    interpolation : str, default "linear"
        Whether a table is joined by straight lines on "linear" or on "log" axes.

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
    """
    omega = None if frequency_hz is None else angular_frequencies(frequency_hz=frequency_hz)
    density = resolve_density(psd, omega, interpolation)
    full = full_model(system)
    wanted, dampers = resolve_outputs(full, outputs), damper_outputs(full)
    excitation = resolve_inputs(full, inputs, influence)
    rows = _joined(wanted, dampers)
    problem = _Problem(system, density, excitation, rows, excitation.carried(rows))

    def read(view: View, watch: Watch) -> Readings:
        watched, count = problem.of(_joined(watch.outputs, dampers)), len(watch.outputs)
        rms = _roots(watched.on(view), count)[0][:, :, None]
        readings = {name: watch.reading(rms[at, :count]) for at, name in enumerate(OF_OUTPUTS)}
        floor = watch.floor(rms[1, :count], dampers.weights)
        return readings | {"damper_force": (rms[1, count:], floor)}

    if must_reduce(system):
        require_few(len(excitation), "Name the inputs that you need.")
    cost = history_cost if isinstance(density, White) else lambda sizes: sizes.poles_cost
    # The sweeps of a large model are reduced themselves, so it cannot be solved whole.
    found = converge(system, excitation, wanted, read, cost=None if must_reduce(system) else cost)
    rms, method, error = _roots(problem.on(found.view), len(wanted))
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
        _problem=problem,
        _given_omega=omega,
        error_estimate=found.error,
    )
    found.report(response, "Give a psd that ends where the real excitation does.")
    return response


def _joined(wanted: Outputs, dampers: Outputs) -> Outputs:
    parts = padded(wanted.weights, dampers.weights.shape[0]), dampers.weights
    weights = sparse.hstack([sparse.csr_array(part) for part in parts], "csr")
    return Outputs(wanted.labels + dampers.labels, weights)


def _roots(problem: _Problem, n_outputs: int) -> tuple[Array, str, float]:
    """The root mean squares as (quantity, row), with the method and its error."""
    is_wanted = np.ones((len(_ORDERS), len(problem.rows)), dtype=bool)
    is_wanted[[0, 2, 3], n_outputs:] = False
    squares, method, error = _mean_squares(problem, is_wanted)
    return read_only(np.sqrt(np.where(is_wanted, squares, 0.0))), method, error


def _mean_squares(problem: _Problem, is_wanted: Array) -> tuple[Array, str, float]:
    density, modes = problem.density, complex_modes(problem.system)
    lasting = is_undamped(modes.poles)
    if (growth := modes.poles.real[~lasting].max(initial=0.0)) > 0:
        raise ModelError(
            f"The system is unstable (a pole has real part {growth:.3g}), so it has no stationary "
            f"response. {command('complex_modes', 'analyze')} shows which mode grows."
        )
    squares = np.zeros(is_wanted.shape)
    if not isinstance(density, Tabulated) and density.intensity == 0:
        return squares, "lyapunov", 0.0
    is_left, methods, error, peaks = is_wanted.copy(), [], 0.0, np.zeros(is_wanted.shape)
    can_grow = modes.n_infinite and not isinstance(density, Tabulated)
    if isinstance(density, White) or lasting.any() or can_grow:
        terms = PoleSum(problem.system, problem.rows.weights, problem.excitation.patterns)
        peaks, error = _unresolved_part(problem, terms), terms.model.error
        is_infinite = np.isinf(peaks)
        is_left &= ~is_infinite
        if isinstance(density, White):
            values, sizes = (part[_ORDERS] for part in terms.white_mean_squares())
            squares, methods = density.intensity * values, ["lyapunov"]
            is_left &= ~(values >= _CANCELLED * sizes)
        squares[is_infinite] = 0.0
    if is_left.any() or not methods:
        integrals, backward_error = _integrated(problem, modes.poles, is_left)
        squares[is_left] = integrals[is_left]
        methods, error = [*methods, "quadrature"], max(error, backward_error)
    return squares + peaks, " + ".join(methods), error


def _unresolved_part(problem: _Problem, terms: PoleSum) -> Array:
    """The peaks too narrow to integrate, and inf where the integral diverges there or far up."""
    density = problem.density
    found = np.zeros((len(_ORDERS), len(problem.rows)))
    for omega, areas in terms.peak_areas():
        if not isinstance(density, Tabulated) or density.reaches(omega):
            is_finite = np.isfinite(areas := areas[_ORDERS])
            found[~is_finite] = np.inf
            found[is_finite] += density._at(np.array([omega]))[0] * areas[is_finite]
    if not isinstance(density, Tabulated):
        # White noise needs a gain that dies away; Kanai–Tajimi, which falls as 1/ω², a bounded one.
        degree = 0 if isinstance(density, White) else 1
        for row, kind in enumerate(OF_OUTPUTS.values()):
            carried = problem.carried * kind.is_absolute
            found[row, terms.grows(kind.order, degree, carried)] = np.inf
    return found


def _integrated(problem: _Problem, poles: Array, is_needed: Array) -> tuple[Array, float]:
    totals, error = np.zeros(is_needed.shape), 0.0
    needed = np.flatnonzero(is_needed.any(axis=0))
    if not len(needed):
        return totals, error
    rows = Outputs(tuple(problem.rows.labels[i] for i in needed), problem.rows.weights[:, needed])
    part = replace(problem, rows=rows, carried=problem.carried[needed])
    omega, weights = quadrature(problem.density, poles)
    is_sharp, blur = _sharp_lines(problem.system, poles, omega)
    width = len(rows) * len(part.excitation)
    try:
        totals[:, needed], error = _weighted_sum(
            omega[~is_sharp], weights[~is_sharp], width, part.gains, is_needed[:, needed]
        )
    except OnPoleError as cause:
        raise AccuracyError(
            f"Near {cause.omega / (2 * np.pi):.6g} Hz, rounding of the matrices decides the "
            "response, so its density cannot be integrated. Give every mode some damping."
        ) from None
    width += len(poles) * len(part.excitation)
    peaks, mismatch = _weighted_sum(
        omega[is_sharp], weights[is_sharp], width, part.gains_from_poles, is_needed[:, needed]
    )
    totals[:, needed] += peaks
    return totals, max(error, mismatch, blur)


def _sharp_lines(system: System, poles: Array, omega: Array) -> tuple[Array, float]:
    """The lines to take from the poles, and how far their own rounding may move the integral.

    Beside a nearly locked damper, a direct solve rounds a mode's faint damping away. The low-rank
    solver works on the dampers themselves, so its poles keep that damping.
    """
    mass, damping, _ = analysis(system).pencil.bounds.T
    rounding = EPS * (damping[mass > 0] / mass[mass > 0]).max(initial=0.0)
    is_faint = -poles.real * _ROUNDED_DAMPING < rounding
    faint = poles[is_faint & (poles.imag > 0) & ~is_undamped(poles)]
    narrowest = float(np.abs(faint.real / faint).min(initial=np.inf))
    is_sharp = np.zeros(len(omega), dtype=bool)
    if complex_modes(system).method != "low-rank" or narrowest < _NARROWEST:
        return is_sharp, 0.0
    for pole in faint:
        is_sharp |= np.abs(omega - pole.imag) < pole.imag / 2
    return is_sharp, EPS / narrowest


def _weighted_sum(
    omega: Array,
    weights: Array,
    width: int,
    gains_at: Callable[[Array], tuple[Array, float]],
    is_needed: Array,
) -> tuple[Array, float]:
    total, worst, step = np.zeros(()), 0.0, max(1, _ENTRIES_AT_ONCE // width)
    for start in range(0, len(omega), step):
        lines = slice(start, start + step)
        with collected_warnings() as doubts:
            gains, error = gains_at(omega[lines])
        terms = gains * weights[lines]
        total, worst = total + terms.sum(axis=-1), max(worst, error)
        counts = (terms > _NEGLIGIBLE * total[..., None])[is_needed].any(axis=0)
        if doubts and counts.any():
            gains_at(omega[lines][counts])  # to warn only of the lines that count
    return total, worst
