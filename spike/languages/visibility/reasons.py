"""Saying how the program can see an edit of a file's types, imports, directives or version."""

from functools import lru_cache
from itertools import chain

from spike.languages import language_of
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.side_edits import side_edits_undone
from spike.languages.visibility.versions import changed_versions, with_equal_versions


def why_visible(edit: FileEdit, before: Tree, after: Tree) -> str | None:
    """Say how the program can see what an edit changes besides a file's code. Returns None if it cannot."""
    language = language_of(edit.path)
    undone = without_side_edits(edit)
    if language is None or undone == edit.new:
        return None
    if undone != edit.old:
        before = before if edit.is_a_move(before) else after.with_file(edit.path, undone, others=before)
        edit = edit._replace(old=undone)
    visibility = language.visibility
    reasons = chain(
        visibility.reasons_in_the_file(with_equal_versions(edit)),
        changed_versions(edit, after),
        visibility.reasons_in_the_project(edit, before, after),
    )
    try:
        return next(reasons, None)
    except RecursionError:
        return "its types lead through so many others that spike cannot tell who reads them"


@lru_cache(maxsize=256)
def without_side_edits(edit: FileEdit) -> bytes:
    """Write the new version of a file with only the changes of its code. If there are none, that is the old version."""
    language = language_of(edit.path)
    if language is None or language.visibility.has_the_same_code(with_equal_versions(edit)):
        return edit.old
    return side_edits_undone(edit, language.visibility)
