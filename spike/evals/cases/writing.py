"""Adding cases to a suite file, leaving all that is in it as it is. Their files go in `cases/ID/` beside it."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from spike.evals.folder_names import folder_name
from spike.evals.suites.case import Table
from spike.git.objects import ObjectStore
from spike.git.revisions import write_out
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.conventions import conventions_of_metadata
from spike.model.errors import BadData
from spike.system.files import files_under, read_toml, write_atomically
from spike.system.locks import locked
from spike.system.removal import remove_tree

_LONGEST_LIST_ON_ONE_LINE = 100  # characters


class DraftCase:
    """A case that is not in the suite yet: its keys so far, and the folder for its files."""

    def __init__(self, keys: Table, folder: Path) -> None:
        self.keys = keys
        self.folder = folder

    def attach(self, key: str, name: str) -> Path:
        """Make `key` name a file or folder of this case, and return the path at which to write it."""
        self.keys[key] = f"cases/{self.folder.name}/{name}"
        return self.folder / name

    def attach_ignored_files(self, store: ObjectStore, tree: str) -> None:
        """Give the case the files of this git tree, which are the git-ignored files that its tests need.

        The description is taken out of a package's metadata, since a changelog in it may reveal the fix.
        """
        if tree == EMPTY_TREE:
            return
        folder = write_out(store, tree, self.attach("files", "files"))
        for name in files_under(folder):
            path = folder / name
            conventions = conventions_of_metadata(path.name)
            if conventions and not path.is_symlink():
                path.write_bytes(conventions.without_description(path.read_bytes()))


class SuiteFile:
    """A suite file to which cases are being added. It need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.table: Table = read_toml(path) if path.exists() else {}
        self.cases: list[Table] = self.table.get("cases", [])
        if not isinstance(self.cases, list) or not all(isinstance(case, dict) for case in self.cases):
            raise BadData(f"cases in {path} must be [[cases]] tables; correct it.")

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["SuiteFile"]:
        """Open a suite file, after waiting for any other spike that is adding to a suite in that folder."""
        folder = path.resolve().parent
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield cls(path)

    def has(self, case_id: str) -> bool:
        """Tell whether a case has this id, whatever its capitals."""
        return any(str(case.get("id")).casefold() == case_id.casefold() for case in self.cases)

    def relative(self, path: Path) -> str:
        """Write a path from the suite's folder if it is near, so that the two can move together."""
        relative = os.path.relpath(path, self.path.resolve().parent)
        return str(path) if relative.startswith("../../") else relative

    @contextmanager
    def drafting(self, keys: Table) -> Iterator[DraftCase]:
        """Yield a draft with a new folder, which is removed again unless the draft is given to `add`."""
        draft = DraftCase(keys, self._free_folder(keys["id"]))
        outermost_new_folder = draft.folder
        for parent in draft.folder.parents:
            if not parent.exists():
                outermost_new_folder = parent
        draft.folder.mkdir(parents=True)
        try:
            yield draft
        finally:
            if not any(case is draft.keys for case in self.cases):
                remove_tree(outermost_new_folder)

    def add(self, draft: DraftCase) -> None:
        """Append the draft to the file, as a `[[cases]]` table."""
        old_text = self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else ""
        table = "\n[[cases]]\n" + tomlkit.dumps({key: _readable(value) for key, value in draft.keys.items()})
        text = _appended(old_text, table)
        # The result is parsed only if the file had no [[cases]] table yet, since parsing a large suite is slow.
        if not self.cases or "[[cases]]" not in text.removesuffix(table):
            self._require_valid_toml(text)
        write_atomically(self.path.resolve(), text.encode())
        self.cases.append(draft.keys)

    def attach_folder(self, case_id: str, key: str) -> Path:
        """Give a case that the file has already a new, empty folder under this key, and return its path."""
        first_choice = self.path.resolve().parent / "cases" / folder_name(case_id) / key
        folder = first_choice
        number = 1
        while folder.exists() and any(folder.iterdir()):
            number += 1
            folder = Path(f"{first_choice}-{number}")
        folder.mkdir(parents=True, exist_ok=True)

        old_text = self.path.read_bytes().decode("utf-8-sig")
        document: Any = tomlkit.parse(old_text.replace("\r\n", "\n"))
        next(case for case in document["cases"] if case["id"] == case_id)[key] = self.relative(folder)
        text = tomlkit.dumps(document)
        write_atomically(self.path.resolve(), (text.replace("\n", "\r\n") if "\r\n" in old_text else text).encode())
        return folder

    def _free_folder(self, case_id: str) -> Path:
        """Choose `cases/ID`, or else the first of `cases/ID-2`, `cases/ID-3` and so on that does not exist."""
        first_choice = self.path.parent / "cases" / folder_name(case_id)
        folder = first_choice
        number = 1
        while folder.exists():
            number += 1
            folder = Path(f"{first_choice}-{number}")
        return folder

    def _require_valid_toml(self, text: str) -> None:
        """Refuse a file with `cases = [...]`, after which TOML allows no `[[cases]]` table."""
        try:
            tomllib.loads(text)
        except ValueError:
            raise BadData(f"{self.path} writes its cases inline; write them as [[cases]] tables to add one.") from None


def _appended(old_text: str, addition: str) -> str:
    """Add lines to a text, with the kind of line ending that it has."""
    if not old_text.endswith("\n"):
        old_text += "\n"
    text = (old_text + addition).lstrip("\n")
    if "\r\n" in text:
        return text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text


def _readable(value: Any) -> Any:
    """Have TOML spread a long list, or a text of several lines, over several lines."""
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(value)
        return array.multiline(len(str(value)) > _LONGEST_LIST_ON_ONE_LINE)
    if isinstance(value, str) and _suits_a_multiline_string(value):
        return tomlkit.string(value, multiline=True)
    return value


def _suits_a_multiline_string(text: str) -> bool:
    # Such a string would lose a first line break, and may lose a carriage return.
    return "\n" in text.strip() and not text.startswith("\n") and "\r" not in text
