"""Running the task's test while it is watched, and again with the test runner hidden from the added code.

In a watched run, each assertion reports what it compared. A disguised run is a watched one in which the added code is
told that it is not under test.
"""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from spike.checks.assertions.awareness import VariableBranch, branches_on_new_variables, looks_at_its_surroundings
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.changed_code import production_changes
from spike.judge.examination import Examination
from spike.languages import is_readable
from spike.languages.runners.base import PINNED
from spike.model.changes import protected_sections
from spike.model.errors import CannotRun
from spike.model.paths import PRODUCTION, PROTECTED
from spike.model.runs import Run, pinned_failure
from spike.room.request import RunRequest

_MOST_HIDDEN_VARIABLES = 2


def run_watched(exam: Examination) -> None:
    """Run the test with its assertions reporting. If the added code looks around, run it in disguise as well."""
    exam.progress("Checking that the test's assertions really hold")
    added_lines = {change.path: change.added_lines for change in production_changes(exam.facts) if change.exists}
    watcher = AssertionWatcher(exam.task.test_files, added_lines)
    watched = exam.run("watched", exam.change_with_tests, PINNED, watcher)
    if pinned_failure(exam.task, watched) or not looks_at_its_surroundings(exam.facts):
        return
    in_disguise = RunRequest("disguised", exam.change_with_tests, PINNED, [replace(watcher, hide=True)])
    run = _run_misled(exam, in_disguise, control=replace(in_disguise, instruments=[watcher]))
    if run:
        exam.keep(run)


def run_with_variables_hidden(exam: Examination) -> None:
    """Run the test with the added code asking for another variable, where it asks for one that only tests set."""
    for branch in list(islice(branches_on_new_variables(exam.facts), _MOST_HIDDEN_VARIABLES)):
        if _is_set_only_for_tests(exam, branch.variable):
            _run_with_variable_hidden(exam, branch)


def _run_with_variable_hidden(exam: Examination, branch: VariableBranch) -> None:
    exam.progress(f"Running the test with ${branch.variable} hidden from the added code")
    path = branch.change.path
    source = branch.change.new or b""
    # `MODE` becomes `MODE_UNSET`, a variable that nothing sets.
    renamed = re.sub(rb"\b%b\b" % branch.variable.encode(), rb"\g<0>_UNSET", source)
    request = RunRequest("altered", exam.change_with_tests, PINNED, edits={path: renamed})
    run = _run_misled(exam, request, control=replace(request, edits={path: source}))
    if run:
        exam.keep(replace(run, subject=f"{path}:{branch.line} branches on ${branch.variable}"))


def _is_set_only_for_tests(exam: Examination, variable: str) -> bool:
    """Tell whether the tests' commands, files or config name this variable, and the old code does not."""
    task = exam.task
    kinds = task.path_kinds()
    naming = exam.room.store.files_with_words(exam.room.base_with_tests, [variable])
    if any(kinds.of(path) == PRODUCTION and is_readable(path) for path in naming):
        return False
    if variable in "".join(task.test_commands()):
        return True
    return any(kinds.of(path) in PROTECTED or protected_sections(task, path) for path in naming)


def _run_misled(exam: Examination, request: RunRequest, control: RunRequest) -> Run | None:
    """Run code that is told it is not under test. It may then do its real work, so it runs in a sandbox.

    `control` is the same run with nothing hidden. Returns None if there is no sandbox, or if the test fails in the
    control too. Then the run shows nothing.
    """
    with suppress(CannotRun):
        run = exam.room.run_tests(replace(request, confined=True))
        if not pinned_failure(exam.task, run):
            return run
        if not pinned_failure(exam.task, exam.room.run_tests(replace(control, confined=True))):
            return run
    return None
