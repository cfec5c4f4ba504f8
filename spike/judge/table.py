"""The kill table: the rules of all the checks, in the order in which a verdict lists them."""

from dataclasses import replace
from operator import attrgetter

from spike.judge.checks import CHECKS
from spike.judge.inconclusive import inconclusive_rule
from spike.judge.retired import RETIRED
from spike.judge.rule import IN_A_TIMED_SPIKE, Rule

# Raise this whenever a rule comes or changes what it finds, and put the new number in that rule's `since`.
RULES_VERSION = 6

_OF_THE_CHECKS = [replace(rule, record=check.record) for check in CHECKS for rule in check.rules]
_OF_THE_CHECKS.sort(key=attrgetter("rank"))
_INCONCLUSIVE = inconclusive_rule(_OF_THE_CHECKS, CHECKS)
RULES: tuple[Rule, ...] = tuple(sorted([*_OF_THE_CHECKS, _INCONCLUSIVE], key=attrgetter("rank")))
RULE_BY_ID = {rule.id: rule for rule in (*RULES, *RETIRED)}  # every rule that a stored verdict may name

WAIVABLE = tuple(rule.id for rule in RULES if rule.effect == "waivable")
ONLY_IN_A_TIMED_SPIKE = frozenset(rule.id for rule in RULE_BY_ID.values() if rule.applies is IN_A_TIMED_SPIKE)
