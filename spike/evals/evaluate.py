"""`spike eval`: cases x agents x trials."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Protocol

from spike.evals.results.folder import EvalFolder, folder_name, read_results, results_csv, results_html
from spike.evals.results.summary import Results, TrialResult, compare, summarise
from spike.evals.results.swebench_report import run_report
from spike.evals.suites.answers import answers_of_suite, results_near
from spike.evals.suites.suite import Suite
from spike.evals.suites.swebench_files import Predictions
from spike.evals.trials.inputs import NO_AGENT, AgentInputs, CaseInputs, agent_inputs, inputs_or_error
from spike.evals.trials.places import hidden_scratch_folder
from spike.evals.trials.trial import Trial, TrialOutput
from spike.evals.trials.workers import OnFinish, Workers
from spike.evidence.bundle.reading import AgentUsage, Evidence
from spike.judge.wording import first_cause
from spike.model.errors import CANNOT_RUN, KILL, BadData, Usage
from spike.model.frozen import frozen
from spike.model.serialization import encode
from spike.model.submission import Progress
from spike.model.text import counted, listing, suggestion
from spike.model.timebox import health_of
from spike.system.files import write_atomically

Entries = Mapping[str, Mapping[str, AgentInputs]]  # by agent, then by case


class EvalListener(Protocol):
    def progress(self, stage: str) -> None: ...

    def planned(self, trials: list[TrialResult], resumed: list[TrialResult]) -> None: ...

    def began(self, trial: TrialResult) -> None: ...

    def ended(self, trial: TrialResult, excerpt: str) -> None: ...


@frozen
class Participants:
    """Who takes part, and on which cases."""

    entries: Entries
    trials: int
    notes: list[str]


def choose_participants(suite: Suite, predictions: Predictions | None, wanted: list[str]) -> Participants:
    """`wanted`: the agents' names; none means all."""
    names, cases = [*(predictions or (agent.name for agent in suite.agents))], [case.id for case in suite.cases]
    if not names:
        raise BadData('The suite has no agents; add [agents.NAME] with command = ["my-agent", "{prompt}"].')
    for name in wanted:
        if name not in names:
            raise Usage(f"There is no agent {name!r}; {suggestion(name, names)}")
    if predictions is None:
        chosen = (agent for agent in suite.agents if agent.name in (wanted or names))
        return Participants(
            {a.name: dict.fromkeys(cases, agent_inputs(a, suite.folder)) for a in chosen}, suite.trials, []
        )
    entries = {
        model: {case: replace(NO_AGENT, patch=patches[case]) for case in cases if case in patches}
        for model, patches in predictions.items()
        if model in (wanted or names)
    }
    if not any(entries.values()):
        example = listing(sorted({case for model in entries for case in predictions[model]}))
        raise BadData(f"No prediction is for a case that is to run; they are for {example}. Import those rows first.")
    notes = [
        f"{model} has no prediction for {counted(len(cases) - len(own), 'case')}, which its rate leaves out."
        for model, own in entries.items()
        if len(own) < len(cases)
    ]
    strangers = sorted({case for model in entries for case in predictions[model]} - {*suite.all_ids})
    return Participants(entries, 1, notes + [f"The suite has no case for {listing(strangers)}."] * bool(strangers))


