"""Whether an edit of a source file can change what the program does.

Comments and formatting cannot. Types, imports, directives and the version can, but only where something sees them.
"""

from functools import lru_cache

from spike.languages import language_of
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.versions import with_equal_versions


@lru_cache(maxsize=256)
def does_the_same(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Tell whether two versions of a file behave alike, as far as the file itself shows. In doubt the answer is no."""
    if old is None or new is None:
        return False
    language = language_of(path)
    if language is None:
        return old == new
    edit = with_equal_versions(FileEdit(path, old, new))
    return language.visibility.has_the_same_code(edit) and not any(language.visibility.reasons_in_the_file(edit))
