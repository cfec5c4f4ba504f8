"""The copy of a case's project that its Python has installed from the repository, and so from after the fix."""

import os
from collections.abc import Iterator
from importlib.metadata import Distribution
from pathlib import Path

from spike.evals.suites.package_metadata import without_description
from spike.git.objects import ObjectStore
from spike.languages.python.toolchain import Python
from spike.languages.runners import runner_named
from spike.languages.toolchains import ecosystem_of
from spike.model.globs import literal
from spike.model.task import file_of
from spike.room.workbench import Workbench
from spike.task.settings import Settings


def replace_installed_copies(
    root: Path, tests: list[str], settings: Settings, answers: tuple[Path, ...]
) -> tuple[Path, ...]:
    """List the modules and descriptions that were installed from among the answers, so that they can be hidden.

    Code may still ask for its own version, so the trial at `root` gets the metadata without the description.
    """
    if not (tests and file_of(tests[0]).endswith(".py") and (settings.python or os.environ.get("VIRTUAL_ENV"))):
        return ()
    bench = Workbench(ObjectStore(root / ".git", root), root, settings.python, hidden=answers)
    runner = runner_named("unittest")  # which every Python has
    python = ecosystem_of(bench, runner.name, runner.project_folder(root, file_of(tests[0]), root))
    assert isinstance(python, Python)
    installation = python.installation
    hidden: list[Path] = []
    for package in python.toolchain.own:
        origin = installation.origin(package.name)
        if origin and bench.hides(Path(origin)) and not installation.is_project_path(origin):
            distribution = installation.distributions[package.name]
            hidden += _telling_files(distribution)
            for folder in python.toolchain.source_roots[:1]:
                _write_egg_info(root, Path(folder, f"{package.name.replace('-', '_')}.egg-info"), distribution)
    return tuple(dict.fromkeys(hidden))


def _telling_files(distribution: Distribution) -> Iterator[Path]:
    """Yield the distribution's description and its code. A package is given as its folder."""
    site = Path(str(distribution.locate_file("")))
    files = [Path(file) for file in distribution.files or () if ".." not in file.parts]
    packages = {file.parent for file in files if file.name == "__init__.py"}
    for file in files:
        if package := next((folder for folder in reversed(file.parents) if folder in packages), None):
            yield site / package
        elif file.name == "METADATA" or (file.suffix == ".py" and "editable" not in file.name):
            yield site / file
            yield from (site / file.parent).glob(f"__pycache__/{file.stem}.*")


def _write_egg_info(root: Path, folder: Path, distribution: Distribution) -> None:
    """Write metadata beside the code, where it is found before the installed one, and have git ignore it."""
    if (root / folder / "PKG-INFO").exists():
        return
    (root / folder).mkdir(exist_ok=True)
    metadata = (distribution.read_text("METADATA") or "").encode()
    (root / folder / "PKG-INFO").write_bytes(without_description(metadata))
    (root / folder / "entry_points.txt").write_text(distribution.read_text("entry_points.txt") or "", "utf-8")
    (root / ".git/info").mkdir(exist_ok=True)
    with open(root / ".git/info/exclude", "a", encoding="utf-8") as rules:
        rules.write(f"\n{literal(folder.as_posix())}\n")
