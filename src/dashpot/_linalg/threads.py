"""Keep the thread pools of NumPy, SciPy and MKL from fighting over the cores.

An idle OpenBLAS thread spins for a while, and the wheels of NumPy and SciPy each bring their own.
"""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

# DOFs. Below these BLAS starts no threads, and above them each call is long enough to gain by them.
_CONTENDED = range(41, 801)
_SHORT_CALLS_UP_TO = 300  # DOFs

_lock = threading.Lock()
_n_holders: Counter[str] = Counter()
_usual_threads: dict[str, int] = {}


@cache
def _pools() -> list[Any]:
    import scipy.linalg  # noqa: F401  (a library must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(internal_api="openblas").lib_controllers)


@contextmanager
def _held_to_one(pools: Sequence[Any]) -> Iterator[None]:
    """Holders are counted, so that overlapping calls in several threads leave no limit behind."""
    with _lock:
        for pool in pools:
            if not _n_holders[pool.filepath]:
                _usual_threads[pool.filepath] = pool.get_num_threads()
                pool.set_num_threads(1)
            _n_holders[pool.filepath] += 1
    try:
        yield
    finally:
        with _lock:
            for pool in pools:
                _n_holders[pool.filepath] -= 1
                if not _n_holders[pool.filepath]:
                    pool.set_num_threads(_usual_threads[pool.filepath])


def one_openblas_thread() -> AbstractContextManager[None]:
    """For loops of short calls into several libraries."""
    return _held_to_one(_pools())


def threads_for_analysis(n_dofs: int) -> AbstractContextManager[None]:
    """Leave the cores to NumPy at mid size, where one pool is up to twice as fast as two."""
    return _held_to_one(_scipy_pools()) if n_dofs in _CONTENDED else nullcontext()


def threads_for_search(n_dofs: int) -> AbstractContextManager[None]:
    """A search on a small model is one long loop of short calls."""
    return one_openblas_thread() if n_dofs <= _SHORT_CALLS_UP_TO else nullcontext()


def threads_for_worker() -> Any:
    """One thread, because the other workers of a study fill the other cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(limits=1)


@cache
def _scipy_pools() -> list[Any]:
    folders = {"scipy.libs", "scipy"}
    return [pool for pool in _pools() if folders & set(Path(pool.filepath).parts[-3:-1])]
