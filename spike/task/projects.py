"""The other projects of a monorepo that a change can break, and the runs of their suites."""

import re
from pathlib import Path

from spike.languages import language_of
from spike.languages.runners import detect_runner
from spike.languages.runners.run_setup import text_of
from spike.model.task import Project, Task
from spike.task.discovery import test_files_among
from spike.task.settings import Settings

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod")
_NAME = r"""(?m)^\s*"?(?:name"?\s*[=:]\s*["']?|module )([@\w./-]+)"""
_NO_PROJECT = r"(?:^|/)(?:examples?|docs?|templates?|vendor|third[_-]party)/"


def other_projects(own: Task, paths: list[str], touched: list[str], files: Path) -> list[Project]:
    """Those that hold a touched file, and those whose manifests name one of these. `files` holds all the `paths`."""
    paths = [path for path in paths if not re.search(_NO_PROJECT, path)]
    manifests = [Path(path) for path in paths if Path(path).name in _MANIFESTS]
    folders = {each.parent for each in manifests}
    if len({(each.parent, _MANIFESTS.index(each.name) < 3 or each.name) for each in manifests}) < 2:
        return []
    said = {folder: "\n".join(text_of(files / folder / name) for name in _MANIFESTS) for folder in folders}
    affected = {next((f for f in Path(path).parents if f in folders), Path()) for path in touched}
    while more := {folder for folder in folders - affected if any(_names(said[folder], a, said) for a in affected)}:
        affected |= more
    found, languages = [], {language_of(path) for path in touched} - {language_of(own.test_file)}
    for test_file, *_ in test_files_among(paths, files, Settings()):
        runner = detect_runner(files, test_file, None)
        folder = runner.project_folder(files, test_file, files)
        is_beside = folder == own.folder and language_of(test_file) not in languages
        if Path(folder) in affected and not is_beside:
            found.append(Project(runner.name, folder, test_file))
    return found


def _names(manifest: str, folder: Path, said: dict[Path, str]) -> bool:
    names = [*re.findall(_NAME, said.get(folder, ""))[:1], f"../{folder.name}"] if folder.name else []
    patterns = (re.sub(r"_|\\-", "[-_]", re.escape(name)) for name in names)
    return any(re.search(rf"(?i)(?<![\w@-]){pattern}(?![\w-])", manifest) for pattern in patterns)
