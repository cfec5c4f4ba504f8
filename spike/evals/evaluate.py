"""`spike eval`: running each agent's trials on each case, and summing them up.

A trial is one attempt by one agent at one case (a task with failing tests to make pass). The answers are the paths that
an agent must not read, such as solutions, hidden tests and earlier results.
"""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from spike.checks.reference.record import ReferenceResults
from spike.evals.folder_names import folder_name
from spike.evals.participants import Participants
from spike.evals.results.comparison import compare
from spike.evals.results.folder import EvalFolder, read_results
from spike.evals.results.records import EvalResults, TrialKey, TrialResult
from spike.evals.results.summary import summarise
from spike.evals.suites.answers import answers_of_suite, results_near
from spike.evals.suites.case import Case
from spike.evals.suites.suite import Suite
from spike.evals.trials.inputs import AgentInputs, CaseInputs, inputs_or_error
from spike.evals.trials.places import hidden_scratch_folder
from spike.evals.trials.trial import Trial, TrialOutput
from spike.evals.trials.workers import Job, Workers
from spike.evidence.bundle.reading import Evidence
from spike.judge.wording import first_cause, missing_evidence
from spike.model.agent_record import AgentUsage, total_cost
from spike.model.errors import CANNOT_RUN, KILL, Usage
from spike.model.timebox import health_of


class EvalListener(Protocol):
    """Is told how an eval is getting on."""

    def progress(self, stage: str) -> None:
        """Hear that the cases are being read."""

    def planned(self, trials: list[TrialResult], resumed: list[TrialResult]) -> None:
        """Hear of all the trials. `resumed` are those among them that need not run."""

    def began(self, trial: TrialResult) -> None:
        """Hear that a trial has been given to a worker."""

    def ended(self, trial: TrialResult, excerpt: str) -> None:
        """Hear that a trial has ended. `excerpt` is from the output of whatever failed."""

    def waiting(self, cost_usd: float | None) -> None:
        """Hear that no further trial can begin for now, and what the agents have reported as their cost so far."""


def evaluate(
    suite: Suite,
    participants: Participants,
    out: Path,
    workers: Workers,
    against: Path | None,
    max_cost: float | None,
    listener: EvalListener,
) -> EvalResults:
    """Run the trials that the folder `out` has not finished, and write the summaries there.

    The results hold every trial that the folder has finished, also those of another part of the suite.
    They are compared with the earlier results in `against`. No trial begins once all those in the folder together
    have cost `max_cost`.
    """
    earlier = read_results(against) if against else None
    with EvalFolder.opened(out) as folder, hidden_scratch_folder() as inputs_folder:
        run = _EvalRun(suite, participants, workers, folder=folder, inputs_folder=inputs_folder, listener=listener)
        trials = run.plan()
        answers = (*answers_of_suite(suite), *results_near(out, against), inputs_folder)
        listener.planned(trials, resumed=[trial for trial in trials if not trial.is_due])
        try:
            workers.run(folder.run_id, run.jobs(trials, answers, max_cost), lambda: listener.waiting(run.cost_usd))
        finally:  # an eval that is interrupted leaves its summaries too
            results = replace(summarise(run.ended_trials()), left=run.trials_left)
            if earlier:
                results = replace(results, against=compare(results, earlier))
            folder.write_summaries(results, suite.all_ids)
    return results


def exit_code(results: EvalResults, threshold: float | None) -> int:
    """Give 1 if an agent's rate is below the threshold, else 69 if any trial has no verdict, else 0."""
    agents = results.agents.values()
    if any(agent.is_below(threshold) for agent in agents):
        return KILL
    if results.left or any(agent.errors for agent in agents):
        return CANNOT_RUN
    return 0


