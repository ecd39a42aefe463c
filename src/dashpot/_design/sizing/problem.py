"""A layout's cost and its shares of the limits: roughly for the search, and closely to check it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._design.dampers.candidates import Candidates
from dashpot._design.sizing.limits import Limit
from dashpot._linalg.arrays import Array
from dashpot._messages import collected_warnings
from dashpot._model.dofs import Influence
from dashpot._model.ground.motion import Motion
from dashpot._model.materials.inner import is_rational
from dashpot._model.outputs import resolve_outputs
from dashpot._model.system import System
from dashpot._response.fitted.history import HistoryFit
from dashpot._response.quantities import Quantities
from dashpot._response.time.devices.trials import Trials
from dashpot._response.time.loads import suite_loads
from dashpot._response.time.peaks import PeakResponses
from dashpot._response.time.start import resolve_start
from dashpot._response.time.suite import peak_responses

AIM = 0.9985  # of each limit, which leaves room for the error of the check
_MOST_ERROR = 1e-3  # allowed for in a check; a search that ends just past its aim must still pass
_CLOSE = 0.997  # a design that uses less of every limit is larger than it need be
_MOST_CHECKS = 8
_SETTLED = 1e-3  # change in the correction, below which another search would end at the same place
_ROUGHEST = 0.03  # error of a trial near a limit, above which its substeps are halved
_FINEST = 16  # times the fewest substeps
_NEAR = 0.8  # of the largest share of a limit
_TYPICAL_FORCE = 0.1  # of the mass times the ground's peak acceleration
_ALMOST_LINEAR = 0.999  # an exponent that has a damper stepped, and not put in C


@dataclass(frozen=True)
class Layout:
    """Sizes with their checked peaks. `shares` has each limited row over its limit."""

    c: Array
    system: System
    peaks: PeakResponses
    shares: Array
    force: Array
    warnings: Sequence[str]

    @property
    def cost(self) -> float:
        return float(self.force.sum())

    @property
    def is_within(self) -> bool:
        """Whether it meets the limits, even if its peaks are too low by their estimated error."""
        return bool(self.shares.max() * (1 + min(self.peaks.error_estimate, _MOST_ERROR)) <= 1)

    @property
    def rank(self) -> tuple[bool, float]:
        """Those within the limits come first, by cost; the rest by how far they miss."""
        return not self.is_within, self.cost if self.is_within else float(self.shares.max())


@dataclass(frozen=True)
class Trial:
    """The same from a rough run. `lengths` is how many samples of each record hold the peaks."""

    c: Array
    shares: Array
    cost: float
    lengths: list[int]

    @property
    def excess(self) -> float:
        return float(self.shares.max() - AIM)


@dataclass
class Problem:
    """Trials are scaled, row by row, to agree with the last layout that was checked."""

    candidates: Candidates
    limits: Sequence[Limit]
    motions: Sequence[Motion]
    outputs: list[Any]
    influence: Influence | None
    _correction: Array | float = 1.0

    def checked(self, c: Array) -> Layout:
        """By the same analysis that a user would run."""
        system, force = self.candidates.fitted(c), np.zeros(len(c))
        with collected_warnings() as warnings:
            peaks = peak_responses(
                system, self.motions, outputs=self.outputs, influence=self.influence
            )
        force[c > 0] = peaks.damper_force[len(self.candidates.system.dampers) :].mean(axis=1)
        shares = np.concatenate([limit.of(peaks) / limit.most for limit in self.limits])
        return Layout(c, system, peaks, shares, force, warnings)

    def trial(self, c: Array, lengths: list[int] | None = None) -> Trial:
        """By one rough run of each record, or of its first samples."""
        dampers = [replace(one, c=x) for one, x in zip(self.candidates.dampers, c, strict=True)]
        peaks, lengths = self._trials.peaks(dampers, lengths)
        shares = peaks[: -len(c)] / np.concatenate([limit.most for limit in self.limits])
        return Trial(c, shares * self._correction, float(peaks[-len(c) :].sum()), lengths)

    def settled(self, search: Callable[[Array], Trial], c: Array) -> tuple[Layout, bool]:
        """Search, check and correct the trials, until the check agrees; and whether it did."""
        found = []
        for _ in range(_MOST_CHECKS):
            trial = search(c)
            found.append(layout := self.checked(c := trial.c))
            change = self._correct(trial, layout)
            if layout.is_within:
                is_settled = layout.shares.max() >= _CLOSE
            else:
                is_settled = trial.shares.max() > 1 and change < _SETTLED + trial.excess / 10
            if is_settled:
                break
        return min(found, key=lambda layout: layout.rank), bool(is_settled)

    def _correct(self, trial: Trial, layout: Layout) -> float:
        """Gives the largest change in a row that is near its limit."""
        is_near = layout.shares >= _NEAR * layout.shares.max()
        change = float(np.abs(trial.shares - layout.shares)[is_near].max())
        rough = trial.shares / self._correction
        while True:
            self._correction = np.divide(
                layout.shares, rough, out=np.ones(len(rough)), where=rough * layout.shares > 0
            )
            error = np.abs(self._correction[is_near] - 1).max()
            if error <= _ROUGHEST or self._trials.level >= _FINEST:
                return change
            self._trials.level *= 2
            rough = self.trial(trial.c).shares / self._correction

    @cached_property
    def typical_c(self) -> float:
        """A size of the right order, from the loads and from how fast the bare locations move."""
        system, exponent = self.candidates.system, self.candidates.dampers[0].exponent
        runs = suite_loads(system, self.motions, self.influence)
        influences = runs[0].excitation.influences
        masses = (influences * (system.M @ influences)).sum(axis=0)
        force = np.mean([(np.abs(run.histories).max(axis=0) * masses).max() for run in runs])
        moved = peak_responses(
            system,
            self.motions,
            outputs=self.candidates.places,
            influence=self.influence,
            tolerance=_ROUGHEST,
        )
        speed = moved.velocity.mean(axis=1).max() or 1.0
        return float(_TYPICAL_FORCE * force / speed**exponent)

    @cached_property
    def _trials(self) -> Trials:
        stepped = tuple(
            replace(one, exponent=_ALMOST_LINEAR) if one.exponent == 1 else one
            for one in self.candidates.dampers
        )
        c = np.full(len(stepped), self.typical_c)
        host = replace(self.candidates, dampers=stepped).fitted(c)
        runs = suite_loads(host, self.motions, self.influence)
        quantities = Quantities.under(host, resolve_outputs(host, self.outputs), runs[0].excitation)
        rows = [(limit.quantity, limit.rows) for limit in self.limits]
        if not is_rational(host):  # one series will do, as the checks correct every trial
            rest = resolve_start(host, None, None)
            series = HistoryFit(host, quantities, runs[0], rest, _ROUGHEST).series
            quantities = replace(quantities, system=series.system)
        return Trials(quantities, runs, rows, len(c))