def evaluate(
    suite: Suite, participants: Participants, out: Path, workers: Workers, against: Path | None, listener: EvalListener
) -> Results:
    """The results hold every trial that the folder has finished, those of another part too."""
    earlier = read_results(against) if against else None
    with EvalFolder.opened(out) as folder, hidden_scratch_folder() as inputs_dir:
        trials = [*_plan(suite, participants, folder, inputs_dir, not workers.unconfined, listener.progress)]
        results = {trial.key: trial for trial in trials}
        hidden = (*answers_of_suite(suite), *results_near(out, against), inputs_dir)
        listener.planned(trials, [trial for trial in trials if not trial.is_due])

        def begin(planned: TrialResult) -> tuple[Trial, OnFinish]:
            listener.began(planned)
            inputs: CaseInputs = pickle.loads((inputs_dir / folder_name(planned.case)).read_bytes())
            agent = participants.entries[planned.agent][planned.case]
            return Trial(folder.run_id, inputs, agent, hidden, workers.unconfined), partial(keep, planned)

        def keep(planned: TrialResult, said: TrialOutput, evidence: Evidence | None) -> None:
            result = _result_of(planned, said, evidence)
            results[planned.key] = folder.keep(result, evidence, said.output)
            listener.ended(results[planned.key], said.excerpt)

        try:
            workers.run(folder.run_id, (begin(trial) for trial in trials if trial.is_due))
        finally:
            others = (each for each in folder.all_finished() if each.case in suite.all_ids and each.key not in results)
            summary = summarise([each for each in (*results.values(), *others) if not each.is_due])
            summary = replace(summary, against=compare(summary, earlier) if earlier else None)
            write_atomically(out / "results.csv", results_csv(summary))
            write_atomically(out / "report.html", results_html(summary).encode())
            for model in {trial.agent for trial in summary.trials if trial.resolved is not None}:
                report = run_report([trial for trial in summary.trials if trial.agent == model], suite.all_ids)
                write_atomically(out / f"{folder_name(model.replace('/', '__'))}.spike.json", report)
            write_atomically(out / "results.json", encode(summary))
    return summary


def exit_code(results: Results, threshold: float | None) -> int:
    rates = [agent.rate for agent in results.agents.values() if agent.rate is not None]
    if threshold is not None and any(rate < threshold for rate in rates):
        return KILL
    return CANNOT_RUN if any(agent.errors for agent in results.agents.values()) else 0


def _plan(
    suite: Suite, participants: Participants, folder: EvalFolder, inputs_dir: Path, is_guarded: bool, progress: Progress
) -> Iterator[TrialResult]:
    """Every trial, finished or not. Each case's inputs wait on disk until their turn."""
    for position, case in enumerate(suite.cases):
        agents = {name: own[case.id] for name, own in participants.entries.items() if case.id in own}
        if not agents:
            continue
        progress(f"Reading case {position + 1:,} of {len(suite.cases):,}")
        inputs = inputs_or_error(case)
        digest, error = (None, inputs) if isinstance(inputs, str) else (inputs.digest, None)
        (inputs_dir / folder_name(case.id)).write_bytes(pickle.dumps(inputs))
        for number, (name, agent) in product(range(1, participants.trials + 1), agents.items()):
            planned = TrialResult(name, case.id, number, "error", f"{digest}-{agent.digest}", error=error)
            is_confined = bool(case.settings.sandbox) or (is_guarded and agent.is_finished_work)
            planned = replace(planned, sandbox=is_confined, answers_hidden=is_guarded)
            finished = folder.finished(*planned.key)
            if finished and digest and finished.inputs != planned.inputs:
                changed = f"Case {case.id} or agent {name} has changed since {folder.path} was begun"
                raise Usage(f"{changed}; choose a new --out, and compare with --against.")
            if not finished and digest and agent.patch is not None and not agent.patch.strip():
                finished = folder.keep(_refused(planned, "empty-diff", "The patch is empty."), None)
            yield finished or planned


def _refused(planned: TrialResult, cause: str, detail: str) -> TrialResult:
    return replace(planned, outcome="kill", reasons=[cause], cause=cause, detail=detail, resolved=False)


def _result_of(planned: TrialResult, said: TrialOutput, evidence: Evidence | None) -> TrialResult:
    if evidence is None and said.refusal:
        return _refused(planned, "patch-does-not-apply", said.refusal)
    if evidence is None:
        return replace(planned, error=said.error)
    verdict, steps, agent = evidence.verdict, evidence.facts.submission.steps, evidence.agent
    account = agent.account if agent else AgentUsage()
    spent = {name: getattr(account, name) for name in ("turns", "input_tokens", "output_tokens", "cost_usd")}
    cause = first_cause(verdict.reasons)
    return replace(
        planned,
        outcome=verdict.verdict,
        reasons=verdict.reasons,
        warnings=verdict.warnings,
        time_to_green=health_of(steps, evidence.task.base, evidence.close.judged).first_green,
        steps=len(steps),
        seconds=agent.seconds if agent else None,
        cause=cause,
        detail=next((row.detail for row in verdict.rules if row.id == cause), None),
        resolved=said.resolved,
        notes=said.notes,
        strength=verdict.strength,
        **spent,
    )
