"""What every public analysis does around its own work."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import ParamSpec, TypeVar

from dashpot._linalg.threads import threads_for_analysis, threads_for_search
from dashpot._messages import warn, warns_once
from dashpot._model.devices.scope import has_nonlinear_devices, require_scope
from dashpot._model.reduced_system import law_view
from dashpot._model.system import System, analysis, require_system

_P = ParamSpec("_P")
_R = TypeVar("_R")


def public_analysis(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Check that it takes `system`, choose the BLAS threads, and give each warning once.

    Warnings about the rounding of K come with every result, however it was solved.
    """

    @wraps(function)
    def run(*arguments: _P.args, **options: _P.kwargs) -> _R:
        system = require_system(arguments[0] if arguments else options.get("system"))
        require_scope(system, function.__name__)
        stepping = threads_for_search(system.n_dofs) if has_nonlinear_devices(system) else None
        with warns_once(), threads_for_analysis(system.n_dofs), stepping or nullcontext():
            result = function(*arguments, **options)
            warn_of_model(system)
            return result

    return run


def warn_of_model(system: System) -> None:
    """The doubts that hold for any result: those of its reduction, and of the rounding of K."""
    view = law_view(system)
    warn(*view.warnings)
    analysis(view.system).warn_of_rounding()
