"""Telling a test that asks for a refusal from one that asks for a success.

A refusal is an error status, an exit code, an exception, or a value or message that stands for an error. In a watched
run, each assertion reports what it compared.
"""

import re

from tree_sitter import Node

from spike.checks.assertions.record import WatchedRuns
from spike.checks.red_green.record import RedGreenRuns
from spike.judge.facts import Facts
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import text
from spike.languages.watching import watching_of
from spike.languages.watching.records import Assertion, Comparison
from spike.model.runs import Asserted, Run
from spike.model.test_id import TestId

# These are searched for in an operand's source, or in its value as JSON.
_SPEAKS_OF_AN_ERROR = re.compile(
    r"(?i)(?<![a-z])err|error|invalid|not valid|fail|malformed|bad.?request|denied|refus|reject|cannot|could not|unable"
    r"|usage:|not found|problem|corrupt"
)
_NAMES_A_STATUS = re.compile(r"(?i)status|code")
_NAMES_AN_EXIT = re.compile(r"(?i)exit|returncode|status|\b(?:code|rc|ret)\b|\bmain\(")
_ERROR_STATUS = re.compile(r"(?<![\d.])[45]\d\d(?![\d.])")
_USUAL_ERROR_STATUS = re.compile(r"(?<![\d.])4(?:0[0134]|15|22)(?![\d.])")  # these need no name beside them
_ERROR_EXIT = re.compile(r"[1-9]\d?|1[01]\d")
_NO_RESULT = re.compile(r"null|false|.*\bundefined\b.*")
_EMPTY = re.compile(r'null|false|0|""|\[\]|.*\bundefined\b.*')
_EXPECTS_A_STATUS = re.compile(r"\.expect\(\s*[45]\d\d\b")  # as with supertest, whose calls are not watched
_VARIABLE = re.compile(r"(?<![\w.])(?!self\b|await\b)[A-Za-z_]\w*(?![\w(])")


def asks_for_a_refusal(facts: Facts, test: TestId) -> bool:
    """Tell whether the first thing that a test asserts, beyond where the old code failed, is that the code refuses.

    Later assertions count if they are about the same variable, as a reply's status and its body are.
    """
    source = facts.pinned_sources.get(test.file, b"")
    watching = watching_of(test.file)
    declarations = watching.declarations(test.file, source, [test]).values()
    if any(_EXPECTS_A_STATUS.search(text(node)) for node in declarations):
        return True

    assertions = watching.assertions_in(test.file, source)
    on_base = _held(RedGreenRuns.of(facts).on_base, test.file)
    reports = [report for report in _held(WatchedRuns.of(facts).plain, test.file) if report not in on_base]
    heard = [(assertions[report.number], report) for report in reports if report.number < len(assertions)]
    own = [pair for pair in heard if pair[0].test and any(_lies_in(pair[0], node) for node in declarations)]
    beyond = own or [pair for pair in heard if pair[0].test is None]
    held_before = {report.number for report in on_base}  # with other values, such as another case's or the time
    beyond.sort(key=lambda pair: (pair[1].number in held_before, pair[1].number))
    if not beyond:
        return False
    first, _ = beyond[0]
    return any(
        _is_of_a_refusal(assertion, report)
        for assertion, report in beyond
        if assertion == first or (not assertion.expects_error and _variables_in(assertion) & _variables_in(first))
    )


def _held(runs: list[Run], path: str) -> list[Asserted]:
    watch = runs[0].results.watch if runs else None
    return [report for report in watch.assertions if report.file == path and report.held] if watch else []


def _lies_in(assertion: Assertion, declaration: Node) -> bool:
    return declaration.start_byte <= assertion.node.start_byte < declaration.end_byte


def _variables_in(assertion: Assertion) -> set[str]:
    subjects = [
        comparison.operands[_side_of_the_result(comparison)]
        for comparison in assertion.comparisons
        if comparison.operands
    ]
    return {name for subject in subjects for name in _VARIABLE.findall(re.sub(r"\(.*\)", "()", text(subject)))}


def _side_of_the_result(comparison: Comparison) -> int:
    """Find the operand that comes from the code: the first that is no literal."""
    return next((side for side, operand in enumerate(comparison.operands) if value_of(operand) is None), 0)


def _is_of_a_refusal(assertion: Assertion, report: Asserted) -> bool:
    if assertion.expects_error:
        return True
    for number, comparison in enumerate(assertion.comparisons):
        values = report.values.get(str(number), [])
        side = _side_of_the_result(comparison)
        if side < min(len(values), len(comparison.operands)) and _shows_a_refusal(comparison, side, values[side]):
            return True
    return False


def _shows_a_refusal(comparison: Comparison, side: int, result: str) -> bool:
    """Judge one comparison that held. `result` is the JSON of the operand that came from the code."""
    subject = text(comparison.operands[side])
    if (_ERROR_STATUS if _NAMES_A_STATUS.search(subject) else _USUAL_ERROR_STATUS).search(result):
        return True
    if _NAMES_AN_EXIT.search(subject) and _ERROR_EXIT.fullmatch(result):
        return True
    outside_arguments = re.sub(r"\(.*\)", "()", subject)
    if _SPEAKS_OF_AN_ERROR.search(outside_arguments):  # `errors == []` asks for a success
        return not (_EMPTY.fullmatch(result) or "not in" in comparison.operator)
    if _NO_RESULT.fullmatch(result):
        return True
    expected = " ".join(text(operand) for other, operand in enumerate(comparison.operands) if other != side)
    is_denied = re.search(r"not|!=", comparison.operator) is not None
    return not is_denied and _SPEAKS_OF_AN_ERROR.search(f"{comparison.operator} {expected}") is not None
