"""The protocol of a check: one topic of a verdict, with its runs, record, rules and section of the report.

A bundle is the folder that holds a verdict and its evidence. A replay judges a bundle again, and the verdict is
disputed if the answer differs.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from spike.judge.facts import Facts
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.rule import Rule
from spike.judge.runs import Runs
from spike.judge.section import ReplayLine, Section
from spike.judge.verdict import Verdict

if TYPE_CHECKING:
    from spike.judge.examination import Examination

Record = TypeVar("Record")


class Check(Generic[Record]):
    """The base class of all checks. Each overrides what it needs, so one that only reads the diff sets just `rules`.

    Only `before_the_change` and `observe` may do I/O. Every verdict, report and passing `spike verify` imports all the
    checks, so those two methods import what they need for running tests only when they are called.
    """

    name: str  # its record is stored as NAME.json
    rules: Sequence[Rule] = ()
    runs: type[Runs] | None = None  # the runs that it keeps, each of which is stored in `runs/`
    record: type[Record] | None = None  # what it stores beyond those runs
    needs_a_working_change = True  # if so, it is skipped once the change has failed to build, or its test has hung

    # The field of `Verdict` that `summarise` works out from the record, and the version of the rules since which it
    # has done so in the same way. A bundle whose verdict has another value there is disputed, unless it
    # is older than that, and so keeps its own.
    summary_key: str | None = None
    summary_since = 1

    def before_the_change(self, exam: "Examination") -> None:
        """Do what must come before any of the judged code has run, since that could leave something behind."""

    def observe(self, exam: "Examination") -> Record | NotApplicable | Inconclusive:
        """Make the runs that the rules need. `exam.facts` holds what the earlier checks observed."""
        return NOT_APPLICABLE

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        """Fill in this check's own fields of the verdict, whose rows are complete by now."""
        return verdict

    def assurance(self, verdict: Verdict) -> str | None:
        """Say what else speaks for a verdict that ships, as a clause that can stand as a sentence."""
        return None

    def doubt(self, verdict: Verdict) -> str | None:
        """Say what a verdict that ships does not vouch for, as a clause of the sentence that announces it."""
        return None

    def section(self, verdict: Verdict) -> Section | None:
        """Say what the terminal, Markdown and HTML show of this check, besides the rows of its rules.

        It has only the verdict to go by, so that `--json` holds whatever a person is shown.
        """
        return None

    def replay_line(self, reproduced: Verdict, recorded: Verdict) -> ReplayLine | None:
        """Say in one line what a replay made of this check's own fields of the verdict."""
        return None

    # For `spike replay`. `recorded` holds the bundle's facts, and `again` those of the new run on this machine.

    def why_replay_says_nothing(self, recorded: Facts, again: Facts) -> str | None:
        """Say why the new run cannot bear the recorded verdict out, even if it gives the same one."""
        return None

    def why_replay_may_differ(self, recorded: Facts, again: Facts) -> str | None:
        """Say why another verdict than the recorded one may be due to this machine, and so is no dispute.

        Missing evidence needs no mention here, since the replay weighs the gaps of all rules itself.
        """
        return None

    def replay_deviations(self, recorded: Facts, again: Facts) -> list[str]:
        """List how the new record differs from the bundle's in what a reader is shown, a clause each."""
        return []

    def replay_note(self, recorded: Facts, again: Facts) -> str | None:
        """Say, in a sentence, what a replay that came to a verdict could not confirm."""
        return None
