"""The probe for Rust. Cargo runs it as the target's runner, with a binary's command as its arguments.

It reports the tests of each test binary to spike, and steps aside for any other program.

A *probe* is a script that spike puts into a run. It gets its *orders*, which say what to run, from a file.
"""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys

import spike_copies
import spike_events
import spike_relay
from spike_events import LONGEST_MESSAGE

_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_DOTS = {"ok": ".", "FAILED": "F", "ignored": "i"}  # what --quiet prints for each
_QUIET_OPTIONS = ("-q", "--quiet")

_COLOUR = r"\x1b(?:\[[\d;]*m|\(B)"
# test cart::adds ... ok. The word comes later if the test is slow, or prints something first.
_TEST_LINE = r"test (?P<name>\S+)(?: - should panic)? \.\.\. (?:(?P<word>ok|FAILED|ignored)(?:, .*)?\n)?"
_OUTPUT_HEADING = r"---- (\S+) stdout ----"
_HASH_OF_A_BUILD = r"-[0-9a-f]{16}$"  # ends the name of a test binary
_UNESCAPED_SPACE = r"(?<!\\) "


def main(argv: list[str]) -> None:
    """Run a test binary and report its tests. Any other binary runs as it is."""
    binary = argv[0]
    runs_tests = "--list" not in argv and "--bench" not in argv
    sources = _sources_of(binary) if runs_tests else []
    events = spike_events.take_orders() if sources else None
    if events is None:
        spike_relay.run_unwatched(argv)

    spike_copies.run_if_asked(lambda name: [binary, "--nocapture", name], lambda name: name.encode() in _listed(binary))

    verbose_argv = [word for word in argv if word not in _QUIET_OPTIONS]  # quiet output names no test
    listener = Listener(events, sources, quiet=verbose_argv != argv)
    status = spike_relay.relay(verbose_argv, listener.hear, with_stderr=False)
    listener.hear_exit(status)
    spike_relay.exit_as(status)


class Listener:
    """Follows a test binary's output: a line for each test, then the failures and their output, then a summary."""

    def __init__(self, events: spike_events.Events, sources: list[str], quiet: bool) -> None:
        self._events = events
        self._sources = sources
        self._quiet = quiet
        self._begun: list[str] = []
        self._undecided: list[str] = []  # their own output came between the name and the result
        self._failures: dict[str, str] = {}  # the message of each test that failed
        self._section = ""  # "failures" or "successes", once the tests have all run
        self._output_of = ""  # the test whose output is being shown in that section
        self._has_summary = False

    def hear(self, piece: str) -> None:
        """Pass on a piece of the binary's output, and report what it says of a test."""
        line = re.sub(_COLOUR, "", piece).replace("\x0f", "")
        test = None if self._section else re.search(_TEST_LINE, line)
        word = test["word"] if test else None
        spike_relay.show(_DOTS[word] if self._quiet and word else piece)
        if test:
            self._begin(test["name"])

        if word:
            self._decide(word)
        elif self._undecided and not self._section and line.strip() in _OUTCOMES:
            self._decide(line.strip())
        elif line.startswith("test result: "):
            self._hear_summary(all_passed=line.startswith("test result: ok"))
        elif line in ("failures:\n", "successes:\n"):
            self._section = line.rstrip(":\n")
            self._output_of = ""
        elif self._section == "failures":
            self._hear_among_failures(line)

    def hear_exit(self, status: int) -> None:
        """Blame the last test if the binary fails with no failed test. The code under test can print `ok` too."""
        if not status or self._failures or self._undecided:
            return
        if self._has_summary and self._events.mode == "suite":  # any test may be the last, so none is blamed
            message = f"its tests pass, and then their program ends with {status}"
            self._events.emit("outside-error", id=self._events.relative(self._sources[0]), message=message)
        elif self._begun:
            self._emit("result", self._begun[-1], outcome="crashed")

    def _begin(self, name: str) -> None:
        self._emit("begin", name)
        self._begun.append(name)
        self._undecided.append(name)

    def _decide(self, word: str) -> None:
        """Give its result to the last test that has none."""
        name = self._undecided.pop()
        if word == "FAILED":
            self._failures[name] = ""
        self._emit("result", name, outcome=_OUTCOMES[word])
        self._emit("end", name)

    def _hear_among_failures(self, line: str) -> None:
        """Hear the failed tests' output, and then the list of their names.

        A test's message is the line after its last panic, or else the first line of its output.
        """
        heading = re.match(_OUTPUT_HEADING, line)
        if heading:
            self._output_of = heading[1]
        elif line.startswith("    ") and line.strip() in self._begun:
            self._failures.setdefault(line.strip(), "")
        elif self._output_of in self._failures:
            if " panicked at " in line:
                self._failures[self._output_of] = ""
            elif not self._failures[self._output_of]:
                self._failures[self._output_of] = line.strip()

    def _hear_summary(self, all_passed: bool) -> None:
        """Settle the tests whose results were lost among their output, and report the failures' messages."""
        self._has_summary = True
        while self._undecided:
            has_unnamed_failure = not all_passed and not self._failures
            has_failed = self._undecided[-1] in self._failures or has_unnamed_failure
            self._decide("FAILED" if has_failed else "ok")
        for name, message in self._failures.items():
            self._emit("result", name, outcome="failed", message=message[:LONGEST_MESSAGE])

    def _emit(self, event: str, name: str, **fields: object) -> None:
        """Report on a test, as belonging to the deepest of its modules that has a file of its own."""
        crate_root, *module_files = self._sources
        path = name.split("::")
        file = crate_root
        names = path
        folder = os.path.dirname(crate_root)
        for depth, module in enumerate(path[:-1], 1):
            folder = os.path.join(folder, module)
            for candidate in (folder + ".rs", os.path.join(folder, "mod.rs")):
                if candidate in module_files:
                    file = candidate
                    names = path[depth:]
        self._events.emit(event, file=self._events.relative(file), names=names, **fields)


@functools.lru_cache(maxsize=None)
def _listed(binary: str) -> bytes:
    """Ask a binary for the names of its tests."""
    return subprocess.run([binary, "--list"], stdout=subprocess.PIPE).stdout


def _sources_of(binary: str) -> list[str]:
    """List a test binary's source files, with the crate's root first. Any other program has none."""
    if not re.search(_HASH_OF_A_BUILD, binary) or not os.path.isfile(binary + ".d"):
        return []
    paths = _prerequisites_in(binary + ".d")
    # rustc lists them from the workspace's folder, which is the package's or one above it.
    package = os.getcwd()
    workspace = package
    while workspace != os.path.dirname(workspace):
        sources = [os.path.normpath(os.path.join(workspace, path)) for path in paths]
        if os.path.isfile(sources[0]) and sources[0].startswith(package + os.sep):
            return sources
        workspace = os.path.dirname(workspace)
    return []


def _prerequisites_in(makefile: str) -> list[str]:
    """Read the first rule of the file that rustc writes beside a binary: `BINARY: SOURCE SOURCE ...`."""
    with open(makefile, "rb") as file:
        listed = os.fsdecode(file.readline()).partition(": ")[2].strip()
    return [path.replace("\\ ", " ") for path in re.split(_UNESCAPED_SPACE, listed)]


if __name__ == "__main__":
    main(sys.argv[1:])
