"""The tests that a change claims to turn green, each with its source and how it did before and after.

A selector names a test file, a group of tests or one test. The base is the code before the change.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.red_green.record import RedGreenRuns
from spike.judge.facts import Facts
from spike.languages import is_readable
from spike.languages.syntax import syntax_or_default
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import node_of_test
from spike.model.frozen import frozen
from spike.model.runs import RED, Run, pinned_failure
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.unified_diff import DiffLine, FileDiff

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_CLAIMS = 30
_MOST_LINES = 150  # of one test
_LONGEST_LINE = 2000  # characters
_NOT_RUN = "not run"


@frozen
class Claim:
    """One of the task's tests."""

    test: str
    source: FileDiff  # in which no line is added or removed
    before: str  # how it did on the base
    now: str | None  # how it still fails; None if it passes


def claims(facts: Facts) -> list[Claim]:
    """List the first few of the task's tests, one for each selector."""
    runs = RedGreenRuns.of(facts)
    return [
        Claim(
            test=task.test,
            source=_source(task, facts.submission.pinned_sources.get(task.test_file, b"")),
            before=_result_on_the_base(task, runs.on_base),
            now=_failure_on_the_change(task, runs.on_change),
        )
        for task in facts.task.singly()[:_MOST_CLAIMS]
    ]


def _result_on_the_base(task: Task, runs: list[Run]) -> str:
    """Say how the first red test that the task selects did, or else the first that it selects at all."""
    if not runs:
        return _NOT_RUN
    results = runs[0].results
    selected = [test for test in results.tests if task.selects(test)]
    red = [test for test in selected if results.tests[test] in RED]
    candidates = red or selected
    return results.why(candidates[0] if candidates else task.test)


def _failure_on_the_change(task: Task, runs: list[Run]) -> str | None:
    if not runs:
        return _NOT_RUN
    # What was measured at the start covers all the selectors, and this task has only one.
    measured = replace(
        task.measured,
        selected=[test for test in task.measured.selected if task.selects(test)],
        red=[test for test in task.measured.red if task.selects(test)],
    )
    alone = replace(task, measured=measured)
    for run in runs:
        if failure := pinned_failure(alone, run):
            return failure.removeprefix(task.test).strip()
    return None


def _source(task: Task, content: bytes) -> FileDiff:
    """Cut out the test if it can be found, or else take its whole file."""
    lines = content.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    start = 0
    end = len(lines)
    if node := _declaration(task, content):
        start = node.start_point[0]
        end = node.end_point[0] + 1
    shown = [
        DiffLine("same", number, text[:_LONGEST_LINE])
        for number, text in enumerate(lines[start:end][:_MOST_LINES], start + 1)
    ]
    return FileDiff(task.test_file, lines=shown, is_cut=end - start > _MOST_LINES)


def _declaration(task: Task, content: bytes) -> "Node | None":
    """Find what declares the test, with any decorators."""
    if not is_readable(task.test_file):
        return None
    test = TestId(task.test)
    outermost_group = test.names[0] if test.names else ""
    after_the_last_dot = test.name.rpartition(".")[2]  # a doctest is named `module.function`
    for name in (bare_name(test), outermost_group, after_the_last_dot):
        node = node_of_test(task.test_file, content, name) if name else None
        if node:
            return syntax_or_default(task.test_file).with_decorators(node)
    return None
