"""Which packages a JavaScript project asks for, and which are installed. See `Requirements` for the methods."""

import json
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from spike.languages.javascript import lock_files
from spike.languages.javascript.node_modules import NODE_MODULES
from spike.languages.javascript.project import manifest_of
from spike.languages.javascript.runner import installed_script
from spike.languages.requirements import ReadFile, Requirement, Requirements
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem

_MANIFEST = "package.json"
_READER_BY_LOCK_FILE = {
    "package-lock.json": lock_files.pins_of_npm_lock,
    "npm-shrinkwrap.json": lock_files.pins_of_npm_lock,
    "pnpm-lock.yaml": lock_files.pins_of_pnpm_lock,
    "yarn.lock": lock_files.pins_of_yarn_lock,
}
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


class JavaScriptRequirements(Requirements):
    """Reads `package.json`, and the lock files of npm, pnpm and yarn."""

    def reads(self, path: str) -> bool:
        return posixpath.basename(path) in (_MANIFEST, *_READER_BY_LOCK_FILE)

    def asked_in(self, path: str, read: ReadFile, toolchain: Toolchain) -> list[Requirement]:
        reader = _READER_BY_LOCK_FILE.get(posixpath.basename(path), _requirements_of_manifest)
        return reader(read(path), path)

    def installed_versions(self, wanted: list[Requirement], ecosystem: "Ecosystem") -> dict[Requirement, list[str]]:
        """Look for a manifest's package as Node would. A lock file's may lie anywhere, in several versions."""
        if ecosystem.root is None:
            return {}
        installed: dict[Requirement, list[str]] = {}
        pins = []
        for requirement in wanted:
            if posixpath.basename(requirement.file) != _MANIFEST:
                pins.append(requirement)
                continue
            folder = ecosystem.root / posixpath.dirname(requirement.file)
            manifest = installed_script(folder, f"{requirement.package}/{_MANIFEST}")
            if manifest is None:
                installed[requirement] = []
            elif not _is_the_projects(manifest, ecosystem.root):
                installed[requirement] = [_version_in(manifest.parent)]
        if pins:
            folders_by_name = _all_packages(ecosystem.package_folders())
            for pin in pins:
                installed[pin] = sorted({_version_in(folder) for folder in folders_by_name.get(pin.package, [])})
        return installed

    def admits(self, requirement: Requirement, version: str) -> bool:
        import nodesemver  # it compiles many patterns, and few changes need it

        if not requirement.versions:
            return True
        if not nodesemver.valid(version, loose=True):
            return False
        return bool(nodesemver.satisfies(version, requirement.versions, loose=True, include_prerelease=True))


def _requirements_of_manifest(text: str, path: str) -> list[Requirement]:
    manifest = json.loads(text or "{}")
    optional = manifest.get("optionalDependencies") or {}
    requirements = []
    for section in _SECTIONS:
        for name, asked in (manifest.get(section) or {}).items():
            if not asked.startswith(lock_files.LOCAL_PROTOCOLS):
                is_for_run_time = section == "dependencies" and name not in optional
                requirements.append(Requirement(name, _range_in(asked), path, is_for_run_time))
    pnpm = manifest.get("pnpm") or {}
    for overrides in (manifest.get("overrides"), manifest.get("resolutions"), pnpm.get("overrides")):
        for name, asked in (overrides or {}).items():
            if isinstance(asked, str):  # a table overrides only what one other package gets
                requirements.append(Requirement(name, _range_in(asked), path))
    return requirements


def _range_in(asked: str) -> str:
    """Give the range of `^1.2` or of the alias `npm:other@^1.2`. A tag or an address has none."""
    import nodesemver

    if asked.startswith("npm:"):
        asked = asked.rpartition("@")[2]
    return asked.strip() if nodesemver.valid_range(asked, loose=False) else ""


def _is_the_projects(manifest: Path, checkout: Path) -> bool:
    """Tell whether an installed package is only a link to one of the workspace's own."""
    real = manifest.resolve()
    return real.is_relative_to(checkout) and NODE_MODULES not in real.relative_to(checkout).parts


def _version_in(package: Path) -> str:
    return str(manifest_of(package).get("version", ""))


def _all_packages(node_modules_folders: list[Path]) -> dict[str, list[Path]]:
    """Map the name of each installed package, however deep it lies, to its folders."""
    folders_by_name: dict[str, list[Path]] = {}
    waiting = list(node_modules_folders)
    seen = set()
    while waiting:
        node_modules = waiting.pop().resolve()
        if node_modules in seen or not node_modules.is_dir():
            continue
        seen.add(node_modules)
        waiting += node_modules.glob(f".pnpm/*/{NODE_MODULES}")
        for name, folder in _packages_in(node_modules):
            folders_by_name.setdefault(name, []).append(folder)
            waiting.append(folder / NODE_MODULES)
    return folders_by_name


def _packages_in(node_modules: Path) -> Iterator[tuple[str, Path]]:
    for folder in (*node_modules.glob("*"), *node_modules.glob("@*/*")):
        if (folder / _MANIFEST).is_file():
            yield folder.relative_to(node_modules).as_posix(), folder


REQUIREMENTS = JavaScriptRequirements()
