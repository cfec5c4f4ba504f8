"""The outcome of judging, as `verdict.json`, `--json` and `spike.api` give it. Each field is a public key."""

from dataclasses import field
from typing import Literal

from spike.checks.kind.summary import Kind
from spike.checks.mutation.summary import Strength
from spike.checks.nearby.summary import Behaviour
from spike.checks.reference.summary import ReferenceSummary
from spike.model.frozen import frozen
from spike.model.runs import Confinement

Status = Literal["clear", "kill", "warning", "not-checked"]

_NAMES_OF_CONFINEMENT = {"bubblewrap": "bubblewrap", "landlock": "Landlock"}


@frozen
class Row:
    """What one rule found."""

    id: str
    status: Status
    detail: str
    next: str = ""  # the user's next step
    # Each thing that was found, where `detail` names only the first few. Further lines of one are a diff.
    details: list[str] = field(default_factory=list)


@frozen
class Verdict:
    """Ship or kill, with a row for each rule and the summaries of the checks that have one."""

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
        """Whether the verdict is ship."""
        return self.verdict == "ship"

    def is_clear_of(self, rule: str) -> bool:
        """Tell whether this rule was checked, and found nothing."""
        return any(row.id == rule and row.status == "clear" for row in self.rules)

    @property
    def confinement_in_words(self) -> str:
        """Say whether the sandbox was on, and what enforced it."""
        if self.confinement is None:
            return "on" if self.sandbox else "off"
        name = _NAMES_OF_CONFINEMENT[self.confinement]
        return f"on, with {name}" if self.sandbox else f"off, but {name} confined the runs that need it"
