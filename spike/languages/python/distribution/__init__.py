"""What a Python project's manifests give to those who install it. See `spike.languages.distribution`."""

import posixpath
import re

from spike.languages.distribution import Distribution, Entry, Offer, files_under, within
from spike.languages.python.distribution.packed_files import named_packages, packed_files
from spike.languages.python.distribution.settings import Settings, read_settings
from spike.languages.python.visibility.module import read_module
from spike.languages.tree import Tree

_TARGET = re.compile(r"\s*(?P<module>[\w.]+)\s*(?::\s*(?P<name>\w+)[\w.]*)?\s*(?:\[.*\])?\s*")  # `a.b:c.d [extra]`


class PythonDistribution(Distribution):
    """How to read `pyproject.toml`, `setup.cfg`, `setup.py` and `MANIFEST.in`."""

    packing_lists = ("MANIFEST.in",)

    def offer(self, folder: str, tree: Tree) -> Offer:
        settings = _settings(folder, tree)
        files = files_under(folder, tree)
        offer = Offer(is_whole=settings.is_whole)
        for label, (manifest, target) in settings.entry_points.items():
            offer.entries[label] = _entry(within(folder, manifest), target, files, tree)
        for manifest, path in named_packages(settings):
            path = posixpath.normpath(path)
            is_there = path == "." or f"{path}.py" in files or any(name.startswith(path + "/") for name in files)
            offer.entries[f"the packaging of `{path}`"] = Entry(within(folder, manifest), path, is_there, "", False)
        return offer

    def packaged(self, folder: str, tree: Tree) -> dict[str, set[str]]:
        settings = _settings(folder, tree)
        files = files_under(folder, tree)
        packed = packed_files(settings, tree.text(within(folder, "MANIFEST.in")), files) if settings.is_whole else {}
        return {tool: {files[name] for name in names if name in files} for tool, names in packed.items()}


def _settings(folder: str, tree: Tree) -> Settings:
    return read_settings(*(tree.text(within(folder, name)) for name in ("pyproject.toml", "setup.cfg", "setup.py")))


def _entry(manifest: str, target: str, files: dict[str, str], tree: Tree) -> Entry:
    match = _TARGET.fullmatch(target)
    if match is None:
        return Entry(manifest, target, is_there=False)
    stem = match["module"].replace(".", "/")
    # The packages may lie in a folder such as `src`, but not within another package.
    roots = {""} | {name.partition("/")[0] + "/" for name in files if "/" in name}
    roots = {root for root in roots if f"{root}__init__.py" not in files} | {""}
    names = [f"{root}{stem}{ending}" for root in sorted(roots) for ending in (".py", "/__init__.py")]
    file = next((files[name] for name in names if name in files), "")
    if not file:
        is_compiled = any(re.search(rf"(?:^|/){stem}\.(?:pyx|pyi|c)$", name) for name in files) or "Cargo.toml" in files
        return Entry(manifest, target, is_compiled or _is_imported_from_outside(match["module"], files, tree))
    return Entry(manifest, target, not match["name"] or _defines(file, match["name"], tree), file)


def _defines(path: str, name: str, tree: Tree) -> bool:
    if re.search(rf"(?m)^(?:async )?(?:def|class) {name}\b", tree.text(path)):
        return True  # which spares the usual review a parse
    module = read_module(path, tree.content(path))
    return module is None or module.may_define(name)


def _is_imported_from_outside(dotted: str, files: dict[str, str], tree: Tree) -> bool:
    """Tell whether a module lies in a package that is not the project's own, and that its code imports."""
    package = dotted.partition(".")[0]
    if any(re.search(rf"(?:^|/){package}(?:/|\.py$)", name) for name in files):
        return False
    return any(re.search(rf"(?m)^\s*(?:from|import) {package}\b", source) for source in tree.program.values())


DISTRIBUTION = PythonDistribution()
