"""Running tests on the reference, a solution that is known to be right and that the change's author must not see.

It is run only if some test does not pass on the change.
"""

from spike.checks.edited_tests.files import is_test_file
from spike.checks.reference.tests import old_tests_left_red
from spike.checks.reference.trees import reference_trees, run_without_messages
from spike.checks.suite.record import SuiteRuns
from spike.checks.suite.runs import run_suite_on_the_change
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.model.paths import TEST


def run_tests_on_the_reference(exam: Examination) -> None:
    """Run the suite on the reference if the change has trouble with it, and in a review the reference's own tests."""
    if _is_the_suite_in_trouble(exam):
        _run_the_suite(exam)
    if exam.task.tests_from:
        _run_its_own_tests(exam)


def _is_the_suite_in_trouble(exam: Examination) -> bool:
    """Tell whether any test of the suite fails on the change, does not load, or has gone missing."""
    suite = SuiteRuns.of(exam.facts)
    if not suite.on_change:
        return False
    results = suite.on_change[0].results
    passed_before = suite.baseline.results.passed() if suite.baseline else set()
    return bool(results.failures() or passed_before - results.passed())


def _run_the_suite(exam: Examination) -> None:
    exam.progress("Running the suite on the reference")
    reference = reference_trees(exam).with_old_tests
    run_without_messages(exam=exam, label="reference", subject="suite", tree=reference, tests=SUITE)
    if old_tests_left_red(exam.facts):
        # Once more on each side, so that a kill does not rest on chance.
        run_without_messages(exam=exam, label="reference", subject="suite", tree=reference, tests=SUITE)
        # The output is dropped. This copy of the project has held the reference by now, so the change could print it.
        run_suite_on_the_change(exam).output = b""


def _run_its_own_tests(exam: Examination) -> None:
    """Run the tests that came with the reference on the change. If any fails, run them on all three trees."""
    store = exam.room.store
    kinds = exam.task.path_kinds()
    deltas = store.deltas(exam.task.base, reference_trees(exam).as_written)
    its_files = {delta.path: delta.new for delta in deltas if kinds.of(delta.path) == TEST}
    test_files = [path for path, entry in its_files.items() if entry and is_test_file(exam.facts, path)]
    if not test_files:
        return

    exam.progress("Running the reference's own tests")
    tests = Selection.of_files(test_files) if exam.room.runner.selects_files else SUITE
    trees = {"change": exam.change, "reference": reference_trees(exam).with_old_tests, "base": exam.task.base}
    # The change and the reference run twice, so that a kill does not rest on chance.
    for side in ("change", "reference", "base", "change", "reference"):
        results = run_without_messages(
            exam=exam, label="reference-tests", subject=side, tree=store.edited(trees[side], its_files), tests=tests
        )
        if side == "change" and not results.failures():
            break
