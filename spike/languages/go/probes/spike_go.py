"""`go test -exec` runs this in each package's folder. It hears every test, and prints what was asked for."""

from __future__ import annotations

import glob
import os
import re
import sys
import textwrap

import spike_copies
import spike_events
import spike_relay

_MARK = "\x16"  # with -test.v=test2json, it sets the testing package's lines apart from a test's own
_FRAME = r"\s*(?:=== (RUN|PAUSE|CONT|NAME|ATTR|ARTIFACTS) *(\S*).*|--- (PASS|FAIL|SKIP): (\S+) \(.*\))\n"
_OUTCOMES = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class Listener:
    def __init__(self, events: spike_events.Events, verbosity: str) -> None:
        self._events, self._verbosity = events, verbosity
        self._files = _files_by_function()
        self._logs: dict[str, list[str]] = {}
        self._running: set[str] = set()
        self._failed: list[str] = []
        self._current = ""
        self._panic = ""

    def hear(self, line: str) -> None:
        if self._verbosity:
            spike_relay.show(line)
        for number, piece in enumerate(re.sub("[\x0e\x0f]", "", line).split(_MARK)):
            frame = re.fullmatch(_FRAME, piece) if number or self._verbosity == "true" else None
            if frame and frame[1]:
                self._switch_to(frame[2], begins=frame[1] == "RUN")
            elif frame:
                self._finish(frame[4], _OUTCOMES[frame[3]], piece.lstrip())
            elif piece.startswith("    ") and self._current in self._running:
                self._logs[self._current].append(piece)
            else:
                self._panic = self._panic or (piece.strip() if piece.startswith(("panic: ", "fatal error: ")) else "")
                self._show_quietly(piece)

    def close(self, status: int) -> None:
        """A panic reports its test as failed, and takes the rest of the package with it."""
        for name in self._running:
            self._show_quietly("".join(self._logs[name]))
        if self._panic and status == 2:
            for name in self._running or self._last_to_fail():
                self._emit("result", name, outcome="crashed", message=self._panic[:300])
        if status and not self._logs:
            for file in set(self._files.values()):
                self._events.emit("load-error", id=self._events.relative(file), message=self._panic or "it exited")

    def _last_to_fail(self) -> list[str]:
        """A subtest that panics is reported just before its parents."""
        chain = self._failed[-1:]
        for name in reversed(self._failed[:-1]):
            if not name.startswith(chain[-1] + "/"):
                break
            chain.append(name)
        return chain

    def _switch_to(self, name: str, begins: bool) -> None:
        self._current = name
        if begins:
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
        message = next((entry.strip() for entry in log if entry.strip()), "").partition("\n")[0]
        self._emit("result", name, outcome=outcome, message=message[:300], part="/" in name)
        self._emit("end", name)
        if outcome == "failed":
            self._failed.append(name)
            report = line + "".join(log)
            parents = [other for other in self._running if name.startswith(other + "/")]
            if parents:
                self._logs[max(parents, key=len)].append(textwrap.indent(report, "    "))
            else:
                self._show_quietly(report)

    def _show_quietly(self, text: str) -> None:
        if not self._verbosity:
            spike_relay.show(text)

    def _emit(self, event: str, name: str, **fields: object) -> None:
        names = name.split("/")
        file = self._files.get(names[0], os.path.abspath("_test.go"))
        self._events.emit(event, file=self._events.relative(file), names=names, **fields)


def _files_by_function() -> dict[str, str]:
    """Go reports a test's package but not its file. The pinned file wins over one for another platform."""
    files = {}
    for name in sorted(glob.glob("*_test.go")):
        with open(name, encoding="utf-8", errors="replace") as file:
            source = file.read()
        for function in re.findall(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", source, re.MULTILINE):
            if function not in files or "SPIKE HYPOTHESIS" in source:
                files[function] = os.path.abspath(name)
    return files


def main(argv: list[str]) -> None:
    options = dict(word.partition("=")[::2] for word in argv[1:])
    runs_tests = not options.keys() & {"-test.bench", "-test.fuzz", "-test.list"}
    events = spike_events.take_orders() if runs_tests and argv[0].endswith(".test") else None
    if events is None:
        spike_relay.run_unwatched(argv)
    if events.orders["mode"] != "step":
        argv = [word for word in argv if not word.startswith("-test.failfast")]
    spike_copies.run_if_asked(lambda name: [argv[0], f"-test.run=^{name}$"], _files_by_function().__contains__)
    verbosity = options.get("-test.v", "").replace("false", "")
    listener = Listener(events, verbosity)
    asked = argv if verbosity else [argv[0], "-test.v=test2json", *(w for w in argv[1:] if w != "-test.v=false")]
    status = spike_relay.relay(asked, listener.hear, with_stderr=True)
    listener.close(status)
    spike_relay.exit_as(status)


if __name__ == "__main__":
    main(sys.argv[1:])
