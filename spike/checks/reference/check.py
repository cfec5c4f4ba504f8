"""The check that compares a change with the reference, a solution that is known to be right."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.kind.files import is_worth_comparing
from spike.checks.nearby.evidence import gaps_in_nearby_inputs
from spike.checks.nearby.record import Nearby
from spike.checks.red_green.record import has_built, has_passed
from spike.checks.reference.record import ReferenceResults, ReferenceRuns, summary_of
from spike.checks.reference.section import reference_section
from spike.checks.reference.summary import ALL_DIFFER, BREAKS, LEAVES_UNFIXED
from spike.checks.reference.tests import gaps_in_the_references_tests, its_tests_left_red, old_tests_left_red
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, not_checked, suspect
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import Condition, FailureOutput, rule
from spike.judge.section import Section
from spike.judge.verdict import Verdict
from spike.model.text import counted

if TYPE_CHECKING:
    from spike.judge.examination import Examination

_WITH_A_REFERENCE = Condition(lambda facts: ReferenceResults in facts.observations, "there is no reference")
_MEANING_IN_WORDS = {
    BREAKS: "The base agrees with the reference, so the change breaks what worked.",
    LEAVES_UNFIXED: "The base agrees with the change, so it leaves unfixed what the reference fixes.",
    ALL_DIFFER: "The base agrees with neither.",
}


@rule(
    "reference-test-failing",
    effect="waivable",
    rank=120,
    holds="Each test that the reference fixes passes",
    fault="a test that the reference fixes still fails",
    advice="Fix the rest of the bug, so that these tests pass too.",
    applies=_WITH_A_REFERENCE,
    since=4,
    output=FailureOutput(labels=("reference-tests", "suite")),
)
def reference_test_failing(facts: Facts) -> Finding:
    """Fire if a test that the reference makes pass does not pass on the change."""
    failing = old_tests_left_red(facts) | its_tests_left_red(facts)
    signs = [f"{test} passes with the reference, but with the change it {why}" for test, why in sorted(failing.items())]
    finding = finding_from(signs, otherwise="no test that the reference turns green stays red")
    return finding.lacking(*gaps_in_the_references_tests(facts))


@rule(
    "differs-from-reference",
    effect="warning",
    rank=370,
    holds="Other inputs give the reference's results",
    fault="some results differ from the reference's",
    advice="Check which result is right; two right solutions may differ.",
    applies=_WITH_A_REFERENCE,
    since=6,
)
def differs_from_reference(facts: Facts) -> Finding:
    """Fire if the change and the reference give different results for some input."""
    results = facts.record(ReferenceResults) or ReferenceResults()
    summary = summary_of(results)
    gaps = [*results.gaps, *(gaps_in_nearby_inputs(facts) if _compares_inputs(facts) else ())]
    if not summary.tried:
        return not_checked(results.why_not or "no input gave a steady result on both").lacking(*gaps)
    if not summary.examples:
        return clear(f"{counted(summary.tried, 'input')} gave the reference's results").lacking(*gaps)
    example = summary.examples[0]
    difference = f"`{example.input}` gives `{example.change}`, and with the reference `{example.reference}`."
    return suspect(f"{difference} {_MEANING_IN_WORDS[example.meaning]}")


class ReferenceCheck(Check[ReferenceResults]):
    """Gives the reference the tests and the inputs that the change was given."""

    name = "reference"
    rules = (reference_test_failing, differs_from_reference)
    runs = ReferenceRuns
    record = ReferenceResults
    needs_a_working_change = False  # so that a verdict on a test that hangs still says that it had a reference
    summary_key = "reference"
    summary_since = 6

    def observe(self, exam: "Examination") -> ReferenceResults | NotApplicable:
        if exam.replayed:
            return _as_recorded(exam, exam.replayed)
        if not (exam.submission.reference and has_built(exam.facts)):
            return NOT_APPLICABLE
        from spike.checks.reference.inputs import compare_calls, compare_nearby_inputs, with_named_examples
        from spike.checks.reference.runs import run_tests_on_the_reference

        nearby = compare_nearby_inputs(exam)
        calls = compare_calls(exam) if _compares_inputs(exam.facts) else ReferenceResults()
        if has_passed(exam.facts) or not exam.task.selectors:
            run_tests_on_the_reference(exam)
        results = ReferenceResults(
            inputs=nearby.inputs + calls.inputs,
            alike=calls.alike,
            why_not=_why_no_nearby_inputs(exam.facts),
            gaps=nearby.gaps + calls.gaps,
        )
        return with_named_examples(exam, results)

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        results = facts.record(ReferenceResults)
        return replace(verdict, reference=summary_of(results)) if results else verdict

    def section(self, verdict: Verdict) -> Section | None:
        return reference_section(verdict.reference) if verdict.reference else None

    def replay_note(self, recorded: Facts, again: Facts) -> str | None:
        if recorded.record(ReferenceResults):
            return "No bundle holds the reference, so what it did is taken as recorded."
        return None


def _as_recorded(exam: "Examination", replayed: Facts) -> ReferenceResults | NotApplicable:
    """Take what the reference did as given, since no bundle holds the reference itself."""
    results = replayed.record(ReferenceResults)
    if results is None:
        return NOT_APPLICABLE
    for run in replayed.runs:
        if run.label in ReferenceRuns.labels():
            exam.keep(run)
    return results


def _compares_inputs(facts: Facts) -> bool:
    return bool(facts.task.options.nearby) and is_worth_comparing(facts)


def _why_no_nearby_inputs(facts: Facts) -> str:
    if not is_worth_comparing(facts):
        return "the test did not pass, or no code changed"
    if not facts.task.options.nearby:
        return "--nearby is 0"
    nearby = facts.record(Nearby)
    return nearby.nothing_to_vary if nearby else ""


CHECK = ReferenceCheck()
