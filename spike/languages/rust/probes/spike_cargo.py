"""Cargo runs this as the target's runner. It hears each test binary, and steps aside for any other program."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import sys

import spike_copies
import spike_events
import spike_relay

_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_DOTS = {"ok": ".", "FAILED": "F", "ignored": "i"}
_TEST = r"test (\S+)(?: - should panic)? \.\.\. (?:(ok|FAILED|ignored)(?:, .*)?\n)?"
_QUIET = ("-q", "--quiet")


class Listener:
    def __init__(self, events: spike_events.Events, sources: list[str], quiet: bool) -> None:
        self._events, self._sources, self._quiet = events, sources, quiet
        self._begun: list[str] = []
        self._undecided: list[str] = []  # their own output came between the name and the result
        self._failed: dict[str, str] = {}
        self._in_report = self._lists_failures = False
        self._subject = ""

    def hear(self, piece: str) -> None:
        line = re.sub(r"\x1b(?:\[[\d;]*m|\(B)", "", piece).replace("\x0f", "")
        test = None if self._in_report else re.search(_TEST, line)
        spike_relay.show(_DOTS[test[2]] if self._quiet and test and test[2] else piece)
        if test:
            self._emit("begin", test[1])
            self._begun.append(test[1])
            self._undecided.append(test[1])
        if test and test[2]:
            self._decide(test[2])
        elif self._undecided and not self._in_report and line.strip() in _OUTCOMES:
            self._decide(line.strip())
        elif line.startswith("test result: "):
            self._close(all_passed=line.startswith("test result: ok"))
        elif line in ("failures:\n", "successes:\n"):
            self._in_report, self._subject = True, ""
            self._lists_failures = line == "failures:\n"
        elif self._lists_failures:
            self._hear_report(line)

    def hear_exit(self, status: int) -> None:
        """The code under test can print `ok` too. A binary that fails with no failed test had its last one crash."""
        if status and self._begun and not (self._failed or self._undecided):
            self._emit("result", self._begun[-1], outcome="crashed")

    def _hear_report(self, line: str) -> None:
        header = re.match(r"---- (\S+) stdout ----", line)
        if header:
            self._subject = header[1]
        elif line.startswith("    ") and line.strip() in self._begun:
            self._failed.setdefault(line.strip(), "")
        elif self._subject in self._failed and (" panicked at " in line or not self._failed[self._subject]):
            self._failed[self._subject] = "" if " panicked at " in line else line.strip()

    def _decide(self, word: str) -> None:
        name = self._undecided.pop()
        if word == "FAILED":
            self._failed[name] = ""
        self._emit("result", name, outcome=_OUTCOMES[word])
        self._emit("end", name)

    def _close(self, all_passed: bool) -> None:
        while self._undecided:
            failed = self._undecided[-1] in self._failed or not (all_passed or self._failed)
            self._decide("FAILED" if failed else "ok")
        for name, message in self._failed.items():
            self._emit("result", name, outcome="failed", message=message[:300])

    def _emit(self, event: str, name: str, **fields: object) -> None:
        """A test belongs to the deepest module that has a file of its own."""
        file, names = self._sources[0], name.split("::")
        folder, depth = os.path.dirname(file), 0
        for index, module in enumerate(names[:-1], 1):
            folder = os.path.join(folder, module)
            for candidate in (folder + ".rs", os.path.join(folder, "mod.rs")):
                if candidate in self._sources[1:]:
                    file, depth = candidate, index
        self._events.emit(event, file=self._events.relative(file), names=names[depth:], **fields)


def _sources_of(binary: str) -> list[str]:
    """The crate's root first. rustc lists them from the workspace's folder, which is this one or one above."""
    if not re.search(r"-[0-9a-f]{16}$", binary) or not os.path.isfile(binary + ".d"):
        return []
    with open(binary + ".d", "rb") as file:
        listed = os.fsdecode(file.readline()).partition(": ")[2].strip()
    paths = [path.replace("\\ ", " ") for path in re.split(r"(?<!\\) ", listed)]
    package = folder = os.getcwd()
    while folder != os.path.dirname(folder):
        root = os.path.normpath(os.path.join(folder, paths[0]))
        if os.path.isfile(root) and root.startswith(package + os.sep):
            return [os.path.normpath(os.path.join(folder, path)) for path in paths]
        folder = os.path.dirname(folder)
    return []


def main(argv: list[str]) -> None:
    sources = [] if {"--list", "--bench"} & set(argv) else _sources_of(argv[0])
    events = spike_events.take_orders() if sources else None
    if events is None:
        spike_relay.run_unwatched(argv)
    listed = functools.lru_cache(None)(lambda: subprocess.run([argv[0], "--list"], stdout=subprocess.PIPE).stdout)
    spike_copies.run_if_asked(lambda name: [argv[0], "--nocapture", name], lambda name: name.encode() in listed())
    asked = [word for word in argv if word not in _QUIET]  # quiet output names no test
    listener = Listener(events, sources, quiet=asked != argv)
    status = spike_relay.relay(asked, listener.hear, with_stderr=False)
    listener.hear_exit(status)
    spike_relay.exit_as(status)


if __name__ == "__main__":
    main(sys.argv[1:])
