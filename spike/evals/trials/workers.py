"""Running many trials, a few at a time, on this host or on a cluster. Both call the same `run_trial`."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, suppress
from itertools import islice

from spike.evals.suites.suite import Suite
from spike.evals.trials.places import hidden_scratch_folder
from spike.evals.trials.pools import Pool, cluster_pool, local_pool
from spike.evals.trials.trial import ERROR_WIDTH, Trial, TrialOutput, run_trial
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.text import one_line
from spike.room.workbench import NEEDS_A_SANDBOX, NEEDS_CONFINING, NEEDS_HIDING
from spike.system.sandbox import require_confinement

# A function to call with a trial's output and, if it got a verdict, its evidence, whose folder lasts only for the call.
OnFinish = Callable[[TrialOutput, Evidence | None], None]

Ended = tuple[TrialOutput, Evidence | None]  # the same two
# Trials of which each depends on those before it. The generator is sent what came of each trial that it yields.
Chain = Generator[Trial, Ended, None]

_POLL_SECONDS = 5  # between two looks at how many slots a cluster has


@frozen
class Job:
    """A trial, and what to do when it has ended."""

    trial: Trial
    on_finish: OnFinish


@frozen
class Workers:
    """Where and how trials run, as the command line says."""

    jobs: int | None = None  # how many at a time
    scheduler: str | None = None  # the address of a Dask cluster
    unconfined: bool = False  # --no-sandbox: trials run with the user's rights, and can read the solutions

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

    def run(self, run_id: str, jobs: Iterable[Job], on_wait: Callable[[], None] = lambda: None) -> None:
        """Run every job. One is taken only when a slot is free, so that memory does not grow with the suite.

        `on_wait` is called whenever no further job can be taken: after one has ended, and every few seconds.
        """
        waiting = iter(jobs)
        running: dict[Future[TrialOutput], OnFinish] = {}
        with self._pool(run_id) as pool:
            while True:
                free_slots = max(pool.slots() - len(running), 0)
                for job in islice(waiting, free_slots):
                    running[pool.executor.submit(run_trial, job.trial)] = job.on_finish
                on_wait()
                if not running:
                    return
                for future in wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                    _finish(_output_of(future), running.pop(future))

    def run_chains(self, run_id: str, chains: Iterable[Chain]) -> None:
        """Run each chain's trials one after another. A chain begins only when no begun one has a trial waiting."""
        self.run(run_id, _JobsOfChains(chains))

    def _pool(self, run_id: str) -> AbstractContextManager[Pool]:
        if self.scheduler:
            return cluster_pool(self.scheduler, self.jobs, run_id)
        return local_pool(self.jobs or 1, run_id)


class _JobsOfChains(Iterator[Job]):
    """The jobs that can run now. Unlike most iterators it may have more after it has run out, once a job has ended."""

    def __init__(self, chains: Iterable[Chain]) -> None:
        self._not_begun = iter(chains)
        self._ready: deque[Job] = deque()

    def __next__(self) -> Job:
        while not self._ready:
            self._advance(next(self._not_begun), None)
        return self._ready.popleft()

    def _advance(self, chain: Chain, ended: Ended | None) -> None:
        with suppress(StopIteration):
            trial = chain.send(ended) if ended else next(chain)
            self._ready.append(Job(trial, lambda output, evidence: self._advance(chain, (output, evidence))))


def _output_of(future: Future[TrialOutput]) -> TrialOutput:
    try:
        return future.result()
    except (Exception, CancelledError) as error:  # whatever a worker or the cluster can raise
        return TrialOutput(error=one_line(f"The trial was lost: {error!r}", ERROR_WIDTH))


def _finish(output: TrialOutput, on_finish: OnFinish) -> None:
    """Unpack and check a trial's evidence, if it has any, and hand both on."""
    if output.bundle is None:
        on_finish(output, None)
        return
    with hidden_scratch_folder() as scratch:
        archive = scratch / "bundle.tar.gz"
        archive.write_bytes(output.bundle)
        try:
            evidence = receive(archive, scratch).evidence
        except BadData as error:
            on_finish(TrialOutput(error=str(error)), None)
        else:
            on_finish(output, evidence)
