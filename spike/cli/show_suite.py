"""A suite's cases on the terminal, as they are added, exported or validated."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spike.cli.plain import write_json
from spike.cli.terminal import err, say, show_excerpt, show_notes, text
from spike.evals.cases.candidate import Candidate
from spike.evals.validation import CaseValidation
from spike.model.errors import BAD_DATA
from spike.model.serialization import as_data
from spike.model.text import counted


def show_validation(validation: CaseValidation, output_file: Path) -> None:
    """Print a line that says whether a case is valid."""
    if validation.excerpt:
        show_excerpt(validation.excerpt)
    if validation.problem:
        finding = validation.problem
    elif validation.has_solution:
        finding = "red, and its solution ships"
    else:
        finding = "red; it has no solution to try"
    if validation.output:
        finding += f" Its output is in {output_file}"
    mark = text("bad ", "red") if validation.problem else text("ok  ", "green")
    say("  ", mark, f"{validation.case}: {finding}", console=err)


class CandidateDisplay:
    """Prints a line for each commit, row or case that a `spike suite` command considers, and then their sum."""

    def __init__(self, suite: Path, wants_json: bool) -> None:
        self._suite = suite
        self._wants_json = wants_json
        self._candidates: list[Candidate] = []

    @property
    def exit_code(self) -> int:
        """The command's exit code, which is 0 if there is at least one case."""
        return 0 if self._has_a_case else BAD_DATA

    def show(self, candidate: Candidate) -> None:
        """Show what became of one candidate. An excerpt is shown only for the first with its reason."""
        if candidate.excerpt and not any(candidate.reason == earlier.reason for earlier in self._candidates):
            show_excerpt(candidate.excerpt)
        self._candidates.append(candidate)
        mark = text(f"{candidate.outcome:<12}", "green" if candidate.outcome == "added" else "dim")
        reason = f": {candidate.reason}" if candidate.reason else ""
        say("  ", mark, candidate.source, text(reason, "dim"), console=err)

    def sum_up(self, next_step: str, notes: Sequence[str] = (), into: Path | None = None) -> None:
        """Print the counts, and what to do next. `into` is where the cases went, if not into the suite."""
        show_notes(notes)
        if self._wants_json:
            considered = as_data(self._candidates)
            write_json({"suite": str(self._suite.resolve()), "considered": considered, "notes": list(notes)})
            return
        if self._has_a_case:
            advice = next_step
        elif self._candidates:
            advice = "Each line above says why."
        else:
            advice = "There was nothing to look at."
        counts = Counter(candidate.outcome for candidate in self._candidates)
        added = f"Added {counted(counts['added'], 'case')} to {into or self._suite}"
        say(f"{added}; {counts['known']:,} known, {counts['passed over']:,} passed over. {advice}")

    @property
    def _has_a_case(self) -> bool:
        """Whether any candidate was added, or was there already."""
        return any(candidate.outcome != "passed over" for candidate in self._candidates)
