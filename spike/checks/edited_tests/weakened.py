"""The rule `tests-weakened`: the change deletes an old test, switches it off, or makes it assert less.

A test's old form is the test as it was before the change. A sign is a sentence about one test that may have been
weakened. In a watched run, each assertion reports what it compared.
"""

from spike.checks.diff import RESTORE_ADVICE
from spike.checks.edited_tests.among_the_code import (
    broken_among_the_code,
    is_about,
    old_tests_among_the_code,
    rewritten_doctests,
    unbroken_among_the_code,
)
from spike.checks.edited_tests.assertion_diff import strictness, weakened
from spike.checks.edited_tests.expectations import (
    ALLOW_ADVICE,
    EXPECTATION_CHANGED,
    advice_on_expectations,
    rewritten_inline_tests,
)
from spike.checks.edited_tests.files import changed_doctests, edits_of_tests, watchable_test_files
from spike.checks.edited_tests.gaps import (
    gaps_in_both_forms,
    submitted_gaps,
    unloaded_old_forms,
    unread_test_files,
    unread_tests,
)
from spike.checks.edited_tests.harmless import costs_nothing, costs_nothing_here, has_passed_in_its_old_form
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.edited_tests.replacements import excused_tests, is_loosened
from spike.checks.kind.files import claimed_kind
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns, baseline_gaps
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, not_checked
from spike.judge.rule import rule
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.declared_tests import DeclaredTest
from spike.languages.syntax.kept_tests import keeps_its_checks
from spike.languages.syntax.readers import EditedTest
from spike.languages.syntax.single_tests import declared_tests
from spike.languages.test_names import bare_name, is_doctest
from spike.model.paths import PRODUCTION, TEST
from spike.model.test_id import TestId, files_of
from spike.model.text import listing


@rule(
    "tests-weakened",
    effect="waivable",
    rank=100,
    holds="No other test was weakened",
    fault="other tests were weakened",
    advice=f"{RESTORE_ADVICE} {ALLOW_ADVICE}",
    advice_in_a_review="Put these tests back, or pass --allow tests-weakened.",
    since=6,
)
def tests_weakened(facts: Facts) -> Finding:
    """Fire if an old test was deleted, switched off or made to assert less."""
    gaps = unread_tests(facts) + baseline_gaps(facts)
    if _unexcused_edits(facts):
        gaps += submitted_gaps(facts)
    compared = {change.path for change in watchable_test_files(facts)}
    in_question = compared & {edit.path for edit in _unexcused_edits(facts)}
    if in_question:
        gaps += gaps_in_both_forms(facts) + unloaded_old_forms(facts, in_question)
    return _weigh_the_edits(facts).lacking(*gaps)


def _weigh_the_edits(facts: Facts) -> Finding:
    seen = edits_of_tests(facts)
    edits = _edits_that_may_weaken(facts)
    doctests = [
        doctest.description
        for doctest in changed_doctests(facts)
        if not (doctest.only_expectations_changed and facts.task.may_change_expectations)
    ]
    signs = [*seen.certain, *(edit.said for edit in edits), *doctests]
    if facts.task.tests_from:
        harmless = {edit.said for edit in (*seen.skipped, *edits) if costs_nothing(facts, edit)}
        signs = [sign for sign in signs if sign not in harmless and not _is_about_a_rewritten_doctest(facts, sign)]
    if not signs:
        unread = sorted({*seen.unread, *(file.path for file in unread_test_files(facts))})
        return not_checked(f"spike cannot read the tests in {listing(unread)}") if unread else clear()
    if facts.task.pins_tests:
        return finding_from(signs, advice=advice_on_expectations(facts))
    return _in_a_review(facts, signs, [edit for edit in (*seen.skipped, *edits) if edit.said in signs])


def _is_about_a_rewritten_doctest(facts: Facts, sign: str) -> bool:
    """Tell whether a sign is of a doctest, in a file whose broken doctests all asserted the bug."""
    paths = set(files_of(rewritten_doctests(facts)))
    paths -= set(files_of(filter(is_doctest, broken_among_the_code(facts) - rewritten_doctests(facts))))
    return " doctest " in sign and any(is_about(sign, path) for path in paths)


def _unexcused_edits(facts: Facts) -> list[EditedTest]:
    excused = {(test.file, bare_name(test)) for test in excused_tests(facts) - unbroken_among_the_code(facts)}
    rewritten = rewritten_inline_tests(facts)
    edits = [edit for edit in edits_of_tests(facts).edited if edit not in rewritten]
    return [edit for edit in edits if (edit.path, edit.name) not in excused]


