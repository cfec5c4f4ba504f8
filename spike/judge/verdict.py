"""The outcome of judging, as `verdict.json`, `--json` and `spike.api` give it. Each field is a public key."""

from dataclasses import field
from typing import Literal

from spike.checks.counter_tests.summary import CounterTestSummary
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
    detail: str  # what the rule found, in one line
    next: str = ""  # the user's next step
    # Each thing that was found, where `detail` names only the first few. If an entry has several lines, those after the
    # first are a diff.
    details: list[str] = field(default_factory=list)
    inconclusive: bool = False  # it has this status only because its evidence was missing


@frozen
class Verdict:
    """Ship or kill, with a row for each rule and the summaries of the checks that have one."""

    id: str
    pin: str  # the SHA-256 of the pin: the tests, the base and the options, as they were fixed
    verdict: Literal["ship", "kill"]
    reasons: list[str]  # the ids of the rules that kill
    warnings: list[str]  # the ids of the rules that warn
    rules: list[Row]
    hypothesis: str
    test: str  # the first of the tests that had to pass; empty in a review that found none
    rules_version: int = 1
    tests: list[str] = field(default_factory=list)  # the ids that went from red to green
    sandbox: bool = False  # whether every run was confined
    strength: Strength | None = None  # how many small wrong versions of the change the tests caught
    behaviour: Behaviour | None = None  # how the change differs from the base on inputs near the tests' own
    not_compared: str = ""  # why nearby inputs could not be tried
    base_failure: str = ""  # how the test failed on the base
    kind: Kind | None = None  # what a reviewed change was shown to be, such as a fix or a refactoring
    reference: ReferenceSummary | None = None  # how the change differs from a solution known to be right
    confinement: Confinement | None = None  # what enforced the sandbox; None if no run was in one
    counter_tests: CounterTestSummary | None = None  # how the change fares in tests that its author did not write

    @property
    def ships(self) -> bool:
        """Whether the verdict is ship."""
        return self.verdict == "ship"

    def is_clear_of(self, rule: str) -> bool:
        """Tell whether this rule was checked, and found nothing."""
        return any(row.id == rule and row.status == "clear" for row in self.rules)

    def reports_as_missing(self, why: str) -> bool:
        """Tell whether the rule `inconclusive` gives this cause already, so that no section need repeat it."""
        details = [detail for row in self.rules if row.id == "inconclusive" for detail in row.details]
        return why in [detail.partition(": ")[2] for detail in details]  # each is "RULES: CAUSE"

    @property
    def confinement_in_words(self) -> str:
        """Say whether the sandbox was on, and what enforced it."""
        if self.confinement is None:
            return "on" if self.sandbox else "off"
        name = _NAMES_OF_CONFINEMENT[self.confinement]
        return f"on, with {name}" if self.sandbox else f"off, but {name} confined the runs that need it"
