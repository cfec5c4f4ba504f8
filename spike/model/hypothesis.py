"""The hypothesis comment in the pinned test file."""

import codecs
import io
import re
import tokenize
from contextlib import suppress

from spike.model.errors import BadData, Usage

MARK = "SPIKE HYPOTHESIS (do not rewrite):"
_COMMENT = rb"(?:^|(?<=^\xef\xbb\xbf))[ \t]*(?:#|//|--|;+|%) ?" + re.escape(MARK.encode()) + rb"[ \t]*([^\r\n]*)"
_MUST_LEAD = rb"#!(?!\[)|<\?php|# frozen_string_literal|[ \t\f]*#.*?coding[:=]"
_PREFIXES = {
    "//": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .go .rs .java .kt .kts .scala .groovy .c .h .cc .cpp .cxx .cs "
    ".swift .dart .php .zig .fs",
    "--": ".lua .hs .sql .elm",
    ";;": ".clj .cljs .el .lisp .scm",
    "%": ".erl",
}


def clean_hypothesis(text: str) -> str:
    line = " ".join(text.split())
    if not line or not line.isprintable():
        raise Usage('The hypothesis must be printable text; give it as -H "what you expect".')
    return line


def hypotheses_in(content: bytes) -> list[str]:
    return [text for _, text in _comments(content)]


def nearest_hypothesis(content: bytes, test_name: str) -> str | None:
    """The comment closest above the test, else the file's first."""
    comments = _comments(content)
    position = content.find(test_name.partition("[")[0].rpartition("::")[2].encode(errors="replace"))
    above = [text for match, text in comments if match.start() < position]
    return above[-1] if above else next((text for _, text in comments), None)


def with_hypothesis(content: bytes, path: str, hypothesis: str) -> bytes:
    """Keeps BOM, shebang, coding line and line ends. A file's only hypothesis is replaced."""
    comments = _comments(content)
    if any(text == hypothesis for _, text in comments):
        return content
    try:
        encoded = hypothesis.encode(_encoding(content))
    except UnicodeError:
        raise BadData(f"{path} is in {_encoding(content)}, which cannot hold this hypothesis; reword it.") from None
    if len(comments) == 1 and not re.search(rb"coding[:=]", encoded):
        start, end = comments[0][0].span(1)
        return content[:start] + encoded + content[end:]
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    lines = content[len(bom) :].splitlines(keepends=True)
    newline = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    leading = [n for n, line in enumerate(lines[:2], 1) if re.match(_MUST_LEAD, line)]
    at = max(leading, default=0)
    head = b"".join(line.rstrip(b"\r\n") + newline for line in lines[:at])
    if re.search(rb"coding[:=]", encoded):
        head += newline * (2 - at)  # on line 1 or 2, Python would read it as the file's encoding
    comment = f"{_prefix(path)} {MARK} ".encode() + encoded + newline
    return bom + head + comment + b"".join(lines[at:])


def _comments(content: bytes) -> list[tuple[re.Match[bytes], str]]:
    found = re.finditer(_COMMENT, content, re.MULTILINE)
    texts = ((match, " ".join(match[1].decode(_encoding(content), "replace").split())) for match in found)
    return [(match, text) for match, text in texts if text]


def _encoding(content: bytes) -> str:
    with suppress(SyntaxError, LookupError, UnicodeError):
        name = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        if "a".encode(name) == b"a":
            return name
    return "utf-8"


def _prefix(path: str) -> str:
    return next((prefix for prefix, suffixes in _PREFIXES.items() if path.endswith(tuple(suffixes.split()))), "#")
