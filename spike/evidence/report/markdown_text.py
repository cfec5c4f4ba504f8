"""Sentences and diffs as Markdown, in which nothing from outside may become markup, a link or a mention."""

import re

from spike.judge.section import Quoted, Sentence
from spike.model.frozen import frozen
from spike.model.text import cell, code
from spike.model.unified_diff import FileDiff

_PLAIN_WORDS = r"[A-Za-z0-9 .,;:'()%-]*"  # no `*`, `[`, `<`, `|`, `@`, `#`, `/` or backtick
_LONGEST_DIFF = 25_000  # characters; a pull request's comment holds 65,536
_SIGNS = {"added": "+", "removed": "-", "same": " ", "hunk": ""}


@frozen
class ShortDiff:
    """As much of a diff as a comment has room for."""

    text: str
    is_cut: bool


def sentence(block: Sentence) -> str:
    """Write a section's sentence, with what it quotes in code spans."""
    return "".join(code(part.text) if isinstance(part, Quoted) else words(part) for part in block.parts)


def words(text: str, in_a_table: bool = False) -> str:
    """Write a check's own words as they are, unless something in them could be markup."""
    if re.fullmatch(_PLAIN_WORDS, text):
        return text
    return cell(text) if in_a_table else code(text)


def short_diff(files: list[FileDiff]) -> ShortDiff:
    """Write the diff with one line of heading for each file, and cut it to fit."""
    lines = []
    for file in files:
        lines.append(f"diff {file.path} ({', '.join(file.notes)})" if file.notes else f"diff {file.path}")
        lines += [_SIGNS[line.kind] + line.text for line in file.lines]
    text = "\n".join(lines)
    is_cut = len(text) > _LONGEST_DIFF or any(file.is_cut for file in files)
    return ShortDiff(text[:_LONGEST_DIFF], is_cut)
