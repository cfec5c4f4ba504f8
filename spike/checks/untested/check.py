"""The rule `untested-change`: beside a fix lies code that no red test reaches, and that would not ship alone.

A red test is one that the change turns green. It vouches for the fix, and not for whatever else came with it.
"""

from typing import TYPE_CHECKING

from spike.checks.red_green.record import WITH_A_RED_TEST, has_passed
from spike.checks.untested.record import UntestedEdits
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import rule
from spike.model.text import listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination


@rule(
    "untested-change",
    effect="warning",
    rank=375,
    holds="Nothing lies beside the fix that no test asks for",
    fault="beside the fix lies a change that no test asks for",
    advice="Add a test that fails without this edit, or take the edit out of the change.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def untested_change(facts: Facts) -> Finding:
    """Fire if a changed function, constant or data file does something new, and every test passes without it."""
    if not has_passed(facts):
        return not_checked("the test did not pass")
    found = facts.record(UntestedEdits) or UntestedEdits()
    if found.undecided and not found.edits:
        why = f"no red test reaches {listing(found.undecided)}, which spike could not compare with the old code"
        return not_checked(why).lacking(*found.gaps)
    return finding_from([edit.said for edit in found.edits]).lacking(*found.gaps)


class UntestedCheck(Check[UntestedEdits]):
    """Takes back each part of the change that the red tests do not reach. It makes no run if they reach all."""

    name = "untested"
    rules = (untested_change,)
    record = UntestedEdits

    def observe(self, exam: "Examination") -> UntestedEdits | NotApplicable:
        if not (exam.task.selectors and has_passed(exam.facts)):
            return NOT_APPLICABLE
        from spike.checks.untested.runs import look_into
        from spike.checks.untested.suspects import suspect_parts, unreached

        parts = unreached(exam, suspect_parts(exam))
        return look_into(exam, parts) if parts else NOT_APPLICABLE


CHECK = UntestedCheck()
