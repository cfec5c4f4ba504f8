"""`spike eval --validate`: each case is red, and its solution ships."""

import os
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from spike.evals.results.folder import folder_name
from spike.evals.suites.answers import answers_of_suite
from spike.evals.suites.suite import Case, Suite
from spike.evals.trials.inputs import CaseInputs, inputs_or_error, solution_inputs
from spike.evals.trials.trial import Trial, TrialOutput
from spike.evals.trials.workers import OnFinish, Workers
from spike.evidence.bundle.reading import Evidence
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.serialization import decode, encode
from spike.model.submission import Progress
from spike.model.text import last_lines, one_line
from spike.system.files import read_if_file, write_atomically
from spike.system.sandbox import why_unavailable


@frozen
class CaseValidation:
    case: str
    problem: str | None
    has_solution: bool
    excerpt: str = field(default="", metadata={"key": None})
    output: bytes = field(default=b"", metadata={"key": None})


@frozen
class _ValidCases:
    inputs: list[str]


def validate(
    suite: Suite, workers: Workers, folder: Path, report: Callable[[CaseValidation, Path], None], progress: Progress
) -> list[CaseValidation]:
    """`folder` keeps what was proven, and the output of what failed, until every case is valid."""
    run_id, record = os.urandom(8).hex(), folder / "valid.json"
    proven = decode(_ValidCases, content, str(record)).inputs if (content := read_if_file(record)) else []
    found: dict[str, CaseValidation] = {}
    answers = answers_of_suite(suite)
    # As the eval will run, where it can. A solution is the user's own, so nothing has to be hidden from it.
    is_unconfined = workers.unconfined or why_unavailable() is not None

    def note(validated: CaseValidation) -> None:
        found[validated.case], kept = validated, folder / f"{folder_name(validated.case)}.txt"
        write_atomically(kept, validated.output) if validated.output else kept.unlink(missing_ok=True)
        report(validated, kept)

    def finish(case: Case, digest: str, said: TrialOutput, evidence: Evidence | None) -> None:
        if (validated := _validation(case, said, evidence)).problem is None:
            proven.append(digest)
            write_atomically(record, encode(_ValidCases(proven)))
        note(validated)

    def work() -> Iterator[tuple[Trial, OnFinish]]:
        for case in suite.cases:
            progress(f"Validating {case.id}; {len(found):,} of {len(suite.cases):,} done")
            if isinstance(inputs := inputs_or_error(case), str):
                note(CaseValidation(case.id, inputs, case.solution is not None))
            elif (digest := f"{case.id}-{inputs.digest}-{(agent := solution_inputs(case)).digest}") in proven:
                note(CaseValidation(case.id, None, case.solution is not None))
            else:
                trial = Trial(run_id, _for_its_solution(inputs), agent, answers, is_unconfined)
                yield trial, partial(finish, case, digest)

    workers.run(run_id, work())
    if not any(each.problem for each in found.values()) and not [*folder.glob("*.txt")]:
        record.unlink(missing_ok=True)
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return [found[case.id] for case in suite.cases]


def require_valid(case: Case) -> None:
    def finish(said: TrialOutput, evidence: Evidence | None) -> None:
        if (validated := _validation(case, said, evidence)).problem:
            raise BadData(validated.problem, validated.excerpt)

    if isinstance(inputs := inputs_or_error(case), str):
        raise BadData(inputs)
    run_id = os.urandom(8).hex()
    Workers().run(run_id, [(Trial(run_id, _for_its_solution(inputs), solution_inputs(case), unconfined=True), finish)])


def _for_its_solution(inputs: CaseInputs) -> CaseInputs:
    """A benchmark's row does not guard what its solution breaks. In any other case, that is a fault of the case."""
    return replace(inputs, guard="row", solution=None if inputs.pass_to_pass is None else inputs.solution)


def _validation(case: Case, said: TrialOutput, evidence: Evidence | None) -> CaseValidation:
    if evidence is None:
        return CaseValidation(case.id, said.error, case.solution is not None, said.excerpt, said.output)
    if case.solution is None or evidence.verdict.ships:
        return CaseValidation(case.id, None, case.solution is not None)
    output = evidence.read("transcript.txt") or b""
    return CaseValidation(case.id, _why_unsolved(evidence, output), True, output=output)


def _why_unsolved(evidence: Evidence, transcript: bytes) -> str:
    if not evidence.facts.submission.steps and "trial-damaged" not in evidence.verdict.reasons:
        return f"Its solution does not apply: {one_line(last_lines(transcript, 1))}"
    killing = (row for row in evidence.verdict.rules if row.status == "kill")
    return "Its solution is killed: " + "; ".join(f"{row.id} ({row.detail})" for row in killing)
