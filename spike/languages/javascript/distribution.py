"""What a `package.json` gives to those who install the package. See `spike.languages.distribution`."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from spike.languages.distribution import Distribution, Entry, Offer, files_under, within
from spike.languages.javascript import LANGUAGE
from spike.languages.tree import Tree
from spike.model.globs import compile_globs

_RUN_ON_INSTALLING = ("preinstall", "install", "postinstall")
_STARTS_A_FILE = re.compile(r"\b(?:node|tsx|ts-node|nodemon)(?: +--?[\w-]+(?:=\S+)?)* +([\w./-]+\.[cm]?[jt]s)(?!\S)")
_BARE_IMPORT = re.compile(r"""(?m)^import\s*["']\.""")
_USUAL_OUTPUT = ("dist", "build", "lib", "out", "esm", "cjs", "es", "umd")
_CONFIGURES_A_BUILD = re.compile(r"[^/]*(?:config|rc|ignore|gulpfile|Makefile|build)[^/]*")


class NpmDistribution(Distribution):
    """How to read `package.json`."""

    packing_lists = (".npmignore",)

    def offer(self, folder: str, tree: Tree) -> Offer:
        path = within(folder, "package.json")
        manifest = json.loads(tree.text(path) or "{}")
        package = _Package(folder, manifest, tree)
        offer = Offer()
        for label, target in _targets(manifest):
            # Beside `exports`, Node.js ignores `main`. An import is the package's own affair.
            is_for_users = not label.startswith(("`", "the import"))
            offer.entries[label] = package.entry(path, target)._replace(is_for_users=is_for_users)
        for label, entry in list(offer.entries.items()):
            if label in _served_by_default(manifest):
                for condition in ("import", "require"):
                    offer.entries.setdefault(f"{label} for `{condition}`", entry._replace(is_for_users=False))
        scripts = manifest.get("scripts", {})
        for name, command in scripts.items():
            for target in _STARTS_A_FILE.findall(command)[:1] if "cd " not in command else ():
                entry = package.entry(path, target)._replace(is_for_users=name in ("start", *_RUN_ON_INSTALLING))
                offer.entries[f"the script `{name}`"] = entry

        offer.settings["type"] = manifest.get("type", "commonjs")
        if manifest.get("sideEffects") is False and package.imports_for_an_effect():
            offer.settings["sideEffects"] = False  # which lets a bundler drop that import
        for name in _RUN_ON_INSTALLING:
            if name in scripts and "husky" not in scripts[name]:  # which only sets up git's hooks
                offer.settings[name] = scripts[name]
        return offer

    def packaged(self, folder: str, tree: Tree) -> dict[str, set[str]]:
        manifest = json.loads(tree.text(within(folder, "package.json")))
        always_taken = {entry.file for entry in self.offer(folder, tree).entries.values() if entry.is_for_users}
        chosen = _Package(folder, manifest, tree).packaged()
        return {} if chosen is None else {"npm": chosen | always_taken}


