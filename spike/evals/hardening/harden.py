"""Hardening each case: challenge its patches, keep the tests that its solution passes, and judge the patches again.

A challenger is a command, usually a model, that writes counter-tests against a patch. All of the work is done by
trials, as for predictions, so the patches' code is confined and the challenger cannot read the answers.
"""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spike.checks.counter_tests.check import counter_test_failing
from spike.checks.counter_tests.record import WRITTEN, CounterTestResults
from spike.evals.cases.writing import SuiteFile
from spike.evals.hardening.patches import ShippedPatch, shipped_patches
from spike.evals.hardening.store import ChallengedPatch, HardenedTests
from spike.evals.hardening.vetting import Files, count_tests, new_part, passing_part
from spike.evals.suites.answers import answers_of_suite, results_near
from spike.evals.suites.case import Case
from spike.evals.suites.suite import Suite
from spike.evals.trials.archives import pack
from spike.evals.trials.inputs import NO_AGENT, CaseInputs, inputs_or_error, packed_counter_tests
from spike.evals.trials.trial import Trial, new_run_id
from spike.evals.trials.workers import Chain, Ended, Workers
from spike.evidence.bundle.reading import Evidence
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.submission import Progress

_RUNS_ON_THE_SOLUTION = 2  # the second is of the files as they will be stored


@frozen
class NowKilled:
    """A trial that shipped, and that the case's counter-tests would now kill."""

    agent: str
    trial: int
    results: str  # the folder that holds it
    tests: list[str]


@dataclass
class HardenedCase:
    """What hardening did for one case. `--json` prints these."""

    case: str
    patches: int  # the distinct ones that shipped
    challenged: int = 0  # those that this run challenged
    added: int = 0  # tests
    cost_usd: float | None = None  # as the challenger reported it
    killed: list[NowKilled] = field(default_factory=list)
    passed_over: str | None = None  # why the case cannot be hardened
    errors: list[str] = field(default_factory=list)  # the work that is left for another run, and why


class _Unfinished(Exception):
    """A step for one patch gave no answer, so the next run must try it again."""


def harden(
    suite: Suite, results: Sequence[Path], workers: Workers, report: Callable[[HardenedCase], None], progress: Progress
) -> list[HardenedCase]:
    """Harden each case that has a patch which shipped in these results. `report` is called as each is done."""
    patches = shipped_patches(results)
    cases = [case for case in suite.cases if case.id in patches]
    if patches and not patches.keys() & suite.all_ids:
        raise Usage(f"No trial in those results is of a case in {suite.path.name}; give the suite that they came from.")
    if lacking := next((case for case in cases if not case.settings.challenger), None):
        raise Usage(f"Case {lacking.id} has no challenger; give --challenger a command, or claude, codex or gemini.")

    run_id = new_run_id()
    answers = (*answers_of_suite(suite), *(path for folder in results for path in results_near(folder, None)))
    trials = _TrialMaker(run_id, answers, workers.unconfined)
    with SuiteFile.opened(suite.path) as file:
        hardeners = [_Hardener(case, patches[case.id], HardenedTests(file, case), trials, progress) for case in cases]
        workers.run_chains(run_id, (hardener.steps(report) for hardener in hardeners))
    return [hardener.done for hardener in hardeners]


@frozen
class _TrialMaker:
    """What all the trials of one run have in common."""

    run_id: str
    answers: tuple[Path, ...]
    unconfined: bool

    def judging(self, patch: bytes, case: CaseInputs) -> Trial:
        return Trial(
            self.run_id, case, replace(NO_AGENT, patch=patch), answers=self.answers, unconfined=self.unconfined
        )


