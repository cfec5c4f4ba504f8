"""Whether an edit of a source file can change what it does. Comments, formatting, types and the version cannot."""

import re

from spike.languages.syntax import syntax_of

# As in `__version__ = "1.2"` or `export const VERSION = "1.2"`. The group holds all that comes before the value.
_VERSION_DECLARATION = re.compile(
    rb"""^(
        (?:\ +(?=version=))?                    # indented only as the argument of a call, such as setup()
        (?:(?:export|pub|const|var|let)\ )*
        _*version(?:_info)?_*\b
        [^=\n]* =\ *                            # any type, and the sign
    )
    ["'(] [\w.,+'" -]* ["')]                    # a string or a tuple
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def does_the_same(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Tell whether two versions of a file are known to behave alike. In doubt the answer is no."""
    if old is None or new is None:
        return False
    syntax = syntax_of(path)
    if syntax is None:
        return old == new
    return syntax.does_the_same(path, _without_version(old), _without_version(new))


def _without_version(source: bytes) -> bytes:
    return _VERSION_DECLARATION.sub(rb"\g<1>0", source)
