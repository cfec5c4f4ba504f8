"""Finishing the examples that a verdict will show: each gets the names of its arguments, and a test that has passed.

The tests are added to the ends of their files, as a user would paste them, and run once, confined, on the change. That
run is only for show. No rule reads it, and whatever goes wrong in it costs no more than an example's test.
"""

from collections.abc import Mapping
from dataclasses import replace

from spike.checks.nearby.cases import Checkpoint, expected_json
from spike.checks.nearby.comparison import NearbyComparison
from spike.checks.nearby.examples import worth_showing
from spike.checks.nearby.naming import by_name
from spike.checks.nearby.record import Nearby, NearbyCase, Neighbour
from spike.judge.examination import Examination
from spike.languages.runners.base import Selection
from spike.languages.test_names import bare_name
from spike.languages.watching.orders import Preparation, RunContext
from spike.languages.watching.pasted_tests import Occasion, PastedTest
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.test_id import TestId
from spike.model.traces import Variant
from spike.model.values import from_json
from spike.room import time_limits
from spike.room.instrument import Instrument
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest

_LONGEST_TEST = 20_000  # characters


@frozen
class _Paster(Instrument):
    """Adds code to the ends of some files, for one run."""

    additions: Mapping[str, str]  # by file

    def prepare(self, context: RunContext) -> Preparation:
        files = {path: context.read(path) + code.encode(errors="replace") for path, code in self.additions.items()}
        return Preparation(files=files)

    def read(self, context: RunContext, results: Results) -> None:
        """Read nothing, since the runner's own results say which tests passed."""


def with_finished_examples(exam: Examination, nearby: Nearby) -> Nearby:
    """Fill in `by_name` and `code` for the inputs that are worth showing. Without any, nothing is run."""
    comparison = exam.kept_for_later(NearbyComparison)
    shown = worth_showing(nearby)
    if comparison is None or not shown:
        return nearby
    tests = [_test_for(comparison, case, neighbour, number) for number, (case, neighbour) in enumerate(shown, 1)]
    passing = _passing(exam, list(filter(None, tests)))

    finished = {}
    for (case, neighbour), test in zip(shown, tests, strict=True):
        named = by_name(exam, TestId(case.test).file, neighbour.input)
        finished[id(neighbour)] = replace(neighbour, by_name=named, code=test.code if test and test in passing else "")
    cases = [
        replace(case, neighbours=[finished.get(id(neighbour), neighbour) for neighbour in case.neighbours])
        for case in nearby.cases
    ]
    return replace(nearby, cases=cases)


def _test_for(comparison: NearbyComparison, case: NearbyCase, neighbour: Neighbour, number: int) -> PastedTest | None:
    variant = comparison.variants[neighbour.variant]
    checkpoint = _checkpoint_of(comparison, case, neighbour, variant)
    if checkpoint is None or checkpoint.key is None or not comparison.on_change.has_ended(variant):
        return None
    if TestId(variant.test).file in comparison.tests.stand_in_files:
        return None  # the project has no such file to paste it into
    source = comparison.tests.source
    occasion = Occasion(
        test=variant.test,
        assertion=checkpoint.key,
        number=number,
        earlier=checkpoint.earlier,
        inputs=checkpoint.inputs,
        varied=variant.inputs,
        usual_answer=from_json(expected_json(source, checkpoint)),
        before=neighbour.before.value,
        after=neighbour.after.value,
        error=neighbour.after.error,
        held=bool(neighbour.after.held),
    )
    test = source.example(occasion)
    return test if test and len(test.code) <= _LONGEST_TEST else None


def _checkpoint_of(
    comparison: NearbyComparison, case: NearbyCase, neighbour: Neighbour, variant: Variant
) -> Checkpoint | None:
    """Find the run of an assertion at which a variant showed what its record says."""
    for checkpoint in comparison.assertions:
        if checkpoint.test != variant.test:
            continue
        if comparison.tests.source.call(checkpoint.key, checkpoint.inputs) == case.input:
            result = comparison.on_change.steady_result(checkpoint, variant.number)
            if result and not result.differs_from(neighbour.after):
                return checkpoint
    return None


def _passing(exam: Examination, tests: list[PastedTest]) -> list[PastedTest]:
    """Run the pasted tests after their originals, and keep those that pass."""
    if not tests:
        return []
    additions: dict[str, str] = {}
    for test in tests:
        additions[test.file] = f"{additions.get(test.file, '')}\n\n{test.code}"
    names = [name for test in tests for name in (test.original, test.name)]
    request = RunRequest(
        label="nearby",
        tree=exam.change_with_tests,
        tests=Selection("files", list(additions), names=names),
        instruments=[_Paster(additions)],
        limit=time_limits.for_a_strangers_test(exam.task, exam.task.measured.test_seconds),
        confined=True,
    )
    try:
        outcomes = exam.room.run_tests(request).results.tests
    except (BuildFailed, CannotRun):
        return []

    def has_passed(test: PastedTest) -> bool:
        its_ids = [ran for ran in outcomes if ran.file == test.file and bare_name(ran) == test.name]
        return {outcomes[ran] for ran in its_ids} == {"passed"}

    return list(filter(has_passed, tests))
