"""Whether a change asks for other packages, so that the base does not run with its own."""

from spike.checks.kind.files import files_by_kind
from spike.judge.facts import Facts
from spike.languages.conventions import conventions_of_runner
from spike.languages.workspaces import conventions_of_packages


def changes_packages(facts: Facts) -> bool:
    """Tell whether the packages of the task's language changed. A submodule is none, since each side has its own."""
    paths = [change.path for change in files_by_kind(facts).get("dependencies", []) if not change.is_submodule]
    conventions = conventions_of_runner(facts.task.runner)
    if not conventions.manifests:  # spike does not know the language, so any file may be its
        return bool(paths)
    return any(conventions_of_packages(path) in (conventions, None) for path in paths)
