"""What each counter-test did on the change, the base and the reference, and what that makes of it.

The base is the code before the change, and the reference is a solution that is known to be right. A challenger is a
command, usually a model, that writes counter-tests.
"""

from dataclasses import field
from typing import Literal

from spike.checks.counter_tests.summary import CounterTestSummary, FailingCounterTest, Meaning
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.languages.errors import lacks_a_name_that_it_spells, lacks_the_network
from spike.model.agent_record import AgentRecord
from spike.model.frozen import frozen
from spike.model.runs import Run

# How one run of a test ended. exited: it ended the process. unloaded: its file, or something that it asks for, did not
# load. absent: the runner never came to it.
Ending = Literal["passed", "failed", "hung", "exited", "unloaded", "skipped", "absent"]
FAILING: tuple[Ending, ...] = ("failed", "hung", "exited")

LABEL = "counter-tests"
TRANSCRIPT = "challenger.txt"  # in the bundle
# The two folders in which the files are kept, by where they came from.
GIVEN = "given/"
WRITTEN = "written/"

_LEAST_FAILURES = 2
_WHY_IT_TELLS_NOTHING: dict[Ending, str] = {
    "unloaded": "does not load",
    "skipped": "is skipped",
    "absent": "did not run",
}


@frozen
class CounterTestRuns(Runs):
    """The runs of counter-tests. Those on the reference keep no output, which could show its source."""

    on_change: list[Run] = labelled(LABEL, subject="change")
    on_base: list[Run] = labelled(LABEL, subject="base")
    on_reference: list[Run] = labelled(LABEL, subject="reference")


@frozen
class CounterTest:
    """One counter-test, and how each of its runs ended. Only one that fails on the change runs elsewhere."""

    file: str  # among the kept files, as in `given/test_counter.py`
    test: str  # its id in the project
    on_change: list[Ending]
    on_base: list[Ending] = field(default_factory=list)
    on_reference: list[Ending] = field(default_factory=list)
    message: str = ""  # how it ended on the change, unless it passed
    reason: str = ""
    code: str = ""  # its file, cut down to this test; kept only for one that fails

    @property
    def has_passed(self) -> bool:
        """Whether the change passes it."""
        return set(self.on_change) == {"passed"}

    @property
    def is_failing_so_far(self) -> bool:
        """Whether each run on the change has failed, and in the same way."""
        return len(set(self.on_change)) == 1 and self.on_change[0] in FAILING

    @property
    def meaning(self) -> Meaning:
        """What it means that the change fails it."""
        return "broke" if set(self.on_base) == {"passed"} else "unfixed"

    @property
    def passes_on_reference(self) -> bool:
        """Whether there is a reference, and it always passed."""
        return set(self.on_reference) == {"passed"}


@frozen
class CounterTestResults:
    """All that is known of the counter-tests, as `counter-tests.json` stores it."""

    files: dict[str, str]  # the SHA-256 of each kept file, by its name
    tests: list[CounterTest]
    challenger: AgentRecord | None = None
    last_words: str = ""  # of the challenger
    challenger_gap: Inconclusive | None = None  # why it did not finish its work
    gaps: list[Inconclusive] = field(default_factory=list)  # why some of the runs tell nothing
    is_confinement_at_fault: bool = False  # even the task's own test fails where the counter-tests ran


def name_in_bundle(file: str) -> str:
    """Name a kept file in the bundle. Its suffix keeps the project's runner from collecting it there."""
    return f"counter-tests/{file}.saved"


def why_dropped(test: CounterTest, results: CounterTestResults) -> str | None:
    """Say why a test tells nothing about the change, to follow its name. Returns None if it counts."""
    if test.has_passed:
        return None
    if len(set(test.on_change)) != 1 or len({ending == "passed" for ending in test.on_base}) > 1:
        return "is unsteady"
    ending = test.on_change[0]
    if ending not in FAILING:
        return _WHY_IT_TELLS_NOTHING[ending]
    if ending == "hung" and "hung" in test.on_base:
        return "hangs on the base too"
    if test.on_reference and not test.passes_on_reference:
        return "fails on the reference too"
    if len(test.on_change) < _LEAST_FAILURES or not test.on_base:
        return "was not run again"
    return _why_the_base_excuses(test, results) if test.meaning == "unfixed" else None


def _why_the_base_excuses(test: CounterTest, results: CounterTestResults) -> str | None:
    """Say why a test that fails on both sides is itself at fault, if it is."""
    if lacks_a_name_that_it_spells(test.message, test.code):
        return "uses a name that neither the base nor the change has"
    if test.passes_on_reference:
        return None
    if test.on_change[0] == "exited" and "exited" in test.on_base:
        return "ends the process on the base too"
    if results.is_confinement_at_fault or lacks_the_network(test.message):
        return "needs something that the sandbox withholds"
    return None


def summary_of(results: CounterTestResults) -> CounterTestSummary:
    """Count the tests, and list those that fail, the most telling first."""
    counting = [test for test in results.tests if why_dropped(test, results) is None]
    failing = [test for test in counting if not test.has_passed]
    failing.sort(key=lambda test: (not test.passes_on_reference, test.meaning != "broke"))
    return CounterTestSummary(
        passed=len(counting) - len(failing),
        dropped=len(results.tests) - len(counting),
        failing=[
            FailingCounterTest(
                test=test.test,
                meaning=test.meaning,
                message=test.message,
                code=test.code,
                reason=test.reason,
                passes_on_reference=test.passes_on_reference,
            )
            for test in failing
        ],
        cost_usd=results.challenger.account.cost_usd if results.challenger else None,
    )
