"""Mean squares under a random load: in closed form from the poles, or else integrated."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, dense, padded, read_only, squared_modulus
from dashpot._linalg.tolerances import REDUCTION_GOAL, UNUSABLE
from dashpot._messages import collected_warnings, command, warn
from dashpot._model.excitation import Excitation
from dashpot._model.outputs import Outputs
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._modes.complex import complex_modes
from dashpot._modes.passivity import is_passive
from dashpot._response.frequency.grid import without_tables
from dashpot._response.frequency.poles import PoleSolver
from dashpot._response.frequency.solve import solve_on
from dashpot._response.frequency.sweep import OnPoleError
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.random.cross import CrossSpectrum, WhiteCross
from dashpot._response.random.hermitian import factors, response_density
from dashpot._response.random.materials import with_dashpots, with_springs
from dashpot._response.random.poles import PoleSum, is_undamped
from dashpot._response.random.psd import Density, Tabulated, White
from dashpot._response.random.quadrature import adaptive_integrals, quadrature
from dashpot._response.realization.build import realization

_ORDERS = [kind.order for kind in OF_OUTPUTS.values()]
_CANCELLED = 1e-7  # a mean square this far below the terms of its sum has lost too many digits
_NARROWEST = 1e-11  # damping ratio; a narrower peak is blurred by the rounding of the nodes
_ROUNDED_DAMPING = 1e-5  # share of a decay rate
_NEGLIGIBLE = 1e-4  # share of an integral that one line adds
_STILL = 1e-12  # of the mean square where the loads act: a smaller one is judged against that
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Problem:
    """Arrays here are (quantity, row), where the rows are the outputs and then the dampers.

    The loads' spectral matrix is density · cross, and with no `cross` they are uncorrelated.
    The excitation and the rows are on the full model's DOFs.
    """

    view: View
    density: Density
    cross: CrossSpectrum | None
    excitation: Excitation
    rows: Outputs

    @property
    def width(self) -> int:
        """The entries that one line takes."""
        n_inputs = len(self.excitation)
        return n_inputs * (len(self.rows) + n_inputs * (self.cross is not None))

    def gains(self, omega: Array, receptance: Array, transmissibility: Array | None) -> Array:
        """The response for a density of one, as (quantity, row, line)."""
        matrices = None if self.cross is None else self.cross.at(omega)

        def summed(transfer: Array) -> Array:
            if matrices is None:
                return np.asarray(squared_modulus(transfer).sum(axis=1))
            return response_density(transfer, matrices)

        gain = summed(receptance)
        gains = np.array([gain * omega ** (2 * order) for order in _ORDERS])
        if transmissibility is not None:
            gains[-1] = summed(transmissibility)
        return gains

    def solved_gains(self, omega: Array) -> tuple[Array, float]:
        """The gains from a sweep, and its backward error."""
        swept = solve_on(self.view, omega, self.excitation, self.rows, "auto")
        return self.gains(omega, swept.receptance, swept._transmissibility), swept.backward_error

    def gains_from_poles(self, omega: Array) -> tuple[Array, float]:
        """The same from the sum over the poles, and that sum's error."""
        solver = PoleSolver(realization(self.view.system))
        motion = solver.motion(omega, solver.project(self.excitation.on(self.view).patterns))
        receptance = np.tensordot(self.view.outputs(self.rows).of(solver.basis), motion, 1)
        absolute = None
        if self.excitation.moves_ground:
            absolute = self.excitation.carried(self.rows)[:, :, None] - omega**2 * receptance
        return self.gains(omega, receptance, absolute), solver.model.error


def root_mean_squares(problem: Problem, n_outputs: int) -> tuple[Array, str, float]:
    """They come as (quantity, row), with the method and its error."""
    is_wanted = np.ones((len(_ORDERS), len(problem.rows)), dtype=bool)
    is_wanted[[0, 2, 3], n_outputs:] = False
    squares, method, error = _mean_squares(problem, is_wanted)
    return read_only(np.sqrt(np.where(is_wanted, squares, 0.0))), method, error


def _mean_squares(problem: Problem, is_wanted: Array) -> tuple[Array, str, float]:
    density, view = problem.density, problem.view
    has_laws, viscous = bool(materials_of(view.system)), with_dashpots(view.system)
    with collected_warnings() if has_laws else nullcontext():
        modes = complex_modes(viscous)
    lasting, own = is_undamped(modes.poles), modes.poles
    if has_laws:
        own = (
            own[:0] if is_passive(view.system) else complex_modes(without_tables(view.system)).poles
        )
    if (growth := own.real[~is_undamped(own)].max(initial=0.0)) > 0:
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
        loads = problem.excitation.on(view).patterns
        weights = view.outputs(problem.rows).weights
        terms = PoleSum(viscous, weights, loads)
        peaks, error = _narrow_peaks(problem, terms), terms.model.error
        if has_laws and can_grow:
            with collected_warnings():
                terms = PoleSum(with_springs(view.system), weights, loads)
        carried = problem.excitation.carried(problem.rows)
        is_real = True
        if isinstance(cross := problem.cross, WhiteCross):
            mixing, is_real = factors(cross.matrix.real[None])[0], np.isrealobj(cross.matrix)
            terms, carried = terms.mixed(mixing), carried @ mixing
        if not isinstance(density, Tabulated):
            # White noise needs a gain that dies away; Kanai–Tajimi, as 1/ω², a bounded one.
            degree = 0 if isinstance(density, White) else 1
            for row, kind in enumerate(OF_OUTPUTS.values()):
                peaks[row, terms.grows(kind.order, degree, carried * kind.is_absolute)] = np.inf
        is_infinite = np.isinf(peaks)
        is_left &= ~is_infinite
        # A phase that is the same at all frequencies has no Lyapunov equation.
        if isinstance(density, White) and is_real and not has_laws:
            values, sizes = (part[_ORDERS] for part in terms.white_mean_squares())
            squares, methods = density.intensity * values, ["lyapunov"]
            is_left &= ~(values >= _CANCELLED * sizes)
        squares[is_infinite] = 0.0
    if is_left.any() or not methods:
        integrate = _integrated_with_laws if has_laws else _integrated
        integrals, backward_error = integrate(problem, modes.poles, is_left)
        squares[is_left] = integrals[is_left]
        methods, error = [*methods, "quadrature"], max(error, backward_error)
    return squares + peaks, " + ".join(methods), error


