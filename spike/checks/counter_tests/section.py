"""How the counter-tests read in a report: what each failing one means, and its code to copy."""

from spike.checks.counter_tests.summary import CounterTestSummary, FailingCounterTest
from spike.judge.section import Block, Code, Section, Sentence
from spike.model.test_id import TestId
from spike.model.text import counted

_MOST_SHOWN = 5
# By the test's meaning, and whether the reference passes it.
_LEADS = {
    ("broke", False): "This worked before the change",
    ("broke", True): "This worked before the change, and works with the reference",
    ("unfixed", False): "This fails before the change too",
    ("unfixed", True): "The reference fixes this, and the change does not",
}


def in_two_lines(test: FailingCounterTest) -> str:
    """Give the reason that a test states for itself, and under it what happened."""
    happened = test.message + (f" (in {TestId(test.test).case})" if test.test.endswith("]") else "")
    if happened.startswith(("-", "+")):
        happened = f"got {happened}"  # or it would be drawn as a line of a diff
    return f"{_LEADS[test.meaning, test.passes_on_reference]}: {test.reason}\n{happened}"


def counter_test_section(summary: CounterTestSummary) -> Section | None:
    """Show the code of the first few failing tests. Returns None if none fails."""
    files_by_code = {test.code: TestId(test.test).file for test in summary.failing}
    blocks: list[Block] = [Code(file, code) for code, file in list(files_by_code.items())[:_MOST_SHOWN]]
    if left_out := len(files_by_code) - len(blocks):
        blocks.append(Sentence([f"verdict.json has the code of {counted(left_out, 'more test')}."], is_aside=True))
    return Section("Counter-tests", blocks, priority=2) if blocks else None
