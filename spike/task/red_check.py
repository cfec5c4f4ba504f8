"""Telling whether a run on the base shows a test that is red, as against broken, absent or never started.

The base is the code before the change, and a red test is one that runs and fails. A selector names a file, a group of
tests or one test. A test is pinned if `spike start` fixed it before the work, so that the fix cannot edit it.

The private functions take a task with a single selector. `is_alone` says that the real task has no other.
"""

import posixpath

from spike.languages.errors import is_syntax_error_in, missing_file
from spike.languages.runners import runner_named
from spike.languages.test_names import is_doctest
from spike.languages.toolchains import toolchains_of
from spike.model.errors import BadData
from spike.model.paths import PROTECTED
from spike.model.runs import RED, Outcome, Run
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.text import last_lines, one_line
from spike.room.runner_check import require_runner

_TRACEBACK_LINES = 40

Outcomes = dict[TestId, Outcome]  # of the tests within one selector


def require_red(task: Task, run: Run, program: str) -> str:
    """Say how the first red test fails, or raise BadData. With several selectors, one red test in any is enough."""
    require_runner(task, run)
    is_alone = len(task.selectors) == 1
    failures = []
    for single in task.singly():
        if failure := _failure(single, run, program, is_alone):
            failures.append(failure)
    if not failures:
        raise BadData(f"{task.shown} already passes, so a fix could prove nothing; pin a test that fails.")
    return failures[0]


def _failure(task: Task, run: Run, program: str, is_alone: bool) -> str | None:
    """Say how the selector's tests fail. Returns None if they do not, and raises if they never could pass."""
    outcomes = {test: outcome for test, outcome in run.results.tests.items() if task.selects(test)}
    load_error = _load_error(task, run, outcomes, is_alone)
    if load_error is not None:
        if task.pins_tests:
            _require_that_the_fix_can_make_it_load(task, run, program, load_error)
        return load_error

    runner = runner_named(task.runner)
    if all(outcome == "absent" for outcome in outcomes.values()):
        if not is_alone and "crashed" in run.results.tests.values():
            return None  # another test ended the runner first
        runner.require_heard(task, run, is_alone)
    if outcomes:
        return _failure_among(task, run, outcomes, is_alone)
    if not task.pins_tests and is_doctest(task.test):
        return "the old code lacks what it documents"
    if not task.pins_tests and runner.is_among_the_code(task.test_file):
        return "the old code has no such module"
    problem = "timed out before it began" if run.timed_out else "selects no test"
    raise BadData(f"{task.test} {problem}; check the name against {task.test_file}.", last_lines(run.output))


def _failure_among(task: Task, run: Run, outcomes: Outcomes, is_alone: bool) -> str | None:
    """Say how the first red test fails. With none, raises if tests were skipped or did not run."""
    results = run.results
    for test, outcome in outcomes.items():
        if outcome in RED:
            return "timed out" if run.timed_out else results.messages.get(test, outcome)
    skipped = [test for test, outcome in outcomes.items() if outcome in ("skipped", "xfailed")]
    if skipped and (is_alone or len(skipped) == len(outcomes)):
        why = results.why(skipped[0])
        raise BadData(f"{skipped[0]} is {why}, so it could never pass; pin a test that runs and fails.")
    if "absent" in outcomes.values():
        message = f"{task.test} was found but did not run; check the runner's configuration."
        raise BadData(message, last_lines(run.output))
    return None


def _load_error(task: Task, run: Run, outcomes: Outcomes, is_alone: bool) -> str | None:
    """Say why the tests never got to their own code, if so. Raises for a pinned test that lacks a fixture."""
    results = run.results
    # A test is unfit if it failed before its own code ran: on an import, or for want of a fixture.
    unfit = [test for test in results.unfit if is_alone or test in outcomes]
    for test in unfit:
        if results.unfit[test] != "import" and task.pins_tests:
            message = f"{test} is broken, not red ({results.messages.get(test)}); fix the test first."
            raise BadData(message, last_lines(run.output))
    if unfit:
        return results.messages.get(unfit[-1], "")
    if outcomes:
        return None
    for path, error in results.load_errors.items():
        # If no test ran at all, another file's error may have stopped the runner.
        if path == task.test_file or not results.tests:
            return error
    return None


def _require_that_the_fix_can_make_it_load(task: Task, run: Run, program: str, error: str) -> None:
    """Raise BadData for a pinned test that does not load, unless the spike is to write what it imports."""
    excerpt = last_lines(run.output)
    if is_syntax_error_in(task.test_file, error, last_lines(run.output, _TRACEBACK_LINES)):
        raise BadData(f"{task.test_file} does not parse ({one_line(error)}); fix the test first.", excerpt)
    if not task.options.allow_import_error:
        option = toolchains_of(task.runner).choosing_option
        choice = f"choose another {option}, " if option else ""
        raise BadData(
            f"{task.test} does not import in a clean copy with {program} ({one_line(error)}); "
            f"fix that, {choice}or pass --allow-import-error if the spike is to write what it imports.",
            excerpt,
        )
    if helper := _missing_helper(task, error):
        raise BadData(
            f"{task.test} needs {helper}, which counts among the tests, so a clean copy would never hold it; "
            "write it before you start, or declare it with --source."
        )


def _missing_helper(task: Task, error: str) -> str | None:
    """Find the file that the test could not import, if it is one that the task protects."""
    path = missing_file(error, task.folder, posixpath.dirname(task.test_file))
    if not path:
        return None
    path = posixpath.normpath(path)
    return path if task.path_kinds().of(path) in PROTECTED else None
