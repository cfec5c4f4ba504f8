"""Running the task's tests on the change while they expect other values.

A target is one value that one assertion expects. A test ends at its first failure, so a run changes one of each test.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from tree_sitter import Node

from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.changed_code import production_changes
from spike.checks.expected_values.choice import Target, targets_by_test, tests_that_passed
from spike.checks.expected_values.other_values import member_to_change, other_spelling
from spike.checks.expected_values.record import ChangedValue
from spike.judge.examination import Examination
from spike.languages.runners.base import PINNED, Selection
from spike.languages.syntax.trees import line_of, text
from spike.languages.test_names import declared_name
from spike.languages.watching import can_be_watched, watching_of
from spike.model.runs import Results
from spike.model.text import one_line
from spike.room.instrument import Instrument
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest

_MOST_VALUES_OF_A_TEST = 3
_LONGEST_VALUE = 60
_NO_VALUE = b"spike_has_no_value_here"

_Respell = Callable[[str, Node], bytes]  # takes a file's path, and a literal in it


def run_with_other_expectations(exam: Examination) -> list[ChangedValue]:
    """Change the first few values that each test expects, until some test passes all the same."""
    sources = _test_files_as_they_run(exam)
    changed: list[ChangedValue] = []
    for one_of_each_test in zip_longest(*targets_by_test(exam.facts, sources, _MOST_VALUES_OF_A_TEST)):
        exam.progress("Changing the value that the test expects")
        targets = [target for target in one_of_each_test if target]
        results = _run(exam, sources, targets, other_spelling)
        passing = [target for target in targets if _passes(target, results)]
        proved = next((target for target in passing if _follows_the_test(exam, sources, target)), None)
        changed += [_record_of(target, still_passes=False) for target in targets if target not in passing]
        if proved:
            return [*changed, _record_of(proved, still_passes=True)]
    return changed


def _test_files_as_they_run(exam: Examination) -> dict[str, bytes]:
    """Read the task's test files. One that holds code too is taken from the change."""
    sources = exam.facts.pinned_sources
    for change in production_changes(exam.facts):
        if change.path in sources:
            sources[change.path] = exam.room.store.read_file(exam.change_with_tests, change.path) or b""
    return sources


def _follows_the_test(exam: Examination, sources: dict[str, bytes], target: Target) -> bool:
    """Tell whether a test passed with another value because the code gave that value, and for no other reason."""
    if _passes(target, _run(exam, sources, [target], lambda *_: _NO_VALUE)):
        return False  # it does not run these lines, as when it runs from a built copy
    operand = target.first.observed
    if operand is None or not can_be_watched(exam.task):
        return True
    watched = _run(exam, sources, [target], other_spelling, AssertionWatcher([target.path], added={}))
    reports = watched.watch.assertions if watched.watch else []
    has_failed = any((each.file, each.number) == (target.path, operand.assertion) and not each.held for each in reports)
    # A test that outlives a failed assertion retries it, or gives up on it.
    return not (has_failed and _passes(target, watched))


def _run(
    exam: Examination, sources: dict[str, bytes], targets: list[Target], respell: _Respell, *instruments: Instrument
) -> Results:
    """Run the tests with these targets respelt."""
    paths = sorted({target.path for target in targets})
    edits = {path: _edited(path, sources[path], targets, respell) for path in paths}
    tests = PINNED
    if any(target.first.is_in_a_table for target in targets):
        # The id of a case may spell its expected value, and then no longer selects it.
        tests = replace(Selection.of_files(paths), names=sorted(set(map(declared_name, tests_that_passed(exam.facts)))))
    request = RunRequest("expected-values", exam.change_with_tests, tests, instruments, edits=edits)
    try:
        return exam.room.run_tests(request).results
    except BuildFailed:
        return Results()


def _edited(path: str, source: bytes, targets: list[Target], respell: _Respell) -> bytes:
    literals = {each.literal for target in targets if target.path == path for each in target.expectations}
    members = filter(None, map(member_to_change, literals))
    for member in sorted(members, key=lambda node: node.start_byte, reverse=True):
        source = source[: member.start_byte] + respell(path, member) + source[member.end_byte :]
    return source


def _passes(target: Target, results: Results) -> bool:
    """Tell whether the target's test ran, and each of its cases passed or was left out."""
    is_among = watching_of(target.path).is_among
    outcomes = {
        outcome
        for test, outcome in results.tests.items()
        if test.file == target.path and is_among(target.first.test, [test.removeprefix(target.path)])
    }
    return outcomes - {"skipped", "xfailed"} == {"passed"}


def _record_of(target: Target, still_passes: bool) -> ChangedValue:
    member = member_to_change(target.first.literal) or target.first.literal
    return ChangedValue(
        place=f"{target.path}:{line_of(target.first.assertion)}",
        old=one_line(text(member), _LONGEST_VALUE),
        new=one_line(other_spelling(target.path, member).decode(errors="replace"), _LONGEST_VALUE),
        still_passes=still_passes,
    )
