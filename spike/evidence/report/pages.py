"""The HTML and Markdown reports. Their layout is in `templates/report.html` and `templates/report.md`."""

from spike.evidence.bundle.reading import Evidence
from spike.evidence.report import html_text, markdown_text
from spike.evidence.report.timeline import Timeline
from spike.evidence.report.view import View
from spike.judge.section import Code, Examples, MarkedLines, Sentence
from spike.judge.wording import what_holds, what_is_wrong
from spike.system.templates import render

# What both templates may call.
_HELPERS = {
    "what_holds": what_holds,
    "what_is_wrong": what_is_wrong,
    "is_sentence": lambda block: isinstance(block, Sentence),
    "is_examples": lambda block: isinstance(block, Examples),
    "is_code": lambda block: isinstance(block, Code),
    "is_marked_lines": lambda block: isinstance(block, MarkedLines),
}


def html_report(evidence: Evidence, trial: object = None) -> str:
    """Draw the page. `trial` is the result of an eval's trial, if the page is to lie among that eval's results."""
    view = View(evidence)
    return render(
        "report.html",
        view=view,
        trial=trial,
        timeline=Timeline(allowed=view.pin.clock.seconds, elapsed=view.elapsed),
        prose=html_text.prose,
        advice=html_text.advice,
        highlighted=html_text.highlighted,
        with_differences_marked=html_text.with_differences_marked,
        **_HELPERS,
    )


def markdown_report(evidence: Evidence) -> str:
    """Draw the report as Markdown that fits into a pull request's comment."""
    view = View(evidence)
    return render(
        "report.md",
        view=view,
        diff=markdown_text.short_diff(view.diff),
        sentence=markdown_text.sentence,
        words=markdown_text.words,
        **_HELPERS,
    )
