"""`spike report`, which draws a bundle's report again from its raw records."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spike.evidence.bundle.delivery import Judged
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.evidence.report.annotations import Forge, annotations
from spike.evidence.report.consistency import inconsistency
from spike.evidence.report.pages import html_report, markdown_report
from spike.judge.verdict import Verdict
from spike.model.errors import BadData
from spike.system.scratch import scratch_folder


def report(source: Path, markdown: bool, forge: Forge | None = None) -> tuple[Verdict, str]:
    """Return a bundle's verdict, and its report: as annotations for `forge`, or else as Markdown or HTML."""
    with _consistent_evidence(source) as evidence:
        if forge:
            return evidence.verdict, annotations(evidence, forge)
        return evidence.verdict, markdown_report(evidence) if markdown else html_report(evidence)


def stored_verdict(source: Path) -> Judged:
    """Return a bundle's verdict, without drawing its report."""
    with _consistent_evidence(source) as evidence:
        return Judged(evidence.verdict, source, is_closed=evidence.task.has_clock)


@contextmanager
def _consistent_evidence(source: Path) -> Iterator[Evidence]:
    """Open a bundle, and refuse it unless it says what its own records give."""
    with scratch_folder() as scratch:
        evidence = receive(source, scratch).evidence
        if problem := inconsistency(evidence):
            raise BadData(f"No report is made, since {problem}; `spike replay --no-run` shows the rows.")
        yield evidence
