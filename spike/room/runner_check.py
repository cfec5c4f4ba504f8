"""Checking that the test runner came up at all, and ran the clean room's code.

A clean room is a fresh copy of the project in which tests run. A stray is a module of the project that was loaded from
somewhere else.
"""

from spike.languages.runners import runner_named
from spike.model.errors import CannotRun
from spike.model.runs import Run
from spike.model.task import Task
from spike.model.text import last_lines


def require_runner(task: Task, run: Run) -> None:
    """Raise CannotRun if the runner did not start in this run on the base, or loaded code from outside the room."""
    results = run.results
    if not results.started:
        raise CannotRun(runner_named(task.runner).why_not_started(run), last_lines(run.output), run.output)
    if results.strays:
        module = results.strays[0]
        raise CannotRun(
            f"The clean copy loaded {module} from {results.modules[module]} instead of its own copy; "
            "remove the absolute path or installed copy that leads there."
        )