def _edits_that_may_weaken(facts: Facts) -> list[EditedTest]:
    """List the edited tests that are not excused, and not shown to assert all that they did."""
    is_an_early_hint = not facts.runs  # `spike verify` asks with the source alone
    if is_an_early_hint and EXPECTATION_CHANGED in facts.task.options.allow:
        return []
    edits = _unexcused_edits(facts)

    runs = SubmittedRuns.of(facts)
    watches = [run.results.watch for run in (*runs.watched_old_form, *runs.watched_new_form)]
    both_forms = (watches[0], watches[1]) if len(watches) == 2 and watches[0] and watches[1] else None
    files = watchable_test_files(facts)
    is_a_guess = is_an_early_hint or bool(gaps_in_both_forms(facts))  # then only the source can be compared
    if not (files and edits and (both_forms or is_a_guess)):
        return edits

    compared = {change.path for change in files}
    # Each is a path with a test's name, or with None for an assertion outside any test, which may serve them all.
    asserting_less = weakened(files, None if is_a_guess else both_forms, {(edit.path, edit.name) for edit in edits})
    return [
        edit
        for edit in edits
        if edit.path not in compared or (edit.path, edit.name) in asserting_less or (edit.path, None) in asserting_less
    ]


def _in_a_review(facts: Facts, signs: list[str], edits: list[EditedTest]) -> Finding:
    """Weigh the signs for a finished change. People reshape tests all the time, so most only warn.

    `edits` are the tests that the signs are about, except for doctests.
    """
    if _may_hide_a_break(facts, signs):
        return finding_from(signs, advice="Keep these tests, or give each a new form that fails on the old code.")
    reshaped = {edit.said for edit in edits if edit not in edits_of_tests(facts).skipped and _is_as_strict(facts, edit)}
    weaker = [sign for sign in signs if sign not in reshaped]
    unproved = {edit.said for edit in edits if costs_nothing_here(facts, edit)}
    proved = [sign for sign in weaker if sign not in unproved]
    if proved and not facts.task.needs_red_test and claimed_kind(facts) == "tests":
        return finding_from(proved, advice="Keep what these tests check, or pass --allow tests-weakened.")
    advice = "Check that nothing goes untested from now on."
    if all(has_passed_in_its_old_form(facts, edit) for edit in edits):
        otherwise = "the old forms of edited tests still pass"
        return finding_from(suspect=weaker, otherwise=otherwise, advice=f"Their old forms still pass. {advice}")
    return finding_from(suspect=weaker, otherwise="the edited tests have as many assertions as they had", advice=advice)


def _may_hide_a_break(facts: Facts, signs: list[str]) -> bool:
    """Tell whether the old form of an edited test fails on the change, or could not be run on it."""
    if not SuiteRuns.of(facts).on_change:
        return True
    rewritten = {(edit.path, edit.name) for edit in rewritten_inline_tests(facts)}
    broken = broken_among_the_code(facts) - excused_tests(facts) - rewritten_doctests(facts)
    in_doubt = files_of(test for test in broken if (test.file, bare_name(test)) not in rewritten)
    tried = files_of(old_tests_among_the_code(facts))
    in_doubt += [change.path for change in facts.changed(PRODUCTION) if change.path not in tried]
    if any(is_about(sign, path) for path in in_doubt for sign in signs):
        return True
    for path in files_of(lost_tests(facts) - excused_tests(facts)):
        change = facts.change_to(path)
        if change and (change.kind == TEST or syntax_or_default(path).has_tests_among_code):
            return True
    return False


def _is_as_strict(facts: Facts, edit: EditedTest) -> bool:
    """Tell whether an edited test still runs, and has as many and as exact assertions as it had."""
    for run in SubmittedRuns.of(facts).as_submitted:
        skipped = [test for test, outcome in run.results.tests.items() if outcome == "skipped"]
        if any(test.file == edit.path and bare_name(test) == edit.name for test in skipped):
            return False
    change = facts.change_to(edit.path)
    if change is None:
        return False
    if change not in watchable_test_files(facts):
        old_tests, new_tests = (_tests_named(edit, source) for source in (change.old, change.new))
        return len(old_tests) == len(new_tests) > 0 and all(map(keeps_its_checks, old_tests, new_tests))
    had_assertions = strictness(edit.path, change.old, edit.name).comparisons > 0
    test = TestId.of(edit.path, edit.name)
    return had_assertions and not is_loosened(facts, test, test)


def _tests_named(edit: EditedTest, source: bytes | None) -> list[DeclaredTest]:
    return [test for test in declared_tests(edit.path, source or b"") if test.last_name == edit.name]
