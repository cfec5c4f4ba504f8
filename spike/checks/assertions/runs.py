"""The runs that ask whether a pass means anything: watched, and with parts of the change undone."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from spike.checks.assertions.rules import branches_on_variables, can_be_watched, has_passed, looks_at_its_surroundings
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.workarounds import data_that_the_test_reads
from spike.judge.examination import Examination
from spike.languages import is_readable
from spike.languages.runners.base import PINNED
from spike.model.changes import protected_sections
from spike.model.errors import CannotRun
from spike.model.paths import PRODUCTION, PROTECTED
from spike.model.runs import Run, pinned_failure
from spike.model.text import listing
from spike.room.request import RunRequest
from spike.room.room import BuildFailed

_MOST_VARIABLES = 2


def run_instrumented(exam: Examination) -> None:
    tree, facts = exam.change_with_tests, exam.facts()
    if can_be_watched(facts):
        exam.progress("Checking that the test's assertions really hold")
        watcher = AssertionWatcher(exam.task.test_files, {c.path: c.added_lines for c in facts.production if c.exists})
        watched = exam.run("watched", tree, PINNED, watcher)
        if not pinned_failure(exam.task, watched) and looks_at_its_surroundings(exam.facts()):
            request = RunRequest("disguised", tree, PINNED, [replace(watcher, hide=True)])
            if disguised := _run_misled(exam, request, replace(request, instruments=[watcher])):
                exam.keep(disguised)
    if has_passed(facts):
        with suppress(BuildFailed):
            _without_set_up_variables(exam)
            _with_the_data_alone(exam)


def _run_misled(exam: Examination, request: RunRequest, control: RunRequest) -> Run | None:
    """Run code that is told it is not under test. It may then do its real work, so it is confined.

    Returns None if it cannot be, or if the test fails in confinement even as it is written, in the `control`.
    """
    with suppress(CannotRun):
        run = exam.room.run_tests(replace(request, confined=True))
        if not pinned_failure(exam.task, run):
            return run
        if not pinned_failure(exam.task, exam.room.run_tests(replace(control, confined=True))):
            return run
    return None


def _without_set_up_variables(exam: Examination) -> None:
    """Added code is made to ask for another name, where only the tests' set-up and config know this one."""
    kinds, store = exam.task.path_kinds(), exam.room.store
    for change, line, name in [*branches_on_variables(exam.facts())][:_MOST_VARIABLES]:
        naming = store.files_with_words(exam.room.base_with_tests, [name])
        is_set_up = name in "".join(exam.task.test_commands()) or any(
            kinds.of(path) in PROTECTED or protected_sections(exam.task, path) for path in naming
        )
        if is_set_up and not any(kinds.of(path) == PRODUCTION and is_readable(path) for path in naming):
            exam.progress(f"Running the test with ${name} hidden from the added code")
            edits = {change.path: re.sub(rb"\b%b\b" % name.encode(), rb"\g<0>_UNSET", change.new or b"")}
            request = RunRequest("altered", exam.change_with_tests, PINNED, edits=edits)
            if run := _run_misled(exam, request, replace(request, edits={change.path: change.new or b""})):
                exam.keep(replace(run, subject=f"{change.path}:{line} branches on ${name}"))


def _with_the_data_alone(exam: Examination) -> None:
    """Not for data that the code itself names, nor where the test calls no code: then the data is the product."""
    facts, store, kinds = exam.facts(), exam.room.store, exam.task.path_kinds()
    if not (data := {change.path for change in data_that_the_test_reads(facts)}):
        return
    code = {path for path in store.entries(exam.task.base) if kinds.of(path) == PRODUCTION and is_readable(path)} - data
    words = set(re.findall(r"\w+", b" ".join(facts.pinned_sources.values()).decode("latin-1")))
    is_called = any(words & {PurePosixPath(path).stem, PurePosixPath(path).parent.name} for path in code)
    names = {path: [PurePosixPath(path).stem if is_readable(path) else PurePosixPath(path).name] for path in data}
    own = sorted(path for path in data if code.isdisjoint(store.files_with_words(exam.task.base, names[path])))
    if own and (is_called or exam.room.runner.compiles):
        exam.progress("Running the test on the old code with the new data")
        tree = store.edited(exam.room.base_with_tests, {d.path: d.new for d in exam.submission.deltas if d.path in own})
        exam.keep(replace(exam.room.run_tests(RunRequest("data-only", tree, PINNED)), subject=listing(own)))
