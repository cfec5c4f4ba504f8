"""Whether a run on the base shows a test that is red, as against broken, absent or never started."""

import posixpath
import re

from spike.languages.runners import runner_named
from spike.model.errors import BadData
from spike.model.paths import PROTECTED
from spike.model.runs import RED, Run
from spike.model.task import Task
from spike.model.text import last_lines, one_line
from spike.room.runner_check import require_runner


def require_red(task: Task, run: Run, program: str) -> str:
    """Returns how the first red test fails. A selector may be all green beside one that is not."""
    require_runner(task, run)
    failures = [_failure(each, run, program, is_alone=len(task.selectors) == 1) for each in task.singly()]
    if not any(failures):
        raise BadData(f"{task.shown} already passes, so a fix could prove nothing; pin a test that fails.")
    return next(filter(None, failures))


def _failure(task: Task, run: Run, program: str, is_alone: bool) -> str | None:
    results, excerpt = run.results, last_lines(run.output)
    outcomes = {test: outcome for test, outcome in results.tests.items() if task.selects(test)}
    is_stopped = results.load_errors and not results.tests
    errors = [why for path, why in results.load_errors.items() if path == task.test_file or is_stopped]
    unloadable = None if outcomes else next(iter(errors), None)
    for test, need in results.unfit.items():
        if not (is_alone or test in outcomes):
            continue
        if need != "import" and task.pins_tests:
            raise BadData(f"{test} is broken, not red ({results.messages.get(test)}); fix the test first.", excerpt)
        unloadable = results.messages.get(test, "")
    if unloadable is not None:
        if not task.pins_tests:
            return unloadable
        if unloadable.startswith(("SyntaxError", "IndentationError", "TabError")) and task.test_file in _blamed(run):
            raise BadData(f"{task.test_file} does not parse ({one_line(unloadable)}); fix the test first.", excerpt)
        if task.options.allow_import_error and (helper := _missing_helper(task, unloadable)):
            raise BadData(
                f"{task.test} needs {helper}, which counts among the tests, so a clean copy would never hold it; "
                "write it before you start, or declare it with --source."
            )
        if task.options.allow_import_error:
            return unloadable
        choice = "choose another --python, " if task.toolchain.name == "python" else ""
        raise BadData(
            f"{task.test} does not import in a clean copy with {program} ({one_line(unloadable)}); "
            f"fix that, {choice}or pass --allow-import-error if the spike is to write what it imports.",
            excerpt,
        )
    if not is_alone and set(outcomes.values()) <= {"absent"} and "crashed" in results.tests.values():
        return None  # another test ended the runner first
    if set(outcomes.values()) <= {"absent"}:
        runner_named(task.runner).require_heard(task, run, is_alone)
    if not outcomes and not task.pins_tests and runner_named(task.runner).is_among_the_code(task.test_file):
        return "the old code has no such module"
    if not outcomes:
        how = "timed out before it began" if run.timed_out else "selects no test"
        raise BadData(f"{task.test} {how}; check the name against {task.test_file}.", excerpt)
    red = next((test for test, outcome in outcomes.items() if outcome in RED), None)
    skipped = [test for test, outcome in outcomes.items() if outcome in ("skipped", "xfailed")]
    if skipped and red is None and (is_alone or len(skipped) == len(outcomes)):
        raise BadData(
            f"{skipped[0]} is {results.why(skipped[0])}, so it could never pass; pin a test that runs and fails."
        )
    if red is None and "absent" in outcomes.values():
        raise BadData(f"{task.test} was found but did not run; check the runner's configuration.", excerpt)
    if red is None:
        return None
    return "timed out" if run.timed_out else results.messages.get(red, outcomes[red])


def _missing_helper(task: Task, error: str) -> str | None:
    folder, path = posixpath.dirname(task.test_file), None
    if module := re.search(r"No module named '([\w.]+)'", error):
        path = posixpath.join(task.folder, module[1].replace(".", "/") + ".py")
    elif file := re.search(r"(?:cannot import name .* \(|Cannot find module ')<repo>/([^)']+)", error):
        path = file[1]
    elif relative := re.search(r"""(?:Cannot find module|load url|resolve import) ['"]?(\.\.?/[^\s'"]+)""", error):
        path = posixpath.join(folder, relative[1])
    return posixpath.normpath(path) if path and task.path_kinds().of(posixpath.normpath(path)) in PROTECTED else None


def _blamed(run: Run) -> str:
    """The line of a traceback that names the file with the syntax error."""
    return "".join(line for line in last_lines(run.output, 40).splitlines() if 'File "' in line)
