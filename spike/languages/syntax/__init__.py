"""Reading source code. This package holds the algorithms, and each language's folder supplies the details.

Importing the package does not load tree-sitter. Asking for a file's syntax does.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from spike.languages import LANGUAGES, language_of
from spike.model.changes import Change
from spike.model.task import Task

if TYPE_CHECKING:
    from spike.languages.syntax.base import Syntax
    from spike.languages.syntax.readers import Observations

Reader = Callable[[Task, list[Change]], "Observations"]


def syntax_of(path: str) -> "Syntax | None":
    """Find the syntax of a source file. Returns None for data, and for a language that spike cannot read."""
    language = language_of(path)
    return language.syntax if language else None


def syntax_or_default(path: str) -> "Syntax":
    """Find the syntax of any file. One that spike cannot read gets the defaults, which find nothing in it."""
    return (language_of(path) or LANGUAGES[-1]).syntax


def read_by_language(task: Task, changes: list[Change], reader_of: Callable[["Syntax"], Reader]) -> "Observations":
    """Give each language's reader the changed files of that language, and gather what they observe.

    Files in no known language count as unread only if the test is in such a language too. Otherwise they are data.
    """
    from spike.languages.syntax.readers import Observations

    changes_by_syntax: dict[Syntax | None, list[Change]] = {}
    for change in changes:
        changes_by_syntax.setdefault(syntax_of(change.path), []).append(change)

    observations = Observations()
    for syntax, its_changes in changes_by_syntax.items():
        if syntax is not None:
            read = reader_of(syntax)
            observations.extend(read(task, its_changes))
    if syntax_of(task.test_file) is None:
        observations.unread += [change.path for change in changes_by_syntax.get(None, [])]
    return observations
