"""The lines of a comment, and how to write them in each tracker's markup so that users' text stays mere text."""

import re
from collections.abc import Callable
from itertools import groupby
from typing import Literal

from spike.model.frozen import frozen
from spike.model.text import code, fenced

LineKind = Literal["heading", "item", "text", "block", "marker"]
Body = str | dict[str, object]  # a comment, as a tracker's API takes it

# A character that Jira's wiki may read as markup: all ASCII but letters, digits and a few harmless marks.
_WIKI_MARKUP = r"""[^\w ,.='"/\x80-\U0010ffff]|_"""
# The bracket that begins `{noformat}`, which would end a block, or `[~name]`, which mentions somebody.
_LIVE_IN_NOFORMAT = r"(?i)\{(?=noformat)|\[(?=~)"


@frozen
class Span:
    """A piece of a line. Users' text is `quoted`, and spike's own words are not."""

    text: str
    quoted: bool = False


@frozen
class Line:
    """A heading, an item of a list, a paragraph of text, a block of output, or the marker that ends a comment."""

    kind: LineKind
    spans: list[Span]

    def written(self, quote: Callable[[str], str] = str) -> str:
        """Join the spans, passing users' text through `quote`."""
        return "".join(quote(span.text) if span.quoted else span.text for span in self.spans)


Dialect = Callable[[list[Line]], Body]


def markdown(lines: list[Line]) -> str:
    """Write a comment for GitHub, GitLab or Gitea."""
    return _joined(lines, _markdown_line)


def jira_wiki(lines: list[Line]) -> str:
    """Write a comment for Jira Data Center."""
    return _joined(lines, _wiki_line)


def atlassian_document(lines: list[Line]) -> dict[str, object]:
    """Write a comment for Jira Cloud, in Atlassian Document Format, where a text node is never markup."""
    nodes: list[dict[str, object]] = []
    for kind, group in groupby(lines, lambda line: line.kind):
        if kind == "item":
            items = [{"type": "listItem", "content": [_document_node(line)]} for line in group]
            nodes.append({"type": "bulletList", "content": items})
        else:
            nodes += [_document_node(line) for line in group]
    return {"type": "doc", "version": 1, "content": nodes}


def plain_text(lines: list[Line]) -> str:
    """Write a comment for a git tag, or a terminal."""
    return _joined(lines, _plain_line)


def _joined(lines: list[Line], write_line: Callable[[Line], str]) -> str:
    """Write the lines with a blank line between them, except between the items of one list."""
    paragraphs = []
    for kind, group in groupby(lines, lambda line: line.kind):
        separator = "\n" if kind == "item" else "\n\n"
        paragraphs.append(separator.join(write_line(line) for line in group))
    return "\n\n".join(paragraphs)


def _markdown_line(line: Line) -> str:
    if line.kind == "block":
        return fenced(line.written())
    text = line.written(quote=lambda users_text: code(users_text, width=len(users_text)))
    if line.kind == "heading":
        return f"### {text}"
    if line.kind == "item":
        return f"- {text}"
    if line.kind == "marker":
        return f"<!-- {text} -->"
    return text


def _wiki_line(line: Line) -> str:
    if line.kind == "block":
        # Nothing can be escaped inside noformat, so an invisible space breaks up what is live there.
        inert = re.sub(_LIVE_IN_NOFORMAT, "\\g<0>\N{ZERO WIDTH SPACE}", line.written())
        return "{noformat}\n" + inert + "\n{noformat}"
    text = line.written(quote=_wiki_code)
    if line.kind == "heading":
        return f"h3. {text}"
    if line.kind == "item":
        return f"* {text}"
    return text


def _wiki_code(text: str) -> str:
    """Write text as `{{code}}`. Markup is live in there, so it is written as character references."""
    escaped = re.sub(_WIKI_MARKUP, lambda mark: f"&#{ord(mark[0])};", text)
    return "{{" + escaped + "}}"


def _document_node(line: Line) -> dict[str, object]:
    content = []
    for span in line.spans:
        node: dict[str, object] = {"type": "text", "text": span.text}
        if span.quoted and line.kind != "block":
            node["marks"] = [{"type": "code"}]
        content.append(node)
    if line.kind == "heading":
        return {"type": "heading", "attrs": {"level": 3}, "content": content}
    if line.kind == "block":
        return {"type": "codeBlock", "content": content}
    return {"type": "paragraph", "content": content}


def _plain_line(line: Line) -> str:
    text = line.written()
    if line.kind == "block":
        return "\n".join(f"    {row}".rstrip() for row in text.split("\n"))
    if line.kind == "item":
        return f"- {text}"
    return text
