"""Finding the other projects of a monorepo that a change can break."""

import re
from pathlib import Path

from spike.languages import language_of
from spike.languages.conventions import conventions_of_manifest, manifests, project_name_in
from spike.languages.runners import detect_runner
from spike.languages.runners.run_setup import text_of
from spike.model.task import Project, Task
from spike.task.finding_tests import test_files_among
from spike.task.settings import Settings

# What has a manifest in one of these folders is not a project whose tests must pass.
_NO_PROJECT = r"(?:^|/)(?:examples?|docs?|templates?|vendor|third[_-]party)/"


def other_projects(task: Task, paths: list[str], touched: list[str], files: Path) -> list[Project]:
    """List the projects, besides the task's, that hold a touched file or depend on one that does.

    `paths` are all those of the repository, and `files` is a folder that holds them.
    """
    # Examples, docs and vendored code are left out.
    paths = [path for path in paths if not re.search(_NO_PROJECT, path)]
    manifest_paths = [Path(path) for path in paths if Path(path).name in manifests()]
    # One folder may hold a project of each language.
    if len({(manifest.parent, conventions_of_manifest(manifest.name)) for manifest in manifest_paths}) < 2:
        return []
    affected = _affected_folders({manifest.parent for manifest in manifest_paths}, touched, files)
    other_touched_languages = {language_of(path) for path in touched} - {language_of(task.test_file)}
    projects = []
    for group in test_files_among(paths, files, Settings()):
        test_file = group[0]
        runner = detect_runner(files, test_file, None)
        folder = runner.project_folder(files, test_file, files)
        is_another = folder != task.folder or language_of(test_file) in other_touched_languages
        if is_another and Path(folder) in affected:
            projects.append(Project(runner.name, folder, test_file))
    return projects


def _affected_folders(folders: set[Path], touched: list[str], files: Path) -> set[Path]:
    """Find the projects' folders that hold a touched file, those whose manifests name one of these, and so on."""
    texts = {folder: "\n".join(text_of(files / folder / name) for name in manifests()) for folder in folders}
    affected = {_nearest_above(path, folders) for path in touched}
    pending = list(affected)
    while pending:
        dependency = pending.pop()
        names = _names_of_project(dependency, texts.get(dependency, ""))
        for folder in folders - affected:
            if any(_mentions(texts[folder], name) for name in names):
                affected.add(folder)
                pending.append(folder)
    return affected


def _nearest_above(path: str, folders: set[Path]) -> Path:
    """Find the nearest of these folders above a path, or else the root."""
    return next((parent for parent in Path(path).parents if parent in folders), Path())


def _names_of_project(folder: Path, manifest: str) -> list[str]:
    """List what another project's manifest may call this one. No project is taken to depend on the root."""
    if not folder.name:
        return []
    by_path = f"../{folder.name}"
    name = project_name_in(manifest)
    return [name, by_path] if name else [by_path]


def _mentions(manifest: str, name: str) -> bool:
    """Tell whether a manifest has this whole name, in any case, and with `-` and `_` taken as the same."""
    pattern = "[-_]".join(re.escape(part) for part in re.split(r"[-_]", name))
    return bool(re.search(rf"(?i)(?<![\w@-]){pattern}(?![\w-])", manifest))
