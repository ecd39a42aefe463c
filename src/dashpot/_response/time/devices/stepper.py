"""One run of a structure with its devices, in a given number of substeps."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels import devices as kernel
from dashpot._linalg.memory import require_memory
from dashpot._linalg.threads import one_openblas_thread
from dashpot._messages import listed
from dashpot._model.outputs import damper_directions
from dashpot._model.system import System
from dashpot._progress import progress
from dashpot._response.time.devices.laws import Laws
from dashpot._response.time.devices.massless import first_sample, force_rates
from dashpot._response.time.devices.substeps import Structure
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper
from dashpot._response.time.steppers.exact import RealizedStepper

_NEWTON_SHARE = 0.01  # of the tolerance
_SUBSTEPS_AT_ONCE = 2**17  # between two chances to interrupt
_RULE_ENTRIES = 2**20  # kept at once for steps of different lengths
_LONGEST_TURN = 1.0  # radians of the devices' vibration in one substep
_NOISE = 1e-10


class StepError(AccuracyError):
    """Newton's method failed in one substep."""


class Run:
    """What the runs of one structure under one set of loads share, whatever their substeps.

    The first patterns of `loads` are those of the devices' forces, and their histories are zero.
    """

    def __init__(self, laws: Laws, system: System, loads: Loads, start: Start) -> None:
        self.laws, self.system, self.loads, self.start = laws, system, loads, start
        self.linear = linear = RealizedStepper(
            system, loads, Start(start.values, start.is_stated & False)
        )
        model, r = linear.model, len(laws)
        patterns = model.frame.project(loads.patterns)
        self._directions = -patterns[:, :r]
        for term in model.polynomial[1:]:
            if (is_tied := np.abs(patterns.T @ term @ patterns[:, :r]).any(axis=0)).any():
                names = listed([laws.labels[at] for at in np.flatnonzero(is_tied)])
                raise ModelError(f"A device acts on a constraint force, not on a motion: {names}.")
        dashpots = model.frame.project(damper_directions(system))
        channels = np.hstack([self._directions, patterns[:, r:], dashpots])
        self.structure = Structure(model, laws, channels, patterns.shape[1] - r)
        self.histories = np.ascontiguousarray(loads.histories[:, r:])
        self.state = linear.own_first_state
        steps = loads.steps if len(loads.steps) else np.ones(1)
        rate = max(1 / np.median(steps), self._frequency(patterns) / _LONGEST_TURN)
        self.counts = np.maximum(np.ceil(loads.steps * rate - 0.25), 1).astype(np.int64)

    def _frequency(self, patterns: Array) -> float:
        """That of the devices' first vibration. Substeps far longer than it would all miss it."""
        model = self.linear.model
        at = np.flatnonzero(model.poles.imag)
        poles, sudden = model.poles[at], model.left[at] @ (patterns @ self.loads.histories[0])
        speeds = self.structure.shapes[: len(self.laws), at] * (poles * self.state[at] + sudden)
        if not (weights := (np.abs(speeds) ** 2).sum(axis=0)).any():
            return float(poles.imag.min()) if len(at) else 0.0
        return float(np.exp(np.average(np.log(poles.imag), weights=weights)))

    @cached_property
    def give(self) -> Array:
        """What a unit of each force takes at once from the devices' deformations and velocities."""
        model, b = self.linear.model, self._directions
        give = np.zeros((2, b.shape[1], b.shape[1]))
        if model.has_massless_motion:
            shapes, gains = b.T @ model.right, model.left @ b
            static, lag = -self.structure.static[: b.shape[1], -b.shape[1] :], (shapes @ gains).real
            rates = np.maximum(np.abs(model.all_poles), np.finfo(float).tiny)
            size = np.abs(shapes) @ np.abs(gains)
            soft = np.abs(shapes) @ (
                np.abs(gains) / np.maximum(rates, rates.max(initial=0) * 1e-6)[:, None]
            )
            give[0], give[1] = (
                static * (np.abs(static) > _NOISE * soft),
                lag * (np.abs(lag) > 1e-7 * size),
            )
        return give

    def free_motion(self, orders: Sequence[int], states: Array, forces: Array, first: int) -> Array:
        """(order, time, device): the motion of the devices' ends if their forces held still."""
        histories, slopes = self.inputs(forces, 0 * forces, first)
        readout = self.linear.readout([(order, self._directions) for order in orders])
        values = readout(self.linear.departures(states, histories), histories, slopes)
        return np.array(np.hsplit(values, len(orders)))

    def inputs(self, forces: Array, rates: Array, first: int) -> tuple[Array, Array]:
        """The histories and slopes of all patterns from a sample on, with these for the devices."""
        stop = first + len(forces)
        slopes = self.loads.slopes(first, stop)[:, len(self.laws) :]
        return np.hstack([forces, self.histories[first:stop]]), np.hstack([rates, slopes])

    @cached_property
    def opening(self) -> tuple[Array, Array]:
        """The kernel's rows, and the deformation of each channel, at the first time."""
        r, structure = len(self.laws), self.structure
        free = np.zeros((2, r))
        if self.state.any() or (self.give.any() and self.histories[:2].any()):
            free = self.free_motion((0, 1), self.state[None], np.zeros((1, r)), 0)[:, 0]
        given = -(self.loads.patterns.T @ self.start.values[0])[:r]
        sample = first_sample(self.laws, given, free, self.give)
        inputs = np.append(self.histories[0], sample[kernel.FORCE])
        return sample, (structure.shapes @ self.state).real + structure.static @ inputs


