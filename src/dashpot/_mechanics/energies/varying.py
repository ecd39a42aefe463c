"""The linearised energies over one parameter, about an equilibrium that may move with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._mechanics.energies.algebra import Expr, Numbers
from dashpot._mechanics.energies.linearised import Linearised
from dashpot._mechanics.time_limit import time_limit

_CONTRACTION = 0.25  # of Newton's steps; a slower one may end on another branch
_STIFFNESS_CHANGE = 0.5  # the most during those steps, for the same reason
_NO_MOTION = 1e-9  # of the position
_CONVERGED = 1e-13  # of the position
_MOST_ITERATIONS = 12
_SHORTEST_STEP = 1e-9  # of the parameter


class Varying:
    """`values` are those at which the point of `given` is an equilibrium."""

    def __init__(
        self, given: Linearised, values: Mapping[Expr, float], symbol: Expr, is_text: bool
    ) -> None:
        self._given, self._values, self._symbol, self._is_text = given, values, symbol, is_text
        self._own = values[symbol]
        self._points = {self._own: _floats(Numbers(values), given.point)}
        self._anywhere: Linearised | None = None  # about a point in symbols

    def arguments(self, value: float) -> dict[str, Any]:
        """Those of a System."""
        values = {**self._values, self._symbol: value}
        if self._given.is_balanced(Numbers(values)):
            return self._given.arguments(values)
        # The point was given or solved in numbers, which hold at the file's own value only.
        if self._anywhere is None:
            point = [sympy.Dummy(real=True) for _ in self._given.point]
            with time_limit(enabled=self._is_text):
                self._anywhere = Linearised(self._given.energies, point)
        point = self._followed(self._anywhere, value).tolist()
        values |= dict(zip(self._anywhere.point, point, strict=True))
        return self._anywhere.arguments(values)

    def _followed(self, model: Linearised, target: float) -> Array:
        """The equilibrium, by steps away from the file's value.

        A step back from beyond the target could take another branch where two of them meet.
        """
        low, high = sorted([self._own, target])
        on_the_way = [known for known in self._points if low <= known <= high]
        value = min(on_the_way, key=lambda known: abs(known - target))
        step, shortest = target - value, _SHORTEST_STEP * max(abs(value), abs(target))
        while value != target:
            trial = target if abs(step) >= abs(target - value) else value + step
            point = self._corrected(model, self._points[value], trial)
            if point is not None and not self._jumps(model, value, trial, point):
                self._points[trial] = point
                value, step = trial, 2 * (trial - value)
                continue
            step = (trial - value) / 2
            if abs(step) < shortest:
                raise ModelError(
                    f"The equilibrium cannot be followed past {self._symbol} = {value:.7g}: it "
                    "ends or branches there, as when a structure snaps through. Keep the range on "
                    f"the side of the file's value, {self._own:g}."
                )
        return self._points[target]

    def _corrected(self, model: Linearised, start: Array, value: float) -> Array | None:
        """Newton's method, or None unless it closes in at once."""
        point, last, first_K = start, np.inf, None
        for _ in range(_MOST_ITERATIONS):
            try:
                forces, K = self._statics(model, point, value)
            except ModelError:  # outside the formulas' domain
                return None
            first_K = K if first_K is None else first_K
            step = np.linalg.lstsq(K, forces)[0]
            size, point = np.abs(step).max(), point + step
            if size <= _CONVERGED * max(np.abs(point).max(), np.abs(start).max()):
                drift = np.linalg.eigvals(np.linalg.lstsq(first_K, K - first_K)[0])
                return point if np.abs(drift).max() < _STIFFNESS_CHANGE else None
            if size > _CONTRACTION * last:
                return None
            last = size
        return None

    def _jumps(self, model: Linearised, value: float, trial: float, point: Array) -> bool:
        """Whether a step moves along a direction whose stiffness changes its sign on the way.

        A crooked column bends ever more near its buckling load. A long step would instead land on
        the all but straight, unstable branch beyond it.
        """
        if not any(entry.has(*model.point) for entry in model.entries["K"].values()):
            return False  # the statics are linear, and have one branch
        start = self._points[value]
        before, after = self._statics(model, start, value)[1], self._statics(model, point, trial)[1]
        ratios, directions = np.linalg.eig(np.linalg.lstsq(before, after)[0])
        motions = np.abs(np.linalg.lstsq(directions, point - start)[0])
        return bool((motions[ratios.real < 0] > _NO_MOTION * np.abs([start, point]).max()).any())

    def _statics(self, model: Linearised, point: Array, value: float) -> tuple[Array, Array]:
        """The unbalanced forces at a point, and K there."""
        place = dict(zip(model.point, point.tolist(), strict=True))
        numbers = Numbers({**self._values, self._symbol: value, **place})
        K = np.zeros((len(point), len(point)))
        for at, entry in model.entries["K"].items():
            K[at] = numbers.as_float(entry)
        return _floats(numbers, [choices[0] for choices in model.residuals]), K


def _floats(numbers: Numbers, formulas: list[Expr]) -> Array:
    return np.array([numbers.as_float(formula) for formula in formulas])
