"""The models that a user's `make` gives along a sweep, checked as they are made."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import AccuracyError, DashpotError, ModelError
from dashpot._linalg.arrays import Array, Matrix, read_only
from dashpot._messages import advice, argument, collected_warnings, warn
from dashpot._model.checks.matrices import known_whole
from dashpot._model.devices.scope import require_scope
from dashpot._model.dofs import finite_vector
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, plain_damping, require_system

_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?")


class Family:
    """`make(value)` for the analysis `function`. `name` is the parameter's, for messages."""

    def __init__(
        self, make: Callable[[float], System], values: ArrayLike, name: str, function: str
    ) -> None:
        if not callable(make):
            raise ModelError(
                f"make must be a function from a value to a System, not {type(make).__name__}. "
                "For a rotor: lambda speed: System(M=M, C=C + speed * G, K=K)."
            )
        self.values, self.name = _rising(values), str(name)
        self._make, self._function = make, function
        self._warned: set[str] = set()
        self._whole: list[str] = []
        start = float(self.values[0])
        with self.at(start):
            self.first = self._made(start)
        full = full_model(self.first)
        self.dofs = full.dofs
        # A follower load can cancel one side of K at some value. That is no exported triangle.
        given = {"M": full.M, "C": plain_damping(full), "K": full.K}
        self._whole = [name for name, x in given.items() if x is not None and _is_two_sided(x)]

    def system(self, value: float) -> System:
        """The model at one value. Call it within `at(value)`."""
        if value == self.values[0]:
            return self.first
        system = self._made(value)
        if (dofs := full_model(system).dofs) != self.dofs:
            raise ModelError(
                f"the model {_change(self.dofs, dofs)} at {self.place(self.values[0])}. A sweep "
                "needs the same DOFs, in the same order, at every value."
            )
        return system

    def place(self, value: float) -> str:
        """Such as "speed = 120", for a message."""
        return f"{self.name} = {value:.10g}"

    @contextmanager
    def at(self, value: float) -> Iterator[None]:
        """Put the value into the block's errors and warnings.

        A warning is given once, though its figures change along the sweep. Those of an added value
        are dropped: the search for a threshold ends on models that are all but singular.
        """
        try:
            with collected_warnings() as messages, known_whole(self._whole):
                yield
        except (ModelError, AccuracyError) as error:
            error.args = (f"At {self.place(value)}: {error}",)
            raise
        for message in messages if value in self.values else ():
            if (kind := _NUMBER.sub("", message)) not in self._warned:
                self._warned.add(kind)
                warn(f"At {self.place(value)}: {message}")

    def _made(self, value: float) -> System:
        try:
            system = self._make(float(value))
        except Exception as error:
            cause = str(error)
            if not isinstance(error, DashpotError):
                cause = f"make failed with {type(error).__name__}: {cause}"
            if value not in self.values:
                cause += advice(
                    " (A sweep adds values between the given ones, so make must take any of them. "
                    "Interpolate matrices that come from a table.)"
                )
            raise ModelError(cause) from error
        require_scope(require_system(system), self._function)
        return system


def _rising(values: ArrayLike) -> Array:
    name = argument("values")
    found = finite_vector(values, name)
    if len(found) < 2:
        raise ModelError(f"{name} must hold at least two values: the two ends of the sweep.")
    if len(falls := np.flatnonzero(np.diff(found) <= 0)):
        before, after = found[falls[0] : falls[0] + 2]
        raise ModelError(
            f"{name} must rise, but value {falls[0] + 2} is {after:.10g}, after {before:.10g}. "
            "Sort them, and leave out repeats."
        )
    return read_only(found)


def _is_two_sided(matrix: Matrix) -> bool:
    rows, columns = matrix.nonzero()
    return bool((rows < columns).any() and (rows > columns).any())


def _change(first: tuple[str, ...], now: tuple[str, ...]) -> str:
    if len(first) != len(now):
        return f"has {len(now)} DOFs, and it had {len(first)}"
    old, new = next(pair for pair in zip(first, now, strict=True) if pair[0] != pair[1])
    return f"has the DOF {new} where it had {old}"
