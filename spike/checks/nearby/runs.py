"""All the runs that `nearby.json` records.

They use nearby inputs, which are the tests' inputs slightly changed. Besides the base and the change, these are put to
the change with a literal altered, to find hard-coding, and to mistaken versions of a refactoring, as a control.
"""

from spike.checks.hard_coding.alterations import alter_suspect_literals
from spike.checks.kind.control import needs_a_control, run_control
from spike.checks.nearby.comparison import compare_base_and_change
from spike.checks.nearby.record import Nearby
from spike.judge.examination import Examination


def compare_nearby(exam: Examination) -> Nearby:
    """Compare the two sides, then put the same inputs to altered versions of the change.

    Raises CannotRun, with the reason, if the inputs cannot be tried.
    """
    exam.progress("Trying inputs near the tests' own on the base and on the change")
    exam.room.expect_confined_runs()
    comparison = compare_base_and_change(exam)
    nearby = Nearby(
        cases=comparison.cases,
        alterations=alter_suspect_literals(exam, comparison),
        confined=True,
        planned=len(comparison.plan),
        wanted=comparison.wanted,
        control=run_control(exam, comparison) if needs_a_control(exam.facts, comparison.cases) else [],
    )
    exam.keep_for_later(comparison)  # so that a known right solution can be given the same inputs
    return nearby
