"""The HTML and Markdown reports."""

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from spike.bundle.evidence import Evidence
from spike.model.unified_diff import FileDiff
from spike.report.view import View
from spike.system.templates import render

_MARKDOWN_DIFF_CHARACTERS = 25_000  # a pull request comment holds 65,536
_CROWDED_PERCENT = 3.0
_MOST_NUDGES = 12
_MARKS = {"added": "+", "removed": "-", "same": " ", "hunk": ""}


def html_report(evidence: Evidence) -> str:
    view = View(evidence)

    def at(seconds: float) -> float:
        """Percent along the timeline, which ends a little after the deadline."""
        return round(min(seconds / (view.pin.clock.seconds * 1.08), 1) * 100, 2)

    nudges, anchor = list[int](), -_CROWDED_PERCENT
    for shown in view.steps:
        position = at(shown.step.ended or shown.step.began)
        crowded = position - anchor < _CROWDED_PERCENT
        nudges.append(min(nudges[-1] + 1, _MOST_NUDGES) if crowded else 0)
        anchor = anchor if crowded else position
    return render("report.html", view=view, highlighted=_highlighted, at=at, nudges=nudges)


def markdown_report(evidence: Evidence) -> str:
    view, lines = View(evidence), []
    for file in view.diff:
        lines.append(f"diff {file.path}" + (f" ({', '.join(file.notes)})" if file.notes else ""))
        lines += [_MARKS[line.kind] + line.text for line in file.lines]
    diff = "\n".join(lines)
    is_cut = len(diff) > _MARKDOWN_DIFF_CHARACTERS or any(file.is_cut for file in view.diff)
    return render("report.md", view=view, diff=diff[:_MARKDOWN_DIFF_CHARACTERS], diff_is_cut=is_cut)


def _highlighted(file: FileDiff) -> list[Markup]:
    """One piece of HTML for each line. Pygments escapes what it formats."""
    texts = ["" if line.kind == "hunk" else line.text.replace("\r", "") for line in file.lines]
    try:
        lexer = get_lexer_for_filename(file.path, stripnl=False)
    except ClassNotFound:
        return [escape(text) for text in texts]
    pieces = highlight("\n".join(texts) + "\n", lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    return [Markup(piece) for piece in pieces] if len(pieces) == len(texts) else [escape(text) for text in texts]
