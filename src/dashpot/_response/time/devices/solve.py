"""Halve the substeps, and grow any reduced model, until the peaks meet the tolerance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import dense
from dashpot._linalg.tolerances import UNUSABLE
from dashpot._messages import advice, argument, listed, warn
from dashpot._model.devices.scope import linear_part
from dashpot._model.excitation import Excitation
from dashpot._model.outputs import Outputs
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._reduction.converge import Readings, Watch, changes, converge, must_reduce, require_few
from dashpot._reduction.reduce import SAFETY
from dashpot._response.quantities import OF_DAMPERS, Quantities
from dashpot._response.realization.build import history_cost
from dashpot._response.time.devices.laws import laws_of
from dashpot._response.time.devices.run import Run
from dashpot._response.time.devices.stepper import DeviceStepper, StepError
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Stepper
from dashpot._response.time.steppers.reduced import WatchedRows, innermost, stepper_on

_FINEST = 4096  # times the fewest substeps; more where the samples are few
_MOST_SUBSTEPS = 2**22
_BEST_FALL = 10  # of the error in one halving: the rule is of third order
# Smooth laws reach that order, and a run is then off by a seventh of its change. That is trusted,
# with a margin, where the lost energy shows it and the change itself fell by the second factor.
_THIRD_ORDER, _LEFT = 6, 4
_RESOLVED_FALL = 3  # of the lost energy, which goes as the square of the substep or better
_RIGID_FROM = 512  # substeps; a spring that rings faster than these follow counts as rigid
_SMALL_DEVICE = 1e-3  # of the largest one's peak; a smaller one is judged against that
_HISTORY = "the displacement's history"
_HISTORY_SLACK = 10  # times the tolerance
_FOR_THE_HISTORY = 3  # further halvings, at most


@dataclass(frozen=True)
class Solved:
    """How one history was found, and each quantity's estimated error as a share of its peaks."""

    errors: dict[str, float]
    tolerance: float
    n_substeps: int  # the most in any step
    n_coordinates: int | None  # if the structure was reduced
    is_basis_short: bool  # whether that missed its share of the tolerance

    @property
    def error(self) -> float:
        """The largest error in a peak."""
        return max(error for name, error in self.errors.items() if name != _HISTORY)

    def report(self, result: object) -> None:
        """Raise if the peaks missed the tolerance. Warn if only they can be trusted."""
        if not self.error <= self.tolerance:
            limit = f"in {self.n_substeps:,} substeps"
            remedy = "Soften the stiffest devices, or give their DOFs some mass"
            if self.is_basis_short:
                limit = f"on {self.n_coordinates:,} coordinates, as the loads reach very many modes"
                remedy = "Analyse a smaller part of the structure, or check its damping"
            if self.error < UNUSABLE:
                remedy = f"Allow more, as {argument('tolerance', float(f'{2 * self.error:.0e}'))}"
            missed = [f"{n} {e:.1e}" for n, e in self.errors.items() if not e <= self.tolerance]
            raise AccuracyError(
                f"The tolerance of {self.tolerance:g} was not met {limit}. Estimated errors, as "
                f"shares of the peaks: {', '.join(missed)}. {remedy}.",
                result,
            )
        if (drift := self.errors.get(_HISTORY, 0.0)) > _HISTORY_SLACK * self.tolerance:
            warn(
                f"The peaks meet the tolerance, but {_HISTORY} is uncertain by {drift:.1e} of its "
                "peak: small differences grow, as they do after many impacts."
            )


def device_method(solved: Sequence[Solved]) -> str:
    """How these histories were found."""
    most, size = max(one.n_substeps for one in solved), solved[0].n_coordinates
    return f"radau in {most} substeps" + f", reduced to {size} coordinates" * bool(size)


def solve_with_devices(
    quantities: Quantities,
    records: Sequence[Loads],
    start: Start,
    tolerance: float,
    *,
    is_history: bool = False,
) -> Iterator[tuple[Solved, Stepper]]:
    """One for each of the loads, which share their patterns, and so one reduced model."""
    system = quantities.system
    structure, excitation = linear_part(system), _with_devices(system, records[0].excitation)
    if must_reduce(structure):
        require_few(
            len(excitation), "Each nonlinear device is one." + advice(" Join those side by side.")
        )
    idle = ((0, 0), (len(laws_of(system)), 0))
    loaded = [
        replace(x, excitation=excitation, histories=np.pad(x.histories, idle)) for x in records
    ]
    searches = [_Search(quantities, loads, start, tolerance, is_history) for loads in loaded]

    def read(view: View, watch: Watch) -> Readings:
        rows = WatchedRows(quantities, excitation, watch)
        found = [search.coarse_readings(view, rows) for search in searches]
        return {
            name: (
                np.array([one[name][0] for one in found]),
                np.array([one[name][1] for one in found]),
            )
            for name in found[0]
            if name != _HISTORY
        }

    moving = start.values[start.values.any(axis=1)].T
    reduced = converge(
        structure,
        excitation,
        quantities.outputs,
        read,
        start=moving,
        cost=history_cost,
        goal=tolerance / 2,
    )
    warn(*reduced.view.warnings)
    rows = WatchedRows(quantities, excitation, Watch(quantities.outputs, excitation))
    for search in searches:
        goal = tolerance - min(reduced.error, tolerance / 2)
        stepper, errors = search.refined(reduced.view, rows, goal)
        errors = {name: error + reduced.errors.get(name, 0.0) for name, error in errors.items()}
        size = reduced.view.system.n_dofs if reduced.view.is_reduced else None
        if impacts := _inner(stepper).missed_impacts:
            forces = listed([f"{force:.4g} in {label}" for label, force in impacts.items()])
            warn(
                f"An impact peaks between the samples, with a force of {forces}. The peaks given "
                "are at the samples, so forces and accelerations are too low. Find the history at "
                f"closer times{advice(', with t', ', with dashpot respond --step')}."
            )
        n_substeps = int(_inner(stepper).counts.max(initial=1))
        yield Solved(errors, tolerance, n_substeps, size, reduced.error > tolerance / 2), stepper


