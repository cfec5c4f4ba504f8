"""Running the test files that may reach a change, the likeliest first, as far as the time goes.

There is a time limit if the submission's `guard` is "related", and none if it is "all". The reference is a solution
that is known to be right. A replay judges stored evidence again.
"""

import math
import time
from dataclasses import dataclass, field

from spike.checks.changed_code import production_changes
from spike.checks.edited_tests.files import looks_like_a_test_file
from spike.checks.reference.trees import reference_trees, run_without_messages
from spike.checks.related_tests.reaching import files_reaching, likeliest_first
from spike.checks.related_tests.record import RelatedRuns, RelatedTests
from spike.checks.suite.record import SuiteRuns, suite_seconds
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.languages import is_readable
from spike.languages.runners.base import Selection
from spike.model.limits import ANALYSED_SOURCE_BYTES
from spike.model.paths import PRODUCTION
from spike.model.runs import Run
from spike.model.test_id import TestId, files_of
from spike.room.request import RunRequest

_LEAST_SECONDS = 20
_TIMES_THE_SUITE = 2
_FIRST_BATCH = 3  # files; each batch is twice the last
_MOST_RECHECKED_TESTS = 200
_MOST_RECHECKED_FILES = 3
_RECHECKS_ON_THE_CHANGE = 2


@dataclass
class _Sweep:
    """How far the batches have come."""

    waiting: list[str]  # the files that are still to run, in order
    ran: list[str] = field(default_factory=list)  # the files that have run
    failed: list[TestId] = field(default_factory=list)
    unloaded: list[str] = field(default_factory=list)  # the files that did not load, or kept the runner from starting


def run_related_tests(exam: Examination) -> RelatedTests:
    """Run the files on the change, then whatever failed on each side. A replay runs just the recorded files."""
    exam.progress("Running the other tests that may reach the change")
    has_time_limit = exam.submission.guard == "related"
    recorded = exam.replayed.record(RelatedTests) if exam.replayed else None
    sweep = _Sweep(list(recorded.files) if recorded else _files_to_run(exam, only_reaching=has_time_limit))
    _run_in_batches(exam, sweep, has_time_limit)
    if exam.replayed:
        _keep_what_was_recorded(sweep, exam.replayed)
    _recheck(exam, sweep)
    return RelatedTests(sweep.ran, recorded.left_out if recorded else len(sweep.waiting))


def _files_to_run(exam: Examination, only_reaching: bool) -> list[str]:
    """List the base's test files that the suite does not hold, those most likely to reach the change first."""
    store = exam.room.store
    entries = {path: entry for path, entry in store.entries(exam.task.base).items() if is_readable(path)}
    blobs = store.read_blobs((entry.blob for entry in entries.values()), ANALYSED_SOURCE_BYTES)
    sources = {path: blobs.get(entry.blob, b"").decode("latin-1") for path, entry in entries.items()}

    kinds = exam.task.path_kinds()
    test_files = {path for path in sources if kinds.of(path) != PRODUCTION and looks_like_a_test_file(exam.task, path)}
    baseline = SuiteRuns.of(exam.facts).baseline
    in_the_suite = set(files_of(baseline.results.tests)) if baseline else set()
    code = production_changes(exam.facts)
    wanted = files_reaching(code, sources) if only_reaching else sources.keys()
    return [path for path in likeliest_first(code, sources, test_files) if path in wanted and path not in in_the_suite]


def _run_in_batches(exam: Examination, sweep: _Sweep, has_time_limit: bool) -> None:
    seconds = max(_LEAST_SECONDS, _TIMES_THE_SUITE * suite_seconds(exam.facts)) if has_time_limit else math.inf
    deadline = time.monotonic() + seconds
    size = _FIRST_BATCH
    while sweep.waiting:
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 1:
            return
        batch = sweep.waiting[:size]
        limit = seconds_left if has_time_limit else None
        run = exam.keep(exam.room.run_tests(RunRequest("related", exam.change, Selection.of_files(batch), limit=limit)))
        if size > 1 and _never_started(run):
            size //= 2  # one file may keep the runner from starting
            continue
        _note_batch(sweep, batch, run, has_time_limit)
        size = max(2 * size, _FIRST_BATCH)


def _note_batch(sweep: _Sweep, batch: list[str], run: Run, has_time_limit: bool) -> None:
    results = run.results
    del sweep.waiting[: len(batch)]
    if _never_started(run):
        sweep.unloaded += batch
        # Files in the same top folders may keep the runner from starting too, so they go last.
        sweep.waiting.sort(key=lambda path: _top_folders(path) == _top_folders(batch[0]))
    else:
        sweep.unloaded += [path for path in batch if path in results.load_errors]

    reported = files_of(results.passed()) if run.timed_out else batch
    sweep.ran += [path for path in batch if path in reported]
    if has_time_limit:
        sweep.waiting[:0] = [path for path in batch if path not in reported]
    # The test that was running when the time ran out has not failed.
    sweep.failed += [test for test in results.red() if not (run.timed_out and results.tests[test] == "crashed")]


def _never_started(run: Run) -> bool:
    return not (run.results.tests or run.timed_out)


def _top_folders(path: str) -> list[str]:
    return path.split("/")[:2]


def _keep_what_was_recorded(sweep: _Sweep, replayed: Facts) -> None:
    """Forget the failures of tests that the recorded verdict had no time for. A replay has time for all."""
    recorded = RelatedRuns.of(replayed)
    reported: set[TestId] = set()
    for run in (*recorded.batches, *recorded.suspects_on_change, *recorded.suspects_on_base):
        reported |= {test for test, outcome in run.results.tests.items() if outcome not in ("absent", "crashed")}
    reported_files = files_of(reported)
    sweep.failed = [test for test in sweep.failed if test in reported]
    sweep.unloaded = [path for path in sweep.unloaded if path in reported_files]


def _recheck(exam: Examination, sweep: _Sweep) -> None:
    """Run the tests that failed on the change and pass on the base again, on each side."""
    failed = sweep.failed[:_MOST_RECHECKED_TESTS]
    for path in sweep.unloaded[:_MOST_RECHECKED_FILES]:
        # One test that passes on the base stands for a file that no longer loads.
        failed += sorted(_passing_on_the_base(exam, Selection.of_files([path])))[:1]
    suspects = sorted(_passing_on_the_base(exam, _only(failed)).intersection(failed)) if failed else []
    if not suspects:
        return

    exam.progress("Running the tests that broke again, on each side")
    tests = _only(suspects)
    exam.run("related", exam.task.base, tests, subject="base")
    for _ in range(_RECHECKS_ON_THE_CHANGE):
        exam.run("related", exam.change, tests, subject="change")
    if exam.submission.reference:
        run_without_messages(
            exam=exam, label="reference", subject="related", tree=reference_trees(exam).with_old_tests, tests=tests
        )


def _passing_on_the_base(exam: Examination, tests: Selection) -> set[TestId]:
    return exam.room.run_tests(RunRequest("related", exam.task.base, tests)).results.passed()


def _only(tests: list[TestId]) -> Selection:
    return Selection("files", files_of(tests), tests)
