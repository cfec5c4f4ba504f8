"""The ignored files that a clean room needs beyond a snapshot, such as a generated `_version.py`.

A clean room is a fresh copy of the project in which tests run. It is made from a snapshot of the working tree, which
leaves out what git ignores. To carry an ignored file is to copy it into the room as well.
"""

import os
import re
import stat
from functools import cache
from pathlib import Path

from spike.git.not_the_project import CACHES, LITTER, is_tool_folder
from spike.git.snapshots import Snapshots
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.conventions import output_globs
from spike.model import limits
from spike.model.changes import SYMLINK, Entry
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.masking import Masker
from spike.system.files import files_under
from spike.system.locate import STATE

# Editors', agents' and tools' own files, which no test should need.
_PERSONAL = (
    *(".git", ".idea", ".vscode", ".claude", ".codex", ".cursor", ".gemini", ".direnv", ".cache", ".terraform"),
    *output_globs(),
    *("*.log", "*~", "/evidence"),
)
_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".ssh", ".aws", ".secrets*", "*.tfstate*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.tfvars", "id_rsa*", "id_ed25519*", "id_ecdsa*"),
    *(".pgpass", ".my.cnf", ".htpasswd", ".git-credentials", "*.ovpn", "kubeconfig"),
    *("secret.*", "secrets", "secrets.*", "*credentials*", "token", "token.json", "token.txt", "*.token"),
)
# As in `SECRET_KEY = "abcdef"` or `"password": "abcdef"`.
_SECRET_SETTING = rb"""(?ix)
    (?: secret | password | api_?key | (?:access|auth|api)_?token ) \w{0,9} ['"]?  # the name
    [ ]* [:=] [ ]*
    ['"] [^'"\s]{6}  # a quoted value of six characters or more
"""
_LARGEST_SCANNED_FILE = limits.MIB
_LARGEST_SECRET_FILE = 16 * limits.MIB
_MOST_FILES_OF_A_SECRET_FOLDER = 1000
_MOST_EMPTY_FOLDERS = 1000


@frozen
class IgnoredFiles:
    """The ignored files of a working tree, sorted by what becomes of them."""

    tree: str  # a git tree of those that are carried into a clean room
    groups: list[str]  # the same by name: files, and wholly ignored folders
    too_large: list[str]  # the groups that did not fit within the limit
    secret: list[str]  # paths that seem private, by their name, their content or where they link to
    folders: list[str]  # ignored ones that would otherwise be missing, since nothing in them is carried
    left_out: list[str]  # editors' and tools' own files
    secret_tree: str  # a git tree of the secret ones


def freeze_ignored_files(snapshots: Snapshots, masker: Masker, also: list[str]) -> IgnoredFiles:
    """Put the ignored files into the store as they are now. `also` are tracked files that snapshots leave out."""
    root = snapshots.root
    survey = _Survey(root, masker)
    belongs_to_a_tool = cache(lambda folder: is_tool_folder(root / folder))
    # Each name that git lists is a group, which is carried whole or not at all. The values are sizes by path.
    groups: dict[str, dict[str, int]] = {}
    for name in snapshots.ignored():
        if not any(map(belongs_to_a_tool, Path(name).parents[:-1])):
            groups[name] = survey.files_to_carry(name.rstrip("/"))

    too_large = _groups_that_do_not_fit(groups)
    carried_groups = [name for name, files in groups.items() if files and name not in too_large]
    carried = list(also)
    for name in carried_groups:
        carried += groups[name]
    secret_files = []
    for path in survey.secret:
        secret_files += _small_files(root, path)
    return IgnoredFiles(
        tree=_tree_of(snapshots, carried),
        groups=[*also, *carried_groups],
        too_large=too_large,
        secret=sorted(set(survey.secret)),
        folders=_folders_left_empty(survey.folders, carried, too_large),
        left_out=survey.left_out,
        secret_tree=_tree_of(snapshots, secret_files),
    )


