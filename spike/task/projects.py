"""Finding the other projects of a monorepo that a change can break."""

import re
from dataclasses import replace
from pathlib import Path

from spike.git.objects import ObjectStore
from spike.languages import language_of, language_of_runner
from spike.languages.conventions import conventions_of_manifest, conventions_of_runner, manifests, project_name_in
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.run_setup import text_of
from spike.languages.workspaces import serves
from spike.model.frozen import frozen
from spike.model.paths import DOCS
from spike.model.task import Project, Task
from spike.task.finding_tests import test_files_among
from spike.task.layout import layout_from, layout_with_new_code
from spike.task.moved_config import config_that_moves_with_the_code, is_new_project
from spike.task.settings import Settings

# What has a manifest in one of these folders is not a project whose tests must pass.
_NO_PROJECT = r"(?:^|/)(?:examples?|docs?|templates?|vendor|third[_-]party)/"


@frozen
class Version:
    """The repository on one side of a change: a git tree, and a folder that holds its files."""

    tree: str
    files: Path


def other_projects(task: Task, store: ObjectStore, base: Version, change: Version, settings: Settings) -> list[Project]:
    """List the projects, besides the task's, that a changed file lies in or serves, and those that depend on them."""
    paths = _paths_of_projects(store, change.tree)
    manifest_paths = [Path(path) for path in paths if Path(path).name in manifests()]
    # One folder may hold a project of each language.
    if len({(manifest.parent, conventions_of_manifest(manifest.name)) for manifest in manifest_paths}) < 2:
        return []
    folders = {manifest.parent for manifest in manifest_paths}
    kinds = task.path_kinds()
    deltas = store.deltas(base.tree, change.tree)
    touched = [delta.path for delta in deltas if kinds.of(delta.path) != DOCS]

    projects = _projects_with_tests(task, paths, change.files)
    # The change may have deleted every test of a project that is still there.
    deleted = {delta.path for delta in deltas if delta.new is None}
    deleted_paths = [path for path in _paths_of_projects(store, base.tree) if path in deleted]
    tested = {(project.folder, language_of_runner(project.runner).name) for project in projects}
    for project in _projects_with_tests(task, deleted_paths, base.files):
        if Path(project.folder) in folders and (project.folder, language_of_runner(project.runner).name) not in tested:
            projects.append(project)

    holding = {_nearest_above(path, folders) for path in touched}
    served = _served_folders(task, projects, folders, touched, change.files)
    affected = _with_dependents(holding | served, folders, change.files)
    other_languages = {language_of(path) for path in touched} - {language_of(task.test_file)}

    def is_another(project: Project) -> bool:
        return project.folder != task.folder or language_of(project.test_file) in other_languages

    return [
        _with_layout(project, task, store, base, change.tree, settings)
        for project in projects
        if is_another(project) and Path(project.folder) in affected
    ]


def _paths_of_projects(store: ObjectStore, tree: str) -> list[str]:
    """List a tree's files, without examples, docs and vendored code."""
    return [path for path in store.entries(tree) if not re.search(_NO_PROJECT, path)]


def _projects_with_tests(task: Task, paths: list[str], files: Path) -> list[Project]:
    """List the projects that have a test file among these paths. A bumped submodule is a dependency, and none."""
    own_paths = [path for path in paths if not path.startswith(task.bumped_submodules)]
    projects = []
    for test_file, *_ in test_files_among(own_paths, files, Settings()):
        runner = detect_runner(files, test_file, None)
        projects.append(Project(runner.name, runner.project_folder(files, test_file, files), test_file))
    return projects


def _served_folders(
    task: Task, projects: list[Project], folders: set[Path], touched: list[str], files: Path
) -> set[Path]:
    """Find the projects that share a touched file above them, such as a lock file, or a bumped submodule."""
    with_tests = {Path(project.folder) for project in projects}
    own_files = [path for path in touched if not path.startswith(task.bumped_submodules)]
    tops = {path: _nearest_above(path, folders) for path in (*own_files, *task.bumped_submodules)}

    def is_served(project: Project, path: str) -> bool:
        top = tops[path]
        if top not in Path(project.folder).parents:
            return False
        conventions = conventions_of_runner(project.runner)
        is_a_submodule = path in task.bumped_submodules
        return is_a_submodule or serves(path, str(top), project.folder, conventions, files, top in with_tests)

    return {Path(project.folder) for project in projects if any(is_served(project, path) for path in tops)}


def _with_dependents(affected: set[Path], folders: set[Path], files: Path) -> set[Path]:
    """Add to these projects' folders those whose manifests name one of them, and so on."""
    texts = {folder: "\n".join(text_of(files / folder / name) for name in manifests()) for folder in folders}
    affected = set(affected)
    pending = list(affected)
    while pending:
        dependency = pending.pop()
        names = _names_of_project(dependency, texts.get(dependency, ""))
        for folder in folders - affected:
            if any(_mentions(texts[folder], name) for name in names):
                affected.add(folder)
                pending.append(folder)
    return affected


def _with_layout(
    project: Project, task: Task, store: ObjectStore, base: Version, tree: str, settings: Settings
) -> Project:
    """Work out which of the project's files are tests and config, as for the task's own project."""
    layout = layout_from(
        settings=settings,
        runner=runner_named(project.runner),
        root=base.files,
        folder=project.folder,
        test_file=project.test_file,
        files=set(store.entries(base.tree)),
    )
    its_task = replace(task, runner=project.runner, folder=project.folder, layout=layout)
    its_task = replace(its_task, layout=layout_with_new_code(its_task, store, tree))
    moved_config = config_that_moves_with_the_code(store, its_task, tree)
    return replace(project, layout=its_task.layout, moved_config=moved_config, is_new=is_new_project(store, its_task))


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
