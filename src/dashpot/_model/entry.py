"""What every public analysis does before its own work."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from dashpot._linalg.threads import threads_for_analysis
from dashpot._messages import warns_once
from dashpot._model.system import require_system

_P = ParamSpec("_P")
_R = TypeVar("_R")


def public_analysis(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Check that `system` is one, choose the BLAS threads, and give each warning once."""

    @wraps(function)
    def run(*arguments: _P.args, **options: _P.kwargs) -> _R:
        system = require_system(arguments[0] if arguments else options.get("system"))
        with warns_once(), threads_for_analysis(system.n_dofs):
            return function(*arguments, **options)

    return run
