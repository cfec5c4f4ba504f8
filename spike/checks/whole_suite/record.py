"""The runs of the whole suite, and what they say of errors that belong to no test. `regression` reports those.

Other runs have the old tests, only some tests, or a tracer, any of which may change how the runner exits. These are
made as the user would make them. The base is the code before the change.
"""

import re
from collections.abc import Sequence

from spike.checks.common_gaps import out_of_time
from spike.checks.dependencies.changed import changes_packages
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, inconclusive
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.languages.runners import runner_named
from spike.model.frozen import frozen
from spike.model.runs import NO_PLACE, Run
from spike.model.test_id import files_of
from spike.model.text import listing

Errors = dict[str, str]  # why, by the file or package to blame, or under NO_PLACE

# The subject of a run that is held to a coverage threshold, though some tests were left out of it.
COVERS_LESS = "with less coverage"


@frozen
class WholeSuiteRuns(Runs):
    """There are none unless another run hints at such an error. One that seems new is tried again on both sides."""

    on_change: list[Run] = labelled("whole")  # without the tests that fail on both sides
    on_base: list[Run] = labelled("whole-base")  # if a test fails in the first, the others leave it out


def errors_outside_tests(facts: Facts) -> Finding:
    """Fire if the suite fails outside any test in each run on the change, and in none on the base."""
    runs = WholeSuiteRuns.of(facts)
    errors = errors_in(facts, runs.on_change[0]) if runs.on_change else {}
    if not errors:
        is_unfinished = any(run.timed_out for run in runs.on_change)
        return inconclusive(out_of_time("a run of the whole suite")) if is_unfinished else clear()

    suite = "the suite" if facts.task.folder == "." else f"the suite of {facts.task.folder}"
    new = new_errors(errors, runs.on_base)
    fails = f"{suite} fails outside any test ({listing(_described(new or errors), separator='; ')})"
    if not new and changes_packages(facts):
        why = f"{fails}, and the base runs with the new packages too"
        return inconclusive(Inconclusive(why, "run the suite with the old packages and with the new"))
    if not new:
        return clear(f"{fails} on the base too")
    if not is_steady_and_new(facts):
        return inconclusive(Inconclusive(f"{fails}, but not in every run", "make the suite end alike each time"))

    if not _would_show(facts, new, runs.on_base):
        why = f"{fails}, and no run on the base got far enough to show whether it did so before"
        return inconclusive(Inconclusive(why, "run the suite yourself on both sides"))
    if runs.on_change[0].subject == COVERS_LESS:
        why = f"{fails} once the tests that fail on both sides are left out, but those may add to its coverage"
        return inconclusive(Inconclusive(why, "make those tests pass"))
    signs = [f"{suite} fails outside any test, and did not on the base: {error}" for error in _described(new)]
    return finding_from(signs, advice="Run the whole suite, and make it exit with 0 again.")


def is_steady_and_new(facts: Facts) -> bool:
    """Tell whether each run on the change so far has an error that no run on the base has."""
    runs = WholeSuiteRuns.of(facts)
    return all(new_errors(errors_in(facts, run), runs.on_base) for run in runs.on_change)


def errors_in(facts: Facts, run: Run) -> Errors:
    """Collect a run's errors that are no test's. A file that no longer loads is one, unless its tests tell of it."""
    baseline = SuiteRuns.of(facts).baseline
    if baseline is None:
        return run.results.outside_errors
    judged_elsewhere = {*files_of(baseline.results.tests), *baseline.results.load_errors, *facts.task.test_files}
    unloaded = {
        path: why
        for path, why in run.results.load_errors.items()
        if path not in judged_elsewhere and not facts.change_to(path)
    }
    return run.results.outside_errors | unloaded


def new_errors(errors: Errors, on_base: Sequence[Run]) -> Errors:
    """Keep the errors that no run on the base has, in the same place or in the same words. One with no place is any."""
    old = [error for run in on_base for error in run.results.outside_errors.items()]
    unloaded = {path for run in on_base for path in run.results.load_errors}

    def is_old(place: str, why: str) -> bool:
        return place in unloaded or any(
            NO_PLACE in (place, old_place) or place == old_place or _without_numbers(why) == _without_numbers(old_why)
            for old_place, old_why in old
        )

    return {place: why for place, why in errors.items() if not is_old(place, why)}


def _would_show(facts: Facts, errors: Errors, on_base: Sequence[Run]) -> bool:
    """Tell whether the base's runs would have shown such an error. Where a test fails, the exit code shows nothing."""
    if not on_base or not all(run.results.started and not run.timed_out for run in on_base):
        return False
    if on_base[-1].succeeded:
        return True
    return runner_named(facts.task.runner).reports_outside_errors and any(place != NO_PLACE for place in errors)


def _described(errors: Errors) -> list[str]:
    return [why if place == NO_PLACE else f"{place}: {why}" for place, why in errors.items()]


def _without_numbers(message: str) -> str:
    return re.sub(r"0x\w+|\d+", "", message)
