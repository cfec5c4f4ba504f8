"""A throwaway install from a bundle's lock file. The bundle chooses versions, but never a host or a script.

A *bundle* is the folder of evidence for a verdict, and may come from a stranger. A `tree` is the id of a git tree in
it. The `bench` runs the commands.
"""

import json
import os
import posixpath
import re
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from spike.git.objects import ObjectStore, write_history
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.javascript.node_modules import NODE_MODULES
from spike.languages.javascript.project import manifest_of
from spike.languages.toolchains import Bench
from spike.model.changes import SYMLINK
from spike.model.errors import CannotRun
from spike.model.text import last_lines, one_line

_INSTALL_SECONDS = 1800
_INSTEAD = "install the packages in a checkout, and give it as --repo in place of --setup"
_LOCK_FILES = ("npm-shrinkwrap.json", "package-lock.json")
_DEPENDENCY_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides")
_ADDRESS = re.compile(r'"(?:https?|git[\w+]*|gist|bitbucket):', re.IGNORECASE)  # begins a JSON string: "git+ssh:
_PLAIN_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")  # 1.2.3-beta.1
_LEGACY_PEERS = re.compile(rb"^legacy-peer-deps *= *true", re.MULTILINE)


def lock_file(store: ObjectStore, tree: str, folder: str) -> str | None:
    """Find the nearest of npm's lock files at or above a folder of the tree."""
    folders = (PurePosixPath(folder), *PurePosixPath(folder).parents)
    paths = [str(parent / name) for parent in folders for name in _LOCK_FILES]
    entries = store.entries(tree, *paths)
    for path in paths:
        if path in entries and entries[path].mode != SYMLINK:
            return path
    return None


def install_locked(bench: Bench, root: Path, tree: str, lock: str) -> Path:
    """Make a checkout at `root` that holds the tree's manifests and their packages, and none of its code."""
    folder = posixpath.dirname(lock)
    _check_out_manifests(bench.store, root, tree, lock)
    for manifest in (root / folder).rglob("package.json"):
        _require_no_address(manifest_of(manifest.parent), str(manifest.relative_to(root)))
    _remove_addresses(root, lock)

    npm = shutil.which("npm")
    if npm is None:
        raise CannotRun("--setup needs npm, which is not on PATH; install it and try again.")
    bench.progress(f"Installing from {lock}")
    argv = [npm, "ci", f"--prefix={root / folder}", "--ignore-scripts", "--git=false", "--include=dev", "--no-audit"]
    settings = bench.store.read_file(tree, posixpath.join(folder, ".npmrc")) or b""
    if _LEGACY_PEERS.search(settings):
        argv.append("--legacy-peer-deps")  # a lock file that was made with it is refused without it
    finished, output = bench.run(argv, root / folder, os.environ, _INSTALL_SECONDS)
    if finished.exit:
        raise CannotRun(f"npm could not install from {lock}; fix that, or {_INSTEAD}.", last_lines(output.kept()))
    return root


def _check_out_manifests(store: ObjectStore, root: Path, tree: str, lock: str) -> None:
    """Make a repository of the lock file and each package.json. Git writes them, so no path can lead outside."""
    manifests = {}
    for path, entry in store.entries(tree).items():
        is_manifest = path == lock or posixpath.basename(path) == "package.json"
        if is_manifest and entry.mode != SYMLINK and NODE_MODULES not in path.split("/"):
            manifests[path] = entry
    manifests_tree = store.edited(EMPTY_TREE, manifests)
    root.mkdir(parents=True)
    repository = ObjectStore(root / ".git", root).create(borrowing=store)
    repository.git("read-tree", "--reset", "-u", manifests_tree)
    write_history(repository, manifests_tree, [])


def _remove_addresses(root: Path, lock: str) -> None:
    """Rewrite the lock file without addresses. npm then asks this machine's registry, and still checks each hash."""
    folder = posixpath.dirname(lock)
    try:
        locked = json.loads((root / lock).read_bytes())["packages"]
        packages = {path: _without_address(path, dict(package), folder) for path, package in locked.items()}
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise CannotRun(f"{lock} is not a lock file of npm 7 or later; {_INSTEAD}.") from None
    (root / lock).write_text(json.dumps({"lockfileVersion": 3, "packages": packages}))


def _without_address(path: str, package: dict[str, Any], folder: str) -> dict[str, Any]:
    """Take the address out of a lock file's entry. Raises for a package that no registry or repository holds."""
    _require_no_address(package, path or "package.json")
    is_link = package.get("link")
    places = [path, package["resolved"]] if is_link else [path]
    leads_outside = any(posixpath.normpath(posixpath.join(folder, place)).startswith(("/", "..")) for place in places)
    is_from_elsewhere = False
    if NODE_MODULES in path.split("/") and not is_link:
        has_plain_version = _PLAIN_VERSION.fullmatch(package.get("version", ""))
        was_downloaded = package.pop("resolved", "http").startswith("http")
        is_from_elsewhere = not (has_plain_version and was_downloaded)
    if leads_outside or is_from_elsewhere:
        raise CannotRun(f"{one_line(path)} is neither in a registry nor in the repository; {_INSTEAD}.")
    return package


def _require_no_address(package: dict[str, Any], name: str) -> None:
    dependencies = json.dumps([package.get(key) for key in _DEPENDENCY_LISTS])
    if _ADDRESS.search(dependencies):
        raise CannotRun(f"{one_line(name)} asks for a package by its address, which --setup never follows; {_INSTEAD}.")
