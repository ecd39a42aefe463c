"""What Lagrangians and invariants ask of their system, whether it is in numbers or in symbols."""

from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from dashpot._errors import ModelError
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._mechanics.time_limit import time_limit
from dashpot._model.devices.scope import require_scope
from dashpot._model.system import System, require_system
from dashpot._modes.selection import mode_count

Source: TypeAlias = System | SymbolicSystem


def labels_of(source: Source) -> tuple[str, ...]:
    """The names of the coordinates."""
    return source.dofs if isinstance(source, System) else source.coordinates


def in_numbers(source: Source) -> System:
    """The system, with any parameters at their default values."""
    return source if isinstance(source, System) else source.system()


def count_for(source: Source, count: object, function: str) -> int | None:
    """Check a source for this function, and say how many of its modes to use: None for all."""
    if not isinstance(source, SymbolicSystem):
        require_scope(require_system(source), function)
        return mode_count(source, count)
    if count is not None:
        raise ModelError("count needs a System. Make one with .system(name=value, ...).")
    return None


def require_all_modes(reduced_to: int | None) -> None:
    """Refuse to write out an expression that stands for the lowest modes only."""
    if reduced_to:
        raise ModelError(
            "Expressions are written out for a whole system, and this is a reduced model. For its "
            f"oscillators, pass decouple(system, count={reduced_to}).system."
        )


def algebra_limit(source: Source) -> AbstractContextManager[None]:
    """The limit on SymPy's time that holds for formulas given as text."""
    return time_limit(enabled=isinstance(source, SymbolicSystem) and source._is_text)


def in_own_symbols(expression: Any, source: Source) -> Any:
    """The expression in the time and the functions of time that the energies were written in.

    To SymPy a t with assumptions is another symbol, and derivatives by it would all be zero.
    """
    if isinstance(source, System) or not (words := source._linearised.words).originals:
        return expression
    from dashpot._mechanics.symbolic.matrices import TIME, functions_of_time

    pairs = zip(functions_of_time(words.coordinates), words.q, strict=True)
    own = {plain: words.originals[q] for plain, q in pairs if q in words.originals}
    return expression.xreplace(own | {TIME: words.time})
