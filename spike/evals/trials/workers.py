"""Where trials run: on local processes, or on a Dask cluster. Both call the same function."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from spike.evals.suites.suite import Suite
from spike.evals.trials.places import drop_cache, hidden_scratch_folder
from spike.evals.trials.trial import STOPPING, Trial, TrialOutput, run_trial
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.text import one_line
from spike.room.workbench import NEEDS_A_SANDBOX, NEEDS_CONFINING, NEEDS_HIDING
from spike.system.sandbox import require_confinement

OnFinish = Callable[[TrialOutput, Evidence | None], None]
_Pool = tuple[Executor, Callable[[], int]]  # with the number of trials that it can take at a time
_CONNECT_SECONDS = 15


@frozen
class Workers:
    jobs: int | None = None
    scheduler: str | None = None
    unconfined: bool = False

    def require_confinement_for(self, suite: Suite, runs_agents: bool, judges_patches: bool) -> None:
        """Refuse at once if this host cannot confine its trials. A cluster's workers each find that out themselves."""
        if self.scheduler or self.unconfined:
            return
        if any(case.settings.sandbox for case in suite.cases):
            require_confinement(*NEEDS_A_SANDBOX)
        if judges_patches:
            require_confinement(*NEEDS_CONFINING)
        if runs_agents:
            require_confinement(*NEEDS_HIDING)

    def run(self, run_id: str, work: Iterable[tuple[Trial, OnFinish]]) -> None:
        """Only the trials that are running are held, so memory does not grow with the suite."""
        waiting, running = iter(work), dict[Future[TrialOutput], OnFinish]()
        pool = _cluster(self.scheduler, self.jobs, run_id) if self.scheduler else _threads(self.jobs or 1, run_id)
        with pool as (executor, slots):
            while True:
                for trial, on_finish in islice(waiting, max(slots() - len(running), 0)):
                    running[executor.submit(run_trial, trial)] = on_finish
                if not running:
                    return
                for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                    with hidden_scratch_folder() as scratch:
                        running.pop(future)(*_collect(future, scratch))


def _collect(future: Future[TrialOutput], scratch: Path) -> tuple[TrialOutput, Evidence | None]:
    try:
        output = future.result()
    except (Exception, CancelledError) as error:  # whatever a worker or the cluster can raise
        return TrialOutput(one_line(f"The trial was lost: {error!r}", 600)), None
    if output.bundle is None:
        return output, None
    (scratch / "bundle.tar.gz").write_bytes(output.bundle)
    try:
        return output, receive(scratch / "bundle.tar.gz", scratch).evidence
    except BadData as error:
        return TrialOutput(str(error)), None


@contextmanager
def _threads(jobs: int, run_id: str) -> Iterator[_Pool]:
    """Each thread only waits on the process that runs its trial."""
    STOPPING.clear()
    with ExitStack() as ending:
        ending.callback(drop_cache, run_id)
        executor = ending.enter_context(ThreadPoolExecutor(jobs))
        ending.callback(STOPPING.set)
        yield executor, lambda: jobs


@contextmanager
def _cluster(address: str, jobs: int | None, run_id: str) -> Iterator[_Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise CannotRun("--scheduler needs Dask; install spike with its `cluster` extra.") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise CannotRun(
            f"No Dask scheduler answers at {address} ({one_line(str(error))}); check the address."
        ) from None

    def slots() -> int:
        if client.status != "running":
            raise CannotRun(f"The Dask scheduler at {address} is gone; run the same command again to resume.")
        return jobs or max(sum(client.nthreads().values()), 1)

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a case's files travel with each trial
        # Not pure: two trials with the same inputs are still two trials.
        executor = client.get_executor(pure=False)
        try:
            yield executor, slots
        finally:
            with suppress(Exception):  # a worker that has died or lacks spike has no cache to drop
                executor.shutdown(wait=False)
                client.run(drop_cache, run_id)
