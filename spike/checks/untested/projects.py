"""The project of a monorepo that a part of the change lies in, whose own tests have to speak for it."""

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
