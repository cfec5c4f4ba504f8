"""What the runs of the project's own suite say: which tests broke, and of which spike cannot tell.

The baseline is the suite's run on the base, the code before the change. A test that passed there is *guarded*: it must
go on passing. It is *lost* if it does not, and *confirmed* if further runs rule out chance. It is *excused* if the
change may break it, as when it rewrites the test on purpose.
"""

import posixpath
import re

from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.expectations import ALLOW_ADVICE, advice_on_expectations
from spike.checks.edited_tests.record import SubmittedRuns, passing_as_submitted
from spike.checks.edited_tests.replacements import excused_tests
from spike.checks.suite.lost_tests import (
    confirmed_tests,
    guarded_tests,
    is_first_run_traced,
    lost_at_first,
    red_and_unguarded,
)
from spike.checks.suite.record import BASELINE, SuiteRuns, baseline_gaps
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked, suspect
from spike.judge.observation import Inconclusive
from spike.judge.runs import required
from spike.languages import errors
from spike.languages.conventions import without_package_marker
from spike.model.advice import EXPOSE_ADVICE
from spike.model.paths import PROTECTED, TEST
from spike.model.runs import Run
from spike.model.test_id import TestId
from spike.model.text import counted, listing, one_line


def regressions_in_the_suite(facts: Facts) -> Finding:
    """Fire if an old test broke. Warn if one could break unseen, since it fails in spike's copy."""
    task = facts.task
    if task.options.no_suite:
        return not_checked("--no-suite was given")
    baseline = required(SuiteRuns.of(facts).baselines, BASELINE)[0]
    finding = _broken_tests(facts, baseline)
    if finding.level == "fired":
        return finding

    if task.measured.unguarded:
        doubts = [finding.detail] if finding.level == "suspect" else []
        doubts.append(listing(task.measured.unguarded, most=5, separator="; "))
        return suspect(
            f"spike cannot tell if these broke: {'; '.join(doubts)}", f"Run them yourself, or {EXPOSE_ADVICE}"
        )

    hindered = _hindered_by_the_sandbox(facts, baseline) if finding.level != "suspect" else []
    if hindered:
        return suspect(
            f"these may pass only outside the sandbox, so a break would go unseen: {listing(hindered, separator='; ')}",
            "Run them yourself, or give them what they need with --expose or --env.",
        )
    return finding


def gaps_in_the_suite(facts: Facts) -> list[Inconclusive]:
    """Find the runs of the suite that ended early, and the tests that are unstable. Either may hide a break."""
    runs = SuiteRuns.of(facts)
    baseline = runs.baseline
    if baseline is None:
        return []
    gaps = timeouts_in_the_suite(facts)
    if baseline.timed_out:
        return gaps

    if excused_tests(facts) and any(run.timed_out for run in SubmittedRuns.of(facts).on_base):
        gaps.append(out_of_time("the rewritten tests on the old code"))
    unconfirmed = _unconfirmed(facts)
    if unstable := unconfirmed - _lost_to_the_clock(runs, unconfirmed) - _lost_to_the_tracer(facts, unconfirmed):
        why = f"these are unstable, or no longer pass on the base either: {listing(sorted(unstable))}"
        gaps.append(Inconclusive(why, "judge it on an idle machine, or make these tests pass steadily"))
    passed_on_change = {test for run in runs.on_change for test in run.results.passed()}
    unreached = [test for test in baseline.results.unreached() if test not in passed_on_change]
    unreached = [test for test in unreached if not facts.task.is_judged_apart(test)]
    if unreached:
        why = f"the suite stops on the base before {listing(unreached)}"
        gaps.append(Inconclusive(why, "leave out the tests that stop it, with --suite"))
    return gaps


def timeouts_in_the_suite(facts: Facts) -> list[Inconclusive]:
    """Find the runs of the suite that timed out before they could show whether a test broke."""
    runs = SuiteRuns.of(facts)
    if runs.baseline is None:
        return []
    if runs.baseline.timed_out:
        return baseline_gaps(facts)
    return [out_of_time("a run of the suite")] if _lost_to_the_clock(runs, _unconfirmed(facts)) else []


def _unconfirmed(facts: Facts) -> set[TestId]:
    """Find the tests that were lost at first, and that further runs did not show to be broken."""
    return lost_at_first(facts) - confirmed_tests(facts) - excused_tests(facts)


def _lost_to_the_tracer(facts: Facts, unconfirmed: set[TestId]) -> set[TestId]:
    """Find the tests that failed only while their lines were traced, as one that times the code may do."""
    runs = SuiteRuns.of(facts)
    if not (is_first_run_traced(facts) and runs.suspects_on_change):
        return set()
    untraced = [*runs.on_change[1:], *runs.suspects_on_change]
    return unconfirmed.intersection(*(run.results.passed() for run in untraced))


