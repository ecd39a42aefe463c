"""Solve Q(iω) x = f on many lines: choose the solver, check it, and fall back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, dense, squared_modulus, times
from dashpot._linalg.cost import Sizes, factor_cost, sizes_of, undamped_cost
from dashpot._linalg.dense.classical import is_plainly_coupled
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.memory import require_memory
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.tolerances import accepted_error
from dashpot._messages import warn
from dashpot._model.outputs import Outputs
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.chooser import normal_modes_of
from dashpot._progress import progress
from dashpot._response.frequency.direct import DirectSolver, probe
from dashpot._response.frequency.materials import has_few_terms, material_form
from dashpot._response.frequency.modal import ModalSolver, are_few, has_few_dampers
from dashpot._response.frequency.poles import PoleSolver, one_block
from dashpot._response.realization.build import history_cost, realization

_FastSolver: TypeAlias = ModalSolver | PoleSolver

METHODS = ("auto", "direct")
_SMALL = 24  # DOFs; up to here a batch of LU factorisations is as quick as anything
_LARGEST_MODAL = 2000  # DOFs of a sparse model
_FEW_LINES = 8  # fewer factorisations than this cost less than the modes
_MANY_LINES = 128  # and fewer than this, less than the damped poles
_CHECK_ALL_UP_TO = 100  # DOFs
_CHECK_STRIDE = 16
_ENTRIES_AT_ONCE, _MOST_ENTRIES = 2**16, 2**21
_LOST = 1e-9  # an output this far below the terms of its modal sum is mostly their rounding
_SWAMPED = 1e-4  # rounding over inertia: as much as the lightest real damping
_SINGULAR, _UNCERTAIN = 0.1, 1e-3


class OnPoleError(ModelError):
    """A line cannot be told from an undamped pole."""

    omega: float


@dataclass
class Sweep:
    """Displacements as (output, input, line), and the stroke of each watched damper."""

    values: Array
    strokes: Array
    backward_error: float = 0.0
    lines_by_method: dict[str, int] = field(default_factory=dict)

    @property
    def method(self) -> str:
        """The solvers that gave any line."""
        return " + ".join(name for name, count in self.lines_by_method.items() if count)


def sweep(
    system: System,
    omega: Array,
    loads: Matrix,
    outputs: Outputs,
    dampers: Outputs,
    method: str = "auto",
    is_reduced: bool = False,
) -> Sweep:
    """The checked response of the outputs, and of the dampers' weights, to each column of loads."""
    n, n_inputs = loads.shape
    require_sweep_fits(n, n_inputs, len(outputs) + len(dampers), len(omega))
    run = _Run(system, omega, dense(loads), outputs, dampers)
    # On a reduced model an output is a sum over the coordinates, however those are solved for.
    run.seeks_tiny_outputs = not (outputs.is_all or is_reduced)
    left = np.argsort(omega, kind="stable")
    with progress("Frequency response", len(omega)) as advance, np.errstate(all="ignore"):
        solvers = _fast_solvers(system, run.direct, len(omega), is_reduced)
        for solver in solvers if method == "auto" else []:
            rejected, is_own = [], omega[left] <= _highest_line(solver, run.direct)
            for lines in run.batches(left[is_own], at_least=run.lines_to_sample):
                rejected.append(run.try_fast(solver, lines))
                advance(len(lines) - len(rejected[-1]))
            left = np.concatenate([*rejected, left[~is_own]])
        for lines in run.batches(left, at_most=max(1, 20_000 // n)):
            run.solve_directly(lines)
            advance(len(lines))
    if run.uncertainty.max() > _UNCERTAIN:
        warn(
            f"Near {_named(omega[run.uncertainty.argmax()])}, rounding of the matrices may change "
            f"the response by up to {run.uncertainty.max():.1%}. The frequency is very close to a "
            "pole with next to no damping, or the stiffnesses differ too widely."
        )
    return run.result


def require_sweep_fits(n_dofs: int, n_inputs: int, n_outputs: int, n_lines: int) -> None:
    """Refuse a sweep whose result cannot fit in memory."""
    require_memory(
        16.0 * n_inputs * (2 * n_outputs * n_lines + 6 * n_dofs),
        f"A response of {n_outputs:,} outputs to {n_inputs:,} inputs at {n_lines:,} lines",
        "Name the inputs and outputs that you need, or take fewer frequencies.",
    )


def sweep_cost(n_lines: int, sizes: Sizes) -> float:
    """What so many lines take on a model that suits the sparse solvers."""
    n, r = sizes.n_dofs, sizes.n_dampers
    line = factor_cost(n, is_sparse=True)
    if r is not None and are_few(r, n):
        line = 1e-7 * n + 1e-10 * r**2 * (n + 10 * r)
    return min(undamped_cost(n) + n_lines * line, _pole_sum_cost(n_lines, sizes))


def material_sweep_cost(system: System, n_lines: int, sizes: Sizes) -> float:
    """The same with materials, which cost a factorisation a line unless the modes uncouple them."""
    if has_few_terms(system):
        return sweep_cost(n_lines, replace(sizes, n_dampers=len(system.dampers)))
    n = sizes.n_dofs
    whole = DirectSolver(analysis(system).explicit)
    is_whole = n == system.n_dofs and not analysis(system).damping.needs_modes
    if is_whole and whole.band:
        return undamped_cost(n) + n_lines * whole.band.cost
    if not (is_whole and whole.is_sparse):
        return n_lines * factor_cost(n, is_sparse=False)
    # The work on a row grows as the square of its entries, of which a frame has about ten.
    fill = max(1.0, analysis(system).shifted.pencil.K.nnz / n / 20) ** 2
    return undamped_cost(n) + n_lines * fill * factor_cost(n, is_sparse=True)


def _pole_sum_cost(n_lines: int, sizes: Sizes) -> float:
    return history_cost(sizes) + 2e-10 * n_lines * sizes.n_dofs * sizes.n_states


def _fast_solvers(
    system: System, direct: DirectSolver, n_lines: int, is_reduced: bool
) -> Iterator[_FastSolver]:
    """The solvers to try before the direct one."""
    n = system.n_dofs
    has_modal_damping = analysis(system).pencil.modal is not None
    is_large = n > _LARGEST_MODAL and (sparse.issparse(system.M) or n_lines < _FEW_LINES)
    if is_large and not has_modal_damping:
        return
    if materials_of(system):
        yield from _material_solvers(system, is_reduced)
        return
    form = analysis(system).modal_form
    is_needed = False
    if form is not None and form.rest is not None and n > _CHECK_ALL_UP_TO:
        normal = None if is_plainly_coupled(form) else normal_modes_of(system)
        if normal is not None and normal.is_classical:
            form = replace(form, coupling=form.coupling[:, :0], signs=form.signs[:0], rest=None)
            form = replace(form, basis=normal.basis, damping=normal.damping)
    if form is not None:
        is_needed = _needs_modes(form)
        if has_few_dampers(form):
            if n > _SMALL or is_needed or has_modal_damping:
                yield ModalSolver(form)
            return
        is_regular = form.mass.all() and (form.stiffness > 0).all()
        if is_reduced and is_regular and n > _SMALL and n_lines >= _MANY_LINES and not is_needed:
            yield PoleSolver(one_block(form))
            return
    sizes = sizes_of(analysis(system).explicit)
    is_cheaper = _pole_sum_cost(n_lines, sizes) < n_lines * factor_cost(n, direct.is_sparse)
    # On a rotor the sum over the poles is less exact than a sparse LU, which is quick too.
    is_cheaper &= analysis(system).explicit.is_symmetric or not direct.is_sparse
    if n > _SMALL and n_lines >= _MANY_LINES and (is_needed or is_cheaper):
        # The slower solvers need no poles, so a failure to find them costs only time.
        with suppress(AccuracyError):
            yield PoleSolver(realization(system))
    if form is not None and is_needed:
        yield ModalSolver(form)


def _needs_modes(form: ModalForm) -> bool:
    # Rounding gives a free body's K false springs, which only the modal form takes out.
    is_free = not form.stiffness.all()
    return is_free or _is_locked(form, np.abs(form.stiffness).min())


def _is_locked(form: ModalForm, square: float) -> bool:
    """Added into C, a nearly locked damper would round the rest of the damping away."""
    return bool((form.coupling**4).max(initial=0.0) > 1e8 * square)


def _highest_line(solver: _FastSolver, direct: DirectSolver) -> float:
    """Above a free body's first mode, a banded solve is as exact as a full modal one."""
    if not (direct.band and isinstance(solver, ModalSolver)) or solver.is_bordered:
        return np.inf
    form = solver.form
    square = np.abs(form.stiffness[form.stiffness * form.mass != 0]).min(initial=np.inf)
    return np.inf if _is_locked(form, square) else float(np.sqrt(square))


def _material_solvers(system: System, is_reduced: bool) -> Iterator[ModalSolver]:
    """A reduction is in modal coordinates already, so its modes help only if they uncouple it."""
    if is_reduced and not has_few_terms(system):
        return
    if analysis(system).is_large or not (found := material_form(system)):
        return
    solver = ModalSolver(*found)
    if (solver.is_bordered and system.n_dofs > _SMALL) or _needs_modes(solver.form):
        yield solver


class _Run:
    """One sweep in progress."""

    def __init__(
        self, system: System, omega: Array, loads: Array, outputs: Outputs, dampers: Outputs
    ) -> None:
        self.pencil, self.tolerance = analysis(system).pencil, accepted_error(system.precision)
        self.omega, self.loads, self.outputs, self.dampers = omega, loads, outputs, dampers
        shape = (loads.shape[1], len(omega))
        self.result = Sweep(
            np.empty((len(outputs), *shape), dtype=complex),
            np.empty((len(dampers), *shape), dtype=complex),
        )
        self.uncertainty = np.zeros(len(omega))
        self.seeks_tiny_outputs = False
        self.direct = DirectSolver(self.pencil)
        self._projections: dict[str, tuple[Array, Array, Array]] = {}

    @property
    def lines_to_sample(self) -> int:
        """With many inputs the cache holds so few lines that a sample would be all of them."""
        if self.pencil.size <= _CHECK_ALL_UP_TO:
            return 1
        return min(8 * _CHECK_STRIDE, _MOST_ENTRIES // self.loads.size) or 1

    def batches(self, lines: Array, at_least: int = 1, at_most: int = 4096) -> list[Array]:
        """The lines in groups whose work stays in the cache."""
        step = min(at_most, max(at_least, _ENTRIES_AT_ONCE // self.loads.size))
        return [lines[start : start + step] for start in range(0, len(lines), step)]

    def try_fast(self, solver: _FastSolver, lines: Array) -> Array:
        """Keep the lines that pass their check, and return the others."""
        if solver.name not in self._projections:
            readout, stroked = self.outputs.of(solver.basis), self.dampers.of(solver.basis)
            self._projections[solver.name] = (solver.project(self.loads), readout, stroked)
        loads, readout, stroked = self._projections[solver.name]
        omega = self.omega[lines]
        motion, uncertainty = solver.solve(omega, loads)
        self._refuse_poles(lines, uncertainty)
        values = _apply(readout, motion)

        def errors_at(index: Array) -> Array:
            is_all = self.outputs.is_all
            full = values[:, :, index] if is_all else _apply(solver.basis, motion[:, :, index])
            return backward_errors(self.pencil, omega[index], self.loads, full)

        errors, every = np.zeros(len(lines)), np.arange(len(lines))
        sample = every if self.pencil.size <= _CHECK_ALL_UP_TO else _riskiest(motion)
        errors[sample] = errors_at(sample)
        if len(sample) < len(lines) and errors.max() > 0.1 * self.tolerance:
            errors = errors_at(every)
        is_good = errors <= self.tolerance
        if self.seeks_tiny_outputs and not solver.is_free:
            terms = _apply(np.abs(readout), np.abs(motion))
            is_good &= (np.abs(values) >= _LOST * terms).all(axis=(0, 1))
        self._store(solver.name, lines, values, _apply(stroked, motion), errors[is_good])
        self.uncertainty[lines] = uncertainty
        return np.asarray(lines[~is_good])

    def solve_directly(self, lines: Array) -> None:
        """Solve the lines by LU; there is nothing safer to fall back on."""
        omega = self.omega[lines]
        motion, self.uncertainty[lines] = self.direct.solve(omega, self.loads)
        for at in np.flatnonzero(~(self.uncertainty[lines] <= _UNCERTAIN)):
            if (found := self.direct.solve_loaded_part(omega[at], self.loads)) is None:
                break
            motion[:, :, at], self.uncertainty[lines[at]] = found
        self._refuse_poles(lines, self.uncertainty[lines])
        errors = backward_errors(self.pencil, omega, self.loads, motion)
        if errors.max() > self.tolerance:
            raise AccuracyError(
                f"The direct solve at {_named(omega[errors.argmax()])} has a backward error of "
                f"{errors.max():.1e}, above {self.tolerance:.0e}. Look for entries of wildly "
                "different size, and rescale the units."
            )
        flat = motion.reshape(len(motion), -1)
        values, strokes = (
            part.of(flat).reshape(len(part), *motion.shape[1:])
            for part in (self.outputs, self.dampers)
        )
        self._store("direct", lines, values, strokes, errors)

    def _store(self, name: str, lines: Array, values: Array, strokes: Array, errors: Array) -> None:
        result = self.result
        where = slice(lines[0], lines[-1] + 1) if (np.diff(lines) == 1).all() else lines
        result.values[:, :, where], result.strokes[:, :, where] = values, strokes
        result.backward_error = max(result.backward_error, float(errors.max(initial=0.0)))
        result.lines_by_method[name] = result.lines_by_method.get(name, 0) + len(errors)

    def _is_swamped(self, omega: float) -> bool:
        """Whether the motion at this line strains K so little that rounding rivals its inertia."""
        m, _, k = self.pencil.bounds.T
        # Beside the axis, where a true pole leaves the matrix regular.
        with suppress(np.linalg.LinAlgError):
            solve = self.direct.pencil.factor(complex(0.01 * omega, omega))
            squares = squared_modulus(solve((np.sqrt(m) * probe(len(m)))[:, None]))[:, 0]
            return bool(4 * EPS * (k @ squares) > _SWAMPED * omega**2 * (m @ squares))
        return True

    def _refuse_poles(self, lines: Array, uncertainty: Array) -> None:
        is_singular = ~(uncertainty < _SINGULAR)
        if not is_singular.any():
            return
        omega = self.omega[lines[is_singular.argmax()]]
        if omega and self._is_swamped(omega):
            raise AccuracyError(
                f"At {_named(omega)}, the rounding of the stiffest entries of K outweighs the "
                "forces that decide the response. Soften very stiff links: 1e4 to 1e6 times their "
                "neighbours is rigid enough. On a very fine mesh, use fewer elements."
            )
        error = OnPoleError(
            f"{_named(omega)} lies on an undamped pole, to within the rounding of the matrices, so "
            "the response there is infinite. Move the frequency, or damp that mode."
            if omega
            else "At 0 Hz the response is infinite: K is singular, so some motion has no spring to "
            "hold it, as in a free body, or very stiff links round its springs away. Start above "
            "0 Hz, or support the structure."
        )
        error.omega = omega
        raise error


def backward_errors(pencil: Pencil, omega: Array, loads: Array, motion: Array) -> Array:
    """For each line, the worst ‖D (Q x − f)‖ / (‖D⁻¹ x‖ + ‖D f‖) of its inputs.

    D brings the diagonal of ω²|M| + ω|C| + |K| to one, so that units and penalties do not count.
    """
    s = np.tile(1j * omega, motion.shape[1])
    residual = pencil.apply(s, motion.reshape(len(motion), -1)).reshape(motion.shape)
    residual -= loads[:, :, None]
    root = np.sqrt(np.maximum(pencil.term_sizes(omega), np.finfo(float).tiny))[:, None]
    missed, moved, loaded = (
        np.sqrt(squared_modulus(part).sum(axis=0))
        for part in (residual / root, motion * root, loads[:, :, None] / root)
    )
    errors = np.where(missed == 0, 0.0, missed / (moved + loaded))
    return np.asarray(np.where(np.isfinite(errors), errors, np.inf).max(axis=0))


def _riskiest(motion: Array) -> Array:
    """The ends, the sharpest peaks and troughs of the motion, and an even sample of the rest."""
    size = np.log(squared_modulus(motion).sum(axis=(0, 1)) + np.finfo(float).tiny)
    # NaN sorts last, so a line that failed outright is always among these.
    sharpest = np.argsort(np.abs(np.diff(size, 2)))[-3:] + 1
    even = np.arange(0, len(size), _CHECK_STRIDE)
    return np.unique(np.concatenate([even, sharpest, [size.argmax(), len(size) - 1]]))


def _apply(matrix: Array, motion: Array) -> Array:
    flat = motion.reshape(len(motion), -1)
    product = matrix @ flat if matrix.dtype.kind == "c" else times(matrix, flat)
    return product.reshape(len(matrix), *motion.shape[1:])


def _named(omega: float) -> str:
    return f"{omega / (2 * np.pi):.9g} Hz (omega = {omega:.9g})"
