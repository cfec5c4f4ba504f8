"""Decoding a Python file as Python does, and noticing an encoding that hides code from spike's other readers."""

import re
from importlib.util import decode_source
from itertools import zip_longest

_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")


def as_utf8(source: bytes) -> bytes | None:
    """Convert a file to UTF-8 with plain line ends. Returns None if it cannot be decoded."""
    try:
        return decode_source(source).encode()
    except (SyntaxError, ValueError, LookupError):
        return None


def line_in_unknown_encoding(source: bytes) -> int | None:
    """Find the first line whose code is not what its bytes spell in ASCII. Returns None if there is no such line."""
    if line_end := _LONE_CARRIAGE_RETURN.search(source):
        return source.count(b"\n", 0, line_end.start()) + 1
    try:
        decoded = decode_source(source).encode()
    except UnicodeDecodeError as error:
        return source.count(b"\n", 0, error.start) + 1
    except (SyntaxError, ValueError, LookupError):
        return 1  # it names no encoding that is known
    lines = zip_longest(source.splitlines(), decoded.splitlines(), fillvalue=b"#")
    for number, (written, meant) in enumerate(lines, 1):
        if _code_in(written) != _code_in(meant):
            return number
    return None


def _code_in(line: bytes) -> bytes:
    """Keep the characters that decide where a string, a comment or a statement ends."""
    return re.sub(rb"""[^#"'\\;()]""", b"", line)
