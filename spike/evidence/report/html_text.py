"""Text and code as HTML. Each function escapes what it is given."""

import re
from difflib import SequenceMatcher

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from spike.model.unified_diff import FileDiff

_IN_BACKTICKS = r"`([^`]+)`"
_OPTION = r"(?<!\S)--[a-z][a-z-]{1,30}"
_TOKEN = r"\w+|\s+|[<>=!]=?|."  # a word, a gap, a comparison such as `>=`, or any other character


def prose(text: str) -> Markup:
    """Set what stands between backticks as code."""
    return Markup(re.sub(_IN_BACKTICKS, r"<code>\1</code>", str(escape(text))))


def advice(text: str) -> Markup:
    """Set a next step as prose, in which no option is broken at its dashes."""
    return Markup(re.sub(_OPTION, r'<span class="option">\g<0></span>', str(prose(text))))


def with_differences_marked(line: str, other: str) -> Markup:
    """Put each run of the line's tokens that the other line lacks into a `<mark>`."""
    tokens = re.findall(_TOKEN, line)
    matcher = SequenceMatcher(None, tokens, re.findall(_TOKEN, other))
    pieces = []
    for operation, start, end, _, _ in matcher.get_opcodes():
        text = "".join(tokens[start:end])
        if operation == "equal":
            pieces.append(escape(text))
        elif text:
            pieces.append(Markup("<mark>%s</mark>") % text)
    return Markup("").join(pieces)


def highlighted(file: FileDiff) -> list[Markup]:
    """Colour a file's syntax, and return one piece of HTML for each of its lines."""
    texts = ["" if line.kind == "hunk" else line.text.replace("\r", "") for line in file.lines]
    try:
        lexer = get_lexer_for_filename(file.path, stripnl=False)
    except ClassNotFound:
        return [escape(text) for text in texts]
    coloured = highlight("\n".join(texts) + "\n", lexer, HtmlFormatter(nowrap=True))
    pieces = coloured.split("\n")[:-1]
    if len(pieces) != len(texts):
        return [escape(text) for text in texts]
    return [Markup(piece) for piece in pieces]  # Pygments escapes what it formats
