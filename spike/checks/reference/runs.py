"""The runs of a solution that is known to be right. Nothing of its source may be kept, so its output is dropped."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from spike.checks.edited_tests.rules import is_test_file
from spike.checks.nearby.cases import answered, refused
from spike.checks.nearby.record import NOT_GIVEN, Result
from spike.checks.reference.call_recorder import CallRecorder, functions_in
from spike.checks.reference.record import Answers, ReferenceResults
from spike.checks.reference.rules import left_red
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.model.changes import Change
from spike.model.paths import TEST
from spike.model.runs import RED, Results, Run
from spike.model.text import code_line
from spike.model.traces import Call, Return
from spike.model.values import as_source, from_json, kind_of
from spike.room.request import RunRequest
from spike.room.room import BuildFailed
from spike.system.sandbox import why_unavailable

_LEAST_SECONDS = 4
_LONGEST_CALL = 200


def run_reference(exam: Examination) -> None:
    """It is asked only about tests that do not pass on the change."""
    with suppress(BuildFailed):
        if (suites := exam.runs_of("suite")) and _has_trouble(exam, suites[0].results):
            exam.progress("Running the suite on the reference")
            run_unseen(exam, "reference", "suite", exam.reference, SUITE)
            if left_red(exam.facts()):
                run_unseen(exam, "reference", "suite", exam.reference, SUITE)
                exam.run("suite", exam.change, SUITE).output = b""
        if exam.task.tests_from:
            _run_its_own_tests(exam)


def run_unseen(exam: Examination, label: str, subject: str, tree: str, tests: Selection) -> Results:
    """Keeps only the outcomes, and for the change how its tests fail."""
    run = exam.room.run_tests(RunRequest(label, tree, tests))
    kept = Results(run.results.started, run.results.tests, load_errors=dict.fromkeys(run.results.load_errors, ""))
    if subject == "change":
        kept = replace(kept, messages=run.results.messages, load_errors=run.results.load_errors)
    return exam.keep(Run(label, run.command, run.exit, run.seconds, run.timed_out, "", kept, subject)).results


def _has_trouble(exam: Examination, suite: Results) -> bool:
    lost = {test for run in exam.runs_of("baseline") for test in run.results.passed()} - suite.passed()
    return bool(lost or suite.load_errors or {*RED} & {*suite.tests.values()})


def _run_its_own_tests(exam: Examination) -> None:
    store, kinds, facts = exam.room.store, exam.task.path_kinds(), exam.facts()
    deltas = store.deltas(exam.task.base, exam.reference_as_written)
    own = {delta.path: delta.new for delta in deltas if kinds.of(delta.path) == TEST}
    if not (files := [path for path, entry in own.items() if entry and is_test_file(facts, path)]):
        return
    exam.progress("Running the reference's own tests")
    tests = Selection.of_files(files if exam.room.runner.selects_files else [])
    trees = {"change": exam.change, "reference": exam.reference, "base": exam.task.base}
    for side in ("change", "reference", "base", "change", "reference"):
        results = run_unseen(exam, "reference-tests", side, store.edited(trees[side], own), tests)
        if side == "change" and not (results.load_errors or {*RED} & {*results.tests.values()}):
            break


def compare_calls(exam: Examination) -> ReferenceResults:
    """What the changed Python functions return to the calls that the tests in the pinned files make."""
    task, facts, reference = exam.task, exam.facts(), exam.reference_with_tests
    functions = {change.path: names for change in facts.production if (names := [*_changed_functions(change)])}
    if not (functions and task.test_files and task.toolchain.name == "python") or why_unavailable():
        return ReferenceResults()
    exam.progress("Comparing what the changed functions return with the reference")
    tests, recorder = Selection.of_files(task.test_files), CallRecorder(functions)
    limit = max(facts.suite_seconds / 6, _LEAST_SECONDS) + 2 * task.measured.test_seconds

    def calls_on(tree: str) -> dict[Call, Result]:
        with suppress(BuildFailed):
            run = exam.room.run_tests(RunRequest("calls", tree, tests, [recorder], limit, confined=True))
            return {call: result for call, each in run.results.calls.items() if (result := _result(each))}
        return {}

    ours, theirs = calls_on(exam.change_with_tests), calls_on(reference)
    differing = [call for call in ours if call in theirs and not ours[call].is_like(theirs[call])]
    alike = len(ours.keys() & theirs.keys()) - len(differing)
    for tree, first in ((reference, theirs), (exam.change_with_tests, ours)):
        again = calls_on(tree) if differing else {}
        differing = [call for call in differing if call in again and again[call].is_like(first[call])]
    base = calls_on(exam.room.base_with_tests) if differing else {}
    found = [Answers(c.test, _shown(c), base.get(c, NOT_GIVEN), theirs[c], ours[c]) for c in differing]
    return ReferenceResults(found, alike)


def _changed_functions(change: Change) -> Iterator[str]:
    """Those that were there before: a new helper has no promise to keep."""
    if change.path.endswith(".py"):
        old = dict(functions_in(change.path, change.old))
        for name, node in functions_in(change.path, change.new):
            if name in old and old[name].text != node.text and not name.endswith("__hash__"):  # which may be any
                yield name


def _result(returned: Return) -> Result | None:
    value = from_json(returned.value)
    return refused(returned.error) if returned.error else None if kind_of(value) == "opaque" else answered(value, True)


def _shown(call: Call) -> str:
    arguments = from_json(call.arguments)
    listed = (as_source(each, python=True) for each in (arguments[1:] if kind_of(arguments) == "tuple" else ["..."]))
    return code_line(f"{call.function}({', '.join(listed)})", _LONGEST_CALL)
