"""Old tests that break only for cases which the change moves elsewhere, as from the valid names to the invalid ones.

Two things excuse such a test. Each of those cases is now in a test that goes from red to green. And the old test, with
just those cases cut out, passes on the change.
"""

import re
from typing import NamedTuple

from spike.checks.edited_tests.among_the_code import files_with_edited_tests
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages import is_readable
from spike.languages.syntax.moved_rows import Move, draws_on, moved_rows
from spike.languages.syntax.rows import Row
from spike.languages.watching import watching_of
from spike.languages.watching.scripts.words import TESTING_FUNCTIONS
from spike.model.paths import TEST
from spike.model.runs import RED, Results
from spike.model.test_id import TestId
from spike.model.values import text_of


class MovedCase(NamedTuple):
    """A row of the old tests, and the test that has it now and goes from red to green."""

    row: Row
    new_test: TestId

    @property
    def description(self) -> str:
        """A sentence on the move."""
        inputs = ", ".join(text_of(cell) for cell in self.row.inputs)
        return f"the case `{inputs}` moved from {' '.join([self.row.path, *self.row.table[-1:]])} to {self.new_test}"


@once
def moved_cases(facts: Facts) -> list[MovedCase]:
    """In a review, list the cases that the change moves into a test that fails without it."""
    runs = RedGreenRuns.of(facts)
    if not (facts.task.tests_from and runs.on_base and runs.on_change):
        return []
    turned_green = sorted(runs.on_change[0].results.passed() - runs.on_base[0].results.passed())
    cases: dict[Row, MovedCase] = {}
    for move in moved_rows(facts.changed(TEST) + files_with_edited_tests(facts)):
        takers = [test for test in turned_green if test.file in facts.pinned_sources and _takes(facts, test, move)]
        if takers:
            cases.setdefault(move.left, MovedCase(move.left, takers[0]))
    return list(cases.values())


@once
def failing_old_forms(facts: Facts) -> set[TestId]:
    """Find the tests that passed on the base, and that report a failure on the change as they were."""
    suite = SuiteRuns.of(facts)
    if not (suite.baseline and suite.on_change):
        return set()
    among_the_code = {test for run in SubmittedRuns.of(facts).old_forms_among_the_code for test in run.results.red()}
    return (lost_tests(facts) & set(suite.on_change[0].results.red())) | (
        among_the_code & suite.baseline.results.passed()
    )


@once
def tests_of_moved_cases(facts: Facts) -> set[TestId]:
    """Find the broken old tests that pass, or are gone, once the moved cases are cut out of them."""
    runs = SubmittedRuns.of(facts).without_moved_cases
    if not runs or runs[0].timed_out or runs[0].results.unreached():
        return set()
    results = runs[0].results
    failed_before = {*SuiteRuns.of(facts).on_change[0].results.red(), *failing_old_forms(facts)}
    # A case that is named by its position has another id now.
    in_doubt = {test.file for test in results.red() if test not in failed_before}
    return {test for test in failing_old_forms(facts) if test.file not in in_doubt and _is_mended(results, test)}


def _is_mended(results: Results, test: TestId) -> bool:
    if test in results.tests:
        return results.tests[test] == "passed"
    return test.file not in results.load_errors and any(outcome not in RED for outcome in results.tests.values())


def _takes(facts: Facts, test: TestId, move: Move) -> bool:
    """Tell whether a test that turns green is the one that has the moved case now."""
    source = facts.pinned_sources[test.file]
    # If neither its file nor its helpers changed, data alone made it red.
    is_red_by_data = not any(is_readable(change.path) for change in facts.changed(TEST))
    if not (draws_on(test, test.file, source, move.arrived) or (is_red_by_data and _spells(test, move.arrived))):
        return False
    if move.empties_its_table and test not in RedGreenRuns.of(facts).on_base[0].results.red():
        return False  # it may be the old test, loosened, in a file that merely does not load on the base
    if move.left.is_statement and not _call_the_same(facts, move.left, source):
        return False
    # Where each case is a test of its own, it must be this very case.
    declared = watching_of(test.file).declarations(test.file, source, [test])
    submitted = [other for run in SubmittedRuns.of(facts).as_submitted[:1] for other in run.results.tests]
    spelling = [other for other in submitted if other.file == test.file and _spells(other, move.arrived)]
    siblings = [
        other
        for other in spelling
        if declared.keys() & watching_of(test.file).declarations(test.file, source, [other]).keys()
    ]
    return test in siblings or not siblings


def _spells(test: TestId, row: Row) -> bool:
    return all(re.search(rf"(?<!\w){re.escape(text_of(cell))}(?!\w)", test.name) for cell in row.inputs)


def _call_the_same(facts: Facts, statement: Row, new_source: bytes) -> bool:
    """Tell whether the new test's file calls all that an old statement called. Else a value only happens to recur."""
    change = facts.change_to(statement.path)
    old = (change.old or b"")[statement.start : statement.end] if change else b""
    called = {name.decode() for name in re.findall(rb"(\w+)\(", old)}
    return all(TESTING_FUNCTIONS.fullmatch(name) or f"{name}(".encode() in new_source for name in called)
