"""`spike eval`: cases x agents x trials, and `--validate`."""

import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spike.bundle.evidence import Account, Evidence
from spike.bundle.receiving import receive
from spike.evals.executors import Pool, cluster_pool, local_pool
from spike.evals.folder import EvalFolder, read_results
from spike.evals.inputs import CaseInputs, agent_inputs, case_inputs, solution_inputs
from spike.evals.pages import results_csv, results_html
from spike.evals.results import Results, TrialResult, compare, summarise
from spike.evals.suite import Case, Suite, read_suite
from spike.evals.trial import Returned, Trial, run_trial
from spike.model.errors import CANNOT_RUN, KILL, BadData, SpikeError, Usage, WriteFailed
from spike.model.frozen import frozen
from spike.model.health import health_of
from spike.model.shape import encode
from spike.model.text import last_lines, one_line
from spike.system.files import scratch_folder, write_atomically


@frozen
class Placement:
    jobs: int | None = None
    scheduler: str | None = None

    def pool(self, run_id: str) -> AbstractContextManager[Pool]:
        if self.jobs is not None and self.jobs < 1:
            raise Usage("--jobs must be 1 or more.")
        return cluster_pool(self.scheduler, self.jobs, run_id) if self.scheduler else local_pool(self.jobs or 1, run_id)


class Tally(Protocol):
    def planned(self, agents: list[str], each: int, resumed: list[TrialResult]) -> None: ...

    def began(self, trial: TrialResult) -> None: ...

    def ended(self, trial: TrialResult) -> None: ...


@frozen
class Validated:
    case: str
    problem: str | None
    has_solution: bool


def evaluate(path: Path, out: Path, placement: Placement, against: Path | None, tally: Tally) -> Results:
    suite = read_suite(path)
    if not suite.agents:
        raise BadData(f'{path.name} has no agents; add [agents.NAME] with command = ["my-agent", "{{prompt}}"].')
    earlier = read_results(against) if against else None
    with EvalFolder.opened(out) as folder, scratch_folder() as scratch:
        results = summarise(_run_trials(suite, folder, placement, _Shelf(scratch), tally))
        if earlier:
            results = replace(results, against=compare(results, earlier))
        write_summaries(out, results)
    return results


def write_summaries(out: Path, results: Results) -> None:
    write_atomically(out / "results.csv", results_csv(results))
    write_atomically(out / "report.html", results_html(results).encode())
    write_atomically(out / "results.json", encode(results))


def exit_code(results: Results, threshold: float | None) -> int:
    rates = [agent.rate for agent in results.agents.values() if agent.rate is not None]
    if threshold is not None and any(rate < threshold for rate in rates):
        return KILL
    return CANNOT_RUN if any(agent.errors for agent in results.agents.values()) else 0


def validate(path: Path, placement: Placement, report: Callable[[Validated], None]) -> list[Validated]:
    suite, run_id = read_suite(path), os.urandom(8).hex()
    found: dict[str, Validated] = {}

    def note(case: Case, problem: str | None) -> None:
        found[case.id] = Validated(case.id, problem, case.solution is not None)
        report(found[case.id])

    def work() -> Iterator[tuple[Case, Trial]]:
        for case in suite.cases:
            inputs = _inputs_or_error(case)
            if isinstance(inputs, str):
                note(case, inputs)
            else:
                yield case, Trial(run_id, inputs, solution_inputs(case))

    with placement.pool(run_id) as pool:
        for case, future in pool.each(run_trial, work()):
            with scratch_folder() as scratch:
                evidence = _evidence_or_error(future, scratch)
                note(case, evidence if isinstance(evidence, str) else _why_unsolved(case, evidence))
    return [found[case.id] for case in suite.cases]


