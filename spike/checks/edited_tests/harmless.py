"""Which of a reviewed change's edits to old tests are seen to cost nothing, or nothing on this machine.

A test's old form is the test as it was before the change.
"""

from spike.checks.edited_tests.assertion_diff import asserts_nothing
from spike.checks.edited_tests.record import SubmittedRuns, subject_for
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.platform_skips import only_gains_skips, skips_only_by_platform
from spike.languages.syntax.readers import EditedTest
from spike.languages.watching import watching_of
from spike.model.paths import PRODUCTION
from spike.model.runs import Outcome, Run

_DID_NOT_RUN = {"skipped", "xfailed"}


def costs_nothing(facts: Facts, edit: EditedTest) -> bool:
    """Tell whether a deleted test has a duplicate, a skip is for another platform, or a skipped test now runs."""
    if any(subject_for([edit]) in run.subject.splitlines() for run in SubmittedRuns.of(facts).of_duplicates):
        return True
    if _outcomes_now(facts, edit) != {"passed"}:
        return False
    return _was_skipped(facts, edit) or _is_skipped_by_platform(facts, edit)


def costs_nothing_here(facts: Facts, edit: EditedTest) -> bool:
    """Tell whether a test gains only a skip that does not apply here, or checked nothing here before either."""
    if _was_skipped(facts, edit) or _skips_where_it_asserted_nothing(facts, edit):
        return True
    if _outcomes_now(facts, edit) == {"passed"}:
        return _only_gains_skips(facts, edit)
    on_base = _outcomes(SuiteRuns.of(facts).baselines, edit)
    return bool(on_base) and "passed" not in on_base and _is_skipped_by_platform(facts, edit)


def has_passed_in_its_old_form(facts: Facts, edit: EditedTest) -> bool:
    """Tell whether a run on the change showed the old form of an edited test to pass."""
    runs = SubmittedRuns.of(facts)
    if _is_among_the_code(facts, edit):
        return _outcomes(runs.old_forms_among_the_code, edit) == {"passed"}
    outcomes = _outcomes([*SuiteRuns.of(facts).on_change[-1:], *runs.old_form_by_name], edit)
    return outcomes - _DID_NOT_RUN == {"passed"}


def _was_skipped(facts: Facts, edit: EditedTest) -> bool:
    on_base = _outcomes(SuiteRuns.of(facts).baselines, edit)
    return bool(on_base) and on_base <= _DID_NOT_RUN


def _skips_where_it_asserted_nothing(facts: Facts, edit: EditedTest) -> bool:
    """Tell whether a skip for this platform takes the place of a test's own way round its assertions."""
    change = facts.change_to(edit.path)
    if not (change and skips_only_by_platform(change) and _outcomes_now(facts, edit) == {"skipped"}):
        return False
    watches = [run.results.watch for run in SubmittedRuns.of(facts).watched_old_form if not run.timed_out]
    return any(watch and asserts_nothing(edit.path, change.old, edit.name, watch) for watch in watches)


def _is_skipped_by_platform(facts: Facts, edit: EditedTest) -> bool:
    change = facts.change_to(edit.path)
    return change is not None and skips_only_by_platform(change) and _only_gains_skips(facts, edit)


def _only_gains_skips(facts: Facts, edit: EditedTest) -> bool:
    change = facts.change_to(edit.path)
    return change is not None and only_gains_skips(syntax_or_default(edit.path).tests, change, edit.name)


def _is_among_the_code(facts: Facts, edit: EditedTest) -> bool:
    change = facts.change_to(edit.path)
    return change is not None and change.kind == PRODUCTION


def _outcomes_now(facts: Facts, edit: EditedTest) -> set[Outcome]:
    runs = SuiteRuns.of(facts).on_change if _is_among_the_code(facts, edit) else SubmittedRuns.of(facts).as_submitted
    return _outcomes(runs[:1], edit)


def _outcomes(runs: list[Run], edit: EditedTest) -> set[Outcome]:
    """Collect how the cases of a test ended in these runs."""
    watching = watching_of(edit.path)
    return {
        outcome
        for run in runs
        for test, outcome in run.results.tests.items()
        if test.file == edit.path and watching.is_declared_as(test, edit.name)
    }