def _narrow_peaks(problem: Problem, terms: PoleSum) -> Array:
    """The peaks too narrow to integrate, and inf where the integral diverges there."""
    density, cross = problem.density, problem.cross
    found = np.zeros((len(_ORDERS), len(problem.rows)))
    for omega, areas in terms.peak_areas(cross.mixing if cross else None):
        if not isinstance(density, Tabulated) or density.reaches(omega):
            is_finite = np.isfinite(areas := areas[_ORDERS])
            found[~is_finite] = np.inf
            found[is_finite] += density._at(np.array([omega]))[0] * areas[is_finite]
    return found


def _integrated(problem: Problem, poles: Array, is_needed: Array) -> tuple[Array, float]:
    totals, error = np.zeros(is_needed.shape), 0.0
    needed = np.flatnonzero(is_needed.any(axis=0))
    if not len(needed):
        return totals, error
    rows = Outputs(tuple(problem.rows.labels[i] for i in needed), problem.rows.weights[:, needed])
    part = replace(problem, rows=rows)
    omega, weights = quadrature(problem.density, poles)
    if problem.cross is not None and is_undamped(poles).any():
        # Where there is no load, the nodes may crowd onto an undamped pole.
        is_loaded = problem.cross.own_densities(omega).any(axis=0)
        omega, weights = omega[is_loaded], weights[is_loaded]
    is_sharp, blur = _sharp_lines(problem.view.system, poles, omega)
    width = part.width
    try:
        totals[:, needed], error = _weighted_sum(
            omega[~is_sharp], weights[~is_sharp], width, part.solved_gains, is_needed[:, needed]
        )
    except OnPoleError as cause:
        raise _rounding_error(cause) from None
    width += len(poles) * len(part.excitation)
    peaks, mismatch = _weighted_sum(
        omega[is_sharp], weights[is_sharp], width, part.gains_from_poles, is_needed[:, needed]
    )
    totals[:, needed] += peaks
    return totals, max(error, mismatch, blur)


def _rounding_error(cause: OnPoleError) -> AccuracyError:
    return AccuracyError(
        f"Near {cause.omega / (2 * np.pi):.6g} Hz, rounding of the matrices decides the "
        "response, so its density cannot be integrated. Give every mode some damping."
    )


def _integrated_with_laws(problem: Problem, poles: Array, is_needed: Array) -> tuple[Array, float]:
    """A last row reads the motion where the loads act, which shows what is only rounding."""
    if not is_needed.any():
        return np.zeros(is_needed.shape), 0.0
    weights, loads = problem.rows.weights, problem.excitation.patterns
    loaded = padded(dense(loads[:, :1]), weights.shape[0])
    weights = sparse.hstack([sparse.csr_array(weights), sparse.csr_array(loaded)], "csr")
    part = replace(problem, rows=Outputs((*problem.rows.labels, ""), weights))
    sizes = abs(weights).sum(axis=0) ** 2 + np.finfo(float).tiny
    is_needed, scale, doubts = np.pad(is_needed, ((0, 0), (0, 1))), np.zeros(len(_ORDERS)), []

    def gains_at(omega: Array) -> Array:
        with collected_warnings() as warnings:
            gains = part.solved_gains(omega)[0]
        doubts.extend(warnings)
        if not scale.any():  # its own integral may be infinite
            level = part.density._at(omega) * omega / (2 * np.pi)
            scale[:] = np.median(gains[:, -1] * level, axis=1) / sizes[-1]
        return np.asarray(gains * is_needed[:, :, None])

    def floors_of(totals: Array) -> Array:
        return np.asarray(_STILL * np.maximum(scale, (totals / sizes).max(axis=1))[:, None] * sizes)

    try:
        step = min(_ENTRIES_AT_ONCE // part.width, 4096)
        totals, errors = adaptive_integrals(problem.density, poles, gains_at, floors_of, step)
    except OnPoleError as cause:
        raise _rounding_error(cause) from None
    if (error := float(errors.max())) > REDUCTION_GOAL:
        message = (
            f"A mean square may be off by {error:.2%}: its density has a peak too narrow, or a "
            "rise towards 0 Hz too steep, to integrate. Give every mode some damping, or give a "
            "psd that starts above 0 Hz."
        )
        if error > UNUSABLE:
            raise AccuracyError(message)
        warn(message, *doubts[-1:])
    return np.broadcast_to(totals, is_needed.shape)[:, :-1], error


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
