"""The check that compares what a change asks for with the installed packages.

spike installs nothing, so the tests run with what this machine has. The check has no rule of its own: `regression`
reports its gaps, and `no-red-test` lets no change ship without a test while there is one.
"""

from typing import TYPE_CHECKING

from spike.checks.dependencies.record import Dependencies
from spike.judge.check import Check
from spike.judge.observation import NotApplicable

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class DependenciesCheck(Check[Dependencies]):
    """Records each added or altered requirement that the installed packages do not meet."""

    name = "dependencies"
    record = Dependencies

    def observe(self, exam: "Examination") -> Dependencies | NotApplicable:
        from spike.checks.dependencies.comparison import compare_with_installed

        return compare_with_installed(exam)


CHECK = DependenciesCheck()