def _inner(stepper: Stepper) -> DeviceStepper:
    inner = innermost(stepper)
    assert isinstance(inner, DeviceStepper)
    return inner


def _with_devices(system: System, excitation: Excitation) -> Excitation:
    """The same inputs, after a force against each device."""
    laws = laws_of(system)
    if sparse.issparse(laws.directions):
        patterns = sparse.hstack([-laws.directions, sparse.csr_array(excitation.patterns)], "csr")
    else:
        patterns = np.hstack([-laws.directions, dense(excitation.patterns)])
    loads = Outputs((*laws.labels, *excitation.loads.labels), patterns)
    return Excitation(loads, excitation.influences)


@dataclass(frozen=True)
class _Trial:
    """What is kept of one run, to hold the next against."""

    system: System  # not its view, whose basis is large
    readings: Readings
    smoothed: float


class _Search:
    """For the substeps that one history needs. What it has found on one basis starts the next."""

    def __init__(
        self, quantities: Quantities, loads: Loads, start: Start, tolerance: float, is_history: bool
    ) -> None:
        self._laws, self._loads, self._start = laws_of(quantities.system), loads, start
        self._tolerance, self._is_history = tolerance, is_history
        self._level = 1
        self._run: Run | None = None
        self._coarse: _Trial | None = None  # the last one at that level

    def _stepped(self, view: View) -> Stepper:
        def make(system: System, loads: Loads, start: Start) -> Stepper:
            if self._run is None or self._run.system is not system:
                self._run = Run(self._laws, system, loads, start)
            while True:
                try:
                    return DeviceStepper(self._run, self._level, self._tolerance)
                except StepError:
                    if self._halvings_left < 1:
                        raise
                    self._level *= 2

        return stepper_on(view, make, self._loads, self._start)

    @property
    def _halvings_left(self) -> float:
        assert self._run is not None
        finest = max(_FINEST, _MOST_SUBSTEPS / max(self._run.counts.sum(), 1))
        return float(np.floor(np.log2(finest / self._level)))

    def _trial(self, view: View, rows: WatchedRows) -> tuple[_Trial, Stepper]:
        stepper = self._stepped(view)
        peaks, displacements = np.zeros(1), []
        for chunk in stepper.read(rows.probes):
            displacements += [chunk[:, : len(rows.probes[0])].copy()] * self._is_history
            peaks = np.maximum(peaks, np.abs(chunk, out=chunk).max(axis=0, initial=0.0))
        readings = dict(rows.readings(peaks[:, None]))
        for name in OF_DAMPERS:
            values, floor = readings[name]
            readings[name] = values, np.maximum(floor, _SMALL_DEVICE * values.max())
        if self._is_history:  # in free motion the peaks come first, and say nothing of the rest
            readings[_HISTORY] = rows.watch.reading(np.vstack(displacements).T)
        return _Trial(view.system, readings, _inner(stepper).smoothed), stepper

    def _coarse_on(self, view: View, rows: WatchedRows) -> _Trial:
        if self._coarse is None or self._coarse.system is not view.system:
            self._coarse = self._trial(view, rows)[0]
        return self._coarse

    def coarse_readings(self, view: View, rows: WatchedRows) -> Readings:
        """In substeps twice as long as will do, which is enough to compare two bases."""
        if self._coarse is None:
            self.refined(view, rows, self._tolerance)
        return self._coarse_on(view, rows).readings

    def refined(
        self, view: View, rows: WatchedRows, goal: float
    ) -> tuple[Stepper, dict[str, float]]:
        """The first run whose estimated errors are within `goal`, or the last that is worth it."""
        spare, before = _FOR_THE_HISTORY, dict[str, float]()
        while True:
            coarse, level = self._coarse_on(view, rows), self._level
            self._level *= 2
            fine, stepper = self._trial(view, rows)
            change = {n: e / SAFETY for n, e in changes(coarse.readings, fine.readings).items()}
            # Two runs may agree by chance, so no error is taken to fall faster than it can.
            errors = {name: max(e, before.get(name, 0) / _BEST_FALL) for name, e in change.items()}
            if self._laws.are_smooth and fine.smoothed * _THIRD_ORDER < coarse.smoothed:
                errors = {
                    n: e / (_LEFT if 0 < _LEFT * change[n] < before.get(n, 0) else 1)
                    for n, e in errors.items()
                }
            errors["energy"] = _energy_error(coarse.smoothed, inner := _inner(stepper))
            worst = float(np.max([error for name, error in errors.items() if name != _HISTORY]))
            spare, left, before = spare - (worst <= goal), self._halvings_left, change
            is_steady = errors.get(_HISTORY, 0.0) <= _HISTORY_SLACK * goal or spare < 0
            is_steady &= not inner.misses_ringing or inner.counts.max() >= _RIGID_FROM
            is_hopeless = left < 1 or UNUSABLE > worst > goal * _BEST_FALL**left
            if (worst <= goal and is_steady) or is_hopeless:
                self._level = level
                return stepper, errors
            self._coarse = fine


def _energy_error(smoothed_before: float, stepper: DeviceStepper) -> float:
    """An impact, or the ringing of a stuck device, may be so fast that both runs lose it alike.

    The energy that is lost then hardly falls, and its root is about the size of what is missed.
    """
    is_missed = stepper.smoothed > smoothed_before / _RESOLVED_FALL
    return max(stepper.imbalance, is_missed * stepper.smoothed**0.5) / 2
