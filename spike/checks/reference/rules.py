"""Rules that compare a change with a solution that is known to be right, and with tests beyond the suite."""

import re
from collections import Counter
from collections.abc import Sequence

from spike.checks.reference.record import ALL_DIFFER, BREAKS, LEAVES_UNFIXED, summary_of
from spike.checks.suite.lost_tests import lost_tests
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, not_checked
from spike.model.runs import RED, Results, Run
from spike.model.text import counted

_LACKS_A_NAME = r"cannot import|No module named|has no attribute|not a (?:function|constructor)|export named|undefined:"
_MEANINGS = {
    BREAKS: "The base agrees with the reference, so the change breaks what worked.",
    LEAVES_UNFIXED: "The base agrees with the change, so it leaves unfixed what the reference fixes.",
    ALL_DIFFER: "The base agrees with neither.",
}


def reference_test_failing(facts: Facts) -> Finding:
    if facts.reference is None:
        return not_checked("there is no reference")
    suites, own = facts.runs_of("suite"), facts.runs_of("reference-tests", "change")
    failing = {test: suites[-1].results.why(test) for test in left_red(facts)}
    turned = _left_red(facts.runs_of("reference-tests", "base"), facts.runs_of("reference-tests", "reference"), own)
    # A test that asks for a name of the reference's own choosing says nothing of another solution.
    failing |= {test: why for test in turned if not re.search(_LACKS_A_NAME, why := own[-1].results.why(test))}
    said = [f"{test} passes with the reference, but with the change it {why}" for test, why in sorted(failing.items())]
    return finding_from(said, otherwise="no test that the reference turns green stays red")


def differs_from_reference(facts: Facts) -> Finding:
    if facts.reference is None:
        return not_checked("there is no reference")
    summary = summary_of(facts.reference)
    if not summary.tried:
        return not_checked(facts.reference.why_not or "no input gave a steady result on both")
    if not summary.examples:
        return clear(f"{counted(summary.tried, 'input')} gave the reference's results")
    first = summary.examples[0]
    said = f"`{first.input}` gives `{first.change}`, and with the reference `{first.reference}`."
    return Finding("suspect", f"{said} {_MEANINGS[first.meaning]}")


def left_red(facts: Facts) -> set[str]:
    """Tests of the suite, but for the pinned ones, that the reference turns green and the change does not."""
    found = _left_red(facts.runs_of("baseline"), facts.runs_of("reference", "suite"), facts.runs_of("suite"))
    return {test for test in found if not facts.task.selects(test)}


def _left_red(base: Sequence[Run], reference: Sequence[Run], change: Sequence[Run]) -> set[str]:
    green = _always_passed(reference) if base and change else set()
    return {test for test in green if all(_is_red(run.results, test) for run in (*base, *change))}


def broken_by_the_reference(facts: Facts) -> set[str]:
    """Of the tests that the change breaks. A reference that does not run here excuses nothing."""
    runs, baselines, suites = facts.runs_of("reference", "suite"), facts.runs_of("baseline"), facts.runs_of("suite")
    if not (runs and baselines and suites and runs[0].results.passed()) or runs[0].timed_out:
        return set()
    return lost_tests(facts.task, baselines[0], suites[:1]) - _always_passed(runs)


def broken_related_tests(facts: Facts) -> dict[str, str]:
    """Each with why. It fails every time on the change, and passes every time on the base and on any reference."""
    again = facts.runs_of("related", "change")
    steady = _always_passed([*facts.runs_of("related", "base"), *facts.runs_of("reference", "related")])
    broken = (test for test in sorted(steady) if again and all(_is_red(run.results, test) for run in again))
    return {test: again[0].results.why(test) for test in broken}


def note_on_related_tests(facts: Facts) -> str:
    if facts.related is None or facts.related.why_not:
        return f"no other test files were run, since {facts.related.why_not}" if facts.related else ""
    count, left_out = sum(len(run.results.passed()) for run in facts.runs_of("related", "")), facts.related.left_out
    aside = f", and there was no time for {counted(left_out, 'more file')}" * bool(left_out)
    return f"nor did any of {counted(count, 'test')} in {counted(len(facts.related.files), 'other file')}{aside}"


def widened_by_the_reference(facts: Facts) -> dict[tuple[str, str], str]:
    """Each test and input near which the reference gives new answers that the change does not, with an example."""
    inputs = (each for each in (facts.reference.inputs if facts.reference else ()) if each.near and each.differs)
    fixed = [each for each in inputs if each.reference.is_answer and not each.reference.is_like(each.base)]
    counts = Counter((each.test, each.near) for each in fixed)
    return {
        (each.test, each.near): f"the reference gives `{each.reference.text}` for `{each.input}`"
        for each in reversed(fixed)
        if counts[each.test, each.near] > 1
    }


def _always_passed(runs: Sequence[Run]) -> set[str]:
    return set.intersection(*(run.results.passed() for run in runs)) if runs else set()


def _is_red(results: Results, test: str) -> bool:
    return results.tests.get(test) in RED or results.failed_to_load(test)
