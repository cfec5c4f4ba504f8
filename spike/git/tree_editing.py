"""Editing git trees without running git.

Git needs three commands for it, and loads every file of the tree into an index. This rewrites only the folders on the
way to each edit. It takes on the ordinary cases alone, and gives the very tree that git would.
"""

import hashlib
import re
from collections.abc import Callable, Mapping

from spike.model.changes import SYMLINK, Entry

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE = "160000"  # its mode in a tree
_FOLDER = "40000"
_FILE_MODES = ("100644", "100755", SYMLINK)
# A row of a tree object: `MODE NAME<nul>`, and then the 20 bytes of a SHA-1.
_ROW = rb"(?s)(\d+) ([^\0]+)\0(.{20})"
# Git refuses `.`, `..` and whatever some file system would take for `.git`, such as `GIT~1`. None of those matches.
_ORDINARY_NAME = r"(?ai)(?!\.git|\.+$)[\w .,+=@#()\[\]-]+"

Edits = Mapping[str, Entry | None]  # by path; None removes a file


class Unusual(Exception):
    """The tree or the edits are such that git itself must decide what comes of them."""


class TreeEditor:
    """Works out edited trees. `read_object` gives an object's content by id, or None if it is missing."""

    def __init__(self, read_object: Callable[[str], bytes | None]) -> None:
        self.new_objects: dict[str, bytes] = {}  # the trees to be stored, by id and innermost first, with their headers
        self._read_object = read_object

    def edited(self, tree: str, edits: Edits) -> str:
        """Return the id of the edited tree, or raise Unusual."""
        for path, entry in edits.items():
            if not all(re.fullmatch(_ORDINARY_NAME, name) for name in path.split("/")):
                raise Unusual
            if entry and entry.mode not in _FILE_MODES:
                raise Unusual
        return self._edited_folder(tree, edits)

    def _edited_folder(self, tree: str, edits: Edits) -> str:
        rows = self._rows_of(tree)
        edits_by_folder: dict[bytes, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            first_name, slash, rest = path.partition("/")
            name = first_name.encode()
            if slash:
                edits_by_folder.setdefault(name, {})[rest] = entry
            elif name in rows and rows[name].mode == _FOLDER:
                raise Unusual  # a file takes the place of a folder
            elif entry:
                rows[name] = entry
            else:
                rows.pop(name, None)
        for name, inner_edits in edits_by_folder.items():
            folder = rows.pop(name, Entry(_FOLDER, EMPTY_TREE))
            if folder.mode != _FOLDER:
                raise Unusual  # a folder takes the place of a file
            inner_tree = self._edited_folder(folder.blob, inner_edits)
            if inner_tree != EMPTY_TREE:
                rows[name] = Entry(_FOLDER, inner_tree)
        return self._new_tree(rows)

    def _rows_of(self, tree: str) -> dict[bytes, Entry]:
        """Read one folder: the mode and id of each name in it."""
        content = b"" if tree == EMPTY_TREE else self._read_object(tree)
        if content is None:
            raise Unusual
        rows = {name: Entry(mode.decode(), sha1.hex()) for mode, name, sha1 in re.findall(_ROW, content)}
        if _id_of(_tree_object(rows)) != tree:
            raise Unusual  # it is no tree, or is not written as git writes one
        if any(row.blob == EMPTY_TREE or row.mode not in (*_FILE_MODES, _FOLDER, SUBMODULE) for row in rows.values()):
            raise Unusual  # git would tidy these away
        return rows

    def _new_tree(self, rows: dict[bytes, Entry]) -> str:
        content = _tree_object(rows)
        tree = _id_of(content)
        self.new_objects[tree] = content
        return tree


def _tree_object(rows: dict[bytes, Entry]) -> bytes:
    """Return the object for one folder, with its header."""

    def place_in_order(name: bytes) -> bytes:
        # Git sorts a folder as if its name ended in a slash.
        return name + b"/" if rows[name].mode == _FOLDER else name

    body = b"".join(
        b"%s %s\0%s" % (rows[name].mode.encode(), name, bytes.fromhex(rows[name].blob))
        for name in sorted(rows, key=place_in_order)
    )
    return b"tree %d\0%s" % (len(body), body)


def _id_of(content: bytes) -> str:
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()
