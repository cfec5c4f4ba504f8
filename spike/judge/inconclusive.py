"""The rule `inconclusive`, which gathers what the other rules could not get their evidence for.

A *gap* is one piece of missing evidence, with its cause and the way out. A *gate* is a rule that fires unless the
evidence clears it, as `weak-test` does under --min-strength.
"""

from collections.abc import Sequence
from typing import Any

from spike.judge.check import Check
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, clear, finding_from, ways_out_of
from spike.judge.observation import Inconclusive
from spike.judge.rule import Rule, rule

INCONCLUSIVE = "inconclusive"


def inconclusive_rule(others: Sequence[Rule], checks: Sequence[Check[Any]]) -> Rule:
    """Make the rule that reports the gaps of the other rules. It warns, and kills if a gap keeps a gate shut."""

    @rule(
        INCONCLUSIVE,
        effect="kill",
        rank=295,
        holds="Every check that applies got its evidence",
        fault="a check could not get its evidence",
        advice="Remove the cause, and judge the change again.",
        since=6,
    )
    def gather(facts: Facts) -> Finding:
        rules_by_gap: dict[Inconclusive, list[str]] = {}
        is_a_gate_shut = False
        for other in others:
            try:
                finding = other.finding(facts)
            except MissingFact:
                continue  # that kills by itself
            for gap in dict.fromkeys(finding.gaps):
                rules_by_gap.setdefault(gap, []).append(other.id)
            if finding.gaps and finding.level == "fired" and not other.is_waived(facts):
                is_a_gate_shut = True
        for check in checks:
            # One that has no rule of its own is named itself, unless a rule that reads its record has reported the gap.
            observation = facts.observation(check.record) if check.record and not check.rules else None
            if isinstance(observation, Inconclusive):
                rules_by_gap.setdefault(observation, [check.name])
        if not rules_by_gap:
            return clear()

        signs = [f"{', '.join(rules)}: {gap.why}" for gap, rules in rules_by_gap.items()]
        return finding_from(certain=signs if is_a_gate_shut else (), suspect=signs, advice=ways_out_of(rules_by_gap))

    return gather
