"""Trying a change's mutants in a room: the tests that turned green first, then the others that reach the line."""

import re
from functools import cached_property

from spike.model.facts import Facts, Submission
from spike.model.paths import PRODUCTION, TEST
from spike.model.runs import Role, Run, pinned_failure
from spike.model.strength import Fate, Mutant, Tried
from spike.model.task import file_of, files_of
from spike.room.room import Room

_TIMES_AS_LONG = 5
_MORE_SECONDS = 3


def to_try(facts: Facts) -> list[Mutant]:
    """The seed is in the pin, so a replay gets the same ones."""
    from spike.rules.static.mutants import mutants_of, undone_hunks

    task, changes = facts.task, facts.changed(PRODUCTION)
    seed, most = task.base + task.test_sha256, task.options.mutants
    return [*mutants_of(changes, seed, most), *undone_hunks(changes, seed, most)]


class Mutator:
    def __init__(self, room: Room, submission: Submission) -> None:
        self._room, self._submission = room, submission
        self._sources = {change.path: change for change in submission.changes or ()}
        kinds = room.task.path_kinds()
        own_tests = {delta.path: delta.new for delta in submission.deltas if kinds.of(delta.path) == TEST}
        self._tree = room.store.edited(room.as_pinned(submission), own_tests)
        self._holds: str | None = None

    def try_(self, mutant: Mutant) -> Tried:
        fate, by = self._fate(mutant)
        return Tried(
            "mutant" if mutant.before else "hunk", mutant.file, mutant.line, mutant.before, mutant.after, fate, by
        )

    def _fate(self, mutant: Mutant) -> tuple[Fate, str]:
        task, control = self._room.task, self._pinned_control
        edits = {mutant.file: mutant.applied(self._sources[mutant.file].new or b"")}
        if pinned_failure(task, control):
            return "unbuilt", "the tests do not pass with the change's own helpers"
        if (run := self._run("mutant", edits, control)) is None or _is_unbuilt(run, task.runner):
            return "unbuilt", ""
        if run.timed_out or pinned_failure(task, run):
            return "caught", _catcher(run, [*control.results.of_pinned(task)])
        if not (others := self._reaching(mutant)):
            return "survived", ""
        narrows = len(others) < len(self._others) and task.runner == "pytest"
        files = files_of(others) if narrows and not task.options.suite and all(".py::" in t for t in others) else []
        run = self._run("mutant-suite", edits, self._suite_control, files, others if task.runner == "pytest" else [])
        if run is None or _is_unbuilt(run, task.runner):
            return "unbuilt", ""
        is_caught = run.timed_out or any(run.results.tests.get(test, "passed") != "passed" for test in others)
        is_caught |= bool(run.results.load_errors.keys() - self._suite_control.results.load_errors.keys())
        return ("caught", _catcher(run, others)) if is_caught else ("survived", "")

    @cached_property
    def _pinned_control(self) -> Run:
        self._hold(self._tree)
        return self._room.run_tests("mutant")

    @cached_property
    def _suite_control(self) -> Run:
        self._hold(self._tree)
        added = {
            path: sorted(c.added_lines)
            for path, c in self._sources.items()
            if c.kind == PRODUCTION and path.endswith(".py")
        }
        return self._room.run_tests("reach", trace=added)

    @cached_property
    def _others(self) -> list[str]:
        task = self._room.task
        return (
            []
            if task.options.no_suite
            else sorted(t for t in self._suite_control.results.passed() if not task.selects(t))
        )

    def _reaching(self, mutant: Mutant) -> list[str]:
        """All the others, unless a trace names each test that ran the mutant's line."""
        reached = self._others and mutant.before and self._suite_control.results.reached
        seen = reached.get(f"{mutant.file}:{mutant.line}") if reached else None
        if not seen or "" in seen:
            return self._others
        names = set(map(_short, seen))
        return [test for test in self._others if _short(test) in names]

    def _run(
        self,
        role: Role,
        edits: dict[str, bytes],
        control: Run,
        files: list[str] | None = None,
        only: list[str] | None = None,
    ) -> Run | None:
        """None if the pinned build fails."""
        builds = self._room.task.options.build is not None
        if not self._hold(self._room.edited(self._tree, edits) if builds else self._tree):
            return None
        limit = _TIMES_AS_LONG * control.seconds + _MORE_SECONDS
        return self._room.run_tests(
            role, edits=None if builds else edits, files=files or (), only=only or (), limit=limit
        )

    def _hold(self, tree: str) -> bool:
        if tree != self._holds:
            build = self._room.load(tree, with_reviewed_tests=True)
            self._holds = tree if build is None or build.succeeded else None
        return self._holds is not None


def _short(test: str) -> str:
    """pytest names a test from its own root folder, which may not be the tree's."""
    return file_of(test).rpartition("/")[2] + test.removeprefix(file_of(test))


def _is_unbuilt(run: Run, runner: str) -> bool:
    errors = " ".join(run.results.load_errors.values())
    if runner in ("go", "cargo", "junit"):
        return not run.timed_out and (bool(errors) or not run.results.started)
    return bool(re.search(r"SyntaxError|IndentationError|\bTS\d{4}\b|Transform failed", errors))


def _catcher(run: Run, tests: list[str]) -> str:
    failed = (test for test in tests if run.results.tests.get(test) not in ("passed", "absent", None))
    return "it did not end" if run.timed_out else next(failed, "it did not load")
