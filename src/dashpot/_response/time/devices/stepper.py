"""One run of a structure with its devices, in a given number of substeps."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels import devices as kernel
from dashpot._linalg.memory import require_memory
from dashpot._linalg.threads import one_openblas_thread
from dashpot._progress import progress
from dashpot._response.time.devices.run import Run
from dashpot._response.time.steppers.base import Probe, Stepper

# Of the tolerance: the residual in a device's velocity. It is far smaller at a DOF with no mass,
# whose acceleration magnifies it.
_NEWTON_SHARE, _MAGNIFIED_SHARE = 0.02, 1e-3
_FOLLOWED = 0.12  # radians of a spring's own vibration in one substep
_SUDDEN = 0.01  # a jump in its force between two substeps, as a share of its peak
_BETWEEN_SAMPLES = 1.1  # a gap's true peak force over the one at the samples
_OVERFLOWING = 1e100
_SUBSTEPS_AT_ONCE = 2**17  # between two chances to interrupt
_RULE_ENTRIES = 2**20  # kept at once for steps of different lengths


class StepError(AccuracyError):
    """Newton's method failed in one substep."""


class DeviceStepper(Stepper):
    """Runs at once, in `level` times the fewest substeps, and keeps the state at each sample.

    `work` is (time, channel): on each device, by each load, and ∫ v² dt of each dashpot.
    """

    def __init__(self, run: Run, level: int, tolerance: float) -> None:
        super().__init__(run.system, run.loads, run.start)
        self.run, self.laws, self.tolerance = run, run.laws, tolerance
        self.counts, (sample, ends) = level * run.counts, run.opening
        n_times, state = len(run.histories), run.real_state
        require_memory(
            16.0 * n_times * (len(state) + 2 * sample.size),
            f"Keeping {len(state):,} states at {n_times:,} times",
            "Ask for fewer times.",
        )
        self._states = np.empty((n_times, len(state)))
        self.samples, self.work = np.empty((n_times, *sample.shape)), np.zeros((n_times, len(ends)))
        self._states[0], self.samples[0] = state, sample
        with (
            one_openblas_thread(),
            progress(f"{self.counts.max(initial=1)} substeps", n_times - 1) as advance,
        ):
            ends, reach = ends.copy(), np.zeros((3, len(self.laws)))
            self._reach, self._turns = reach, np.zeros(len(self.laws))
            for first, stop, lengths, which in self._runs(len(state) * len(ends)):
                self._step(first, stop, lengths, which, ends, reach)
                advance(stop - first)
        self.device_readings = self.laws.readings(self.samples)

    @cached_property
    def _energy(self) -> float:
        """The initial energy, and the most that the loads have put in."""
        r, (q, v), system = len(self.laws), self.start.values, self.system
        supplied = np.abs(self.work[:, r : r + self.run.histories.shape[1]].sum(axis=1)).max()
        initial = abs(v @ (system.M @ v) + q @ (system.K @ q)) / 2
        return float(supplied + initial + self.laws.stored_energy(self.samples[:1]).sum()) or 1.0

    @property
    def imbalance(self) -> float:
        """The work on the devices that they neither store nor dissipate, as a share of all."""
        work, stored = self.work[:, : len(self.laws)], self.laws.stored_energy(self.samples)
        left = work - stored + stored[0] - self.laws.dissipated_energy(self.samples, work)
        return float(np.abs(left.sum(axis=1)).max()) / self._energy

    @property
    def smoothed(self) -> float:
        """The share of the energy that the rule took from vibration on the devices' springs."""
        return float(self.samples[-1, kernel.LOST].sum()) / self._energy

    @property
    def misses_ringing(self) -> bool:
        """Whether a spring that sticks or strikes then vibrates faster than the substeps follow.

        That shows in the accelerations, however little energy it has.
        """
        _, peaks, jumps = self._reach
        return bool(
            (~self.laws.is_damper & (self._turns > _FOLLOWED) & (jumps > _SUDDEN * peaks)).any()
        )

    @property
    def missed_impacts(self) -> dict[str, float]:
        """The true peak force of each gap whose samples fall well short of it."""
        shown = slice(None) if self.loads.shown is None else self.loads.shown
        peaks, seen = self._reach[1], np.abs(self.samples[shown, kernel.FORCE]).max(axis=0)
        is_missed = (self.laws.kind == kernel.GAP) & (peaks > _BETWEEN_SAMPLES * seen)
        return {self.laws.labels[at]: float(peaks[at]) for at in np.flatnonzero(is_missed).tolist()}

    def _runs(self, size: int) -> Iterator[tuple[int, int, Array, Array]]:
        """Runs of steps, with their distinct substeps and the one that each step takes."""
        length = max(_SUBSTEPS_AT_ONCE // int(self.counts.max(initial=1)), 1)
        if self.loads.step is None:
            length = min(length, 1 + _RULE_ENTRIES // (4 * size + 1))
        for first in range(0, len(self.counts), length):
            stop = min(first + length, len(self.counts))
            h = self.loads.steps[first:stop] / self.counts[first:stop]
            if self.loads.step is not None:
                yield first, stop, h[:1], np.zeros(len(h), np.int64)
            else:  # lengths that differ by the rounding of the times are one
                _, at, which = np.unique(
                    np.log(h).round(10), return_index=True, return_inverse=True
                )
                yield first, stop, h[at], which.astype(np.int64)

    def _step(
        self, first: int, stop: int, h: Array, which: Array, ends: Array, reach: Array
    ) -> None:
        rows = slice(first, stop + 1)
        goal = self.tolerance * (_MAGNIFIED_SHARE if self.run.give.any() else _NEWTON_SHARE)
        given = which, self.counts[first:stop], self.run.histories[rows], ends, reach
        found = self._states[rows], self.samples[rows], self.work[rows]
        with np.errstate(all="ignore"):
            rules = self.run.structure.substeps(h)
            # A mass m has the mobility 5h / 12m at the first stage.
            per_mass = 2.4 * rules.G.diagonal(axis1=1, axis2=2)[:, ::2] / h[:, None]
            turns = h[:, None] * np.sqrt(np.abs(per_mass) / self.laws.compliance)
        self._turns = np.maximum(self._turns, turns.max(axis=0))
        step, substep, device = kernel.step_devices(
            (*rules,), self.laws.table, goal, *given, *found
        )
        if device < 0:
            return
        time = self.loads.times[first + step] + (substep + 1) * h[which[step]]
        failure = f"The force in {self.laws.labels[device]} was not found at t = {time:.6g}"
        if not np.abs(self._states[first + step]).max(initial=0.0) < _OVERFLOWING:
            raise AccuracyError(f"{failure}: the motion overflows, so the system is unstable.")
        raise StepError(
            f"{failure}, even in substeps of {h[which[step]]:.2g} s. Give it a more flexible brace "
            "or a lower stiffness, or give its DOFs some mass."
        )

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        reader = self.run.reader_of(probes)
        reader = reader[: np.flatnonzero(reader.any(axis=1)).max(initial=0) + 1]  # no idle rates
        for first, stop in [(-1, 0), *self.spans(max(reader.shape) // 2)]:
            rows = slice(first + 1, stop + 1)
            drivers = self.run.drivers(self._states[rows], self.samples[rows], first + 1)
            yield drivers[:, : len(reader)] @ reader
