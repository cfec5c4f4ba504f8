"""What the rules that read nearby inputs share: when they apply, and what is missing from their evidence.

A nearby input is one of a test's inputs, slightly changed.
"""

from spike.checks.changed_code import production_changes
from spike.checks.nearby.record import Nearby
from spike.checks.red_green.record import has_passed
from spike.judge.facts import Facts
from spike.judge.finding import Finding, not_checked
from spike.judge.observation import Inconclusive


def why_not_due(facts: Facts) -> str | None:
    """Say why a fix was not to be given nearby inputs. Returns None if it was."""
    if not has_passed(facts):
        return "the test did not pass"
    if not facts.task.options.nearby:
        return "--nearby is 0"
    return None if production_changes(facts) else "no code changed"


def gaps_in_nearby_inputs(facts: Facts) -> list[Inconclusive]:
    """List what is missing from the nearby inputs. Raises MissingFact if they were not even tried."""
    nearby = facts.due_observation(Nearby)
    return [nearby] if isinstance(nearby, Inconclusive) else nearby.gaps


def with_the_gaps(finding: Finding, facts: Facts, *further_gaps: Inconclusive) -> Finding:
    """Keep a finding from being clear unless there were nearby inputs to try, and all that it needs were tried."""
    gaps = gaps_in_nearby_inputs(facts)
    nearby = facts.record(Nearby)
    if nearby and nearby.nothing_to_vary:
        return not_checked(nearby.nothing_to_vary).lacking(*gaps)
    return finding.lacking(*gaps, *further_gaps)