class _Package:
    """The files of one package."""

    def __init__(self, folder: str, manifest: dict[str, Any], tree: Tree) -> None:
        self._folder = folder
        self._manifest = manifest
        self._tree = tree
        self._files = files_under(folder, tree)

    def entry(self, manifest: str, target: str) -> Entry:
        relative = posixpath.normpath(target)
        if "*" in relative:
            has_a_match = any(fnmatchcase(name, relative) for name in self._files)
            return Entry(manifest, target, has_a_match or self._is_built(relative))
        endings = ["", *LANGUAGE.suffixes, ".json", *(f"/index{suffix}" for suffix in LANGUAGE.suffixes)]
        for ending in endings if target.endswith("/") or not posixpath.splitext(relative)[1] else [""]:
            if (file := within(self._folder, relative + ending)) in self._tree.paths:
                return Entry(manifest, target, True, file)
        return Entry(manifest, target, self._is_built(relative))

    def packaged(self) -> set[str] | None:
        """Find the files that `npm pack` takes. Returns None if users get what a build makes, and need no source."""
        if "files" in self._manifest:
            globs = [re.sub(r"^(!?)(?:\./|/)?", r"\1/", glob) for glob in self._manifest["files"]]
        else:
            ignored = self._tree.text(within(self._folder, ".npmignore")).split("\n")
            globs = ["*", *(f"!{line}".removeprefix("!!") for line in ignored if line.strip()[:1] not in ("", "#"))]
        chosen = compile_globs(globs)
        targets = [self.entry("", target) for _, target in _targets(self._manifest)]
        is_built = bool(targets) and not any(entry.file.endswith(LANGUAGE.suffixes) for entry in targets)
        return None if is_built else {path for name, path in self._files.items() if chosen.match(name)}

    def imports_for_an_effect(self) -> bool:
        """Tell whether one of its files imports another only for what that does."""
        sources = [self._tree.program.get(path, "") for path in self._files.values()]
        return any(map(_BARE_IMPORT.search, sources))

    def _is_built(self, relative: str) -> bool:
        """Tell whether a build plausibly makes this file, of a source or a setting that has its name."""
        top, slash, _ = relative.partition("/")
        if top == "node_modules":
            return True
        configs = self._tree.texts([path for name, path in self._files.items() if _CONFIGURES_A_BUILD.fullmatch(name)])
        settings = " ".join([*configs.values(), self._tree.text(".gitignore"), *self._build_commands()])
        words = set(re.findall(r"[\w-]+", settings))
        stem = posixpath.basename(relative).partition(".")[0]
        if not slash:
            return relative in settings or any(name in self._files for name in (f"{stem}.ts", f"{stem}.tsx"))
        is_tracked = any(name.startswith(top + "/") for name in self._files)
        if is_tracked or not (top in _USUAL_OUTPUT or top in words):
            return f"{posixpath.splitext(relative)[0]}.ts" in self._files
        stems = {posixpath.basename(name).partition(".")[0] for name in self._files if self._is_a_source(name)}
        return "*" in stem or stem in stems | words | {self._manifest.get("name", "").rpartition("/")[2]}

    def _build_commands(self) -> list[str]:
        return [command for command in self._manifest.get("scripts", {}).values() if not _STARTS_A_FILE.match(command)]

    def _is_a_source(self, name: str) -> bool:
        return self._tree.is_program(self._files[name])


def _exports(manifest: dict[str, Any]) -> dict[str, object]:
    """Give what `exports` says of each path that users can import, by a label."""
    exports = manifest.get("exports")
    is_by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
    paths = manifest["exports"] if is_by_path else {".": exports}
    return {"the main module" if path == "." else f"the export `{path}`": value for path, value in paths.items()}


def _served_by_default(manifest: dict[str, Any]) -> list[str]:
    """List the labels of the exports that have a target under any condition."""
    return [label for label, value in _exports(manifest).items() if not isinstance(value, dict) or "default" in value]


def _targets(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """List the files that a manifest names for users, each with a label."""
    exports = manifest.get("exports")
    for label, value in _exports(manifest).items():
        yield from _targets_by_condition(label, value)
    for subpath, value in manifest.get("imports", {}).items():
        found = _targets_by_condition(f"the import `{subpath}`", value)
        yield from ((label, target) for label, target in found if target.startswith("."))
    for key in ("main", "module", "browser"):
        if isinstance(manifest.get(key), str):
            yield "the main module" if key == "main" and exports is None else f"`{key}`", manifest[key]
    commands = manifest.get("bin", {})
    if isinstance(commands, str):
        commands = {manifest.get("name", "").rpartition("/")[2]: commands}
    yield from ((f"the command `{name}`", target) for name, target in commands.items())


def _targets_by_condition(label: str, value: object, conditions: str = "") -> Iterator[tuple[str, str]]:
    """List each target of an export. The first also stands for the export as a whole. Types are left out."""
    if isinstance(value, str):
        yield f"{label} for `{conditions}`" if conditions else label, value
    elif isinstance(value, dict | list):
        choices = value.items() if isinstance(value, dict) else [("default", choice) for choice in value[:1]]
        found: list[tuple[str, str]] = []
        for condition, inner in choices:
            if not condition.startswith("types"):
                path = conditions if condition == "default" else f"{conditions} {condition}".strip()
                found += _targets_by_condition(label, inner, path)
        if found and not conditions:
            yield label, found[0][1]
        yield from found


DISTRIBUTION = NpmDistribution()
