"""`untested.json`: the edits beside a fix that no test asks for."""

from dataclasses import field

from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen


@frozen
class ChangedResult:
    """An input for which an edit alone changes the result."""

    input: str
    before: str
    after: str


@frozen
class UntestedEdit:
    """A changed function, constant or data file that can be taken back with no test failing."""

    file: str
    lines: list[int]  # those that it changes, in the new file
    before: str  # how the first of them read; empty if it is new
    after: str  # empty if it is gone
    result: ChangedResult | None = None
    never_runs: bool = False  # it may be a refactoring, but no test runs it

    @property
    def said(self) -> str:
        """The edit and its place, as a clause."""
        place = f"{self.file}:{self.lines[0]}"
        if result := self.result:
            change = f"`{result.input}` gave `{result.before}` and now gives `{result.after}`"
            return f"{place} changed, so that {change}, which no test asks for"
        if self.never_runs:
            return f"{place} {'changed' if self.before else 'is new'}, and no test runs it"
        if self.before and self.after:
            return f"{place} went from `{self.before}` to `{self.after}`, which no test asks for"
        if self.after:
            return f"{place} gained `{self.after}`, which no test asks for"
        if self.before:
            return f"{place} lost `{self.before}`, which no test asks for"
        return f"{place} is indented otherwise, which no test asks for"


@frozen
class UntestedEdits:
    """What was found beside the fix, and what could not be looked into."""

    edits: list[UntestedEdit] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)  # the places of rewritten code that no input was compared on
    gaps: list[Inconclusive] = field(default_factory=list)

    def covers(self, path: str, line: int) -> bool:
        """Tell whether one of the edits has this line."""
        return any(edit.file == path and line in edit.lines for edit in self.edits)
