"""The check that runs the tests with other inputs, on the base and on the change.

These nearby inputs are the tests' own, slightly changed. The base is the code before the change.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.changed_code import production_changes
from spike.checks.kind.files import is_worth_comparing
from spike.checks.nearby.examples import behaviour_of, why_not_compared
from spike.checks.nearby.record import Nearby
from spike.checks.nearby.removed_check import check_removed
from spike.checks.nearby.section import behaviour_section, not_compared_section
from spike.checks.nearby.summary import UNCHANGED
from spike.checks.red_green.record import has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.section import ReplayLine, Section
from spike.judge.verdict import Verdict
from spike.languages.watching import can_be_watched
from spike.model.text import agreeing, counted

if TYPE_CHECKING:
    from spike.judge.examination import Examination

_STRUCTURES_SINCE = 6


class NearbyCheck(Check[Nearby]):
    """Compares the base and the change on inputs near those of the tests."""

    name = "nearby"
    rules = (check_removed,)
    record = Nearby
    summary_key = "behaviour"
    summary_since = 6

    def observe(self, exam: "Examination") -> Nearby | NotApplicable | Inconclusive:
        if not (exam.task.options.nearby and is_worth_comparing(exam.facts)):
            return NOT_APPLICABLE
        runner = exam.room.runner
        if not (runner.selects_files and (runner.compiles or can_be_watched(exam.task))):
            return Nearby(nothing_to_vary="spike cannot give other inputs to this runner's tests")
        from spike.checks.nearby.pasting import with_finished_examples
        from spike.checks.nearby.runs import compare_nearby

        nearby = compare_nearby(exam)
        if isinstance(nearby, Nearby) and exam.bench.seeks_examples:
            return with_finished_examples(exam, nearby)
        return nearby

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        nearby = facts.observation(Nearby)
        if isinstance(nearby, NotApplicable):
            changes_no_code = facts.task.options.nearby and has_passed(facts) and not production_changes(facts)
            return replace(verdict, not_compared="no code changed") if changes_no_code else verdict
        behaviour = behaviour_of(nearby) if isinstance(nearby, Nearby) else None
        return replace(verdict, behaviour=behaviour, not_compared=why_not_compared(nearby))

    def doubt(self, verdict: Verdict) -> str | None:
        behaviour = verdict.behaviour
        if behaviour is None or all(example.kind == UNCHANGED for example in behaviour.examples):
            return None
        changed = behaviour.changed
        return f"{counted(changed, 'other input')} now {agreeing(changed, 'gives', 'give')} a different result"

    def section(self, verdict: Verdict) -> Section | None:
        if verdict.behaviour:
            return behaviour_section(verdict.behaviour, has_a_red_test=bool(verdict.test))
        if not verdict.not_compared or verdict.reports_as_missing(verdict.not_compared):
            return None
        return not_compared_section(verdict.not_compared)

    def replay_line(self, reproduced: Verdict, recorded: Verdict) -> ReplayLine | None:
        behaviour = reproduced.behaviour
        if behaviour is None:
            return None
        return ReplayLine("nearby", f"{behaviour.changed} of {behaviour.tried} inputs behave differently")

    def replay_deviations(self, recorded: Facts, again: Facts) -> list[str]:
        from spike.checks.nearby.replaying import deviations

        if recorded.task.rules_version < _STRUCTURES_SINCE:
            return []  # its results are written in another form, and were of another clock and other seeds
        return deviations(recorded.record(Nearby), again.record(Nearby))


CHECK = NearbyCheck()
