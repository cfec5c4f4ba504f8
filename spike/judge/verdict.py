"""The outcome of judging, as `verdict.json` holds it."""

from dataclasses import field
from typing import Literal

from spike.checks.mutation.record import Strength
from spike.checks.nearby.record import Behaviour
from spike.checks.reference.record import ReferenceSummary
from spike.model.frozen import frozen
from spike.model.runs import Confinement

Status = Literal["clear", "kill", "warning", "not-checked"]
Kind = Literal["fix", "refactor", "dependencies", "tests", "no-code"]


@frozen
class Row:
    id: str
    status: Status
    detail: str
    next: str = ""
    # Each thing that was found, where `detail` names only the first few. Further lines of one are a diff.
    details: list[str] = field(default_factory=list)


@frozen
class Verdict:
    id: str
    pin: str
    verdict: Literal["ship", "kill"]
    reasons: list[str]
    warnings: list[str]
    rules: list[Row]
    hypothesis: str
    test: str
    rules_version: int = 1
    tests: list[str] = field(default_factory=list)  # the ids that went from red to green
    sandbox: bool = False
    strength: Strength | None = None
    behaviour: Behaviour | None = None
    not_compared: str = ""  # why nearby inputs could not be tried
    base_failure: str = ""  # how the test failed on the base
    kind: Kind | None = None  # of a reviewed change
    reference: ReferenceSummary | None = None
    confinement: Confinement | None = None  # what confined those of its runs that were confined

    @property
    def ships(self) -> bool:
        return self.verdict == "ship"

    @property
    def confinement_in_words(self) -> str:
        way = {"bubblewrap": "bubblewrap", "landlock": "Landlock", None: ""}[self.confinement]
        if self.sandbox:
            return f"on, with {way}" if way else "on"
        return f"off, but {way} confined the runs that need it" if way else "off"
