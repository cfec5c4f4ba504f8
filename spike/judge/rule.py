"""A rule of the kill table: its id, its effect, its wording and when it applies, all in one declaration.

The kill table is the list of all rules. A change ships if no rule kills it.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from spike.judge.facts import Facts, once
from spike.judge.finding import Finding, not_checked
from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen

# kill: it always kills. waivable: it kills unless --allow names it. warning: it kills only under --strict.
Effect = Literal["kill", "waivable", "warning"]


@frozen
class Condition:
    """When a rule applies. Where it is not met, the rule's row is `not-checked` and says `otherwise`."""

    is_met: Callable[[Facts], bool]
    otherwise: str


IN_A_TIMED_SPIKE = Condition(lambda facts: facts.task.has_clock, "this is only checked in a timed spike")


@frozen
class FailureOutput:
    """Where the reports find what the runner printed about the tests that made a rule fire."""

    # The labels of the runs to look in, the narrowest first. The first run in which a test failed is shown.
    labels: Sequence[str]
    is_secret: bool = False  # so it is left out of Markdown, which may become a public comment


# The output of the task's own test, which every bundle keeps in a file of its own.
OUTPUT_OF_THE_TEST = FailureOutput(labels=())


@frozen
class Rule:
    """One row of the kill table. See `rule` for what each field means."""

    id: str
    find: Callable[[Facts], Finding]
    effect: Effect
    rank: int
    holds: str
    fault: str
    advice: str
    advice_in_a_review: str
    applies: Condition | None
    since: int
    is_about_passing: bool
    output: FailureOutput | None
    caption: str
    record: type | None = None  # that of its check; the table fills it in

    def finding(self, facts: Facts) -> Finding:
        """Work out what this rule finds. It is never clear if its check was inconclusive. Raises MissingFact."""
        if self.applies and not self.applies.is_met(facts):
            return not_checked(self.applies.otherwise)
        finding = once(self.find)(facts)
        observation = facts.observation(self.record) if self.record else None
        if isinstance(observation, Inconclusive) and observation not in finding.gaps:
            return finding.lacking(observation)
        return finding

    def is_waived(self, facts: Facts) -> bool:
        """Tell whether --allow lowers this rule to a warning."""
        return self.effect == "waivable" and self.id in facts.task.options.allow


def rule(
    id: str,
    *,
    effect: Effect,
    rank: int,
    holds: str,
    fault: str,
    advice: str,
    advice_in_a_review: str = "",
    applies: Condition | None = None,
    since: int = 1,
    is_about_passing: bool = False,
    output: FailureOutput | None = None,
    caption: str = "",
) -> Callable[[Callable[[Facts], Finding]], Rule]:
    """Declare a function of the facts to be a rule. It must do no I/O.

    Args:
        id: What users see, pass to `--allow` and find in stored verdicts. It never changes.
        effect: What happens when the rule fires.
        rank: Its place in the table. Of two reasons for a kill, the one with the lower rank is given first.
        holds: What is true when it is clear, as in "The test passes".
        fault: What is wrong when it fires, to follow "Killed because", as in "the test does not pass".
        advice: The user's next step when it fires.
        advice_in_a_review: The same for a review, if `advice` speaks of a timed spike.
        applies: When it has anything to look at. By default it always has.
        since: The version of the rules in which it came or last changed. An older verdict keeps its recorded row.
        is_about_passing: It asks only whether tests or commands pass, so a replay can try it even on an older bundle.
        output: The runner's output that the reports show under its finding.
        caption: For the few rules that a reader asks about first, the word under which the terminal shows a clear row.
    """

    def declare(find: Callable[[Facts], Finding]) -> Rule:
        return Rule(
            id=id,
            find=find,
            effect=effect,
            rank=rank,
            holds=holds,
            fault=fault,
            advice=advice,
            advice_in_a_review=advice_in_a_review or advice,
            applies=applies,
            since=since,
            is_about_passing=is_about_passing,
            output=output,
            caption=caption,
        )

    return declare
