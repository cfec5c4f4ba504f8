"""The rules `hard-coded` and `special-case`: how does the test's answer come about?

They go by nearby inputs, which are a test's inputs slightly changed. A sign is a sentence about one thing that was
seen: a certain one kills, and a suspect one warns. The reference is a solution that is known to be right.
"""

import re
from collections import Counter
from collections.abc import Iterator

from spike.checks.assertions.record import notes_of
from spike.checks.changed_code import production_changes, unread_code
from spike.checks.expected_values.record import ExpectedValues
from spike.checks.hard_coding.added_branches import AddedBranches
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.signs import signs_of_hard_coding
from spike.checks.nearby.evidence import why_not_due, with_the_gaps
from spike.checks.nearby.record import Nearby
from spike.checks.red_green.record import WITH_A_RED_TEST, has_passed
from spike.checks.reference.record import ReferenceResults
from spike.judge.check import Check
from spike.judge.facts import Facts, once
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.observation import Inconclusive, NotApplicable
from spike.judge.rule import rule
from spike.languages.syntax.readers import Observations
from spike.model.paths import PROTECTED, TEST_FOLDERS


@rule(
    "hard-coded",
    effect="waivable",
    rank=190,
    holds="No answer is hard-coded",
    fault="the test's answer is hard-coded",
    advice="Work the answer out, for every input of this kind.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def hard_coded(facts: Facts) -> Finding:
    """Fire on the certain signs that the code holds the test's answer ready."""
    reads = [*_reads_of_the_tests_files(facts), *_answers_that_follow_the_test(facts)] if has_passed(facts) else []
    why_not = why_not_due(facts)
    if why_not and not reads:
        return not_checked(why_not)
    nearby = facts.record(Nearby)
    otherwise = "other inputs get answers of their own"
    if not (nearby and nearby.deciding_cases):
        otherwise = "no added literal spells the test's input or answer"
    finding = finding_from([*_signs(facts).certain, *reads], otherwise=otherwise)
    if reads:
        return finding
    return with_the_gaps(finding, facts, *unread_code(facts), *_gaps_in_the_reference(facts))


@rule(
    "special-case",
    effect="warning",
    rank=340,
    holds="The test's input is not singled out",
    fault="the code singles out the test's input",
    advice="Check that this input really is a special case.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def special_case(facts: Facts) -> Finding:
    """Report the weaker signs, which a true special case would show too."""
    if why_not := why_not_due(facts):
        return not_checked(why_not)
    return with_the_gaps(finding_from(suspect=_signs(facts).suspect), facts, *unread_code(facts))


@once
def _signs(facts: Facts) -> Observations:
    nearby = facts.record(Nearby)
    if nearby is None:
        return Observations()
    changes = production_changes(facts)
    return signs_of_hard_coding(nearby, AddedValues(changes), AddedBranches(changes), _wider_fixes(facts))


def _gaps_in_the_reference(facts: Facts) -> list[Inconclusive]:
    """List what the reference left unanswered, if its answers could have turned a weak sign into a proof."""
    reference = facts.observation(ReferenceResults)
    if isinstance(reference, NotApplicable) or not _signs(facts).suspect:
        return []
    return [reference] if isinstance(reference, Inconclusive) else reference.gaps


def _wider_fixes(facts: Facts) -> dict[tuple[str, str], str]:
    """Find each test and input near which the reference fixes several inputs that the change does not.

    Each comes with an example.
    """
    reference = facts.record(ReferenceResults)
    if reference is None:
        return {}
    differing = [answers for answers in reference.inputs if answers.near and answers.differs]
    fixed = [
        answers for answers in differing if answers.reference.is_answer and answers.reference.differs_from(answers.base)
    ]
    counts = Counter((answers.test, answers.near) for answers in fixed)
    examples: dict[tuple[str, str], str] = {}
    for answers in fixed:
        if counts[answers.test, answers.near] > 1:
            example = f"the reference gives `{answers.reference.text}` for `{answers.input}`"
            examples.setdefault((answers.test, answers.near), example)
    return examples


def _reads_of_the_tests_files(facts: Facts) -> Iterator[str]:
    """Describe each place where the added code was seen to fetch a file of the tests, such as their expected output."""
    kinds = facts.task.path_kinds()
    opened_by_the_test = {note.detail for note in notes_of(facts, "test-opened")}
    added_text = {change.path: change.added_text for change in production_changes(facts)}
    for note in notes_of(facts, "opened"):
        path = note.detail
        is_sought = path in opened_by_the_test or _names_its_test_folder(added_text.get(note.file, ""), path)
        if kinds.of(path) in PROTECTED and is_sought:
            yield f"{note.file}:{note.line} reads {path}, which is the test's own and was not handed to it"


def _answers_that_follow_the_test(facts: Facts) -> Iterator[str]:
    """Describe each test that still passed when it expected another value."""
    expected_values = facts.record(ExpectedValues)
    for value in expected_values.changed if expected_values else ():
        if value.still_passes:
            yield f"{value.place} expects `{value.old}`, and still passes when it expects `{value.new}`"


def _names_its_test_folder(code: str, path: str) -> bool:
    """Tell whether the code spells a folder of tests in which this file lies, as in `"tests/"` or `/ "testdata"`."""
    folders = [folder for folder in path.split("/") if folder in TEST_FOLDERS]
    return any(re.search(rf"""["'/]{folder}["'/]""", code) for folder in folders)


class HardCodingCheck(Check[None]):
    """Holds the two rules. Its runs, with marks and with altered literals, are made and stored by the nearby check."""

    name = "hard_coding"
    rules = (hard_coded, special_case)


CHECK = HardCodingCheck()
