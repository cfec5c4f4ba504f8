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
_OPENING = (b"(", b"[", b"{")
_CLOSING = (b")", b"]", b"}")
_WOULD_RUN_TOGETHER = re.compile(rb"""[\w"'\x80-\xff]{2}""")  # the end of one word or string, and the start of the next
_TOKEN = re.compile(
    rb"""  (?P<line_break> (?: [ \t]* (?: \# [^\n]* )? \r? \n )+ ) (?P<indent> [ \t]* )   # with any comments
         | (?P<quotes> "{3} | '{3} ) (?: [^\\] | \\. )*? (?P=quotes)                     # a long string
         | (?P<quote> ["'] ) (?: [^\\\n] | \\. )*? (?P=quote)
         | [][(){},=]""",
    re.VERBOSE | re.DOTALL,
)


def unknown_spans(source: bytes) -> list[Span]:
    """Find the pieces without which the grammar can parse this source. They may lie within strings too."""
    spans = [match.span("unknown") for match in LAZY_IMPORT.finditer(source)]
    spans += [match.span("unknown") for match in _EQUALS_SIGN_AS_FILL.finditer(source)]
    for match in _OPENS_TYPE_PARAMETERS.finditer(source):
        spans += _defaults_of_type_parameters(source, match.end())
    return [*spans, *_outdenting_line_breaks(source)]


def _outdenting_line_breaks(source: bytes) -> Iterator[Span]:
    """Find the breaks within brackets after which a line begins left of its statement. The grammar ends the block."""
    depth = 0
    statement_indent = 0
    for match in _TOKEN.finditer(source):
        if match[0] in _OPENING:
            depth += 1
        elif match[0] in _CLOSING:
            depth -= 1
        elif match["line_break"] and depth == 0:
            statement_indent = len(match["indent"])
        elif match["line_break"] and len(match["indent"]) < statement_indent:
            start, end = match.span("line_break")
            neighbours = source[start - 1 : start] + source[end : end + 1]
            if not _WOULD_RUN_TOGETHER.fullmatch(neighbours):
                yield start, end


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

        if token in _OPENING:
            depth += 1
        elif token in _CLOSING:
            depth -= 1
        if depth < 0:
            return
