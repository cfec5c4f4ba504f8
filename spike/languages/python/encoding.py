"""Decoding a Python file as Python does, by its coding line."""

import codecs
import re
from itertools import zip_longest

# As in `# -*- coding: latin-1 -*-`, on the first line, or on the second after a comment or a blank one.
_CODING_LINE = re.compile(rb"\A(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*(?P<name>[-\w.]+)")
# Python ignores what follows these names, as in Emacs's `utf-8-unix`.
_NAME_WITH_AN_ENDING = re.compile(r"^(utf[-_]8|latin[-_]1|iso[-_]8859[-_]1)[-_].*", re.IGNORECASE)
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")


def as_utf8(source: bytes) -> bytes | None:
    """Convert a file to UTF-8 with plain line ends. Returns None if it cannot be decoded."""
    source = source.removeprefix(codecs.BOM_UTF8)
    declared = _CODING_LINE.match(source)
    encoding = _NAME_WITH_AN_ENDING.sub(r"\1", declared["name"].decode()) if declared else "utf-8"
    try:
        return re.sub(r"\r\n?", "\n", source.decode(encoding)).encode()
    except (ValueError, LookupError):
        return None


def line_in_unknown_encoding(source: bytes) -> int | None:
    """Find the first line whose code is not what its bytes spell in ASCII. Returns None if there is no such line."""
    if line_end := _LONE_CARRIAGE_RETURN.search(source):
        return _line_at(source, line_end.start())
    decoded = as_utf8(source)
    if decoded is None:
        declared = _CODING_LINE.match(source)
        return _line_at(source, declared.end() if declared else _length_of_valid_utf8(source))
    lines = zip_longest(source.splitlines(), decoded.splitlines(), fillvalue=b"#")
    for number, (written, meant) in enumerate(lines, 1):
        if _code_in(written) != _code_in(meant):
            return number
    return None


def _code_in(line: bytes) -> bytes:
    """Keep the characters that decide where a string, a comment or a statement ends."""
    return re.sub(rb"""[^#"'\\;()]""", b"", line)


def _length_of_valid_utf8(source: bytes) -> int:
    try:
        source.decode()
    except UnicodeDecodeError as error:
        return error.start
    return len(source)


def _line_at(source: bytes, offset: int) -> int:
    return source.count(b"\n", 0, offset) + 1
