"""The rules that an earlier release applied, and this one does not.

A stored verdict keeps its row for such a rule, and its report needs the rule's wording.
"""

from spike.judge.facts import Facts
from spike.judge.finding import Finding, not_checked
from spike.judge.rule import IN_A_TIMED_SPIKE, rule


@rule(
    "selector-drift",
    effect="warning",
    rank=320,
    holds="No earlier step ran only other tests",
    fault="some steps ran only other tests",
    advice="Keep the pinned test in every test command.",
    applies=IN_A_TIMED_SPIKE,
)
def _selector_drift(facts: Facts) -> Finding:
    """Find nothing, since running other tests on the way is good work. `selector-changed` guards the last step."""
    return not_checked("this rule is retired")


RETIRED = (_selector_drift,)
