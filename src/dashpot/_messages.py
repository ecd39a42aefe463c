"""How warnings travel, and how a message names an argument in Python and in a shell.

All state is in context variables, so one thread never changes what another one hears.
"""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from dashpot._errors import DashpotWarning

T = TypeVar("T")
_WRAPPERS = ("dashpot", "functools", "contextlib")  # packages that a warning never points into


def _issue(message: str) -> None:
    """Issue a DashpotWarning that points at the user's own line."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] in _WRAPPERS:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DashpotWarning, stacklevel=level)


_handler: ContextVar[Callable[[str], None]] = ContextVar("warning handler", default=_issue)
_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


@contextmanager
def set_within(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Set a context variable for the length of a block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def warn(*messages: str) -> None:
    """Give the user a warning about a result. Empty messages are skipped."""
    for message in filter(None, messages):
        _handler.get()(message)


@contextmanager
def warnings_to(handler: Callable[[str], None]) -> Iterator[None]:
    """Send the block's warnings to `handler`, each distinct one once."""
    given: set[str] = set()

    def once(message: str) -> None:
        if message not in given:
            given.add(message)
            handler(message)

    with set_within(_handler, once):
        yield


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Hold back the block's warnings, in a list that the caller may repeat or drop."""
    messages: list[str] = []
    with warnings_to(messages.append):
        yield messages


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Give the block's warnings as usual, and list them too."""
    messages: list[str] = []
    outer = _handler.get()

    def record(message: str) -> None:
        messages.append(message)
        outer(message)

    with warnings_to(record):
        yield messages


@contextmanager
def warns_once() -> Iterator[None]:
    """Decorates a public function, which may use one stored solution many times."""
    with warnings_to(_handler.get()):
        yield


@contextmanager
def using_flags(flags: Mapping[str, str] | None) -> Iterator[None]:
    """Word the block's messages for a command, whose flags are given by argument name."""
    with set_within(_flags, flags):
        yield


def current_flags() -> Mapping[str, str] | None:
    """The flags of the running command, or None in Python."""
    return _flags.get()


def argument(name: str, value: object = None) -> str:
    """An argument as its user writes it: `count=N` in Python, `--modes N` in a shell.

    A capital letter stands for any value.
    """
    flag = (_flags.get() or {}).get(name)
    if value is None:
        return flag or name
    if flag:
        return f"{flag} {value}"
    is_placeholder = isinstance(value, str) and value.isupper()
    return f"{name}={value}" if is_placeholder else f"{name}={value!r}"


def advice(python: str, shell: str = "", *, needs: str = "") -> str:
    """The wording that suits the user: `python`, or `shell` on the command line.

    A command that has no flag for the argument `needs` gets nothing.
    """
    flags = _flags.get()
    if flags is None:
        return python
    return shell if not needs or needs in flags else ""


def listed(labels: Sequence[str], limit: int = 6) -> str:
    """The first few labels, for a message."""
    more = f" and {len(labels) - limit} more" if len(labels) > limit else ""
    return ", ".join(labels[:limit]) + more


def modes_named(positions: Iterable[int]) -> str:
    """Such as "mode 2" or "modes 1, 3", from positions that count from 0."""
    numbers = [str(position + 1) for position in positions]
    return f"mode{'s' * (len(numbers) > 1)} {listed(numbers)}"


def command(function: str, words: str) -> str:
    """A function's name in Python, and the command that does its work in a shell."""
    return advice(function, f"'dashpot {words}'")
