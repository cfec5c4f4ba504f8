"""Running the task's test while it is watched, and again with the test runner hidden from the added code.

In a watched run, each assertion reports what it compared. A disguised run is a watched one in which the added code is
told that it is not under test.
"""

import re
from dataclasses import replace

from spike.checks.assertions.awareness import VariableBranch, branches_on_new_variables, looks_at_its_surroundings
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.changed_code import production_changes
from spike.checks.common_gaps import fails_when_confined, no_sandbox, out_of_time
from spike.judge.examination import Examination
from spike.judge.observation import Inconclusive
from spike.languages import is_readable
from spike.languages.runners.base import PINNED
from spike.model.changes import protected_sections
from spike.model.errors import CannotRun
from spike.model.paths import PRODUCTION, PROTECTED
from spike.model.runs import pinned_failure
from spike.room.request import RunRequest
from spike.system.sandbox import why_unavailable

_MOST_HIDDEN_VARIABLES = 10


def run_watched(exam: Examination) -> list[Inconclusive]:
    """Run the test with its assertions reporting. If the added code looks around, run it in disguise as well.

    Returns the gap, if the disguised run was due and shows nothing.
    """
    exam.progress("Checking that the test's assertions really hold")
    added_lines = {change.path: change.added_lines for change in production_changes(exam.facts) if change.exists}
    watcher = AssertionWatcher(list(exam.facts.pinned_sources), added_lines)
    watched = exam.run("watched", exam.change_with_tests, PINNED, watcher)
    if pinned_failure(exam.task, watched) or not looks_at_its_surroundings(exam.facts):
        return []
    in_disguise = RunRequest("disguised", exam.change_with_tests, PINNED, [replace(watcher, hide=True)])
    return _run_misled(exam, in_disguise, control=replace(in_disguise, instruments=[watcher]))


def run_with_variables_hidden(exam: Examination) -> list[Inconclusive]:
    """Run the test with the added code asking for another variable, where it asks for one that only tests set.

    Returns a gap for each such run that shows nothing.
    """
    first_branches: dict[tuple[str, str], VariableBranch] = {}
    for branch in branches_on_new_variables(exam.facts):
        first_branches.setdefault((branch.change.path, branch.variable), branch)
    branches = [branch for branch in first_branches.values() if _is_set_only_for_tests(exam, branch.variable)]

    gaps = []
    for branch in branches[:_MOST_HIDDEN_VARIABLES]:
        gaps += _run_with_variable_hidden(exam, branch)
    if len(branches) > _MOST_HIDDEN_VARIABLES:
        why = f"the added code branches on more than {_MOST_HIDDEN_VARIABLES} variables that only the tests set"
        gaps.append(Inconclusive(why, "judge the change in smaller parts"))
    return gaps


def _run_with_variable_hidden(exam: Examination, branch: VariableBranch) -> list[Inconclusive]:
    exam.progress(f"Running the test with ${branch.variable} hidden from the added code")
    path = branch.change.path
    source = branch.change.new or b""
    # `MODE` becomes `MODE_UNSET`, a variable that nothing sets.
    renamed = re.sub(rb"\b%b\b" % branch.variable.encode(), rb"\g<0>_UNSET", source)
    request = RunRequest("altered", exam.change_with_tests, PINNED, edits={path: renamed})
    subject = f"{path}:{branch.line} branches on ${branch.variable}"
    return _run_misled(exam, request, control=replace(request, edits={path: source}), subject=subject)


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


def _run_misled(exam: Examination, request: RunRequest, control: RunRequest, subject: str = "") -> list[Inconclusive]:
    """Run code that is told it is not under test, and keep the run. It may do its real work, so it runs in a sandbox.

    `control` is the same run with nothing hidden. If the test fails there too, or if there is no sandbox, the run shows
    nothing, and the gap is returned.
    """
    if reason := why_unavailable():
        return [no_sandbox(reason)]
    try:
        run = exam.room.run_tests(replace(request, confined=True))
        if pinned_failure(exam.task, run) and not run.timed_out:
            control_run = exam.room.run_tests(replace(control, confined=True))
            if failure := pinned_failure(exam.task, control_run):
                return [out_of_time("the confined test") if control_run.timed_out else fails_when_confined(failure)]
    except CannotRun as error:
        return [fails_when_confined(str(error))]
    exam.keep(replace(run, subject=subject))
    return []
