"""Step the realization, with no error from the step size for loads linear between samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import Array, times
from dashpot._linalg.kernels.recurrence import step_poles
from dashpot._model.system import System
from dashpot._response.realization.build import realization
from dashpot._response.time.loads import Loads
from dashpot._response.time.recurrence import (
    Rule,
    accumulate,
    applied,
    exact_rule,
    is_worth_compiling,
)
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper

_FAST = 10.0  # |s| times the mean step
_FEW_LOADS = 16  # at both ends of a step; for more, a matrix product is faster than the kernel
_FOLLOWING = 1e-3  # |s| times the shortest step


@dataclass(frozen=True)
class Readout:
    """Outputs from the states, the load histories and their slopes, all with time first."""

    of_states: Array  # rows for the real and imaginary parts in turn
    of_loads: Array
    of_slopes: Array

    def __call__(self, states: Array, loads: Array, slopes: Array) -> Array:
        outputs = np.ascontiguousarray(states).view(float) @ self.of_states
        for values, gain in ((loads, self.of_loads), (slopes, self.of_slopes)):
            if gain.any():
                outputs += values @ gain
        return np.asarray(outputs)


def _fast_poles(poles: Array, steps: Array) -> Array:
    """The poles that follow the load. In a far shorter step, the static part would cancel."""
    if not len(steps):
        return np.zeros(0, int)
    return np.flatnonzero(np.abs(poles) > max(_FAST / steps.mean(), _FOLLOWING / steps.min()))


class RealizedStepper(Stepper):
    """A rule of recurrence applied to each pole and block of the realization.

    The state of a fast pole is z + Y f / s, its departure from following the load statically.
    From z itself, the derivatives would be small differences of huge terms.
    """

    def __init__(self, system: System, loads: Loads, start: Start, rule: Rule = exact_rule) -> None:
        super().__init__(system, loads, start)
        self.model = model = realization(system)
        self._rule, self.is_exact = rule, rule is exact_rule
        self._patterns = model.frame.project(loads.patterns)
        self._gains = model.left @ self._patterns
        self._parts: list[tuple[slice | Array, Array]] = [(slice(len(model.poles)), model.poles)]
        for size in sorted({len(block) for block in model.blocks}):
            alike = [i for i, block in enumerate(model.blocks) if len(block) == size]
            states = np.r_[tuple(model.block_slices[i] for i in alike)]
            self._parts.append((states, np.array([model.blocks[i] for i in alike])))
        self._fast = fast = _fast_poles(model.poles, loads.steps)
        self._following = -self._gains[fast] / model.poles[fast, None]
        self.own_first_state = np.zeros(len(self._gains), complex)  # z itself
        if start.values.any():
            self.own_first_state = model.initial_state(*start.values)
        self.first_state = self.departures(self.own_first_state[None], loads.histories[:1])[0]
        if start.is_stated.any():
            reached = next(self.chunks(self.state_probes(3))).reshape(3, -1)
            start.require_reached(system, reached, is_constrained=model.has_massless_motion)

    def departures(self, states: Array, histories: Array) -> Array:
        """The stepper's states for rows of z, under these values of the load histories."""
        states = states.copy()
        states[:, self._fast] -= histories @ self._following.T
        return states

    def readout(self, requests: Sequence[tuple[int, Array]]) -> Readout:
        """For pairs of an order of derivative and weights in the realization's frame."""
        model, fast, parts = self.model, self._fast, []
        slow_gains = self._gains.copy()
        slow_gains[fast] = 0.0
        shared = {id(weights): weights for _, weights in requests}
        shared = {key: times(weights.T, model.right) for key, weights in shared.items()}
        for order, weights in requests:
            shapes = shared[id(weights)]
            # Gains on f, f', …: each derivative shifts them, and brings in z' = J z + Y f.
            gains = [weights.T @ term @ self._patterns for term in model.polynomial]
            gains += [np.zeros((len(shapes), self._patterns.shape[1]))] * 2
            if order == 0:
                gains[0] = gains[0] + (shapes[:, fast] @ self._following).real
            for taken in range(order):
                is_last = taken == order - 1  # a fast pole's z' is J times its state alone
                if taken > 0 or model.has_massless_motion:
                    gains.insert(0, (shapes @ (slow_gains if is_last else self._gains)).real)
                else:  # X Y = 0
                    gains.insert(0, -(shapes[:, fast] @ self._gains[fast]).real * is_last)
                shapes = model.differentiated(shapes)
            parts.append((np.ascontiguousarray(shapes.conj()).view(float), *gains[:2]))
        return Readout(*(np.vstack(part).T for part in zip(*parts, strict=True)))

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        loads = self.loads
        readout = self.readout([(p.order, self.model.frame.project(p.weights)) for p in probes])
        yield readout(self.first_state[None], loads.histories[:1], loads.slopes(0, 1))
        for first, stop, states in self.states():
            histories = loads.histories[first + 1 : stop + 1]
            yield readout(states[1:], histories, loads.slopes(first + 1, stop + 1))

    def states(self) -> Iterator[tuple[int, int, Array]]:
        """Runs of steps, with the states at the samples from `first` to `stop`, both included."""
        loads, state = self.loads, self.first_state
        rules, drive = [], None
        if loads.step is not None:
            rules = self.rules(np.array([loads.step]))
            drive = self._even_drive(rules)
        is_compiled = drive is not None and len(drive) <= _FEW_LOADS
        is_compiled &= is_worth_compiling(len(self.model.poles), len(loads.steps))
        for first, stop in self.spans(len(state)):
            before, after = loads.histories[first:stop], loads.histories[first + 1 : stop + 1]
            states = np.empty((stop - first + 1, len(state)), complex)
            states[0] = state
            if drive is None:
                rules = self.rules(loads.steps[first:stop])
                states[1:] = self.advanced(rules, None, before, after)
            elif is_compiled:
                both = np.ascontiguousarray(np.hstack([before, after]))
                step_poles(rules[0][0][0], drive, both, states.view(float))
            else:
                np.matmul(np.hstack([before, after]), drive, out=states[1:].view(float))
            for (at, _), (E, _, _) in zip(self._parts, rules, strict=True):
                if is_compiled and isinstance(at, slice):
                    continue  # the poles, which the kernel has stepped
                part = states[:, at]
                accumulate(E, part)
                if not isinstance(at, slice):
                    states[:, at] = part
            state = states[-1]
            yield first, stop, states

    def rules(self, steps: Array) -> list[tuple[Array, ...]]:
        """E, B₀ and B₁ of the poles and of each size of block, for these steps."""
        lengths, index = np.unique(steps, return_inverse=True)
        rules = [self._rule(J, lengths) for _, J in self._parts]
        if len(fast := self._fast):
            # Only the load's slope drives these states.
            _, before, after = rules[0]
            slope = (before + after)[:, fast] / np.outer(lengths, self.model.poles[fast])
            before[:, fast], after[:, fast] = -slope, slope
        return [tuple(term[index] for term in rule) for rule in rules]

    def advanced(
        self, rules: list[tuple[Array, ...]], states: Array | None, before: Array, after: Array
    ) -> Array:
        """Each row of states, or rest, taken one step on while the histories go before → after."""
        terms = [states, before @ self._gains.T, after @ self._gains.T]
        result = np.zeros((len(before), len(self._gains)), complex)
        for (at, _), rule in zip(self._parts, rules, strict=True):
            for factors, term in zip(rule, terms, strict=True):
                if term is not None:
                    result[:, at] += applied(factors, term[:, at])
        return result

    def _even_drive(self, rules: list[tuple[Array, ...]]) -> Array:
        """The real matrix that takes the histories at both ends of a step to its B₀ g₀ + B₁ g₁."""
        units = np.hsplit(np.eye(2 * self._patterns.shape[1]), 2)
        return self.advanced(rules, None, *units).view(float)
