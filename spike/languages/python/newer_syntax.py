"""The syntax that Python has and tree-sitter's grammar lacks. The parser is told to pass over it.

A *span* is the offset of a first byte, and that of the byte after the last.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# The word `lazy` of `lazy import json`, with the space after it.
LAZY_IMPORT = re.compile(rb"^[ \t]*(?P<unknown>lazy[ \t]+)(?:import|from)\b.*", re.MULTILINE)
# The `=` of `f"{title:=^40}"`, which the grammar takes for part of a `:=`.
_EQUALS_SIGN_AS_FILL = re.compile(rb":(?P<unknown>=)[<^>]")
# As far as the bracket of `def first[T = int](items)`.
_OPENS_TYPE_PARAMETERS = re.compile(rb"^[ \t]*(?:async[ \t]+)?(?:def|class|type)[ \t]+[\w\x80-\xff]+ *\[", re.MULTILINE)
_TOKEN = re.compile(
    rb"""  \# .*                       # a comment
         | " (?: [^"\\\n] | \\. )* "   # a string
         | ' (?: [^'\\\n] | \\. )* '
         | [][(){},=]""",
    re.VERBOSE,
)


def unknown_spans(source: bytes) -> list[Span]:
    """Find the pieces without which the grammar can parse this source. They may lie within strings too."""
    spans = [match.span("unknown") for match in LAZY_IMPORT.finditer(source)]
    spans += [match.span("unknown") for match in _EQUALS_SIGN_AS_FILL.finditer(source)]
    for match in _OPENS_TYPE_PARAMETERS.finditer(source):
        spans += _defaults_of_type_parameters(source, match.end())
    return spans


def _defaults_of_type_parameters(source: bytes, start: int) -> Iterator[Span]:
    """Find each `= int` of a list such as `[K = int, V = int]`, whose first parameter is at `start`."""
    depth = 0
    default_start = None
    for match in _TOKEN.finditer(source, start):
        token = match[0]
        if depth == 0 and token == b"=" and default_start is None:
            default_start = match.start()
        elif depth == 0 and token in (b",", b"]") and default_start is not None:
            yield default_start, match.start()
            default_start = None

        if token in (b"(", b"[", b"{"):
            depth += 1
        elif token in (b")", b"]", b"}"):
            depth -= 1
        if depth < 0:
            return
