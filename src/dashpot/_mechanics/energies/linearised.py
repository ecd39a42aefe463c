"""Linearise d/dt ∂L/∂q' − ∂L/∂q + ∂R/∂q' = Q about a state of rest."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import sympy

from dashpot._errors import ModelError
from dashpot._mechanics.energies.algebra import Expr, Numbers, shown
from dashpot._mechanics.energies.dampers import plain_dampers
from dashpot._mechanics.energies.equations import Energies, shortest_form, trig_reduced
from dashpot._mechanics.energies.reading import blame
from dashpot._mechanics.energies.taylor import Taylor, derivative

# A residual force is accepted if an error of this relative size in the data explains it.
_BALANCE = 1e-9
_GENERIC_TRIALS = 20


class Linearised:
    """The symbolic matrices, and the conditions under which they hold."""

    def __init__(self, energies: Energies, point: list[Expr]):
        self.energies, self.words, self.point = energies, energies.words, point
        words = self.words
        for name, value in zip(words.coordinates, self.point, strict=True):
            if value.has(words.time, *words.q, *words.v):
                raise ModelError(f"The equilibrium of {name} may depend on parameters only.")
        at_rest = [*self.point, *[sympy.S.Zero] * len(self.point)]
        taylor = Taylor(dict(zip(words.q + words.v, at_rest, strict=True)), words.algebra)
        self._expand(taylor)
        self.dampers = plain_dampers(energies, taylor)
        self.kinks = [kink for kink in taylor.kinks if not kink.distance.has(words.time)]

    def _expand(self, taylor: Taylor) -> None:
        n, time, d, energies = len(self.point), self.words.time, derivative, self.energies
        with blame("T − U"):
            L = taylor.series(energies.T - energies.U)
        with blame("R"):
            R = taylor.series(energies.R)
        with blame("Q"):
            Q = [taylor.series(force) for force in energies.Q]
        # Variable i is a coordinate, and n + i is its velocity.
        coupled = {(key[0] % n, key[1] % n) for key in (*L, *R) if len(key) == 2}
        coupled |= {(i, key[0] % n) for i in range(n) for key in Q[i] if len(key) == 1}
        self.entries: dict[str, dict[tuple[int, int], Expr]] = {"M": {}, "C": {}, "K": {}}
        for i, j in sorted(coupled | {(j, i) for i, j in coupled}):
            mass, mixed = d(L, n + i, n + j), d(L, n + i, j)
            damping = mixed - d(L, i, n + j) + d(R, n + i, n + j) - d(Q[i], n + j)
            stiffness = self._rate(mixed) - d(L, i, j) + d(R, n + i, j) - d(Q[i], j)
            for role, entry in zip("MCK", (mass, damping, stiffness), strict=True):
                entry = trig_reduced(entry)
                if entry.has(time):
                    raise ModelError(
                        f"{self._place(role, i, j)} = {shown(entry)} depends on the time {time}, "
                        "but M, C and K must be constant. If the time cancels, write the energies "
                        f"without it; if {time} is a constant, list it in parameters."
                    )
                if entry != 0:
                    self.entries[role][i, j] = entry
        self.residuals: list[tuple[Expr, ...]] = []
        self.force = []
        for i in range(n):
            internal = d(L, i) - self._rate(d(L, n + i)) - d(R, n + i)
            applied = d(Q[i])
            # A load that varies may hold the point in place by its mean, or be wholly extra to it.
            steady = energies.steady(internal + applied)
            extra = applied.has(time)
            self.residuals.append((steady, energies.steady(internal)) if extra else (steady,))
            load = internal + applied if extra or internal.has(time) else sympy.S.Zero
            self.force.append(shortest_form(trig_reduced(load), self.words))

    def _rate(self, expression: Expr) -> Expr:
        return expression.diff(self.words.time) if expression.has(self.words.time) else sympy.S.Zero

    def _place(self, role: str, i: int, j: int) -> str:
        return f"{role}[{self.words.coordinates[i]}, {self.words.coordinates[j]}]"

    def matrix(self, role: str) -> Any:
        n = len(self.point)
        return sympy.ImmutableMatrix(sympy.SparseMatrix(n, n, self.entries[role]))

    def symbols_needed(self) -> set[Expr]:
        """The parameters that the matrices and their conditions depend on."""
        parts = [entry for entries in self.entries.values() for entry in entries.values()]
        parts += [x for damper in self.dampers for x in (damper.c, *damper.weights.values())]
        parts += [*self.point, *(kink.distance for kink in self.kinks)]
        parts += [residual for choices in self.residuals for residual in choices if all(choices)]
        return set().union(*(part.free_symbols for part in parts))

    def check_generic(self, values: Mapping[Expr, float]) -> None:
        """Refuse a point that is no equilibrium for arbitrary values of the other parameters."""
        free = sorted(self.symbols_needed() - set(values), key=str)
        if not free:
            self._check(Numbers(values))
            return
        random = np.random.default_rng(0)
        for _ in range(_GENERIC_TRIALS):
            trial = {s: random.lognormal() * (-1 if s.is_nonpositive else 1) for s in free}
            try:
                unbalanced = self._unbalanced(Numbers({**values, **trial}))
            except ModelError:
                continue  # Outside the formulas' domain. Real values are checked when they come.
            self._refuse({i: shown(self.residuals[i][0]) for i in unbalanced})
            return

    def arguments(self, values: Mapping[Expr, float]) -> dict[str, Any]:
        """For a System: M, K, the dampers, and the C that those leave."""
        numbers = Numbers(values)
        self._check(numbers)
        rest = dict(self.entries["C"])
        for damper in self.dampers:
            for (i, left), (j, right) in product(damper.weights.items(), repeat=2):
                rest[i, j] = rest.get((i, j), 0) - damper.c * left * right
        arrays = {role: np.zeros((len(self.point),) * 2) for role in self.entries}
        for role, entries in (self.entries | {"C": rest}).items():
            for (i, j), entry in entries.items():
                with blame(self._place(role, i, j)):
                    arrays[role][i, j] = numbers.as_float(entry)
        with blame("R"):
            found = (damper.in_numbers(numbers, self.words.coordinates) for damper in self.dampers)
            dampers = tuple(filter(None, found))
        C = None if dampers and not arrays["C"].any() else arrays["C"]
        return {**arrays, "C": C, "dampers": dampers}

    def is_balanced(self, numbers: Numbers) -> bool:
        """Whether the point is an equilibrium at these values."""
        with blame("With these parameter values"):
            return not self._unbalanced(numbers)

    def _check(self, numbers: Numbers) -> None:
        with blame("With these parameter values"):
            for kink in self.kinks:
                kink.check(numbers)
            unbalanced = self._unbalanced(numbers)
        forces = {i: self.residuals[i][0] for i in unbalanced}
        texts = {i: (shown(f), f"{float(numbers.value(f)):.6g}") for i, f in forces.items()}
        self._refuse({i: " = ".join(dict.fromkeys(pair)) for i, pair in texts.items()})

    def _unbalanced(self, numbers: Numbers) -> list[int]:
        point = [numbers.value(value) for value in self.point]
        spring = [0] * len(point)
        for (i, j), entry in self.entries["K"].items():
            if point[j]:
                spring[i] += abs(numbers.value(entry) * point[j])
        return [
            i
            for i, choices in enumerate(self.residuals)
            if all(choices)
            and all(
                abs(numbers.value(force)) > _BALANCE * (numbers.scale(force) + spring[i])
                for force in choices
            )
        ]

    def _refuse(self, forces: dict[int, str]) -> None:
        if forces:
            names = self.words.coordinates
            first = list(forces)[:5]
            place = ", ".join(f"{names[i]} = {shown(self.point[i])}" for i in first)
            left = "; ".join(f"on {names[i]} is {forces[i]}" for i in first)
            raise ModelError(
                f"The point with {place} is not an equilibrium: the residual force {left}. "
                "Give the position of rest in equilibrium, as formulas or to 10 digits."
            )
