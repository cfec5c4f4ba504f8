"""The check that runs test files beyond a benchmark's suite, for `guard = "related"` or `"all"`.

It has no rule: `regression` weighs its runs.

The guard says which old tests must still pass. With "row", only those of the suite that the benchmark's row names. With
"related", also the test files that may reach the change, and with "all", every test file.
"""

from typing import TYPE_CHECKING

from spike.checks.kind.files import is_worth_comparing
from spike.checks.related_tests.record import RelatedRuns, RelatedTests
from spike.judge.check import Check
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class RelatedTestsCheck(Check[RelatedTests]):
    """Runs the further test files that `guard` asks for."""

    name = "related"
    runs = RelatedRuns
    record = RelatedTests

    def observe(self, exam: "Examination") -> RelatedTests | NotApplicable | Inconclusive:
        if not (_is_asked_for(exam) and is_worth_comparing(exam.facts)):
            return NOT_APPLICABLE
        runner = exam.room.runner
        if not runner.selects_files:
            return RelatedTests([], why_not=f"the runner {runner.name} cannot be told which files to run")
        if not runner.can_select_files(exam.task.options.command):
            return Inconclusive(
                "spike cannot tell this command which files to run, so it ran no related tests",
                'leave out the case\'s `command`, or set `guard = "row"`',
            )
        from spike.checks.related_tests.runs import run_related_tests

        return run_related_tests(exam)


def _is_asked_for(exam: "Examination") -> bool:
    if exam.replayed and exam.replayed.observation(RelatedTests) != NOT_APPLICABLE:
        return True
    submission = exam.submission
    if submission.guard == "row":
        return False
    # The reference is a solution that is known to be right, and whatever it breaks is excused. So if the change is that
    # very patch, there is nothing to find.

    return submission.reference != exam.room.store.patch(exam.task.base, submission.tree)


CHECK = RelatedTestsCheck()
