"""Reading from a run how each counter-test in it ended."""

from collections.abc import Collection

from spike.checks.counter_tests.record import Ending
from spike.languages import errors
from spike.languages.test_names import declared_name
from spike.model.runs import RED, Run
from spike.model.test_id import TestId
from spike.model.text import one_line

_LONGEST_MESSAGE = 400


def reported_tests(run: Run, path: str, names: Collection[str]) -> list[TestId]:
    """List a file's tests that a run reported. With `names`, leave out any other, which the file only imports.

    A test that has subtests is listed only if it fails by itself.
    """
    results = run.results
    tests = [test for test in results.tests if test.file == path and (not names or declared_name(test) in names)]
    red = results.red()

    def is_told_by_its_subtests(test: TestId) -> bool:
        subtests = [other for other in tests if other != test and other.is_within(test)]
        return bool(subtests) and (test not in red or any(subtest in red for subtest in subtests))

    return [test for test in tests if not is_told_by_its_subtests(test)]


def ending_of(run: Run, test: str) -> Ending:
    """Tell how a test ended in a run that was made for it."""
    results = run.results
    test = TestId(test)
    outcome = results.tests.get(test, "absent")
    message = results.messages.get(test, "")
    if outcome == "passed":
        return "passed"
    if outcome in ("skipped", "xfailed"):
        return "skipped"
    if test in results.unfit or (outcome == "absent" and results.load_errors):
        return "unloaded"
    if outcome == "absent" and any(other != "absent" for other in results.tests.values()):
        return "absent"
    if errors.ran_out_of_time(message):
        return "hung"
    if outcome in RED and message and not errors.ends_the_process(message):
        return "failed"
    if outcome in ("absent", "crashed") and run.timed_out:
        return "hung"
    return "failed" if outcome in ("failed", "error") and not message else "exited"


def message_of(run: Run, test: str) -> str:
    """Say how a test that did not pass ended, in the runner's words where it has any."""
    results = run.results
    message = results.messages.get(TestId(test)) or next(iter(results.load_errors.values()), "")
    if message:
        return one_line(message, _LONGEST_MESSAGE)
    in_words = {"hung": "it does not end", "exited": "it ends the process", "failed": "it fails, and says nothing"}
    return in_words.get(ending_of(run, test), "")