class _Survey:
    """A walk through ignored paths that picks the files to carry, and notes what else it meets."""

    def __init__(self, root: Path, masker: Masker) -> None:
        self.secret: list[str] = []
        self.folders: list[str] = []
        self.left_out: list[str] = []
        self._root = root
        self._masker = masker
        self._never_carried = compile_globs((STATE, *CACHES, *LITTER, *_PERSONAL))
        self._personal = compile_globs(_PERSONAL)
        self._secret_names = compile_globs(_SECRET_NAMES)

    def files_to_carry(self, path: str) -> dict[str, int]:
        """Return the size of each file to carry at or under the path."""
        if self._never_carried.match(path):
            self._note_skipped(path)
            return {}
        place = self._root / path
        status = os.lstat(place)
        is_folder = stat.S_ISDIR(status.st_mode)
        is_link = stat.S_ISLNK(status.st_mode)
        if is_folder and (is_tool_folder(place) or (place / "conda-meta").is_dir()):
            return {}
        if self._secret_names.match(path) or (is_link and self._names_this_machine(place)):
            self.secret.append(path)
            return {}
        if is_link:
            return {path: 0}
        if not os.access(place, os.R_OK):
            return {}
        if is_folder:
            return self._files_in_folder(path)
        if not stat.S_ISREG(status.st_mode):
            return {}
        if status.st_size <= _LARGEST_SCANNED_FILE and self._holds_secret(place.read_bytes()):
            self.secret.append(path)
            return {}
        return {path: status.st_size}

    def _files_in_folder(self, folder: str) -> dict[str, int]:
        self.folders.append(folder)
        files: dict[str, int] = {}
        for name in os.listdir(self._root / folder):
            files |= self.files_to_carry(f"{folder}/{name}")
        return files

    def _note_skipped(self, path: str) -> None:
        if self._personal.match(path) and not path.endswith((".git", "evidence")):
            self.left_out.append(path)
        if path.endswith(".log") and "/" in path:
            self.folders.append(path.rpartition("/")[0])  # the code will write its log there again

    def _names_this_machine(self, link: Path) -> bool:
        """Tell whether the link's target is an absolute path outside the repository."""
        target = link.readlink()
        return target.is_absolute() and not target.is_relative_to(self._root)

    def _holds_secret(self, content: bytes) -> bool:
        return self._masker.holds_secret(content) or re.search(_SECRET_SETTING, content) is not None


def _groups_that_do_not_fit(groups: dict[str, dict[str, int]]) -> list[str]:
    """Fill the allowance with the smallest groups first, and name those that are left over."""
    sizes = {name: sum(files.values()) for name, files in groups.items()}
    bytes_left = limits.IGNORED_BYTES
    too_large = []
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] > bytes_left:
            too_large.append(name)
        else:
            bytes_left -= sizes[name]
    return too_large


def _folders_left_empty(folders: list[str], carried: list[str], too_large: list[str]) -> list[str]:
    filled = {str(folder) for path in carried for folder in Path(path).parents}
    empty = [folder for folder in set(folders) - filled if not f"{folder}/".startswith(tuple(too_large))]
    return sorted(empty)[:_MOST_EMPTY_FOLDERS]


def _small_files(root: Path, path: str) -> list[str]:
    """List the readable files and links of moderate size at or under a secret path."""
    paths = [path]
    if (root / path).is_dir() and not (root / path).is_symlink():
        paths = [f"{path}/{name}" for name in files_under(root / path)[:_MOST_FILES_OF_A_SECRET_FOLDER]]
    return [name for name in paths if _is_small_and_readable(root / name)]


def _is_small_and_readable(file: Path) -> bool:
    if not (file.is_symlink() or os.path.isfile(file)):
        return False
    return os.lstat(file).st_size < _LARGEST_SECRET_FILE and os.access(file, os.R_OK)


def _tree_of(snapshots: Snapshots, paths: list[str]) -> str:
    """Put these files of the working tree into the store, as a tree of their own."""
    if not paths:
        return EMPTY_TREE
    root = snapshots.root
    store = snapshots.store
    index = store.git_dir / "index-carried"
    index.unlink(missing_ok=True)
    index.with_suffix(".lock").unlink(missing_ok=True)
    store.add_files(paths, index)
    # An absolute link would lead out of the room and back into the working tree.
    relative_links: dict[str, Entry | None] = {}
    for path in paths:
        link = root / path
        if link.is_symlink() and link.readlink().is_relative_to(root):
            relative_target = os.path.relpath(link.readlink(), link.parent)
            relative_links[path] = Entry(SYMLINK, store.write_blob(os.fsencode(relative_target)))
    return store.edited(store.write_tree(index), relative_links)
