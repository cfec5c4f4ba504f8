"""The project of a monorepo that a part of the change lies in, whose own tests have to speak for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from spike.checks.other_projects import ProjectRuns, room_for
from spike.judge.examination import Examination
from spike.languages import language_of, language_of_runner
from spike.model.task import Project, Task


def other_project_with(path: str, task: Task) -> Project | None:
    """Find the nearest project above a file, and of two the one in its language. None is the one that is judged."""
    judged = Project(task.runner, task.folder, task.test_file)

    def nearness(project: Project) -> tuple[int, bool]:
        return len(project.folder), language_of_runner(project.runner) is language_of(path)

    projects = (judged, *task.other_projects)
    above = [project for project in projects if project.folder == "." or path.startswith(project.folder + "/")]
    nearest = max(above, key=nearness, default=judged)
    return None if nearest is judged else nearest


@contextmanager
def examination_of(project: Project, exam: Examination) -> Iterator[Examination]:
    """Open a room for another project, with the runs that were made of its suite. Raises CannotRun."""
    runs = [
        replace(run, label="suite") for run in ProjectRuns.of(exam.facts).on_change if run.subject == project.folder
    ]
    with room_for(project, exam) as room:
        task = replace(room.task, options=replace(room.task.options, nearby=exam.task.options.nearby))
        yield Examination(replace(exam.facts, task=task, runs=runs, observations={}), room, exam.bench)
