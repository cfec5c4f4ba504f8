"""What the reports show of the comparison with the reference, a solution that is known to be right."""

from spike.checks.reference.summary import BREAKS, ReferenceSummary
from spike.judge.section import Examples, Outcome, Section, Sentence


def reference_section(summary: ReferenceSummary) -> Section:
    """Say on how many inputs the change differs from the reference, and show the most telling."""
    outcomes = [
        Outcome(
            difference.input,
            difference.test,
            on_base=difference.base,
            with_change=difference.change,
            with_rival=difference.reference,
            meaning=difference.meaning,
            is_wrong=difference.meaning == BREAKS,
        )
        for difference in summary.examples
    ]
    ending = ":" if outcomes else "."
    return Section("Reference", [Sentence([summary.said, ending]), Examples(outcomes, rival="reference")])
