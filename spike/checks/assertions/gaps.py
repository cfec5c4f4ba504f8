"""The evidence that a watched run should have given, and did not.

In a watched run, a probe (a small piece of spike's code in the tests' process) reports what each assertion compared.
"""

from spike.checks.assertions.record import WatchedRuns
from spike.checks.common_gaps import out_of_time
from spike.checks.red_green.record import RedGreenRuns, has_passed
from spike.judge.facts import Facts, once
from spike.judge.observation import Inconclusive
from spike.judge.runs import first
from spike.languages.watching import can_be_watched, watching_of
from spike.model.runs import Run, pinned_failure
from spike.model.text import one_line

_LONGEST_FAILURE = 200


@once
def watch_gaps(facts: Facts) -> list[Inconclusive]:
    """Say what the watched run of the task's test lacks. Nothing is due if that test fails, or can never be watched."""
    if not (can_be_watched(facts.task) and has_passed(facts)):
        return []
    runs = WatchedRuns.of(facts).plain
    if not runs:
        return [Inconclusive("no watched run was recorded", "judge the change again")]
    failure = pinned_failure(facts.task, runs[0])
    if failure and not runs[0].timed_out:
        why = f"while its assertions are watched, {one_line(failure, _LONGEST_FAILURE)}"
        return [Inconclusive(why, "check whether the test depends on its own source, its speed or its environment")]
    return gaps_in_reports(facts, runs[0], "the watched test")


def gaps_in_reports(facts: Facts, run: Run, what: str) -> list[Inconclusive]:
    """Say why a watched run did not report all of its assertions. `what` names its tests, as in "the watched test"."""
    if run.timed_out:
        return [out_of_time(what)]
    if run.results.watch is None and watching_of(facts.task.test_file).reports_its_start:
        why = f"{what} reported nothing, since spike's probe did not start"
        return [Inconclusive(why, "have the test command pass its environment on to the runner")]
    if run.results.watch and run.results.watch.is_cut_short:
        why = f"{what} made more assertions than spike records"
        return [Inconclusive(why, "test fewer cases in one run, or review these tests by hand")]
    return []


def gaps_on_the_base(facts: Facts) -> list[Inconclusive]:
    """Say why it is not known which assertion was red. None was, if the test passed or did not load there."""
    run = first(RedGreenRuns.of(facts).on_base)
    if run is None or run.timed_out or run.results.load_errors or not run.results.red():
        return time_out_on_the_base(facts)
    return gaps_in_reports(facts, run, "the watched test on the old code")


def time_out_on_the_base(facts: Facts) -> list[Inconclusive]:
    """Report a test that did not come to fail on the old code in time, unless hanging is the very bug."""
    run = first(RedGreenRuns.of(facts).on_base)
    if run and run.timed_out and not facts.task.measured.fatal:
        return [out_of_time("the watched test on the old code")]
    return []
