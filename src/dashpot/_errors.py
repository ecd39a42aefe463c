"""The errors and the one warning that Dashpot raises."""

from typing import Any


class DashpotError(Exception):
    """Base of every error that Dashpot raises on purpose."""


class ModelError(DashpotError, ValueError):
    """The model, or what was asked of it, makes no sense."""


class FileFormatError(DashpotError, ValueError):
    """A file cannot be read as what it should be."""


class AccuracyError(DashpotError):
    """A result failed its own check. `result` holds the best attempt, or None."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class NoLagrangianError(DashpotError):
    """The system has no Lagrangian of the form that was asked for."""


class DashpotWarning(UserWarning):
    """A result stands, but there is something about it that its reader must know."""
