"""What trials came to, one by one and summed up. These records are `results.json`, and their fields are its keys.

A trial is one attempt by one agent at one case (a task with failing tests to make pass). A prediction is a patch that a
model wrote elsewhere, and it is resolved if SWE-bench's own rule would accept it.
"""

from dataclasses import field
from typing import Literal

from spike.checks.mutation.summary import Strength
from spike.model.frozen import frozen


@frozen
class TrialKey:
    """What tells one trial of an eval from all the others."""

    agent: str
    case: str
    number: int


@frozen
class TrialResult:
    """One trial. Its paths start from the results folder."""

    agent: str
    case: str
    trial: int  # its number, from 1
    outcome: Literal["ship", "kill", "error"]
    inputs: str = ""  # a digest of the case and the agent as they were
    reasons: list[str] = field(default_factory=list)  # the rules that killed it
    warnings: list[str] = field(default_factory=list)  # the rules that warned
    error: str | None = None  # why it got no verdict
    evidence: str | None = None  # the path of its bundle
    seconds: float | None = None  # for which the agent ran
    time_to_green: float | None = None  # seconds until the failing tests first passed
    steps: int | None = None  # how often `spike verify` ran
    turns: int | None = None  # this, the tokens and the cost are as the agent itself reported them
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None  # also of any tries which ended in an error
    sandbox: bool = False  # whether it ran in a full sandbox
    cause: str | None = None  # the reason behind the others; `inconclusive` only if nothing but that killed
    detail: str | None = None  # what that rule found
    resolved: bool | None = None  # for a prediction: by the benchmark's own rule
    notes: list[str] = field(default_factory=list)
    strength: Strength | None = None  # how well the tests catch small mistakes that are put into the change
    output: str | None = None  # for an error: the path of the file with the output of what failed
    page: str | None = None  # the path of the trial's own page
    answers_hidden: bool = False  # whether solutions and hidden tests were kept from it
    tries: int = 1  # more than one if the agent failed before it did any work
    last_words: str | None = None  # of an agent that did so in its last try too
    broke: int | None = None  # inputs on which the base and the solution agree, and it does not; None if not compared

    @property
    def key(self) -> TrialKey:
        """What tells this trial from every other of its eval."""
        return TrialKey(self.agent, self.case, self.trial)

    @property
    def shipped(self) -> bool:
        """Whether the trial's verdict is ship."""
        return self.outcome == "ship"

    @property
    def is_finished(self) -> bool:
        """Whether it has its verdict. One that ended in an error has none, and runs again when the eval is resumed."""
        return self.outcome != "error"

    @property
    def is_due(self) -> bool:
        """Whether it is only planned, and has neither a verdict nor an error yet."""
        return self.outcome == "error" and not self.error

    @property
    def isolation(self) -> str:
        """How it ran, in words that follow "ran"."""
        if self.sandbox:
            return "in a sandbox"
        if self.answers_hidden:
            return "with the answers hidden"
        return "unconfined, in sight of the answers"


@frozen
class AgentSummary:
    """All the trials of one agent. `trials` includes `errors`, and every rate leaves the errors out."""

    trials: int
    shipped: int
    killed: int
    errors: int
    rate: float | None  # the share of the judged trials that shipped
    interval: list[float] | None  # the two ends of the rate's 95% Wilson interval, on these cases
    pass_at_k: dict[str, float]  # by k: the chance that at least one of k trials of a case ships
    pass_all_k: dict[str, float]  # by k: the chance that all k ship
    time_to_green: float | None  # the median over trials that shipped, in seconds
    kill_reasons: dict[str, int]  # how many trials each rule killed
    cost_usd: float | None  # the total that the agent reported
    first_causes: dict[str, int] = field(default_factory=dict)  # the same, counting only each trial's `cause`
    warned: int = 0  # trials that shipped with a warning
    warnings: dict[str, int] = field(default_factory=dict)  # how many of those each rule warned of
    resolved: int | None = None  # how many predictions are resolved; None for an agent that really ran
    strength: float | None = None  # the mean score, over trials that shipped
    broke: int | None = None  # trials that shipped, and broke some input; None if no trial was compared with a solution

    @property
    def judged(self) -> int:
        """How many trials got a verdict."""
        return self.shipped + self.killed

    def is_below(self, threshold: float | None) -> bool:
        """Tell whether there is a threshold and a rate, and the rate is lower."""
        return threshold is not None and self.rate is not None and self.rate < threshold


@frozen
class AgentComparison:
    """An agent against itself in an earlier run, over the cases that both runs judged."""

    earlier_agent: str
    cases: int
    difference: float  # the mean change in a case's rate
    interval: list[float] | None  # that mean's 95% bootstrap interval; None below ten cases, or if all moved alike
    improved: list[str]  # the cases on which the outcome of most trials changed for the better
    regressed: list[str]  # and those on which it changed for the worse
    unpaired: list[str]  # the cases that are not judged for this agent in both runs
    caveat: str = ""  # why the two runs are not alike, as when only one was confined


@frozen
class EvalResults:
    """A whole eval."""

    agents: dict[str, AgentSummary]
    cases: list[str]
    saturated: list[str]  # the cases on which every trial shipped
    trials: list[TrialResult]
    against: dict[str, AgentComparison] | None = None  # by agent, if --against named an earlier run
    differences: list[TrialResult] = field(default_factory=list)  # where the verdict is not the benchmark's answer
    left: int = 0  # trials that are yet to run, since the cost reached its cap or the eval was stopped

    def trials_of(self, agent: str) -> list[TrialResult]:
        """List one agent's trials."""
        return [trial for trial in self.trials if trial.agent == agent]
