"""Rough peaks of one model under a suite, for many sizes of its last dampers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import Array, dense
from dashpot._linalg.kernels import devices as kernel
from dashpot._model.elements import Damper
from dashpot._response.quantities import Quantities
from dashpot._response.time.devices.laws import law_row, laws_of
from dashpot._response.time.devices.run import Run
from dashpot._response.time.devices.solve import converged_view
from dashpot._response.time.devices.stepper import DeviceStepper, StepError
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import resolve_start
from dashpot._response.time.steppers.base import Probe

_BASIS_TOLERANCE = 0.03
_NEWTON_TOLERANCE = 1e-3
_RETRIES = 6  # halvings of the substeps, where Newton's method fails
_AFTER_PEAK = 8  # samples, by which a peak may move when a size changes a little


class Trials:
    """Each trial is one run for each record, with no estimate of its error.

    The model's last `count` dampers must be nonlinear, so that they are stepped. Any reduced model
    is made for their sizes there. `rows` pairs each quantity to read with its rows.
    """

    def __init__(
        self,
        quantities: Quantities,
        records: Sequence[Loads],
        rows: Sequence[tuple[str, Array]],
        count: int,
    ) -> None:
        system = quantities.system
        rest = resolve_start(system, None, None)
        reduced, searches = converged_view(quantities, records, rest, _BASIS_TOLERANCE)
        view, excitation = reduced.view, searches[0].loads.excitation
        self.level = 1  # times the fewest substeps
        self._laws = laws_of(system)
        self._sized = np.argsort(self._laws.positions)[-count:]
        self._probes = []
        for name, kept in rows:
            probe = quantities.probe(name, excitation).rows(kept)
            self._probes.append(Probe(probe.order, dense(probe.weights_on(view)), probe.direct))
        small, rest = excitation.on(view), resolve_start(view.system, None, None)
        self._runs = [
            Run(self._laws, view.system, replace(search.loads, excitation=small), rest)
            for search in searches
        ]
        for run in self._runs:
            run.reader_of(self._probes)  # made once, and handed on to every trial

    def peaks(
        self, dampers: Sequence[Damper], lengths: Sequence[int] | None = None
    ) -> tuple[Array, list[int]]:
        """The mean peak of each row and then of each damper's force, within so many samples.

        Also how many samples of each record hold all those peaks.
        """
        table = self._laws.table.copy()
        table[self._sized] = [law_row(one) for one in dampers]
        laws, peaks, needed = replace(self._laws, table=table), [], []
        for at, run in enumerate(self._runs):
            length = len(run.histories) if lengths is None else lengths[at]
            stepper = self._stepped(run.varied(laws, length))
            sizes = np.abs(np.hstack([*self._histories(stepper, is_whole=lengths is None)]))
            times = sizes.argmax(axis=0)
            peaks.append(sizes[times, np.arange(len(times))])
            needed.append(min(int(times.max()) + _AFTER_PEAK, length))
        return np.mean(peaks, axis=0)[: sum(map(len, self._probes)) + len(dampers)], needed

    def _histories(self, stepper: DeviceStepper, *, is_whole: bool) -> Iterator[Array]:
        yield np.vstack([*stepper.read(self._probes)])
        yield stepper.samples[:, kernel.FORCE, self._sized]
        if is_whole:  # a damper of no size would have its peak force where it moves fastest
            yield stepper.samples[:, kernel.VELOCITY, self._sized]

    def _stepped(self, run: Run) -> DeviceStepper:
        for halvings in range(_RETRIES):
            try:
                return DeviceStepper(run, self.level << halvings, _NEWTON_TOLERANCE)
            except StepError:
                continue
        return DeviceStepper(run, self.level << _RETRIES, _NEWTON_TOLERANCE)
