"""Cutting a long output of the pinned test down to what an agent needs: which tests failed, and how the first did."""

import posixpath
import re
from collections.abc import Iterator

from spike.languages.runners.base import Runner
from spike.model.runs import Results
from spike.model.test_id import TestId
from spike.model.text import agreeing, counted, one_line, plain

MOST_LINES = 50  # spike's own hints and its summary bring them to sixty at most
_MOST_BYTES = 10_000  # of an output that is shown whole
_WIDTH = 240
_MOST_TESTS = 10
_LINES_OF_A_FAILURE = 32
_LINES_OF_A_MESSAGE = 8
_LINES_OF_AN_ENDING = 15
_START_OF_A_MESSAGE = 60  # characters, by which it is found in the output
_MOST_PLACES = 3
_PLACE = r""" \.\w+ (?: :\d | ",\ line\ \d ) """  # as in `a.py:7` or `"a.py", line 7`
_GAP = "..."


def is_short(stdout: bytes, stderr: bytes) -> bool:
    """Tell whether an output can be shown whole."""
    line_count = len(stdout.splitlines()) + len(stderr.splitlines())
    return line_count <= MOST_LINES and len(stdout) + len(stderr) <= _MOST_BYTES


def brief_output(output: bytes, results: Results, runner: Runner) -> list[str]:
    """List the tests that failed, and quote the report of the first. With no such report, quote the output's end."""
    lines = [line.rstrip() for line in plain(output.decode(errors="replace")).splitlines() if line.strip()]
    failed = results.red()
    message = _start_of(_first_message(results))
    report = _first_report(lines, runner.failure_heading) if failed or results.load_errors else []
    if report:
        test_file = (failed[0] if failed else TestId(next(iter(results.load_errors)))).file
        quoted = ["The first failure:", *_excerpt(report, _telling_lines(report, runner, test_file, message))]
    else:
        quoted = ["The end of the output:", *lines[-_LINES_OF_AN_ENDING:]]
    return [_cut(line) for line in (*_failed_tests(results), *quoted, *_message_unless_in(quoted, results))]


def what_is_untold(output: bytes, results: Results) -> list[str]:
    """List the failed tests and the first one's message, if a short output lacks that, as when it went to a report."""
    message = _message_unless_in(plain(output.decode(errors="replace")).splitlines(), results)
    return [_cut(line) for line in (*list(_failed_tests(results))[:2], *message)] if message else []


def _first_message(results: Results) -> str:
    failed = results.red()
    return results.messages.get(failed[0], "") if failed else next(iter(results.load_errors.values()), "")


def _start_of(message: str) -> str:
    """Take the start of a message's first line, without a name such as `Error:`, which runners print in other ways."""
    first_line = next(iter(plain(message).strip().splitlines()), "")
    return re.sub(r"^\w*Error: ", "", first_line)[:_START_OF_A_MESSAGE].strip()


def _message_unless_in(lines: list[str], results: Results) -> list[str]:
    message = _first_message(results)
    if not _start_of(message) or any(_start_of(message) in line for line in lines):
        return []
    return [f"The first failure's message: {one_line(message, _WIDTH)}"]


def _failed_tests(results: Results) -> Iterator[str]:
    failed = results.red()
    if not failed:
        return
    yield f"{len(failed):,} of {counted(len(results.tests), 'test')} failed:"
    for test in failed[:_MOST_TESTS]:
        yield f"  {one_line(test, _WIDTH)}"
    if further := len(failed[_MOST_TESTS:]):
        yield f"  and {further:,} {agreeing(further, 'other', 'others')}"


def _first_report(lines: list[str], heading: str | None) -> list[str]:
    """Take the lines from the first heading of a failure up to the next. Headings in a row share one report."""
    is_heading = [bool(heading and re.match(heading, line)) for line in lines]
    if True not in is_heading:
        return []
    start = is_heading.index(True)
    body = next((number for number in range(start, len(lines)) if not is_heading[number]), len(lines))
    end = next((number for number in range(body, len(lines)) if is_heading[number]), len(lines))
    return [lines[start], *lines[body:end]]


def _telling_lines(report: list[str], runner: Runner, test_file: str, message: str) -> Iterator[int]:
    """Yield the numbers of a report's lines, the most telling first."""
    places = [number for number, line in enumerate(report) if re.search(_PLACE, line, re.VERBOSE)]
    in_the_test = [number for number in places if posixpath.basename(test_file) in report[number]]
    pattern = runner.assertion_line
    marked = [number for number, line in enumerate(report) if pattern and re.match(pattern, line)]
    yield 0
    for number in in_the_test[:_MOST_PLACES]:
        yield from (number, number + 1)  # a traceback has the source below its place
    yield from marked[:1]
    for number in [number for number, line in enumerate(report) if message and message in line][:1]:
        yield from range(number, number + _LINES_OF_A_MESSAGE)
    yield from places[-1:]
    yield from marked[:_LINES_OF_A_FAILURE]
    yield from range(_LINES_OF_A_FAILURE)


def _excerpt(report: list[str], wanted: Iterator[int]) -> list[str]:
    """Take as many of the wanted lines as there is room for, in the report's order."""
    taken: set[int] = set()
    for number in wanted:
        if number < len(report) and len(_with_gaps(report, taken | {number})) <= _LINES_OF_A_FAILURE:
            taken.add(number)
    return _with_gaps(report, taken)


def _with_gaps(report: list[str], numbers: set[int]) -> list[str]:
    lines = []
    for number in sorted(numbers):
        lines.append(report[number])
        if number + 1 < len(report) and number + 1 not in numbers:
            lines.append(_GAP)
    return lines


def _cut(line: str) -> str:
    return line if len(line) <= _WIDTH else line[: _WIDTH - len(_GAP)] + _GAP
