"""Reading and writing the comment that states a spike's hypothesis in its pinned test file.

The *hypothesis* is the user's one sentence about what should become true. The *pinned* test is the one that `spike
start` fixed before the work.
"""

import codecs
import io
import re
import tokenize
from contextlib import suppress

from spike.languages.conventions import comment_prefix, must_lead_its_file
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.test_id import TestId

MARK = "SPIKE HYPOTHESIS (do not rewrite):"

_LINE_START = rb"(?:^|(?<=^\xef\xbb\xbf))"  # or just after a byte order mark
_ANY_COMMENT_PREFIX = rb"(?:#|//|--|;+|%)"
_COMMENT = _LINE_START + rb"[ \t]*" + _ANY_COMMENT_PREFIX + b" ?" + re.escape(MARK.encode()) + rb"[ \t]*([^\r\n]*)"
_CODING = rb"coding[:=]"  # in a comment on a leading line, Python reads what follows as the file's encoding
_LEADING_LINES = 2


@frozen
class _Comment:
    """One hypothesis comment. The positions count bytes."""

    hypothesis: str
    line_start: int
    text_start: int
    text_end: int


def hypotheses_in(content: bytes) -> list[str]:
    """List the hypotheses that a file's comments state."""
    return [comment.hypothesis for comment in _comments(content)]


def nearest_hypothesis(content: bytes, test: str) -> str | None:
    """Find the hypothesis closest above a test, or else the file's first."""
    comments = _comments(content)
    if not comments:
        return None
    name = TestId(test).without_case.last_name
    position = content.find(name.encode(errors="replace"))
    above = [comment for comment in comments if comment.line_start < position]
    return above[-1].hypothesis if above else comments[0].hypothesis


def with_hypothesis(content: bytes, path: str, hypothesis: str) -> bytes:
    """Write a hypothesis into a file's content, in place of the old one if there is just one.

    The byte order mark, shebang, coding line and line ends are kept.
    """
    comments = _comments(content)
    if any(comment.hypothesis == hypothesis for comment in comments):
        return content
    encoding = _encoding(content)
    try:
        encoded = hypothesis.encode(encoding)
    except UnicodeError:
        raise BadData(f"{path} is in {encoding}, which cannot hold this hypothesis; reword it.") from None
    if len(comments) == 1 and not re.search(_CODING, encoded):
        return content[: comments[0].text_start] + encoded + content[comments[0].text_end :]
    return _with_comment_on_top(content, f"{comment_prefix(path)} {MARK} ".encode() + encoded)


def _with_comment_on_top(content: bytes, comment: bytes) -> bytes:
    """Insert a comment as the first line, or else right below the lines that must lead the file."""
    byte_order_mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = content.removeprefix(byte_order_mark).splitlines(keepends=True)
    newline = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    lines_above = 0
    for number, line in enumerate(lines[:_LEADING_LINES], 1):
        if must_lead_its_file(line):
            lines_above = number
    head = b"".join(line.rstrip(b"\r\n") + newline for line in lines[:lines_above])
    if re.search(_CODING, comment):
        head += newline * (_LEADING_LINES - lines_above)
    return byte_order_mark + head + comment + newline + b"".join(lines[lines_above:])


def _comments(content: bytes) -> list[_Comment]:
    comments = []
    for match in re.finditer(_COMMENT, content, re.MULTILINE):
        words = match[1].decode(_encoding(content), "replace").split()
        if words:
            comments.append(_Comment(" ".join(words), match.start(), match.start(1), match.end(1)))
    return comments


def _encoding(content: bytes) -> str:
    """Find the encoding that a coding line declares. One that does not extend ASCII could not hold the mark."""
    with suppress(SyntaxError, LookupError, UnicodeError):
        name, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        if "a".encode(name) == b"a":
            return name
    return "utf-8"
