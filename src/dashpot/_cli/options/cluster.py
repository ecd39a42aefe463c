"""The Dask cluster that `--workers` starts or `--scheduler` joins."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from dashpot._errors import DashpotError
from dashpot._messages import warn

CONNECT_SECONDS = 5.0
_LOOPBACK = "127.0.0.1"
_OWN_CLUSTER = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The profiler interrupts the solver every 10 ms, for a dashboard that is not there.
    "distributed.worker.profile.enabled": False,
    # Each process would wake 50 times a second, only to measure how late it woke.
    "distributed.admin.tick.interval": "500ms",
    # With Dask's 64 kB, glibc returns every temporary array, and a study takes three times as long.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}


@contextmanager
def dask_client(*, workers: int | None = None, scheduler: str | None = None) -> Iterator[Any]:
    """A client of a new local cluster or of the one at `scheduler`; None if neither is asked."""
    if workers is None and scheduler is None:
        yield None
        return
    try:
        import dask.config

        distributed: Any = import_module("distributed")
    except ImportError:
        flag = "--scheduler" if workers is None else "--workers"
        raise DashpotError(
            f"{flag} needs Dask: pip install distributed. Without it, the study runs here."
        ) from None
    with ExitStack() as stack:
        # What goes wrong with a case is reported with the case, not as Dask's tracebacks.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
        stack.enter_context(dask.config.set(quiet))
        if scheduler is None:
            stack.enter_context(dask.config.set(_OWN_CLUSTER))
            cluster = stack.enter_context(_local_cluster(distributed, workers))
            client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            # Ctrl-C reaches the workers too, and each would print a traceback. This process
            # closes them.
            client.run(_ignore_interrupts)
        else:
            client = stack.enter_context(_joined(distributed, scheduler))
            if not client.nthreads():
                warn(f"The scheduler at {scheduler} has no workers yet. The study waits for one.")
        yield client


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _local_cluster(distributed: Any, workers: int | None) -> Any:
    try:
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            scheduler_port=0,
            dashboard_address=None,
            # Even with no dashboard, the scheduler opens an HTTP port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            # Dask would kill a worker whose one large model takes more than an equal share.
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        )
    except (OSError, RuntimeError) as error:
        raise DashpotError(
            f"A local cluster of {workers} workers did not start ({error}). Try fewer, or leave "
            "out --workers."
        ) from None


def _joined(distributed: Any, address: str) -> Any:
    import asyncio

    try:
        # Checked first, because Dask starts a cluster of its own for an empty address.
        host, port = distributed.comm.get_address_host_port(address)
        is_address = bool(host) and 0 < port < 65536
    except (ValueError, NotImplementedError):
        is_address = False
    if not is_address:
        raise DashpotError(f"--scheduler takes an address as tcp://HOST:PORT, not {address!r}.")
    try:
        # A client would wait for ever on a port that accepts the connection and says nothing.
        asyncio.run(asyncio.wait_for(_greet(distributed, address), CONNECT_SECONDS))
        return distributed.Client(address, set_as_default=False)
    except Exception as error:  # Whatever else listens there can answer with anything.
        detail = "" if isinstance(error, OSError) else f" ({type(error).__name__}: {error})"
        raise DashpotError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS:g} s{detail}. Check "
            "the address that 'dask scheduler' printed, or use --workers N on this machine."
        ) from None


async def _greet(distributed: Any, address: str) -> None:
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as peer:
        kind = (await peer.identity())["type"]
    if kind in ("Worker", "Nanny"):
        raise ValueError("this is the address of a worker")
