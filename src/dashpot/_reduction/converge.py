"""Grow a reduced model until a response converges, and say how far it did."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, dense
from dashpot._linalg.cost import Sizes
from dashpot._linalg.sparse.condensation import Condensation
from dashpot._linalg.threads import threads_for_analysis, threads_for_search
from dashpot._linalg.tolerances import EXACT_GOAL, REDUCTION_GOAL, UNUSABLE
from dashpot._messages import advice, argument, collected_warnings, listed, warn
from dashpot._model.devices.braces import braced_dampers
from dashpot._model.dofs import finite_number
from dashpot._model.elements import acts_on, direction_matrix
from dashpot._model.excitation import Excitation
from dashpot._model.materials.inner import (
    most_coordinates,
    n_coordinates,
    n_nodes,
    n_states,
)
from dashpot._model.outputs import Outputs
from dashpot._model.reduced_system import ReducedSystem, law_view, viscous_view
from dashpot._model.system import System, analysis, dof_table, materials_of
from dashpot._model.view import ReducedView, View
from dashpot._modes.passivity import is_passive
from dashpot._reduction.choice import Budget, budget_of, is_worth_reducing, sparse_sizes
from dashpot._reduction.materials import mixed_rows
from dashpot._reduction.reduce import MOST_LOADS, SAFETY, SAMPLED_ROWS, finer_reduction, sampled
from dashpot._reduction.reducer import Reducer, first_motions
from dashpot._reduction.residuals import Band
from dashpot._reduction.series import Series
from dashpot._reduction.stand_in import completed, is_stand_in

# By quantity, the main one first: values as (..., row, sample), and the least peak of each row.
Readings: TypeAlias = Mapping[str, tuple[Array, Array | float]]

_TIGHTEST, _LOOSEST = 1e-9, 0.1  # of a tolerance
_FIRST_GROWTH = 24
_LARGEST = 600  # coordinates, or twice as many while the error is falling
_ROUGH_UP_TO = 100  # coordinates; so small a basis is not worth a closer estimate
_HOPEFUL = 1e-2  # an error so small is worth following, however slowly it falls
_NEARLY = 30  # times the goal: an expected error from which a short step may reach it
_LEAST_LEFT = 0.3  # share of the error that a short step is taken to leave, at least
_STEEPEST = 10  # the most that the error is taken to fall by in two steps
_AT_REST = 100  # times the change in a short step: the most error that is taken to be left
_PATIENT_UP_TO = 300
_CHEAP_BASIS = 10**6  # entries
_FEW_LOADS = 16
_WITNESSES = 16
_MANY_NODES, _MANY_STATES = 300, 700  # of Prony series, from which a reduction is much the faster
_MOST_STATES = 2200  # beyond these the whole model takes minutes
_STILL = 1e-4  # an output this far below the motion elsewhere is judged against that motion


def must_reduce(system: System) -> bool:
    """Whether the model is large or reduced, so that no response may count on a dense solve."""
    return analysis(system).is_large or isinstance(system, ReducedSystem)


def may_reduce(system: System) -> bool:
    """Whether a response may be found on a reduction."""
    return must_reduce(system) or sparse_sizes(system) is not None or _has_many_nodes(system)


def _has_many_nodes(system: System) -> bool:
    return n_nodes(system) > _MANY_NODES and n_states(system) > _MANY_STATES


class Watch:
    """The rows on which convergence is checked: the outputs, or a subset of very many.

    A few DOFs from all over the model follow them, to show how large the motion is elsewhere.
    If it `is_strict`, even an output that is tiny beside that motion is judged by its own peak.
    """

    def __init__(
        self, outputs: Outputs, excitation: Excitation, *, is_strict: bool = False
    ) -> None:
        self.is_strict = is_strict
        weights, loads = outputs.weights, excitation.patterns[:, : excitation.n_forces]
        n, count = weights.shape
        loaded = abs(loads).argmax(axis=0) if loads.shape[1] else np.zeros(0, dtype=int)
        self.rows = sampled(count)
        if count == n:
            self.rows = np.union1d(self.rows, loaded)
        witnesses = np.union1d(sampled(n, _WITNESSES), loaded)
        if n <= SAMPLED_ROWS:  # sparse bookkeeping would swamp a small model
            parts = dense(weights)[:, self.rows], np.eye(n)[:, witnesses]
            both = np.hstack(parts)
        else:
            parts = (
                sparse.csc_array(weights)[:, self.rows],
                sparse.eye_array(n).tocsc()[:, witnesses],
            )
            both = sparse.hstack(parts, "csr")
        self.outputs = Outputs(("",) * both.shape[1], both)
        self._weights = parts[0]

    def reading(self, values: Array) -> tuple[Array, Array]:
        """Split (..., row, sample) values of `outputs` into the watched rows and their floors."""
        floor = self.floor(values, self._weights)
        return values[..., : len(self.rows), :], 0 * floor if self.is_strict else floor

    def floor(self, values: Array, weights: Matrix) -> Array:
        """For each column of weights, the reading below which it counts as standing still."""
        elsewhere = np.abs(values[..., len(self.rows) :, :])
        scale = np.where(np.isfinite(elsewhere), elsewhere, 0.0).max(axis=(-2, -1))
        return np.asarray(_STILL * scale[..., None] * abs(weights).sum(axis=0))


@dataclass(frozen=True)
class Converged:
    """The view to solve, and the estimated error of each quantity on it if it is reduced."""

    view: View
    errors: dict[str, float] = field(default_factory=dict)
    is_given: bool = False  # the user made the model
    is_named: bool = True  # and named these loads then
    goal: float = REDUCTION_GOAL

    @property
    def error(self) -> float:
        """The largest error."""
        return max(self.errors.values(), default=0.0)

    @property
    def has_failed(self) -> bool:
        """Whether not even the main quantity can be used."""
        return not self.is_given and next(iter(self.errors.values())) > UNUSABLE

    def method(self, solver: str) -> str:
        """The solver's name, and the size of the reduced model if it ran on one."""
        if not self.view.is_reduced:
            return solver
        return f"{solver}, reduced to {n_coordinates(self.view.system)} coordinates"

    def report(self, result: object, check: str) -> None:
        """Warn or raise if the goal was missed. `check` names another way to the answer."""
        warn(*self.view.warnings)
        limit = UNUSABLE if self.is_given and self.is_named else SAFETY * self.goal
        missed = [f"{name} {error:.1e}" for name, error in self.errors.items() if error > limit]
        if not missed:
            return
        sizes = f"Estimated errors, as shares of the peaks: {', '.join(missed)}."
        if len(missed) < len(self.errors):
            sizes += f" The other quantities are within {limit:g}."
        if not self.is_named:
            warn(
                f"This load or initial state was not named when the model was reduced. {sizes} "
                "Give reduce the inputs or the influence, or pass the full system."
            )
        elif self.is_given:
            warn(f"The reduced model has too few modes for this. {sizes} Reduce with more.")
        else:
            message = (
                f"The response has not converged on {n_coordinates(self.view.system)} coordinates, "
                f"because the load reaches very many modes. {sizes} {check}"
            )
            if self.has_failed:
                raise AccuracyError(message, result)
            warn(message)


