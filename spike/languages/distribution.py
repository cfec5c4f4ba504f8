"""What a project's manifests give to those who install it, and which edits of that they would notice.

An *entry* is a way into the project that a manifest names: a command, a plug-in, a main module or an export.
"""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from spike.languages import LANGUAGES
from spike.languages.conventions import manifests as manifest_names
from spike.languages.tree import Tree

# What reading a manifest raises if it does not parse, or has a value of the wrong type.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


class Entry(NamedTuple):
    """One way into a project."""

    manifest: str  # the path of the file that names it
    target: str  # as that file writes it
    is_there: bool
    file: str = ""  # the path of the file that holds it, if the tree has that
    is_for_users: bool = True  # as against a script for the project's developers


@dataclass
class Offer:
    """What the manifests of one folder give to users."""

    entries: dict[str, Entry] = field(default_factory=dict)  # by a label, such as "the command `shop`"
    settings: dict[str, object] = field(default_factory=dict)  # those that decide how the code is built or loaded
    is_whole: bool = True  # no part of it is worked out by code, which spike does not run


class Distribution:
    """How to read one language's manifests."""

    packing_lists: tuple[str, ...] = ()  # further files that say what goes into a package

    def offer(self, folder: str, tree: Tree) -> Offer:
        """Read the manifests in a folder, which is "" for the root. Raises ValueError if one is malformed."""
        return Offer()

    def packaged(self, folder: str, tree: Tree) -> dict[str, set[str]]:
        """List the paths that go into the package, under the name of the tool that makes it, if spike knows that."""
        return {}


DISTRIBUTION = Distribution()  # for a language without a `distribution.py`


def changed_offers(changed: Collection[str], before: Tree, after: Tree) -> Iterator[tuple[str, str]]:
    """Find what the `changed` paths take from the project's users. Each result is the path to blame, and a clause."""
    for distribution, folder, manifests in _projects(changed, before):
        edited = [path for path in manifests if path in changed]
        old = _offer(distribution, folder, before)
        new = _offer(distribution, folder, after)
        if old is None or not after.paths.intersection(manifests):
            continue
        if new is None:
            yield from ((path, "it is no longer well formed") for path in edited)
            continue
        for label, entry in new.entries.items():
            earlier = old.entries.get(label)
            if not entry.is_there and (earlier is None or earlier.is_there or earlier.target != entry.target):
                is_as_it_was = earlier is not None and earlier.target == entry.target and earlier.file in changed
                culprit = earlier.file if earlier and is_as_it_was else entry.manifest
                yield culprit, f"{label} leads to `{entry.target}`, which is not there"
        for label, entry in old.entries.items():
            if label not in new.entries and entry.is_there and entry.is_for_users and new.is_whole:
                yield entry.manifest, f"users no longer get {label}"
        if edited:
            reasons = [*_changed_settings(old, new), *_files_left_out(distribution, folder, before, after)]
            yield from ((path, reason) for reason in reasons for path in edited)


def entry_files(changed: Collection[str], tree: Tree) -> set[str]:
    """Find the files that users reach through the manifests above the `changed` paths."""
    offers = [_offer(distribution, folder, tree) for distribution, folder, _ in _projects(changed, tree)]
    return {entry.file for offer in offers if offer for entry in offer.entries.values() if entry.is_for_users}


def files_under(folder: str, tree: Tree) -> dict[str, str]:
    """List the paths within a folder, each by its path from that folder."""
    prefix = folder + "/" if folder else ""
    return {path.removeprefix(prefix): path for path in tree.paths if path.startswith(prefix)}


def within(folder: str, relative: str) -> str:
    """Follow a path from a project's folder."""
    return posixpath.normpath(posixpath.join(folder, relative))


def _projects(changed: Collection[str], tree: Tree) -> Iterator[tuple[Distribution, str, list[str]]]:
    """Find the projects that hold any of these paths, each with the paths at which it may have manifests."""
    folders = {"/".join(path.split("/")[:depth]) for path in changed for depth in range(path.count("/") + 1)}
    for folder in sorted(folders):
        for language in LANGUAGES:
            names = (*language.conventions.manifests, *language.distribution.packing_lists)
            manifests = [within(folder, name) for name in names]
            if tree.paths.intersection(manifests) and tree.is_program(within(folder, "any")):
                yield language.distribution, folder, manifests


def _offer(distribution: Distribution, folder: str, tree: Tree) -> Offer | None:
    try:
        return distribution.offer(folder, tree)
    except _MALFORMED:
        return None


def _changed_settings(old: Offer, new: Offer) -> Iterator[str]:
    for name in sorted(old.settings.keys() | new.settings.keys()):
        if old.settings.get(name) != new.settings.get(name):
            yield f"it changes `{name}`, which decides how the code is built or loaded"


def _files_left_out(distribution: Distribution, folder: str, before: Tree, after: Tree) -> Iterator[str]:
    try:
        old = distribution.packaged(folder, before)
        new = distribution.packaged(folder, after)
    except _MALFORMED:
        return
    for tool in sorted(old.keys() & new.keys()):  # two tools choose their files too differently to be compared
        for path in sorted((old[tool] - new[tool]) & after.paths):
            if before.is_program(path) and _is_needed_by_users(path, before):
                yield f"the package would no longer hold {path}"
                return


def _is_needed_by_users(path: str, tree: Tree) -> bool:
    """Tell whether a file of the program is code, or data that lies among the code."""
    folder = posixpath.dirname(path)
    if path in tree.program:
        return ".config." not in path and posixpath.basename(path) not in manifest_names()
    while folder and not any(posixpath.dirname(source) == folder for source in tree.program):
        folder = posixpath.dirname(folder)
    return bool(folder)
