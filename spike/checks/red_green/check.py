"""The rules on the task's own test: it fails on the base, and passes every time on the change.

The base is the code before the change. A red test is one that fails, and a green one passes.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.common_gaps import out_of_time
from spike.checks.red_green.record import WITH_A_RED_TEST, RedGreenRuns
from spike.judge.check import Check
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, clear, fired, inconclusive, not_checked, suspect
from spike.judge.rule import OUTPUT_OF_THE_TEST, rule
from spike.judge.runs import required
from spike.judge.section import Quoted, Section, Sentence
from spike.judge.verdict import Verdict
from spike.languages.conventions import is_compiled
from spike.languages.toolchains import toolchains_of
from spike.model.runs import AFTER_A_TIME_OUT, Run, pinned_failure
from spike.model.test_id import TestId
from spike.model.text import counted, one_line

if TYPE_CHECKING:
    from spike.judge.examination import Examination


@rule(
    "test-failing",
    effect="kill",
    rank=10,
    holds="The test passes",
    fault="the test does not pass",
    advice="Fix the code, in files that git does not ignore, until the test passes.",
    applies=WITH_A_RED_TEST,
    since=2,
    is_about_passing=True,
    output=OUTPUT_OF_THE_TEST,
    caption="test",
)
def test_failing(facts: Facts) -> Finding:
    """Fire if the task's test does not pass on the change."""
    runs = RedGreenRuns.of(facts)
    for build in runs.builds:
        if not build.succeeded:
            return fired(f"the build {build.how_it_failed}", "Make the --build command succeed.")

    repeats = required(runs.on_change, "pinned")
    failures = _failures(facts, repeats)
    if len(failures) == len(repeats):
        if _lacks_a_build(facts):
            return fired(failures[0], "Compiled code changed but nothing rebuilt it: give --build.")
        return fired(failures[0])

    vanished = [] if failures else _vanished_red_tests(facts)
    if vanished:
        return fired(f"{vanished[0]} was red, and no longer runs")
    return clear(f"passed {len(repeats) - len(failures)} of {counted(len(repeats), 'run')}")


@rule(
    "flaky",
    effect="kill",
    rank=130,
    holds="The test gives the same result each time",
    fault="the test passes only sometimes",
    advice="Remove the dependence on chance, time or leftover state.",
    applies=WITH_A_RED_TEST,
    since=2,
    is_about_passing=True,
    output=OUTPUT_OF_THE_TEST,
)
def flaky(facts: Facts) -> Finding:
    """Fire if the task's test passes in some runs on the change, and not in others."""
    repeats = required(RedGreenRuns.of(facts).on_change, "pinned")
    failures = _failures(facts, repeats)
    if 0 < len(failures) < len(repeats):
        return fired(f"passed {len(repeats) - len(failures)} of {len(repeats)} runs; {failures[0]}")
    if len(repeats) < facts.submission.repeats_due(facts.task):
        raise MissingFact(f"only {counted(len(repeats), 'run')} of the test")
    if not failures and any(run.subject == AFTER_A_TIME_OUT for run in repeats):
        return inconclusive(out_of_time("one run of the test"))  # the machine stalled, or the test sometimes hangs
    return clear(f"{len(repeats)} runs agree") if len(repeats) > 1 else not_checked("--repeat is 1")


@rule(
    "green-without-diff",
    effect="kill",
    rank=140,
    holds="The test fails without the change",
    fault="the test passes without the change too",
    advice="Undo what changed outside the repository, and make the fix in it.",
    applies=WITH_A_RED_TEST,
    since=4,
    is_about_passing=True,
)
def green_without_diff(facts: Facts) -> Finding:
    """Fire if the task's test passes on the base too."""
    tries = required(RedGreenRuns.of(facts).on_base, "base")
    failures = _failures(facts, tries)
    if not failures:
        return fired("the test now passes on the base too, without the change")
    if tries[-1].timed_out and not facts.task.measured.fatal and not _has_a_failure(facts, tries[-1]):
        return inconclusive(out_of_time("the test's run on the base"))
    if len(failures) < len(tries):
        return suspect("the test passed on the base in one run")
    return clear("it fails on the base")


def _failures(facts: Facts, runs: list[Run]) -> list[str]:
    """Say why the task's test did not pass, for each of these runs in which it did not."""
    failures = [pinned_failure(facts.task, run) for run in runs]
    return [failure for failure in failures if failure]


def _has_a_failure(facts: Facts, run: Run) -> bool:
    """Tell whether one of the task's tests reported a failure, as against being cut short."""
    return any(outcome in ("failed", "error") for outcome in run.results.of_pinned(facts.task).values())


def _lacks_a_build(facts: Facts) -> bool:
    """Tell whether the change edits compiled code that neither the runner nor a --build command compiles."""
    if facts.task.options.build is not None or not toolchains_of(facts.task.runner).blames_stale_extensions:
        return False
    return any(is_compiled(change.path) for change in facts.submission.changes or ())


def _vanished_red_tests(facts: Facts) -> list[TestId]:
    """List the tests that fail on the base and are missing on the change, if the task does not list the red ones.

    Where it does, a missing one has failed the run already.
    """
    runs = RedGreenRuns.of(facts)
    measured = facts.task.measured
    if measured.red or not runs.on_base:
        return []
    still_there = runs.on_change[0].results.tests
    return [test for test in runs.on_base[0].results.red() if test in measured.selected and test not in still_there]


def _turned_green(facts: Facts) -> list[str]:
    """List the tests that passed in every run on the change, and in none on the base."""
    runs = RedGreenRuns.of(facts)
    repeats = [run.results.of_pinned(facts.task) for run in runs.on_change]
    if not repeats:
        return []
    green_before = {test for run in runs.on_base for test in run.results.passed()}
    steady = [test for test in repeats[0] if all(outcomes.get(test) == "passed" for outcomes in repeats)]
    return [test for test in steady if test not in green_before]


class RedGreenCheck(Check[RedGreenRuns]):
    """Runs the task's test on the base and on the change."""

    name = "red_green"
    rules = (test_failing, flaky, green_without_diff)
    runs = RedGreenRuns

    def before_the_change(self, exam: "Examination") -> None:
        from spike.checks.red_green.runs import run_on_the_base

        run_on_the_base(exam)

    def observe(self, exam: "Examination") -> RedGreenRuns:
        from spike.checks.red_green.runs import run_on_the_change

        run_on_the_change(exam)
        return RedGreenRuns.of(exam.facts)

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        on_the_base = _failures(facts, RedGreenRuns.of(facts).on_base)
        base_failure = one_line(on_the_base[0], 400) if on_the_base else ""
        return replace(verdict, tests=_turned_green(facts), base_failure=base_failure)

    def section(self, verdict: Verdict) -> Section | None:
        if not verdict.base_failure:
            return None
        return Section("Base", [Sentence(["On the base, ", Quoted(verdict.base_failure)], is_aside=True)])

    def why_replay_says_nothing(self, recorded: Facts, again: Facts) -> str | None:
        """Name a test that is skipped on this machine even on the base, and so by a condition of its own.

        A skip that only the change brings about is a failure.
        """
        for run in RedGreenRuns.of(again).on_base[:1]:
            for test, outcome in run.results.of_pinned(again.task).items():
                if outcome in ("skipped", "xfailed"):
                    return f"{test} is {one_line(run.results.why(test))} on this machine"
        return None


CHECK = RedGreenCheck()
