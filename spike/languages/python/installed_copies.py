"""The copy of a case's project that its Python has installed from the repository, and so from after the fix.

A *case* is a problem that an eval sets to an agent. The *answers* are the files that would give its solution away, such
as the repository that it was made from. The *bench* holds the checkout in which the case is set up.
"""

import os
from collections.abc import Iterator
from importlib.metadata import Distribution
from pathlib import Path

from spike.languages.python.interpreter import find_python
from spike.languages.python.package_description import without_description
from spike.languages.python.unittest import RUNNER as BUILT_IN_RUNNER
from spike.languages.toolchains import Bench, ToolchainSearch
from spike.model.globs import literal


def replace_installed_copies(test_file: str, bench: Bench) -> list[Path]:
    """List the modules and descriptions that were installed from among the answers, so that they can be hidden.

    Code may still ask for its own version, so the bench's checkout gets the metadata without the description.
    """
    root = bench.root
    if root is None or not (bench.program or os.environ.get("VIRTUAL_ENV")):
        return []
    folder = BUILT_IN_RUNNER.project_folder(root, test_file, root)
    python = find_python(ToolchainSearch(bench, folder, BUILT_IN_RUNNER.name))
    installation = python.installation
    source_roots = python.toolchain.source_roots
    hidden: list[Path] = []
    for package in python.toolchain.own:
        origin = installation.origin(package.name)
        if not origin or not bench.hides(Path(origin)) or installation.is_project_path(origin):
            continue
        distribution = installation.distributions[package.name]
        hidden += _revealing_files(distribution)
        if source_roots:
            egg_info = Path(source_roots[0], f"{package.name.replace('-', '_')}.egg-info")
            _write_egg_info(root, egg_info, distribution)
    return list(dict.fromkeys(hidden))


def _revealing_files(distribution: Distribution) -> Iterator[Path]:
    """Yield the distribution's description and its code. A package is given as its folder."""
    site = Path(str(distribution.locate_file("")))
    files = [Path(file) for file in distribution.files or () if ".." not in file.parts]
    packages = {file.parent for file in files if file.name == "__init__.py"}
    for file in files:
        outermost_package = next((folder for folder in reversed(file.parents) if folder in packages), None)
        if outermost_package:
            yield site / outermost_package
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