def error_note(error: float) -> str:
    """A sentence on the estimated error for a table, if there was one."""
    return f" Estimated error: {error:.1e} of the peaks." if error else ""


def checked_tolerance(tolerance: object) -> float:
    """The error that a user allows in each peak."""
    value = finite_number(tolerance, name := argument("tolerance"))
    if not _TIGHTEST <= value <= _LOOSEST:
        raise ModelError(
            f"{name} is the error allowed as a share of each peak, from {_TIGHTEST:g} to "
            f"{_LOOSEST:g}, not {value:g}. Rounding would hide whether a smaller one is met."
        )
    return value


def linear_goal(tolerance: float) -> float | None:
    """The goal of a linear model's reduction, if the tolerance asks for more than is usual."""
    return tolerance if tolerance < REDUCTION_GOAL else None


def require_few(n_loads: int, way_round: str) -> None:
    """Refuse more loads than a basis can hold."""
    if n_loads > MOST_LOADS:
        raise ModelError(
            f"There are {n_loads:,} independent loads, and a reduced model takes at most "
            f"{MOST_LOADS}. {way_round}"
        )


def converge(
    system: System,
    excitation: Excitation,
    outputs: Outputs,
    read: Callable[[View, Watch], Readings],
    *,
    start: Array | None = None,
    most: float = np.inf,
    cost: Callable[[Sizes], float] | None = None,
    goal: float | None = None,
    keeps_laws: bool = False,
    band: Band | None = None,
    is_too_large: bool = False,
) -> Converged:
    """The view on which to solve for a response: the model itself, or a reduction of it.

    The basis holds the deflections under the forces, the ground's motions and the columns of
    `start`. It grows until what `read` gives has stopped changing, or by `most` vectors.

    `cost` says what solving a model of given sizes takes. With it, any model is reduced while that
    is the cheaper way, and is then solved whole. Without it, only a large one is reduced,
    or one that `is_too_large` for this response.
    A `goal` for the error takes the place of the usual ones.

    Prony series become inner nodes, unless it `keeps_laws`. Such a response has nothing outside its
    `band`, to which the basis of a model with materials then keeps.
    """
    view = law_view(system)
    band = band if keeps_laws and band and 0 < band[1] < np.inf else None
    most = most if keeps_laws else min(most, most_coordinates(view.full))

    def solvable(model: View) -> View:
        return model if keeps_laws else viscous_view(model)

    full, loads = view.full, excitation.forces
    start = loads[:, :0] if start is None else start
    motions = np.hstack([start, excitation.influences])

    def reducer() -> Reducer:
        shapes = np.zeros((full.n_dofs, 0))
        if (n_ratios := len(analysis(full).damping.zeta)) > 1:
            shapes = analysis(full).lowest_modes(n_ratios).shapes  # so each ratio meets its mode
        braced = direction_matrix([*map(acts_on, braced_dampers(full))], dof_table(full))
        driven = np.column_stack([loads, dense(braced), mixed_rows(full)])
        condensation = Condensation(analysis(full).shifted, driven, start)
        first = condensation.enforced(first_motions(full, loads, excitation.influences))
        held = np.hstack([start, first])
        return Reducer(full, shapes, loads, held, start.shape[1], condensation, band)

    is_firm = goal is not None

    def reader(watch: Watch) -> Callable[[View], Readings]:
        return lambda model: read(solvable(model), watch)

    def grown(goal: float, watch: Watch) -> Converged | None:
        key = tuple(columns.tobytes() for columns in (start, loads, excitation.influences))
        with collected_warnings():
            series = Series(full, (key, band if materials_of(full) else None), reducer)
            found = _grown(series, reader(watch), most, goal, budget, is_firm)
            return found and replace(found, view=solvable(found.view))

    if isinstance(view, ReducedView):
        _check_multipliers(full, outputs)
        found = _judged(view, loads, motions, start.shape[1], reader(Watch(outputs, excitation)))
        if not system.dampers:
            found = replace(
                found, errors={n: e for n, e in found.errors.items() if "damper" not in n}
            )
        return replace(found, view=solvable(view))
    has_many_nodes = not keeps_laws and _has_many_nodes(full)
    is_too_large |= analysis(full).is_large or (has_many_nodes and n_states(full) > _MOST_STATES)
    budget = None if has_many_nodes else budget_of(full, cost)
    if is_too_large:
        _check_multipliers(full, outputs)
        goal = goal or REDUCTION_GOAL
        reduced = grown(goal, Watch(outputs, excitation))
        return replace(reduced or Converged(solvable(view)), goal=goal)
    if has_many_nodes and len(excitation) <= _FEW_LOADS and is_passive(full):
        goal = goal or REDUCTION_GOAL
        with suppress(ModelError, AccuracyError, np.linalg.LinAlgError), collected_warnings():
            if (reduced := grown(goal, Watch(outputs, excitation))) and reduced.error <= goal:
                return replace(reduced, goal=goal)
    if budget and len(excitation) <= _FEW_LOADS and is_worth_reducing(full, budget.whole):
        # Modal damping converges slowly, which leaves its estimate no margin of its own.
        goal = (goal or EXACT_GOAL) / (4 if analysis(full).damping.needs_modes else 1)
        # The whole model gives the better reason for any refusal.
        with suppress(ModelError, AccuracyError, np.linalg.LinAlgError), collected_warnings():
            watch = Watch(outputs, excitation, is_strict=goal <= EXACT_GOAL and not outputs.is_all)
            if (reduced := grown(goal, watch)) and reduced.error <= goal:
                return replace(reduced, goal=goal)
    return Converged(solvable(view))


