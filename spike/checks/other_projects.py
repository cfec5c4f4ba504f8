"""The suites of a monorepo's other projects."""

from collections.abc import Iterator
from dataclasses import replace

from spike.languages.runners import runner_named
from spike.languages.runners.base import SUITE
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun
from spike.model.runs import Run
from spike.model.task import Measured, Options, Project, Task
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.workbench import Workbench


def run_other_projects(task: Task, tree: str, bench: Workbench) -> Iterator[Run]:
    """Each suite as the change has it. If a test does not pass, once more, and on the base."""
    for project in task.other_projects:
        bench.progress(f"Running the suite of {project.folder}")
        try:
            yield from (replace(run, subject=project.folder) for run in [*_runs(task, project, tree, bench)])
        except CannotRun as error:
            yield Run("project", "", 127, last_line=one_line(str(error)), subject=project.folder)


def _runs(task: Task, project: Project, tree: str, bench: Workbench) -> Iterator[Run]:
    is_alike = runner_named(project.runner).ecosystem == runner_named(task.runner).ecosystem
    bench = replace(bench, program=bench.program if is_alike else None, command="")
    options = Options(timeout=task.options.timeout, sandbox=task.options.sandbox, env=task.options.env)
    toolchain = ecosystem_of(bench, project.runner, project.folder).toolchain
    own = replace(task.selecting([]), **vars(project), options=options, toolchain=toolchain, measured=Measured())
    with open_room(bench, own) as room:
        yield (first := room.run_tests(RunRequest("project", tree, SUITE)))
        later: list[tuple[str, str]] = [("project", tree)]
        later += [("project-base", task.base)] * bool(bench.store.entries(task.base, project.folder))
        yield from (room.run_tests(RunRequest(label, each, SUITE)) for label, each in later if not first.succeeded)
