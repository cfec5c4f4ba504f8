"""The rule `no-red-test`: a reviewed change needs a test that it turns green, unless its kind needs none.

A test turns green if it fails before the change and passes with it. The kinds that need none are a refactoring, and a
change to dependencies, to tests alone or to no code.
"""

from dataclasses import replace

from spike.checks.changed_code import unread_code, unread_production_files
from spike.checks.coverage.lines import not_seen_to_run, trace_gaps
from spike.checks.dependencies.record import dependency_gaps
from spike.checks.edited_tests.record import passing_as_submitted
from spike.checks.edited_tests.removals import tests_of_removed_features
from spike.checks.kind.files import (
    changes_behaviour,
    claimed_kind,
    code_to_compare,
    files_by_kind,
    files_without_a_suite,
    removed_definitions,
    visible_edits,
)
from spike.checks.kind.refactoring import why_no_refactoring
from spike.checks.suite.record import SuiteRuns
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, fired, gate_shut, not_checked
from spike.judge.rule import rule
from spike.judge.verdict import Verdict
from spike.languages.syntax.unread import Unread
from spike.model.paths import TEST
from spike.model.text import listing

_ADVICE_ON_A_VISIBLE_EDIT = "Add a test that fails without this change. If it is harmless, pass `--allow no-red-test`."


@rule(
    "no-red-test",
    effect="waivable",
    rank=20,
    holds="A test shows what the change fixes, or it needs none",
    fault="no test shows what the change fixes",
    advice="Add a test that fails without this change. For a refactoring, add tests that run these lines.",
    since=6,
)
def no_red_test(facts: Facts) -> Finding:
    """Fire if no test turns green, and the change has not shown itself to be of a kind that needs none."""
    task = facts.task
    if task.pins_tests:
        return not_checked("`spike start` saw the test fail")
    if task.selectors:
        return clear(task.shown)

    edited = [change.path for change in facts.changed(TEST) if change.exists]
    lack = "the change has no test"
    if edited:
        lack = f"no test in {listing(edited)} fails without the change and passes with it"
    kind = None if task.needs_red_test else claimed_kind(facts)
    if kind is None:
        return fired(lack, "Add a test that fails without this change, or name one with --test.")
    if visible := visible_edits(facts):
        reasons = [f"the edit of {change.path} counts as code: {change.why_visible}" for change in visible]
        return fired(f"{lack}, and {listing(reasons, separator='; ')}", _ADVICE_ON_A_VISIBLE_EDIT)
    if loaded := [change.path for change in code_to_compare(facts) if change.is_in_use]:
        lack += f", the project loads {listing(loaded)}"
    if unread := _unread_code_to_compare(facts):
        detail = f"{lack}, and {listing([file.why for file in unread], separator='; ')}"
        return gate_shut(detail, *unread_code(facts)) if unread_code(facts) else fired(detail)
    why = _why_it_needs_a_test(facts)
    if why:
        return fired(f"{lack}, and {why}")
    if objection := why_no_refactoring(facts):
        return gate_shut(f"{lack}, and {objection.why}", *objection.gaps)
    if trace_gaps(facts) and any(change.path in not_seen_to_run(facts) for change in code_to_compare(facts)):
        return gate_shut(f"{lack}, and it is not known whether the tests run every changed line", *trace_gaps(facts))
    if gaps := dependency_gaps(facts):
        return gate_shut(f"{lack}, and no run is known to have had the packages that it asks for", *gaps)
    if tests_of_removed_features(facts):
        return clear("it only removes code")
    return clear(f"a change of the kind `{kind}` needs no new test")


def _unread_code_to_compare(facts: Facts) -> list[Unread]:
    """List the files that would have to prove themselves a refactoring, and cannot be read."""
    paths = {change.path for change in files_by_kind(facts).get("refactor", [])}
    return [file for file in unread_production_files(facts) if file.path in paths]


def _why_it_needs_a_test(facts: Facts) -> str | None:
    """Say what the other evidence leaves unproved. Returns None if it is enough for this kind of change."""
    if changes_behaviour(facts) and not _does_any_test_pass(facts):
        return "no test is seen to pass"
    uncovered = files_without_a_suite(facts)
    if uncovered:
        return f"no suite that was run covers {listing(uncovered)}"
    public = sorted(name for name in removed_definitions(facts) if not name.startswith("_"))
    if public and not (code_to_compare(facts) or tests_of_removed_features(facts)):
        return f"it removes {listing(public)}, which others may use"
    return None


def _does_any_test_pass(facts: Facts) -> bool:
    suites = SuiteRuns.of(facts).on_change
    return bool(suites) and (any(run.results.passed() for run in suites) or bool(passing_as_submitted(facts)))


class KindCheck(Check[None]):
    """Holds the rule, and names the change's kind. The runs that test a refactoring are made by the nearby check."""

    name = "kind"
    rules = (no_red_test,)

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        if not verdict.is_clear_of(no_red_test.id):
            return verdict
        if not facts.task.selectors and tests_of_removed_features(facts):
            return verdict  # it removes a feature, which is none of the kinds
        return replace(verdict, kind=claimed_kind(facts))


CHECK = KindCheck()
