"""The unit of a study's work: one system under several records, which share its eigensolution."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dashpot._errors import AccuracyError, DashpotError, DashpotWarning, ModelError
from dashpot._linalg.arrays import Array
from dashpot._model import Record, System
from dashpot._reduction.converge import is_reduced
from dashpot._response.realization.build import realization
from dashpot._response.time.peaks import peak_responses
from dashpot._study.folder import OF_OUTPUTS, Case

Outcome = Case | str  # the peaks, or why there are none


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a worker needs. Workers read and write no files."""

    system: System
    records: tuple[Record, ...]
    outputs: Any
    influence: Array
    has_drift: bool


def solve_here(batch: Batch) -> list[Outcome]:
    """One outcome for each record. The system keeps its eigensolution for the next batch."""
    with _HEARING.held():
        return _outcomes(batch)


def solve_on_worker(batch: Batch, take_turns: bool) -> list[Outcome]:
    """The same with one BLAS thread, on a copy, so that threads share no half-made solution."""
    with _TURN if take_turns else nullcontext(), one_blas_thread():
        return solve_here(replace(batch, system=copy(batch.system)))


def one_blas_thread() -> Any:
    """Limit MKL in this thread, and OpenBLAS in the process if no other thread has set it."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(limits=1)


def reason_of(error: BaseException) -> str:
    """An error as the text of a failure."""
    if isinstance(error, DashpotError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _outcomes(batch: Batch) -> list[Outcome]:
    _heard.messages = []
    try:
        if not is_reduced(batch.system):
            realization(batch.system)  # If this fails, no record need try it again.
        return _under(batch, batch.records, tuple(_heard.messages))
    except Exception as error:
        return [reason_of(error)] * len(batch.records)
    finally:
        del _heard.messages


def _under(batch: Batch, records: tuple[Record, ...], said: tuple[str, ...]) -> list[Outcome]:
    """The records together, or one by one if that fails, so that only the culprits are lost."""
    _heard.messages = list(said)
    try:
        return [*_cases(batch, records)]
    except Exception as error:
        if len(records) == 1:
            return [reason_of(error)]
    return [outcome for record in records for outcome in _under(batch, (record,), said)]


def _cases(batch: Batch, records: tuple[Record, ...]) -> list[Case]:
    with np.errstate(all="ignore"):  # overflow is reported below
        found = peak_responses(
            batch.system, records, outputs=batch.outputs, influence=batch.influence
        )
        try:
            storeys = found.drift_labels if batch.has_drift else ()
        except ModelError:
            storeys = ()  # K is not made of springs
        peaks = {name: getattr(found, name) for name in (*OF_OUTPUTS, "damper_force")}
        peaks["drift"] = found.drift if storeys else np.zeros((0, len(records)))
        peaks["base_shear"] = found.base_shear[None]
    if not all(np.isfinite(values).all() for values in peaks.values()):
        raise AccuracyError("The response overflows: the system is unstable, or the record huge.")
    said = tuple(dict.fromkeys(_heard.messages))
    columns = [{name: rows[:, i] for name, rows in peaks.items()} for i in range(len(records))]
    return [Case(one, storeys, found.method, found.error_estimate, said) for one in columns]


class _SharedSetting:
    """A setting of the whole process, which the first thread in makes and the last out undoes."""

    def __init__(self, setting: Callable[[], AbstractContextManager[None]]) -> None:
        self._setting, self._undo = setting, ExitStack()
        self._lock, self._holders = threading.Lock(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._setting())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


@contextmanager
def _hearing_warnings() -> Iterator[None]:
    """Hand each DashpotWarning to the batch whose thread raised it, to travel with its peaks."""
    with warnings.catch_warnings():
        show_as_usual = warnings.showwarning

        def show(message: Warning | str, *origin: Any, **options: Any) -> None:
            if isinstance(message, DashpotWarning) and hasattr(_heard, "messages"):
                _heard.messages.append(str(message))
            else:
                show_as_usual(message, *origin, **options)

        warnings.simplefilter("always", DashpotWarning)
        warnings.showwarning = show
        yield


_heard = threading.local()
_HEARING = _SharedSetting(_hearing_warnings)
# Reducing a model silences warnings for the whole process, which would cost other threads theirs.
_TURN = threading.Lock()
