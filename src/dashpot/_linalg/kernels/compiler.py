"""Compile a kernel on its first call, and keep the machine code on disk."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

# Multiplications may fuse with additions. Any reordering would lose a root's tiny offset.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(purpose: str, *helpers: Any) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Mark a function of arrays and numbers. `purpose` names it to whoever waits for it.

    It may call the `helpers`. They must be in its own file, whose changes alone renew the cache.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        @wraps(function)
        def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
            result: _R = _compiled(function, purpose, helpers)(*arguments, **options)
            return result

        return call

    return decorate


@cache
def _compiled(function: Callable[..., Any], purpose: str, helpers: tuple[Any, ...]) -> Any:
    import numba
    from numba.core import event
    from numba.extending import register_jitable

    for helper in helpers:
        register_jitable(**_OPTIONS)(helper)
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
        outlook = "This takes a few seconds, and is done once."
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        dispatcher = numba.njit(**_OPTIONS)(function)
        outlook = "To keep the result for later runs, set NUMBA_CACHE_DIR to a writable folder."

    class Announcer(event.Listener):
        def on_start(self, compilation: Any) -> None:
            if compilation.data["dispatcher"] is dispatcher:
                _announce(f"Dashpot is compiling {purpose}. {outlook}")

        def on_end(self, compilation: Any) -> None:
            pass

    event.register("numba:compile", Announcer())  # type: ignore[no-untyped-call]
    return dispatcher


@cache
def _announce(message: str) -> None:
    """Not a DashpotWarning, since no result is in doubt."""
    logging.getLogger("dashpot").warning(message)
