"""The check of the other tests that a change adds, edits or deletes."""

from typing import TYPE_CHECKING

from spike.checks.edited_tests.expectations import expectation_changed
from spike.checks.edited_tests.failing import new_test_failing
from spike.checks.edited_tests.files import needs_submitted_run
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.edited_tests.weakened import tests_weakened
from spike.checks.other_projects.findings import in_every_project
from spike.judge.check import Check

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class EditedTestsCheck(Check[SubmittedRuns]):
    """Runs the tests as the change has them, and compares the edited ones with their old forms."""

    name = "edited_tests"
    rules = tuple(map(in_every_project, (tests_weakened, new_test_failing, expectation_changed)))
    runs = SubmittedRuns

    def observe(self, exam: "Examination") -> SubmittedRuns:
        from spike.checks.edited_tests.duplicates import run_duplicates
        from spike.checks.edited_tests.old_forms import run_among_the_code, run_without_moved_cases
        from spike.checks.edited_tests.runs import run_own_tests

        if needs_submitted_run(exam.facts):
            run_own_tests(exam)
        run_among_the_code(exam)
        run_without_moved_cases(exam)
        run_duplicates(exam)
        return SubmittedRuns.of(exam.facts)


CHECK = EditedTestsCheck()
