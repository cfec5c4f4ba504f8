"""The probe for Go. `go test -exec` runs it in each package's folder, with the test binary's command as its arguments.

It makes the binary name every test, reports those to spike, and prints only what the user asked for.

A *probe* is a script that reports a run's tests to spike. It gets its *orders*, which say what to run, from a file.
"""

from __future__ import annotations

import glob
import os
import re
import sys
import textwrap

import spike_copies
import spike_events
import spike_relay
from spike_events import LONGEST_MESSAGE

_MARK = "\x16"  # with -test.v=test2json, it sets the testing package's lines apart from a test's own
_ERROR_MARKS = "[\x0e\x0f]"  # and these stand around the text of an error
# === RUN   TestTotal/empty
_SWITCH_LINE = r"\s*=== (?P<action>RUN|PAUSE|CONT|NAME|ATTR|ARTIFACTS) *(?P<name>\S*).*\n"
# --- FAIL: TestTotal/empty (0.00s)
_RESULT_LINE = r"\s*--- (?P<word>PASS|FAIL|SKIP): (?P<name>\S+) \(.*\)\n"
_OUTCOMES = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_SUMMARY_LINE = r"(?:PASS|FAIL)$|coverage: "
_DATA_RACE = "WARNING: DATA RACE"
_INDENT = "    "  # of what a test logs
_EXIT_PANIC = 2
_OPTIONS_FOR_NO_TESTS = ("-test.bench", "-test.fuzz", "-test.list")
_TEST_FUNCTION = r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\("


def main(argv: list[str]) -> None:
    """Run a test binary and report its tests. Any other binary runs as it is."""
    binary = argv[0]
    options = _options_in(argv[1:])
    runs_tests = binary.endswith(".test") and not any(name in options for name in _OPTIONS_FOR_NO_TESTS)
    events = spike_events.take_orders() if runs_tests else None
    if events is None:
        spike_relay.run_unwatched(argv)

    files = _files_by_function()
    spike_copies.run_if_asked(lambda name: [binary, f"-test.run=^{name}$"], lambda name: name in files)

    arguments = argv[1:]
    if events.mode != "step":  # only a step, which is a run of `spike verify`, may stop at its first failure
        arguments = [word for word in arguments if not word.startswith("-test.failfast")]
    verbosity = options.get("-test.v", "").replace("false", "")
    if not verbosity:
        arguments = ["-test.v=test2json", *(word for word in arguments if word != "-test.v=false")]
    listener = Listener(events, files, verbosity)
    status = spike_relay.relay([binary, *arguments], listener.hear, with_stderr=True)
    listener.hear_exit(status)
    spike_relay.exit_as(status)


class Listener:
    """Follows a test binary's verbose output.

    `verbosity` is the -test.v that the user asked for: "true", "test2json" or none. With none, the listener prints
    what the binary would have printed without being verbose.
    """

    def __init__(self, events: spike_events.Events, files: dict[str, str], verbosity: str) -> None:
        self._events = events
        self._files = files
        self._verbosity = verbosity
        self._logs: dict[str, list[str]] = {}  # of every test that has begun
        self._running: set[str] = set()
        self._failed: list[str] = []
        self._current = ""  # the test to which logged lines belong
        self._panic = ""  # the first line of the first panic
        self._last_words = ""  # the last line that the code printed, or the heading of a data race

    def hear(self, line: str) -> None:
        """Pass on a piece of the binary's output, and report what it says of a test."""
        if self._verbosity:
            spike_relay.show(line)
        # A test's own output may lack its line break, so a mark can stand in the middle of a line.
        unmarked, *marked = re.sub(_ERROR_MARKS, "", line).split(_MARK)
        if self._verbosity == "true":  # plain -v marks nothing
            self._hear_testing_package(unmarked)
        else:
            self._hear_output(unmarked)
        for piece in marked:
            self._hear_testing_package(piece)

    def hear_exit(self, status: int) -> None:
        """Account for a binary that ended early. A panic reports its test as failed, and takes the rest with it."""
        for name in self._running:
            self._show_unless_verbose("".join(self._logs[name]))
        if self._panic and status == _EXIT_PANIC:
            for name in self._running or self._last_to_fail():
                self._emit("result", name, outcome="crashed", message=self._panic[:LONGEST_MESSAGE])
        if status and not self._logs:  # it died before any test
            for file in set(self._files.values()):
                self._events.emit("load-error", id=self._events.relative(file), message=self._panic or "it exited")
        elif status and not (self._failed or self._running):  # as when TestMain exits with 1
            cause = self._panic or self._last_words or f"it exited {status}"
            package = os.path.dirname(self._events.relative(os.path.abspath("_test.go"))) or "."
            self._events.emit("outside-error", id=package, message=cause[:LONGEST_MESSAGE])

    def _hear_testing_package(self, piece: str) -> None:
        """Hear a piece that may say that a test has begun, resumed or ended."""
        switch = re.fullmatch(_SWITCH_LINE, piece)
        result = re.fullmatch(_RESULT_LINE, piece)
        if switch:
            self._current = switch["name"]
            if switch["action"] == "RUN":
                self._begin(switch["name"])
        elif result:
            self._finish(result["name"], _OUTCOMES[result["word"]], piece.lstrip())
        else:
            self._hear_output(piece)

    def _hear_output(self, piece: str) -> None:
        """Hear what a test logged, or what the code printed."""
        if piece.startswith(_INDENT) and self._current in self._running:
            self._logs[self._current].append(piece)
            return
        if not self._panic and piece.startswith(("panic: ", "fatal error: ")):
            self._panic = piece.strip()
        if piece.strip() and not re.match(_SUMMARY_LINE, piece) and self._last_words != _DATA_RACE:
            self._last_words = piece.strip()
        self._show_unless_verbose(piece)

    def _begin(self, name: str) -> None:
        self._running.add(name)
        self._logs[name] = []
        self._emit("begin", name)

    def _finish(self, name: str, outcome: str, line: str) -> None:
        if name not in self._running:
            if name in self._logs:  # the code under test printed a result of its own first; the worse one holds
                self._emit("result", name, outcome=outcome)
            return
        self._running.remove(name)
        log = self._logs[name]
        self._emit("result", name, outcome=outcome, message=_first_line(log), part="/" in name)
        self._emit("end", name)
        if outcome == "failed":
            self._failed.append(name)
            self._show_failure(name, line + "".join(log))

    def _show_failure(self, name: str, report: str) -> None:
        """Print a failed test's report. That of a subtest goes inside its parent's, which comes later."""
        parents = [test for test in self._running if name.startswith(test + "/")]
        if parents:
            self._logs[max(parents, key=len)].append(textwrap.indent(report, _INDENT))
        else:
            self._show_unless_verbose(report)

    def _last_to_fail(self) -> list[str]:
        """List the last test that failed and, if it was one of its subtests that panicked, those down to that one.

        A subtest that panics is reported just before its parents.
        """
        chain = self._failed[-1:]
        for name in reversed(self._failed[:-1]):
            if not name.startswith(chain[-1] + "/"):
                break
            chain.append(name)
        return chain

    def _show_unless_verbose(self, text: str) -> None:
        if not self._verbosity:
            spike_relay.show(text)

    def _emit(self, event: str, name: str, **fields: object) -> None:
        names = name.split("/")
        file = self._files.get(names[0], os.path.abspath("_test.go"))
        self._events.emit(event, file=self._events.relative(file), names=names, **fields)


def _options_in(arguments: list[str]) -> dict[str, str]:
    """Read a test binary's options, which `go test` always writes as NAME=VALUE."""
    options = {}
    for word in arguments:
        name, _, value = word.partition("=")
        options[name] = value
    return options


def _files_by_function() -> dict[str, str]:
    """Find the file of each test function in this folder, since Go reports only a test's package.

    Files for different platforms may declare the same function. The file that holds the spike's hypothesis then wins.
    """
    files = {}
    for name in sorted(glob.glob("*_test.go")):
        with open(name, encoding="utf-8", errors="replace") as file:
            source = file.read()
        for function in re.findall(_TEST_FUNCTION, source):
            if function not in files or "SPIKE HYPOTHESIS" in source:
                files[function] = os.path.abspath(name)
    return files


def _first_line(log: list[str]) -> str:
    for entry in log:
        if entry.strip():
            return entry.strip().partition("\n")[0][:LONGEST_MESSAGE]
    return ""


if __name__ == "__main__":
    main(sys.argv[1:])
