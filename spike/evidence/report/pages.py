"""The HTML and Markdown reports, and `spike report`, which renders them again from the raw records."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.evidence.report.consistency import inconsistency
from spike.evidence.report.line_notes import Forge, annotations
from spike.evidence.report.sarif import sarif
from spike.evidence.report.view import View
from spike.judge.verdict import Verdict
from spike.judge.wording import what_holds, what_is_wrong
from spike.model.errors import BadData
from spike.model.unified_diff import FileDiff
from spike.system.scratch import scratch_folder
from spike.system.templates import render

_MARKDOWN_DIFF_CHARACTERS = 25_000  # a pull request comment holds 65,536
_DEADLINE_PERCENT = 97
_SHARE_FOR_STEPS = 0.75
_MARKS = {"added": "+", "removed": "-", "same": " ", "hunk": ""}


def html_report(evidence: Evidence, trial: object = None) -> str:
    """`trial`: the result of an eval's trial, if the page is to lie among that eval's results."""
    view = View(evidence)
    box, used = view.pin.clock.seconds, max(view.elapsed, 0.001)
    is_stretched = used < box * _SHARE_FOR_STEPS / 2

    def at(seconds: float) -> float:
        """Percent along the timeline. A short loop is stretched, so that its steps can be told apart."""
        if is_stretched:
            return round(_DEADLINE_PERCENT * (seconds / used * _SHARE_FOR_STEPS if seconds <= used else 1), 2)
        return round(min(seconds / box * _DEADLINE_PERCENT, 100), 2)

    helpers = {"highlighted": _highlighted, "prose": _prose, "holds": what_holds, "wrong": what_is_wrong}
    return render("report.html", view=view, trial=trial, at=at, is_stretched=is_stretched, marked=_marked, **helpers)


def _marked(line: str, other: str) -> Markup:
    """The line, with each run of tokens that the other lacks in a `mark`."""
    own, theirs = (re.findall(r"\w+|\s+|[<>=!]=?|.", text) for text in (line, other))
    parts = (
        (kind, "".join(own[a:z])) for kind, a, z, _, _ in SequenceMatcher(None, own, theirs).get_opcodes() if a < z
    )
    return Markup("").join(text if kind == "equal" else Markup("<mark>%s</mark>") % text for kind, text in parts)


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def markdown_report(evidence: Evidence) -> str:
    view, lines = View(evidence), []
    for file in view.diff:
        lines.append(f"diff {file.path}" + (f" ({', '.join(file.notes)})" if file.notes else ""))
        lines += [_MARKS[line.kind] + line.text for line in file.lines]
    diff = "\n".join(lines)
    is_cut = len(diff) > _MARKDOWN_DIFF_CHARACTERS or any(file.is_cut for file in view.diff)
    return render("report.md", view=view, diff=diff[:_MARKDOWN_DIFF_CHARACTERS], diff_is_cut=is_cut, holds=what_holds)


def _highlighted(file: FileDiff) -> list[Markup]:
    """One piece of HTML for each line. Pygments escapes what it formats."""
    texts = ["" if line.kind == "hunk" else line.text.replace("\r", "") for line in file.lines]
    try:
        lexer = get_lexer_for_filename(file.path, stripnl=False)
    except ClassNotFound:
        return [escape(text) for text in texts]
    pieces = highlight("\n".join(texts) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    return [Markup(piece) for piece in pieces] if len(pieces) == len(texts) else [escape(text) for text in texts]


def report(source: Path, markdown: bool, forge: Forge | None = None) -> tuple[Verdict, str]:
    with scratch_folder() as scratch:
        evidence = receive(source, scratch).evidence
        if said := inconsistency(evidence):
            raise BadData(f"No report is made, since {said}; `spike replay --no-run` shows the rows.")
        if forge:
            return evidence.verdict, sarif(evidence) if forge == "sarif" else annotations(evidence, forge)
        return evidence.verdict, markdown_report(evidence) if markdown else html_report(evidence)
