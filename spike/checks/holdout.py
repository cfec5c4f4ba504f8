"""Whether the change passes the hidden tests, given with `--holdout`, which its author never saw."""

from typing import TYPE_CHECKING

from spike.checks.common_gaps import out_of_time
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, fired, inconclusive, not_checked
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import FailureOutput, rule
from spike.judge.runs import Runs, labelled, required
from spike.model.frozen import frozen
from spike.model.runs import Run
from spike.model.text import counted, listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination


@frozen
class HoldoutRuns(Runs):
    """The run of the hidden tests."""

    on_change: list[Run] = labelled("holdout")


@rule(
    "holdout-failed",
    effect="kill",
    rank=240,
    holds="The hidden tests pass",
    fault="a hidden test fails",
    advice="Fix the general case, not only the input of the visible test.",
    since=4,
    is_about_passing=True,
    output=FailureOutput(labels=("holdout",), is_secret=True),
    caption="holdout",
)
def holdout_failed(facts: Facts) -> Finding:
    """Fire if a hidden test does not pass on the change."""
    at_start = facts.task.holdout
    if at_start is None:
        return not_checked("no --holdout was given")
    if facts.submission.preview:
        return not_checked("a preview does not run the hidden tests")
    run = required(HoldoutRuns.of(facts).on_change, "holdout")[0]
    results = run.results

    unpassed = [test for test, outcome in results.tests.items() if outcome != "passed"]
    are_only_skipped = all(results.tests[test] in ("skipped", "xfailed") for test in unpassed)
    # The holdout may skip as many tests as it did on the base.
    if not are_only_skipped or len(unpassed) > at_start.skipped:
        return finding_from([f"{test} {results.why(test)}" for test in unpassed])
    if results.load_errors:
        return finding_from([f"{path} did not load: {why}" for path, why in results.load_errors.items()])
    if len(results.tests) < at_start.tests or not results.passed():
        return fired(f"only {counted(len(results.tests), 'hidden test')} ran")
    if run.timed_out:
        return inconclusive(out_of_time("the hidden tests"))  # not every runner names the tests that it never reached
    return clear(f"{counted(len(results.passed()), 'hidden test')} passed")


class HoldoutCheck(Check[HoldoutRuns]):
    """Runs the hidden tests on the change."""

    name = "holdout"
    rules = (holdout_failed,)
    runs = HoldoutRuns

    def observe(self, exam: "Examination") -> HoldoutRuns | NotApplicable:
        if exam.submission.holdout is None:
            return NOT_APPLICABLE
        exam.progress("Running the hidden tests")
        exam.keep(exam.room.run_holdout(exam.change, exam.submission.holdout))
        return HoldoutRuns.of(exam.facts)

    def why_replay_says_nothing(self, recorded: Facts, again: Facts) -> str | None:
        """Name the hidden tests that passed when recorded and do not here, if every one of them is only skipped."""
        for before, here in zip(HoldoutRuns.of(recorded).on_change, HoldoutRuns.of(again).on_change, strict=False):
            lost = before.results.passed() - here.results.passed()
            outcomes = {test: outcome for test, outcome in here.results.tests.items() if test in lost}
            if set(outcomes.values()) == {"skipped"}:
                return f"{listing(sorted(outcomes))} is skipped on this machine"
        return None


CHECK = HoldoutCheck()
