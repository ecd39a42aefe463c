"""Long computations report their progress here. Only the command line listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

from dashpot._messages import set_within

Advance: TypeAlias = Callable[[int], None]
Display: TypeAlias = Callable[[str, int], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def progress(description: str, total: int) -> AbstractContextManager[Advance]:
    """Give a function to call with the number of units just done, of `total` in all."""
    display = _display.get()
    return nullcontext(lambda _done: None) if display is None else display(description, total)


def shown_by(display: Display | None) -> AbstractContextManager[None]:
    """Send progress to `display`, or nowhere, within the block."""
    return set_within(_display, display)
