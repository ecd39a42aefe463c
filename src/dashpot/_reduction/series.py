"""The ever larger reductions of one model under one set of loads."""

from collections.abc import Callable, Hashable

from dashpot._linalg.threads import threads_for_analysis, threads_for_search
from dashpot._model.system import System, analysis, stored
from dashpot._model.view import ReducedView
from dashpot._reduction.reducer import Reducer

_Steps = tuple[int, ...]  # the number of vectors asked for, each time that a basis grew
_KEPT_SERIES = 3  # as for three directions of the ground


class Series:
    """A model that is not large keeps them, with their poles, for the next record.

    Each follows from its loads and its steps alone, so a kept one is what would be made anew.
    """

    def __init__(self, system: System, loads: Hashable, make: Callable[[], Reducer]) -> None:
        self._make, self._n_taken = make, 0
        self._reducer: Reducer | None = None
        self._steps: _Steps = ()
        self._kept: dict[_Steps, ReducedView] | None = None
        if not analysis(system).is_large:
            every = _kept_series(system)
            if loads not in every and len(every) >= _KEPT_SERIES:
                every.clear()
            self._kept = every.setdefault(loads, {})

    def grown(self, count: int) -> ReducedView:
        """The next reduction, with about `count` more vectors."""
        self._steps += (count,)
        if self._kept is not None and self._steps in self._kept:
            return self._kept[self._steps]
        self._reducer = reducer = self._reducer or self._make()
        for step in self._steps[self._n_taken :]:
            reducer.grow(step)
            with threads_for_analysis(reducer.size), threads_for_search(reducer.size):
                model = reducer.reduced()
        self._n_taken = len(self._steps)
        return model if self._kept is None else self._kept.setdefault(self._steps, model)


@stored
def _kept_series(_system: System) -> dict[Hashable, dict[_Steps, ReducedView]]:
    return {}
