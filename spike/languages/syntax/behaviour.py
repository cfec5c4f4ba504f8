"""Whether an edit of a source file can change what the program does.

Comments and formatting cannot. Types, imports, directives and the version can, but only where something sees them.
"""

from functools import lru_cache
from itertools import chain

from spike.languages import language_of
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.versions import changed_versions, without_versions


@lru_cache(maxsize=256)
def does_the_same(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Tell whether two versions of a file behave alike, as far as the file itself shows. In doubt the answer is no."""
    if old is None or new is None:
        return False
    language = language_of(path)
    if language is None:
        return old == new
    edit = _without_versions(FileEdit(path, old, new))
    return language.visibility.has_the_same_code(edit) and not any(language.visibility.reasons_in_the_file(edit))


def why_visible(edit: FileEdit, before: Tree, after: Tree) -> str | None:
    """Say how the program can see an edit that leaves a file's code as it was.

    Returns None if it cannot, and if the code itself changed.
    """
    language = language_of(edit.path)
    if language is None or not language.visibility.has_the_same_code(_without_versions(edit)):
        return None
    visibility = language.visibility
    reasons = chain(
        visibility.reasons_in_the_file(_without_versions(edit)),
        changed_versions(edit, after),
        visibility.reasons_in_the_project(edit, before, after),
    )
    try:
        return next(reasons, None)
    except RecursionError:
        return "its types lead through so many others that spike cannot tell who reads them"


def _without_versions(edit: FileEdit) -> FileEdit:
    return FileEdit(edit.path, without_versions(edit.old), without_versions(edit.new))
