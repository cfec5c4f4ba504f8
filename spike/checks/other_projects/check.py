"""The check that runs the other projects' tests. It has no rule: those on the main project's tests weigh its runs."""

from typing import TYPE_CHECKING

from spike.checks.other_projects.record import ProjectRuns
from spike.judge.check import Check
from spike.judge.observation import NOT_APPLICABLE, NotApplicable

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class OtherProjectsCheck(Check[ProjectRuns]):
    """Runs the suite of each other project that the change can affect."""

    name = "other_projects"
    runs = ProjectRuns
    needs_a_working_change = False  # each project has a fresh copy and a build of its own

    def observe(self, exam: "Examination") -> ProjectRuns | NotApplicable:
        if not exam.task.other_projects:
            return NOT_APPLICABLE
        from spike.checks.other_projects.runs import run_other_projects

        run_other_projects(exam)
        return ProjectRuns.of(exam.facts)


CHECK = OtherProjectsCheck()
