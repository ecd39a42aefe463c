"""How warnings and errors reach the user, and the exit code of each."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import typer

from dashpot._cli.output import print_message
from dashpot._errors import AccuracyError, DashpotError
from dashpot._messages import warnings_to

BAD_INPUT = 2
ACCURACY_NOT_REACHED = 3
# Typer exports no name for it, and its releases keep it in different modules.
_UsageError: Any = typer.BadParameter.__base__


def fail(message: str, code: int = BAD_INPUT) -> NoReturn:
    """End the command with a one-line error."""
    print_message("error", message, color="red")
    raise typer.Exit(code)


@contextmanager
def reported(shown: list[str] | None = None) -> Iterator[None]:
    """Turn warnings and foreseeable errors into one line each. A bug keeps its traceback.

    The warnings are also added to `shown`.
    """
    try:
        with _warnings_as_lines([] if shown is None else shown):
            yield
    except AccuracyError as error:
        fail(str(error), ACCURACY_NOT_REACHED)
    except DashpotError as error:
        fail(str(error))
    except _UsageError as error:
        fail(_usage_line(error))
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        fail(f"Out of memory{detail}. Ask for less: fewer modes, outputs or samples.")
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        _drop_unwritten_output()
        raise typer.Exit from None
    except OSError as error:
        _drop_unwritten_output()
        place = f"{error.filename}: " if error.filename else ""
        fail(f"{place}{error.strerror or error}")


def _usage_line(error: Any) -> str:
    """A mistake in the arguments, and where to read about them."""
    message = error.format_message().replace("Input should be", "it should be")
    stop = "" if message.endswith((".", "?")) else "."
    command = error.ctx.command_path if error.ctx else "dashpot"
    return f"{message}{stop} See '{command} --help'."


@contextmanager
def _warnings_as_lines(shown: list[str]) -> Iterator[None]:
    def show(message: Warning | str, *_origin: object, **_options: object) -> None:
        if (line := str(message)) not in shown:
            shown.append(line)
            print_message("warning", line, color="yellow")

    with warnings.catch_warnings(), warnings_to(show):
        warnings.showwarning = show  # those of other libraries
        yield


def _drop_unwritten_output() -> None:
    """Keep Python from failing on the same write again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError), open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), sys.stdout.fileno())
