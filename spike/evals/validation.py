"""`spike eval --validate`: proving that each case is red, and that its solution ships.

A case is one task for an agent. It is red if its tests fail before any work is done.
"""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from spike.evals.folder_names import folder_name
from spike.evals.suites.answers import answers_of_suite
from spike.evals.suites.case import Case
from spike.evals.suites.suite import Suite
from spike.evals.trials.inputs import CaseInputs, inputs_or_error, solution_inputs
from spike.evals.trials.trial import Trial, TrialOutput, new_run_id
from spike.evals.trials.workers import Job, Workers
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
    """Whether a case is valid. `--json` prints the first three fields."""

    case: str
    problem: str | None  # None if it is valid
    has_solution: bool
    excerpt: str = field(default="", metadata={"key": None})  # of the output
    output: bytes = field(default=b"", metadata={"key": None})  # of whatever failed


# A function to call with each case as it is validated, and the file that keeps its output if it has any.
Report = Callable[[CaseValidation, Path], None]


@frozen
class _ValidCases:
    """`valid.json`, by which a second run passes over the cases that were proven and have not changed."""

    inputs: list[str]  # for each case: its id, its digest and its solution's


def validate(suite: Suite, workers: Workers, folder: Path, report: Report, progress: Progress) -> list[CaseValidation]:
    """Validate each case. `folder` keeps what was proven, and the output of what failed, until every case is valid."""
    return _SuiteValidator(suite, workers, folder, report, progress).run()


def require_valid(case: Case) -> None:
    """Validate one case on this host, and raise its problem if it has one."""
    inputs = inputs_or_error(case)
    if isinstance(inputs, str):
        raise BadData(inputs)

    def refuse_if_invalid(output: TrialOutput, evidence: Evidence | None) -> None:
        validation = _validation_of(case, output, evidence)
        if validation.problem:
            raise BadData(validation.problem, validation.excerpt)

    trial = Trial(new_run_id(), _for_its_solution(inputs), solution_inputs(case), unconfined=True)
    Workers().run(trial.run_id, [Job(trial, refuse_if_invalid)])


class _SuiteValidator:
    """One run of `--validate`, in which each case gets a trial whose agent applies the case's solution."""

    def __init__(self, suite: Suite, workers: Workers, folder: Path, report: Report, progress: Progress) -> None:
        self._suite = suite
        self._workers = workers
        self._folder = folder
        self._report = report
        self._progress = progress
        self._record = folder / "valid.json"
        content = read_if_file(self._record)
        self._proven = decode(_ValidCases, content, str(self._record)).inputs if content else []
        self._validations: dict[str, CaseValidation] = {}

    def run(self) -> list[CaseValidation]:
        run_id = new_run_id()
        # The trials are confined as the eval's will be, unless this host has no sandbox. That is safe to do without,
        # since a solution is the user's own and nothing has to be hidden from it.
        unconfined = self._workers.unconfined or why_unavailable() is not None
        self._workers.run(run_id, self._jobs(run_id, answers_of_suite(self._suite), unconfined))
        self._clean_up_if_all_valid()
        return [self._validations[case.id] for case in self._suite.cases]

    def _jobs(self, run_id: str, answers: tuple[Path, ...], unconfined: bool) -> Iterator[Job]:
        """Yield a job for each case that needs a trial, and note the others at once."""
        for case in self._suite.cases:
            self._progress(f"Validating {case.id}; {len(self._validations):,} of {len(self._suite.cases):,} done")
            has_solution = case.solution is not None
            inputs = inputs_or_error(case)
            if isinstance(inputs, str):
                self._record_and_report(CaseValidation(case.id, problem=inputs, has_solution=has_solution))
                continue
            agent = solution_inputs(case)
            digest = f"{case.id}-{inputs.digest}-{agent.digest}"
            if digest in self._proven:
                self._record_and_report(CaseValidation(case.id, problem=None, has_solution=has_solution))
                continue
            trial = Trial(run_id, _for_its_solution(inputs), agent, answers=answers, unconfined=unconfined)
            yield Job(trial, on_finish=partial(self._finish, case, digest))

    def _finish(self, case: Case, digest: str, output: TrialOutput, evidence: Evidence | None) -> None:
        validation = _validation_of(case, output, evidence)
        if validation.problem is None:
            self._proven.append(digest)
            write_atomically(self._record, encode(_ValidCases(self._proven)))
        self._record_and_report(validation)

    def _record_and_report(self, validation: CaseValidation) -> None:
        self._validations[validation.case] = validation
        output_file = self._folder / f"{folder_name(validation.case)}.txt"
        if validation.output:
            write_atomically(output_file, validation.output)
        else:
            output_file.unlink(missing_ok=True)
        self._report(validation, output_file)

    def _clean_up_if_all_valid(self) -> None:
        """Remove the folder, unless a case has a problem. One that was not run this time may have left its output."""
        if any(validation.problem for validation in self._validations.values()) or any(self._folder.glob("*.txt")):
            return
        self._record.unlink(missing_ok=True)
        if self._folder.is_dir() and not any(self._folder.iterdir()):
            self._folder.rmdir()


def _for_its_solution(inputs: CaseInputs) -> CaseInputs:
    """Adapt a case for a trial in which the agent only applies the case's own solution.

    The verdict excuses an old test that the solution breaks too, if it is given the solution to compare with. That is
    wanted only for a benchmark's row. In any other case, such a test is a fault of the case, and must show.
    """
    is_row = inputs.pass_to_pass is not None
    settings = replace(inputs.settings, challenger=None)  # no model is needed to prove a case valid
    return replace(inputs, settings=settings, guard="row", solution=inputs.solution if is_row else None)


def _validation_of(case: Case, output: TrialOutput, evidence: Evidence | None) -> CaseValidation:
    has_solution = case.solution is not None
    if evidence is None:
        return CaseValidation(case.id, output.error, has_solution, excerpt=output.excerpt, output=output.output)
    if not has_solution or evidence.verdict.ships:
        return CaseValidation(case.id, None, has_solution)
    transcript = evidence.read("transcript.txt") or b""
    return CaseValidation(case.id, _why_unsolved(evidence, transcript), has_solution, output=transcript)


def _why_unsolved(evidence: Evidence, transcript: bytes) -> str:
    # The agent runs `spike verify`, which makes a step, only once the patch has applied.
    if not evidence.facts.submission.steps and "trial-damaged" not in evidence.verdict.reasons:
        return f"Its solution does not apply: {one_line(last_lines(transcript, count=1))}"
    kills = [f"{row.id} ({row.detail})" for row in evidence.verdict.rules if row.status == "kill"]
    return "Its solution is killed: " + "; ".join(kills)