class _Shelf:
    """Cases' inputs, on disk until their turn."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, inputs: CaseInputs) -> str:
        (self._folder / inputs.digest).write_bytes(pickle.dumps(inputs))
        return inputs.digest

    def get(self, digest: str) -> CaseInputs:
        inputs: CaseInputs = pickle.loads((self._folder / digest).read_bytes())
        return inputs


def _run_trials(
    suite: Suite, folder: EvalFolder, placement: Placement, shelf: _Shelf, tally: Tally
) -> list[TrialResult]:
    agents = {agent.name: agent_inputs(agent, suite.folder) for agent in suite.agents}
    digests = {name: inputs.digest for name, inputs in agents.items()}
    results: list[TrialResult] = []
    due: list[tuple[int, str]] = []  # a position in `results`, and its case's inputs
    for case in suite.cases:
        inputs = _inputs_or_error(case)
        shelved, error = (None, inputs) if isinstance(inputs, str) else (shelf.put(inputs), None)
        for name, number in ((name, number) for number in range(1, suite.trials + 1) for name in agents):
            planned = TrialResult(name, case.id, number, "error", f"{shelved}-{digests[name]}", error=error)
            finished = folder.finished(name, case.id, number)
            if finished and shelved and finished.inputs != planned.inputs:
                changed = f"Case {case.id} or agent {name} has changed since {folder.path} was begun"
                raise Usage(f"{changed}; choose a new --out, and compare with --against.")
            if shelved and not finished:
                due.append((len(results), shelved))
            results.append(finished or planned)
    waiting = {at for at, _ in due}
    tally.planned(
        list(agents), len(suite.cases) * suite.trials, [r for at, r in enumerate(results) if at not in waiting]
    )

    def work() -> Iterator[tuple[int, Trial]]:
        for at, shelved in due:
            tally.began(results[at])
            yield at, Trial(folder.run_id, shelf.get(shelved), agents[results[at].agent])

    with placement.pool(folder.run_id) as pool:
        for at, future in pool.each(run_trial, work()):
            with scratch_folder() as scratch:
                evidence = _evidence_or_error(future, scratch)
                if isinstance(evidence, str):
                    results[at] = folder.keep(replace(results[at], error=evidence), None)
                else:
                    results[at] = folder.keep(_judged(results[at], evidence), evidence.folder)
            tally.ended(results[at])
    return results


def _inputs_or_error(case: Case) -> CaseInputs | str:
    try:
        return case_inputs(case)
    except WriteFailed:
        raise
    except SpikeError as error:
        return str(error)


def _evidence_or_error(future: Future[Returned], scratch: Path) -> Evidence | str:
    try:
        returned = future.result()
    except (Exception, CancelledError) as error:  # whatever a worker or the cluster can raise
        return one_line(f"The trial was lost: {error!r}", 600)
    if returned.bundle is None:
        return returned.error or "The trial returned nothing."
    (scratch / "bundle.tar.gz").write_bytes(returned.bundle)
    try:
        evidence = receive(scratch / "bundle.tar.gz", scratch).evidence
    except BadData as error:
        return str(error)
    if evidence.agent and evidence.agent.stopped == "interrupt":
        return "The trial was interrupted before its time was up."
    return evidence


def _judged(planned: TrialResult, evidence: Evidence) -> TrialResult:
    verdict, steps, agent = evidence.verdict, evidence.facts.submission.steps, evidence.agent
    account = agent.account if agent else Account()
    spent = {name: getattr(account, name) for name in ("turns", "input_tokens", "output_tokens", "cost_usd")}
    return replace(
        planned,
        outcome=verdict.verdict,
        reasons=verdict.reasons,
        warnings=verdict.warnings,
        time_to_green=health_of(steps, evidence.task.base, evidence.close.judged).first_green,
        steps=len(steps),
        seconds=agent.seconds if agent else None,
        **spent,
    )


def _why_unsolved(case: Case, evidence: Evidence) -> str | None:
    if case.solution is None or evidence.verdict.ships:
        return None
    if not evidence.facts.submission.steps:
        return f"Its solution does not apply: {one_line(last_lines(evidence.read('transcript.txt') or b'', 1))}"
    killing = (row for row in evidence.verdict.rules if row.status == "kill")
    return "Its solution is killed: " + "; ".join(f"{row.id} ({row.detail})" for row in killing)