def _grown(
    series: Series,
    read: Callable[[View], Readings],
    most: float,
    goal: float,
    budget: Budget | None,
    is_firm: bool,
) -> Converged | None:
    """Grow the basis by half at a time, and by a little more once it may be large enough.

    A long step shows only the error before it. The short one shows how fast that is falling.
    None if the budget runs out first. Unless the goal `is_firm`, the main quantity may suffice.
    """

    def solved(growth: int) -> tuple[View, int, Readings]:
        model = series.grown(growth)
        size = model.system.n_dofs
        with threads_for_analysis(size), threads_for_search(size):
            return model, size, read(model)

    model, size, readings = solved(_FIRST_GROWTH)
    latest, worst = [(size, readings)], np.inf  # the last three sizes, with their readings
    # Accelerations may gain nothing until the basis reaches the rate of the samples.
    start, patience = size - _FIRST_GROWTH, max(_PATIENT_UP_TO, _CHEAP_BASIS // model.full.n_dofs)
    is_short = was_short = is_last = False
    while True:
        growth = size // 8 if is_short else max(size // 2, _FIRST_GROWTH)
        # The first short step is likely to be the last, so it may overdraw the budget.
        if budget and not budget.allows(size + growth) and (was_short or not is_short):
            return None
        model, size, readings = solved(growth)
        latest = [*latest[-2:], (size, readings)]
        errors = changes(latest[-2][1], readings)
        if is_short:
            (first_size, first), (second_size, _), _ = latest
            before = changes(first, readings)
            power = (size - second_size) / max(second_size - first_size, 1)
            # Near full accuracy a series ends steeply, so a short step shows what is left.
            margin = _AT_REST if goal < REDUCTION_GOAL else np.inf
            errors = {
                name: min(_left(before[name], after, power), margin * max(after, EPS))
                for name, after in errors.items()
            }
        found = Converged(model, errors)
        if is_last or (found.error <= goal and (is_short or size <= _ROUGH_UP_TO)):
            return found
        is_falling = found.error < max(worst / 2, UNUSABLE if is_firm else _HOPEFUL)
        is_last = size > patience and not is_falling and not is_short
        is_last &= next(iter(errors.values())) <= goal and not is_firm
        is_last |= 1.25 * size > start + min(most, _LARGEST * (1 + is_falling))
        is_last |= size == latest[-2][0]
        fall = 1.0 if is_short or not 0 < found.error < worst < np.inf else found.error / worst
        is_near = size > _ROUGH_UP_TO and found.error * fall <= _NEARLY * goal
        was_short, is_short = is_short, is_last or is_near
        worst = found.error


def _left(before: float, after: float, power: float) -> float:
    """The error after a short step, from those before the long one and before the short one.

    It is taken to fall at the same rate for each vector. `power` is the ratio of the two steps.
    """
    if not after < before < np.inf:
        return after
    fall = (after / before) ** power
    left = after * max(fall / max(1 - fall, 1e-3), _LEAST_LEFT)
    # A short step may just have missed the next mode, so one alone cannot show a steep fall.
    return float(np.clip(left, before / _STEEPEST, before))


def _judged(
    view: ReducedView,
    loads: Array,
    motions: Array,
    n_starts: int,
    read: Callable[[View], Readings],
) -> Converged:
    """Measure the user's reduction against a finer one."""
    # An equivalent differs from the full model by design: only its reduction is an error.
    model = view.origin or view
    left = motions - model.expand(model.coordinates(motions))
    is_spanned = np.linalg.norm(left, axis=0) <= 1e-6 * np.linalg.norm(motions, axis=0)
    is_named = model.holds(loads) and bool(is_spanned.all())
    if (finer := model.finer) is None or not is_named:
        driving = np.hstack([loads, model.named])
        finer = finer_reduction(Reducer(model.full, model.basis, driving, motions, n_starts), model)
    if is_stand_in(view):
        model, finer = view, completed(view, finer)
    with collected_warnings():
        return Converged(model, changes(read(model), read(finer)), True, is_named)


def changes(coarse: Readings, fine: Readings) -> dict[str, float]:
    """For each quantity, the estimated error of the coarse readings as a share of the peaks."""
    errors = {}
    for name, (values, floor) in fine.items():
        other = coarse[name][0]
        with np.errstate(all="ignore"):
            change = np.where(values == other, 0.0, np.abs(values - other)).max(axis=-1)
            shares = np.where(change == 0, 0.0, change / np.maximum(np.abs(values).max(-1), floor))
        errors[name] = SAFETY * float(np.where(np.isnan(shares), np.inf, shares).max(initial=0.0))
    return errors


def _check_multipliers(system: System, outputs: Outputs) -> None:
    rows = analysis(system).shifted.constraints.rows
    if not len(rows) or not (outputs.is_all or dense(outputs.weights[rows]).any()):
        return
    labels = listed([system.dofs[row] for row in rows])
    if not outputs.is_all:
        raise ModelError(
            f"An output reads a Lagrange multiplier ({labels}), and a reduced model leaves those "
            "out. Name other outputs." + advice(" frequency_response(method='direct') reads it.")
        )
    warn(f"A reduced model leaves out the Lagrange multipliers, so {labels} show as zero.")
