"""The two kinds of pool in which trials run: threads of this process, or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from spike.evals.trials.places import drop_cache
from spike.evals.trials.trial import STOPPING
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.text import one_line

_CONNECT_SECONDS = 15


@frozen
class Pool:
    """Where trials are submitted."""

    executor: Executor
    slots: Callable[[], int]  # how many trials it can take at a time, which changes as a cluster's workers do


@contextmanager
def local_pool(jobs: int, run_id: str) -> Iterator[Pool]:
    """Yield a pool of threads, each of which only waits on the process that runs its trial.

    At the end, the trials that still run are stopped and waited for, and then the run's cache is dropped.
    """
    STOPPING.clear()
    try:
        with ThreadPoolExecutor(jobs) as executor:
            try:
                yield Pool(executor, slots=lambda: jobs)
            finally:
                STOPPING.set()
    finally:
        drop_cache(run_id)


@contextmanager
def cluster_pool(address: str, jobs: int | None, run_id: str) -> Iterator[Pool]:
    """Yield the workers of a Dask scheduler as a pool. At the end, each drops its cache of the run."""
    client = _connect(address)

    def slots() -> int:
        if client.status != "running":
            raise CannotRun(f"The Dask scheduler at {address} is gone; run the same command again to resume.")
        return jobs or max(sum(client.nthreads().values()), 1)

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a case's files travel with each trial
        # Not pure: two trials with the same inputs are still two trials.
        executor = client.get_executor(pure=False)
        try:
            yield Pool(executor, slots)
        finally:
            with suppress(Exception):  # a worker that has died or lacks spike has no cache to drop
                executor.shutdown(wait=False)
                client.run(drop_cache, run_id)


def _connect(address: str) -> Any:
    """Connect to a Dask scheduler, and return the client."""
    try:
        from distributed import Client
    except ImportError:
        raise CannotRun("--scheduler needs Dask; install spike with its `cluster` extra.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        why = one_line(str(error))
        raise CannotRun(f"No Dask scheduler answers at {address} ({why}); check the address.") from None
