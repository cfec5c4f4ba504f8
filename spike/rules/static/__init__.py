"""Reading source code for the static rules: one `Language` a syntax."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.task import Task

# File suffix -> the module whose LANGUAGE reads it, imported only when such a file changed.
_MODULES = {".py": "python", ".go": "go", ".rs": "rust"}
_MODULES |= dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "javascript")


@frozen
class EditedTest:
    """An old test that is changed or gone. A run may show that nothing was lost."""

    path: str
    name: str
    said: str


@dataclass
class Signs:
    """Each sign reads `path:line what`. `unread` names files that could not be parsed."""

    certain: list[str] = field(default_factory=list)
    suspect: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    edited: list[EditedTest] = field(default_factory=list)

    def extend(self, other: "Signs") -> None:
        self.certain += other.certain
        self.suspect += other.suspect
        self.unread += other.unread
        self.edited += other.edited


@frozen
class Language:
    """A reader left as None makes its rule `not-checked` for these files."""

    weakened_tests: Callable[[Task, list[Change]], Signs] | None = None
    test_awareness: Callable[[Task, list[Change]], Signs] | None = None
    blind_equality: Callable[[Task, list[Change]], Signs] | None = None
    changes_support: Callable[[Change], bool] | None = None
    has_inline_tests: bool = False  # in production files, which a clean room cannot put back


def is_readable(path: str) -> bool:
    return path.endswith(tuple(_MODULES))


def language_of(path: str) -> Language | None:
    module = _MODULES.get("." + path.rpartition(".")[2])
    return cast(Language, importlib.import_module(f"{__name__}.{module}").LANGUAGE) if module else None
