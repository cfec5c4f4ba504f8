"""Throwaway installs of recorded packages, with pip or npm. A bundle chooses versions, never a host or a script."""

import json
import os
import posixpath
import re
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from spike.git.objects import EMPTY_TREE, ObjectStore
from spike.languages.javascript.project import manifest_of
from spike.languages.javascript.toolchain import NAME
from spike.model.changes import SYMLINK
from spike.model.errors import CannotRun
from spike.model.task import Toolchain
from spike.model.text import last_lines, one_line
from spike.room.checkout import Checkout
from spike.room.workbench import Workbench

_NOT_NEEDED = ("pip", "spike-toolkit")
_INSTALL_SECONDS = 1800
_INSTEAD = "install the packages in a checkout, and give it as --repo in place of --setup"
_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides")


def requirements(toolchain: Toolchain) -> list[str]:
    """Only plain `name==version`: a bundle must not be able to name a URL or an option."""
    wanted = (f"{name}=={version}" for name, version in toolchain.packages.items() if name not in _NOT_NEEDED)
    return [line for line in wanted if re.fullmatch(r"[a-z0-9][a-z0-9-]*==\d[\w.+!]*", line)]


def set_up_venv(bench: Workbench, venv: Path, python: str, toolchain: Toolchain) -> str:
    """Returns its interpreter. A package with no wheel for it is left out, and shows among the differences."""
    bench.progress("Making a throwaway venv")
    made, output = bench.run([python, "-m", "venv", str(venv)], venv.parent, os.environ, _INSTALL_SECONDS)
    if made.exit:
        raise CannotRun(f"{python} cannot make a venv; name another with --python.", last_lines(output.kept()))
    program = str(venv / "bin/python")
    wanted = requirements(toolchain)
    while wanted:
        bench.progress(f"Installing {len(wanted)} packages")
        # Wheels only, so that nothing runs at install time.
        install = [program, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--only-binary", ":all:"]
        installed, output = bench.run([*install, *wanted], venv.parent, os.environ, _INSTALL_SECONDS)
        if not installed.exit:
            break
        remaining = [line for line in wanted if f"found for {line}\n".encode() not in output.kept()]
        if remaining == wanted:
            raise CannotRun(
                "pip could not install the recorded packages; fix that and retry.", last_lines(output.kept())
            )
        wanted = remaining
    return program


def lock_file(store: ObjectStore, tree: str, folder: str) -> str | None:
    """The nearest at or above the folder."""
    parents = (PurePosixPath(folder), *PurePosixPath(folder).parents)
    paths = [str(parent / name) for parent in parents for name in ("npm-shrinkwrap.json", "package-lock.json")]
    entries = store.entries(tree, *paths)
    return next((path for path in paths if path in entries and entries[path].mode != SYMLINK), None)


def install_locked(bench: Workbench, root: Path, tree: str, lock: str) -> Path:
    """Returns a checkout that holds the tree's manifests and their packages, and none of its code."""
    entries, folder = bench.store.entries(tree), posixpath.dirname(lock)
    kept = {
        path: entry
        for path, entry in entries.items()
        if (path == lock or posixpath.basename(path) == "package.json")
        and entry.mode != SYMLINK
        and NAME not in path.split("/")
    }
    Checkout(root, bench.store, []).fill(bench.store.edited(EMPTY_TREE, kept), [], afresh=False)
    for manifest in (root / folder).rglob("package.json"):
        _require_no_address(manifest_of(manifest.parent), str(manifest.relative_to(root)))
    try:
        locked = json.loads((root / lock).read_bytes())
        packages = {path: _from_the_registry(path, dict(entry), folder) for path, entry in locked["packages"].items()}
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise CannotRun(f"{lock} is not a lock file of npm 7 or later; {_INSTEAD}.") from None
    (root / lock).write_text(json.dumps({"lockfileVersion": 3, "packages": packages}))
    npm = shutil.which("npm")
    if npm is None:
        raise CannotRun("--setup needs npm, which is not on PATH; install it and try again.")
    bench.progress(f"Installing from {lock}")
    argv = [npm, "ci", f"--prefix={root / folder}", "--ignore-scripts", "--git=false", "--include=dev", "--no-audit"]
    settings = bench.store.read_file(tree, posixpath.join(folder, ".npmrc")) or b""
    if re.search(rb"(?m)^legacy-peer-deps *= *true", settings):
        argv.append("--legacy-peer-deps")  # a lock file that was made with it is refused without it
    installed, output = bench.run(argv, root / folder, os.environ, _INSTALL_SECONDS)
    if installed.exit:
        raise CannotRun(f"npm could not install from {lock}; fix that, or {_INSTEAD}.", last_lines(output.kept()))
    return root


def _from_the_registry(path: str, entry: dict[str, Any], folder: str) -> dict[str, Any]:
    """With no address, npm asks this machine's registry for the version, and still checks the locked hash."""
    _require_no_address(entry, path or "package.json")
    places = [path, entry["resolved"]] if entry.get("link") else [path]
    is_fit = not any(posixpath.normpath(posixpath.join(folder, place)).startswith(("/", "..")) for place in places)
    if NAME in path.split("/") and not entry.get("link"):
        is_fit &= bool(re.fullmatch(r"\d+\.\d+\.\d+[\w.+-]*", entry.get("version", "")))
        is_fit &= entry.pop("resolved", "http").startswith("http")
    if not is_fit:
        raise CannotRun(f"{one_line(path)} is neither in a registry nor in the repository; {_INSTEAD}.")
    return entry


def _require_no_address(package: dict[str, Any], name: str) -> None:
    if re.search(r'"(?:https?|git[\w+]*|gist|bitbucket):', json.dumps([package.get(key) for key in _LISTS]), re.I):
        raise CannotRun(f"{one_line(name)} asks for a package by its address, which --setup never follows; {_INSTEAD}.")