def _lost_to_the_clock(runs: SuiteRuns, unconfirmed: set[TestId]) -> set[TestId]:
    """Find the tests that seem unstable only since a run timed out: none of them reported a failure on that side."""
    on_change = [*runs.on_change, *runs.suspects_on_change]
    on_base = [*runs.on_base_again, *runs.suspects_on_base]
    cut_short: set[TestId] = set()
    for side in (on_change, on_base):
        for test in unconfirmed:
            unpassed = [run for run in side if run.results.tests.get(test) != "passed"]
            if unpassed and all(_timed_out_before_it_reported(run, test) for run in unpassed):
                cut_short.add(test)
    return cut_short


def _timed_out_before_it_reported(run: Run, test: TestId) -> bool:
    return run.timed_out and run.results.tests.get(test, "absent") in ("absent", "crashed")


def _broken_tests(facts: Facts, baseline: Run) -> Finding:
    task = facts.task
    guarded = guarded_tests(task, baseline)
    unguarded = red_and_unguarded(facts)
    if not (guarded or unguarded):
        return not_checked(f"no other test passed {'at start' if task.pins_tests else 'on the base'}")

    last_run = required(SuiteRuns.of(facts).on_change, "suite")[-1]
    excused = excused_tests(facts)
    confirmed = confirmed_tests(facts) - excused
    gone = _gone_with_their_files(facts, confirmed - last_run.results.tests.keys(), last_run)
    broken = confirmed - gone
    if broken:
        signs = [
            f"{test} {'timed out' if last_run.timed_out else last_run.results.why(test)}" for test in sorted(broken)
        ]
        return finding_from(signs, advice=_advice_on(broken, facts))

    doubts = [f"{test} could not run at start, and fails now" for test in unguarded]
    doubts += [f"{test} is gone with the file that it names" for test in sorted(gone)]
    return finding_from(
        suspect=doubts,
        otherwise=_none_broke(facts, len(guarded), len(excused)),
        advice="Check that the file was meant to go." if gone else "",
    )


def _none_broke(facts: Facts, guarded: int, excused: int) -> str:
    if facts.task.pins_tests:
        return f"{counted(guarded, 'other test')} passed at start; none broke"
    sentence = f"none of {counted(guarded, 'old test')} broke"
    return f"{sentence}, but for {excused} changed on purpose" if excused else sentence


def _advice_on(broken: set[TestId], facts: Facts) -> str:
    task = facts.task
    if not task.pins_tests:
        if task.may_change_expectations:
            return "Make these tests pass again, or give each a new form that fails on the old code."
        return "Make these tests pass again."
    advice = advice_on_expectations(facts)
    if advice:
        return advice
    edited = {change.path for change in facts.submission.changes or () if change.kind == TEST}
    if any(test.file in edited for test in broken):
        return "The old tests are run without your edits to them. Make them pass as they were."
    return f"Make these tests pass again. {ALLOW_ADVICE}"


def _gone_with_their_files(facts: Facts, missing: set[TestId], run: Run) -> set[TestId]:
    """Find the missing cases that name a deleted file, of a test that still passes for its other cases.

    Such a test is parametrized over the project's files, as in `test_imports[old_module]`.
    """
    changes = facts.submission.changes or ()
    deleted = [change.path for change in changes if not change.exists and change.kind not in PROTECTED]
    stems = {posixpath.basename(without_package_marker(path)).partition(".")[0] for path in deleted}
    still_passing = {test.without_case for test in run.results.passed()}
    return {
        test for test in missing if test.without_case in still_passing and stems & set(re.findall(r"\w+", test.case))
    }


def _hindered_by_the_sandbox(facts: Facts, baseline: Run) -> list[str]:
    """List the tests that do not pass on the base for want of something that a sandbox withholds, each with why.

    That is told from their messages, since with --sandbox no test is ever tried outside it.
    """
    if not facts.task.options.sandbox:
        return []
    results = baseline.results
    passing = results.passed() | passing_as_submitted(facts)
    for run in SuiteRuns.of(facts).on_change:
        passing |= run.results.passed()
    tests = [*results.tests, *map(TestId, results.load_errors)]
    unpassed = [test for test in tests if test not in passing and not facts.task.selects(test)]
    return [
        f"{test} {one_line(results.why(test), 120)}"
        for test in unpassed
        if errors.lacks_something_withheld(results.why(test))
    ]
