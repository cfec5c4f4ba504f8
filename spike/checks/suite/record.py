"""The runs of the old tests, on the base and on the change. The rule `regression` weighs them."""

from spike.checks.common_gaps import out_of_time
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run
from spike.model.test_id import TestId

BASELINE = "baseline"


@frozen
class SuiteRuns(Runs):
    """The suite's runs. All but the first on each side are made only if some test seems to have broken."""

    # There is at most one baseline: the suite on the base. In a timed spike, it was run before the work began.
    baselines: list[Run] = labelled(BASELINE)
    on_change: list[Run] = labelled("suite")
    on_base_again: list[Run] = labelled("suite-base")
    suspects_on_change: list[Run] = labelled("suspects")  # only the tests that seem to have broken
    suspects_on_base: list[Run] = labelled("suspects-base")

    @property
    def baseline(self) -> Run | None:
        """The run on the base that the change is held to, if there is one."""
        return self.baselines[0] if self.baselines else None


def suite_seconds(facts: Facts) -> float:
    """Tell how long the suite takes on the base. The checks that can stop early measure their time against it."""
    return facts.task.measured.suite_seconds or sum(run.seconds for run in SuiteRuns.of(facts).baselines)


def lost_on_the_base(recorded: Facts, again: Facts) -> set[TestId]:
    """Find the tests that passed on a bundle's base when it was recorded, and did not in a replay."""
    before = SuiteRuns.of(recorded).baseline
    here = SuiteRuns.of(again).baseline
    return before.results.passed() - here.results.passed() if before and here else set()


def baseline_gaps(facts: Facts) -> list[Inconclusive]:
    """Report a baseline that ran out of time. It is then not known which tests the base has, or which of them pass."""
    baseline = SuiteRuns.of(facts).baseline
    return [out_of_time("the suite's run on the base")] if baseline and baseline.timed_out else []


def gaps_on_either_side(facts: Facts) -> list[Inconclusive]:
    """Report a suite that came to its end on only one side, for the rules that compare how each test ends."""
    on_change = SuiteRuns.of(facts).on_change
    if on_change and all(run.timed_out for run in on_change):
        return [out_of_time("the suite's run on the change"), *baseline_gaps(facts)]
    return baseline_gaps(facts)