class _Hardener:
    """The work on one case. Each method that yields a trial is resumed with what came of it."""

    def __init__(
        self, case: Case, patches: list[ShippedPatch], store: HardenedTests, trials: _TrialMaker, progress: Progress
    ) -> None:
        self.done = HardenedCase(case.id, patches=len(patches))
        self._case = case
        self._patches = patches
        self._store = store
        self._trials = trials
        self._progress = progress

    def steps(self, report: Callable[[HardenedCase], None]) -> Chain:
        inputs = inputs_or_error(self._case) if self._case.solution else None
        if inputs is None:
            self.done.passed_over = "it has no solution, which alone can show that a test is right"
        elif isinstance(inputs, str):
            self.done.errors.append(inputs)
        else:
            for step in (self._challenge, self._judge_again):
                for patch in self._patches:
                    try:
                        yield from step(patch, inputs)
                    except _Unfinished as why:
                        self.done.errors.append(f"The patch of {patch.trials[0].agent}: {why}")
        report(self.done)

    def _challenge(self, patch: ShippedPatch, inputs: CaseInputs) -> Chain:
        """Have tests written against a patch, unless that has been done, and keep those that are right and new."""
        if self._store.record_of(patch.id):
            return
        self._progress(f"Challenging the patch of {patch.trials[0].agent} for {inputs.id}")
        evidence = yield from self._judged(patch.file.read_bytes(), _for_the_challenger(inputs))
        task = evidence.task
        results = _results_in(evidence)
        if results.challenger and results.challenger.account.cost_usd is not None:
            self.done.cost_usd = (self.done.cost_usd or 0) + results.challenger.account.cost_usd
        if not any(test.has_passed or test.is_failing_so_far for test in results.tests):
            raise _Unfinished(_row_of(evidence))

        written = {name.removeprefix(WRITTEN): content for name, content in evidence.counter_tests().items()}
        files = new_part(written, self._store.files_apart_from(patch.id), task)
        for _ in range(_RUNS_ON_THE_SOLUTION):
            if files:
                evidence = yield from self._judged(inputs.solution or b"", _with_only_tests(inputs, _packed(files)))
                files = passing_part(files, _results_in(evidence).tests, task)
        self._store.keep(patch.id, files)
        self.done.challenged += 1
        self.done.added += count_tests(files, task)

    def _judge_again(self, patch: ShippedPatch, inputs: CaseInputs) -> Chain:
        """Find out whether the counter-tests that the case has by now kill a patch."""
        tests = packed_counter_tests(replace(self._case, hardened=self._store.folder))
        if tests is None:
            return
        case = _with_only_tests(inputs, tests)
        digest = sha256(case.digest.encode() + (inputs.solution or b""))
        record = self._store.record_of(patch.id)
        if record and record.judged_with == digest:
            killed_by = record.killed_by
        else:
            self._progress(f"Judging the patch of {patch.trials[0].agent} for {inputs.id} again")
            evidence = yield from self._judged(patch.file.read_bytes(), case)
            _results_in(evidence)
            summary = evidence.verdict.counter_tests
            is_killed = counter_test_failing.id in evidence.verdict.reasons
            killed_by = [test.test for test in summary.failing] if summary and is_killed else []
            if record:
                self._store.note(patch.id, ChallengedPatch(digest, killed_by))
        if killed_by:
            self.done.killed += [NowKilled(each.agent, each.trial, each.results, killed_by) for each in patch.trials]

    def _judged(self, patch: bytes, case: CaseInputs) -> Generator[Trial, Ended, Evidence]:
        """Judge a patch. The evidence can be read only until the next trial is yielded."""
        output, evidence = yield self._trials.judging(patch, case)
        if evidence is None:
            raise _Unfinished(output.error or output.refusal)
        return evidence


def _for_the_challenger(case: CaseInputs) -> CaseInputs:
    """Leave out of a case what neither decides whether the challenger is called, nor goes into its prompt."""
    settings = replace(case.settings, holdout=None, check=None, nearby=0)
    return replace(case, settings=settings, holdout=None, counter_tests=None, guard="row")


def _with_only_tests(case: CaseInputs, counter_tests: bytes) -> CaseInputs:
    """Reduce a case to its own tests and these counter-tests."""
    case = _for_the_challenger(case)
    settings = replace(case.settings, challenger=None, suite=None, no_suite=True, mutants=None, min_strength=None)
    return replace(case, settings=settings, counter_tests=counter_tests, pass_to_pass=None)


def _packed(files: Files) -> bytes:
    return pack({name: os.fsdecode(content) for name, content in files.items()})


def _results_in(evidence: Evidence) -> CounterTestResults:
    results = evidence.facts.record(CounterTestResults)
    if results is None:
        raise _Unfinished(_row_of(evidence))
    return results


def _row_of(evidence: Evidence) -> str:
    """Say what the verdict made of the counter-tests."""
    return next(row.detail for row in evidence.verdict.rules if row.id == counter_test_failing.id)