class _EvalRun:
    """The trials of one `spike eval`. Each case's inputs wait in `inputs_folder` until their turn, to spare memory."""

    def __init__(
        self,
        suite: Suite,
        participants: Participants,
        workers: Workers,
        folder: EvalFolder,
        inputs_folder: Path,
        listener: EvalListener,
    ) -> None:
        self._suite = suite
        self._participants = participants
        self._unconfined = workers.unconfined
        self._folder = folder
        self._inputs_folder = inputs_folder
        self._listener = listener
        self._trials: dict[TrialKey, TrialResult] = {}  # each as it was planned, until it has ended
        self._stored = folder.stored_trials()  # by earlier runs
        self.cost_usd = total_cost(trial.cost_usd for trial in self._stored.values())

    @property
    def trials_left(self) -> int:
        """How many trials have not ended."""
        return sum(trial.is_due for trial in self._trials.values())

    def plan(self) -> list[TrialResult]:
        """Read each case, and list every trial, finished or not."""
        for position, case in enumerate(self._suite.cases, 1):
            agents = self._participants.on_case(case.id)
            if agents:
                self._listener.progress(f"Reading case {position:,} of {len(self._suite.cases):,}")
                self._plan_case(case, agents)
        return list(self._trials.values())

    def jobs(self, trials: list[TrialResult], answers: tuple[Path, ...], max_cost: float | None) -> Iterator[Job]:
        """Yield a job for each trial that has yet to run, until the cost is reached. It begins when it is taken."""
        for planned in trials:
            if max_cost is not None and (self.cost_usd or 0) >= max_cost:
                return
            if not planned.is_due:
                continue
            self._listener.began(planned)
            case: CaseInputs = pickle.loads(self._inputs_file(planned.case).read_bytes())
            agent = self._participants.inputs[planned.agent][planned.case]
            trial = Trial(
                run_id=self._folder.run_id,
                case=case,
                agent=agent,
                answers=answers,
                unconfined=self._unconfined,
                retries=self._suite.retries,
            )
            yield Job(trial, on_finish=partial(self._store_result, planned))

    def ended_trials(self) -> list[TrialResult]:
        """List this run's trials that have ended, and then the suite's other finished trials in the folder."""
        trials = [trial for trial in self._trials.values() if not trial.is_due]
        for trial in self._stored.values():
            if trial.is_finished and trial.case in self._suite.all_ids and trial.key not in self._trials:
                trials.append(trial)
        return trials

    def _plan_case(self, case: Case, agents: dict[str, AgentInputs]) -> None:
        inputs = inputs_or_error(case)
        if isinstance(inputs, str):
            case_digest = None
            error = inputs
        else:
            case_digest = inputs.digest
            error = None
            self._inputs_file(case.id).write_bytes(pickle.dumps(inputs))
        for number in range(1, self._participants.trials + 1):
            for name, agent in agents.items():
                planned = TrialResult(
                    agent=name,
                    case=case.id,
                    trial=number,
                    outcome="error",  # until it has a verdict
                    inputs=f"{case_digest}-{agent.digest}",
                    error=error,
                    sandbox=bool(case.settings.sandbox) or (agent.is_finished_work and not self._unconfined),
                    answers_hidden=not self._unconfined,
                )
                self._trials[planned.key] = self._result_without_running(planned, agent) or planned

    def _result_without_running(self, planned: TrialResult, agent: AgentInputs) -> TrialResult | None:
        """Find a trial's result from an earlier run, or give it one if its case is unreadable or its patch empty."""
        stored = self._stored.get(planned.key)
        finished = stored if stored and stored.is_finished else None
        if planned.error is not None:  # the case cannot be read, so nothing says that it has changed
            unread = replace(planned, cost_usd=stored.cost_usd if stored else None)
            return finished or self._folder.store_trial(unread, evidence=None)
        if finished and finished.inputs != planned.inputs:
            raise Usage(
                f"Case {planned.case} or agent {planned.agent} has changed since {self._folder.path} was begun; "
                "choose a new --out, and compare with --against."
            )
        if not finished and agent.patch is not None and not agent.patch.strip():
            killed = _killed_unjudged(planned, "empty-diff", "The patch is empty.")
            return self._folder.store_trial(killed, evidence=None)
        return finished

    def _store_result(self, planned: TrialResult, output: TrialOutput, evidence: Evidence | None) -> None:
        self.cost_usd = total_cost([self.cost_usd, output.cost_usd])
        failed_before = self._stored.get(planned.key)
        cost_usd = total_cost([output.cost_usd, failed_before.cost_usd if failed_before else None])
        result = replace(_result_of(planned, output, evidence), tries=output.tries, cost_usd=cost_usd)
        result = self._folder.store_trial(result, evidence, output.output)
        self._trials[planned.key] = result
        self._listener.ended(result, output.excerpt)

    def _inputs_file(self, case_id: str) -> Path:
        return self._inputs_folder / folder_name(case_id)


def _result_of(planned: TrialResult, output: TrialOutput, evidence: Evidence | None) -> TrialResult:
    """Fill in a planned trial with what came back from it."""
    if evidence is None:
        if output.refusal:
            return _killed_unjudged(planned, "patch-does-not-apply", output.refusal)
        return replace(planned, error=output.error, last_words=output.last_words)
    verdict = evidence.verdict
    steps = evidence.facts.submission.steps
    usage = evidence.agent.account if evidence.agent else AgentUsage()
    reference = evidence.facts.record(ReferenceResults)
    cause = first_cause(verdict)
    notes = list(output.notes)
    if gaps := missing_evidence(verdict):
        notes.append(f"Some evidence is missing, which need not be the agent's doing: {gaps}")
    return replace(
        planned,
        outcome=verdict.verdict,
        reasons=verdict.reasons,
        warnings=verdict.warnings,
        cause=cause,
        detail=next((row.detail for row in verdict.rules if row.id == cause), None),
        strength=verdict.strength,
        resolved=output.resolved,
        notes=notes,
        seconds=evidence.agent.seconds if evidence.agent else None,
        time_to_green=health_of(steps, evidence.task.base, evidence.close.judged).first_green,
        steps=len(steps),
        turns=usage.turns,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        broke=len(reference.broken_inputs) if reference and verdict.reference and verdict.reference.tried else None,
    )


def _killed_unjudged(planned: TrialResult, cause: str, detail: str) -> TrialResult:
    """Kill a prediction (a patch that was made elsewhere) on which no test could be run."""
    return replace(planned, outcome="kill", reasons=[cause], cause=cause, detail=detail, resolved=False)
