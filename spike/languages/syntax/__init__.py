"""Reading source code: what the languages share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from spike.languages import language_of
from spike.languages.syntax.readers import Observations
from spike.model.changes import Change
from spike.model.task import Task

if TYPE_CHECKING:
    from spike.languages.syntax.base import Syntax

Reader = Callable[[Task, list[Change]], Observations]


def syntax_of(path: str) -> "Syntax | None":
    language = language_of(path)
    return language.syntax if language else None


def read_by_language(task: Task, changes: list[Change], reader: Callable[["Syntax"], Reader]) -> Observations:
    by_language: dict[Syntax | None, list[Change]] = {}
    for change in changes:
        by_language.setdefault(syntax_of(change.path), []).append(change)
    signs = Observations()
    for language in filter(None, by_language):
        signs.extend(reader(language)(task, by_language[language]))
    if syntax_of(task.test_file) is None:
        signs.unread += [change.path for change in by_language.get(None, ())]
    return signs
