"""Adding cases to a suite file, leaving all that is in it as it is. Their files go in `cases/ID/` beside it."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from itertools import count
from pathlib import Path
from typing import Any, Literal

import tomlkit

from spike.evals.results.folder import folder_name
from spike.evals.suites import package_metadata
from spike.git.objects import EMPTY_TREE, ObjectStore
from spike.git.revisions import write_out
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.system.files import files_under, locked, read_toml, remove_tree, write_atomically

Table = dict[str, Any]


@frozen
class Candidate:
    """A commit or a row, and what became of it."""

    source: str
    outcome: Literal["added", "known", "passed over"]
    reason: str
    case: str | None = None
    excerpt: str = field(default="", metadata={"key": None})


class NewCase:
    def __init__(self, keys: Table, folder: Path) -> None:
        self.keys, self.folder = keys, folder

    def path(self, key: str, name: str) -> Path:
        """For a file or folder that this key names."""
        self.keys[key] = f"cases/{self.folder.name}/{name}"
        return self.folder / name

    def add_ignored_files(self, store: ObjectStore, ignored_files: str) -> None:
        """Give the case these files. A package's metadata loses its description, whose changelog may tell the fix."""
        if ignored_files != EMPTY_TREE:
            folder = write_out(store, ignored_files, self.path("files", "files"))
            for path in (folder / name for name in files_under(folder)):
                if path.name in package_metadata.FILE_NAMES and not path.is_symlink():
                    path.write_bytes(package_metadata.without_description(path.read_bytes()))


class SuiteFile:
    def __init__(self, path: Path) -> None:
        self.path, self.table = path, read_toml(path) if path.exists() else {}
        self.cases: list[Table] = self.table.get("cases", [])
        if not isinstance(self.cases, list) or not all(isinstance(case, dict) for case in self.cases):
            raise BadData(f"cases in {path} must be [[cases]] tables; correct it.")

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["SuiteFile"]:
        """It waits for any other spike that is adding to a suite in that folder."""
        (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield cls(path)

    def has(self, name: str) -> bool:
        return any(str(case.get("id")).casefold() == name.casefold() for case in self.cases)

    def relative(self, path: Path) -> str:
        """From the suite's folder if it is near, so that the two can move together."""
        relative = os.path.relpath(path, self.path.resolve().parent)
        return str(path) if relative.startswith("../../") else relative

    @contextmanager
    def drafting(self, keys: Table) -> Iterator[NewCase]:
        """Its files are removed again unless it is added."""
        stem = self.path.parent / "cases" / folder_name(keys["id"])
        folders = (Path(f"{stem}-{number}") if number > 1 else stem for number in count(1))
        case = NewCase(keys, next(folder for folder in folders if not folder.exists()))
        made = [folder for folder in case.folder.parents if not folder.exists()]
        case.folder.mkdir(parents=True)
        try:
            yield case
        finally:
            if not any(keys is added for added in self.cases):
                remove_tree(made[-1] if made else case.folder)

    def add(self, case: NewCase) -> None:
        text = self.path.read_bytes().decode("utf-8-sig") if self.path.exists() else ""
        addition = "\n[[cases]]\n" + tomlkit.dumps({key: _readable(value) for key, value in case.keys.items()})
        text = (text + "\n" * (not text.endswith("\n")) + addition).lstrip("\n")
        if "\r\n" in text:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        if not self.cases or "[[cases]]" not in text.removesuffix(addition):
            try:
                tomllib.loads(text)
            except ValueError:
                raise BadData(
                    f"{self.path} writes its cases inline; write them as [[cases]] tables to add one."
                ) from None
        write_atomically(self.path.resolve(), text.encode())
        self.cases.append(case.keys)


def _readable(value: Any) -> Any:
    if isinstance(value, list):
        (array := tomlkit.array()).extend(value)
        return array.multiline(len(str(value)) > 100)
    is_long = isinstance(value, str) and "\n" in value.strip() and not value.startswith("\n") and "\r" not in value
    return tomlkit.string(value, multiline=True) if is_long else value
