"""Which project of a monorepo a file belongs to."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TypeVar

from spike.languages import language_of, language_of_runner
from spike.model.task import Project, Task

P = TypeVar("P", Project, Task)


def nearest_above(path: str, projects: Iterable[P]) -> P | None:
    """Find the nearest project above a file, and of two the one in its language."""

    def nearness(project: P) -> tuple[int, bool]:
        return len(PurePosixPath(project.folder).parts), language_of_runner(project.runner) is language_of(path)

    above = [project for project in projects if PurePosixPath(path).is_relative_to(project.folder)]
    return max(above, key=nearness, default=None)


def other_project_with(path: str, task: Task) -> Project | None:
    """Find the project that a file lies in. Returns None if that is the one that is judged, or if there is none."""
    judged = Project(task.runner, task.folder, task.test_file)
    nearest = nearest_above(path, [judged, *task.other_projects])
    return None if nearest is judged else nearest
