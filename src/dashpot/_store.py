"""Solutions that are kept for later use.

A solution is stored whole or not at all, under all that it depends on, and every use repeats its
warnings. So no result depends on an earlier call, on another thread or on an interrupt.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, TypeVar

from dashpot._messages import recorded_warnings, warn

_T = TypeVar("_T")
_S = TypeVar("_S", bound="Store")


class Store:
    """An object that keeps what has been solved for it."""

    @cached_property
    def _solutions(self) -> dict[Hashable, tuple[Any, list[str]]]:
        return {}

    def _recall(self, key: Hashable, solve: Callable[[], _T]) -> _T:
        """The solution stored under `key`, which is solved for first if there is none."""
        solution: _T
        if key in self._solutions:
            solution, warnings = self._solutions[key]
            warn(*warnings)
            return solution
        with recorded_warnings() as warnings:
            solution = solve()
        self._solutions[key] = solution, warnings
        return solution


def stored_method(solve: Callable[[_S], _T]) -> Callable[[_S], _T]:
    """Keep the result of a method that takes no arguments."""
    return wraps(solve)(lambda self: self._recall(solve.__name__, lambda: solve(self)))