class DeviceStepper(Stepper):
    """Runs at once, in `level` times the fewest substeps, and keeps the state at each sample.

    `work` is (time, channel): on each device, by each load, and ∫ v² dt of each dashpot.
    """

    def __init__(self, run: Run, level: int, tolerance: float) -> None:
        super().__init__(run.system, run.loads, run.start)
        self.run, self.laws, self.tolerance = run, run.laws, tolerance
        self.counts, (sample, ends) = level * run.counts, run.opening
        n_times, state = len(run.histories), run.state.view(float)[run.structure.is_kept]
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
            ends, reach = ends.copy(), np.zeros((2, len(self.laws)))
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
        rows, goal = slice(first, stop + 1), _NEWTON_SHARE * self.tolerance
        given = which, self.counts[first:stop], self.run.histories[rows], ends, reach
        found = self._states[rows], self.samples[rows], self.work[rows]
        with np.errstate(all="ignore"):
            rules = tuple(self.run.structure.substeps(h))
        step, substep, device = kernel.step_devices(rules, self.laws.table, goal, *given, *found)  # type: ignore[arg-type]
        if device >= 0:
            time = self.loads.times[first + step] + (substep + 1) * h[which[step]]
            raise StepError(
                f"The force in {self.laws.labels[device]} was not found at t = {time:.6g}, even in "
                f"substeps of {h[which[step]]:.2g} s."
            )

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        run, linear = self.run, self.run.linear
        frame, is_kept = linear.model.frame, run.structure.is_kept
        requests = [(probe.order, frame.project(probe.weights)) for probe in probes]
        readout, r = linear.readout(requests), len(self.laws)
        for first, stop in [(-1, 0), *self.spans(len(is_kept) // 4)]:
            rows = slice(first + 1, stop + 1)
            states = np.zeros((stop - first, len(is_kept)))
            states[:, is_kept] = self._states[rows]
            states, forces = states.view(complex), self.samples[rows, kernel.FORCE]
            rates = self.samples[rows, kernel.FORCE_RATE]
            if run.give.any():
                free = run.free_motion((1, 2), states, forces, first + 1)
                rates, bends = force_rates(self.laws, self.samples[rows], free, run.give)
            histories, slopes = run.inputs(forces, rates, first + 1)
            values = readout(linear.departures(states, histories), histories, slopes)
            if run.give[0].any():
                loads = frame.project(self.loads.patterns)[:, :r]
                static = linear.model.polynomial[0] @ loads
                values += bends @ np.hstack([(order == 2) * static.T @ w for order, w in requests])
            yield values
