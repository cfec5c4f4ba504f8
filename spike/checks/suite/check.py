"""The check that runs the old tests. It has no rule: `regression` weighs its runs with what later checks find.

The base is the code before the change. In a replay, `recorded` holds the stored facts, and `again` the new ones.
"""

from typing import TYPE_CHECKING

from spike.checks.suite.record import SuiteRuns, lost_on_the_base
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.model.text import counted, listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class SuiteCheck(Check[SuiteRuns]):
    """Runs the project's suite on the base and on the change."""

    name = "suite"
    runs = SuiteRuns

    def before_the_change(self, exam: "Examination") -> None:
        from spike.checks.suite.runs import run_baseline

        run_baseline(exam)

    def observe(self, exam: "Examination") -> SuiteRuns:
        from spike.checks.suite.runs import run_suite

        run_suite(exam)
        return SuiteRuns.of(exam.facts)

    def why_replay_may_differ(self, recorded: Facts, again: Facts) -> str | None:
        """Find tests that the change was seen to break, and that cannot show it here, as they fail on the base too."""
        on_change = SuiteRuns.of(recorded).on_change
        broken = lost_on_the_base(recorded, again) - on_change[0].results.passed() if on_change else set()
        return f"{listing(sorted(broken))} passed on the recorded base, but not on the base here" if broken else None

    def replay_note(self, recorded: Facts, again: Facts) -> str | None:
        lost = lost_on_the_base(recorded, again)
        if not lost:
            return None
        return f"{counted(len(lost), 'test')} that passed on the recorded base did not pass on it here."


CHECK = SuiteCheck()
