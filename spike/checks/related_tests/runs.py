"""The test files beyond a case's suite that may reach a change, run as far as the time goes."""

import math
import time
from dataclasses import replace

from spike.checks.edited_tests.rules import is_test_file
from spike.checks.reference.record import RelatedTests
from spike.checks.reference.runs import run_unseen
from spike.checks.related_tests.reaching import files_reaching, likeliest_first
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.languages import is_readable
from spike.languages.runners.base import Selection
from spike.model.limits import ANALYSED_SOURCE_BYTES
from spike.model.paths import PRODUCTION
from spike.model.runs import RED, Results
from spike.model.test_id import files_of
from spike.room.request import RunRequest

_LEAST_SECONDS = 20
_TIMES_THE_SUITE = 2
_FIRST_BATCH = 3  # files; each batch is twice the last
_MOST_RECHECKED = 200


def run_related_tests(exam: Examination, replayed: Facts | None) -> RelatedTests:
    task, facts, recorded = exam.task, exam.facts(), replayed.related if replayed else None
    if not exam.room.runner.can_select_files(task.options.command):
        return RelatedTests([], why_not="spike cannot tell this command which files to run")
    exam.progress("Running the other tests that may reach the change")
    is_timed = exam.submission.guard == "related"
    waiting = [*recorded.files] if recorded else _ranked(exam, facts, everything=not is_timed)
    until = time.monotonic() + (max(_LEAST_SECONDS, _TIMES_THE_SUITE * facts.suite_seconds) if is_timed else math.inf)
    size, ran, failed, unloaded = _FIRST_BATCH, list[str](), list[str](), list[str]()
    while waiting and (left := until - time.monotonic()) > 1:
        request = RunRequest(
            "related", exam.change, Selection.of_files(waiting[:size]), limit=left if is_timed else None
        )
        run = exam.keep(exam.room.run_tests(request))
        results = run.results
        if size > 1 and not (results.tests or run.timed_out):
            size //= 2  # one file may keep the runner from starting
            continue
        batch, waiting, size = waiting[:size], waiting[size:], max(2 * size, _FIRST_BATCH)
        if not (results.tests or run.timed_out):
            waiting.sort(key=lambda path: path.split("/")[:2] == batch[0].split("/")[:2])  # its kin may do the same
        unheard = [path for path in batch if run.timed_out and path not in files_of([*results.passed()])]
        ran, waiting = ran + [path for path in batch if path not in unheard], unheard * is_timed + waiting
        failed += (
            t for t, outcome in results.tests.items() if outcome in RED and not (outcome == "crashed" and run.timed_out)
        )
        unloaded += [path for path in batch if path in results.load_errors or not (results.tests or run.timed_out)]
    if replayed:
        # A replay has time for tests that the verdict never came to.
        outcomes = (each for run in replayed.runs_of("related") for each in run.results.tests.items())
        heard = {test for test, outcome in outcomes if outcome not in ("absent", "crashed")}
        failed, unloaded = [t for t in failed if t in heard], [p for p in unloaded if p in files_of([*heard])]
    _recheck(exam, failed[:_MOST_RECHECKED], unloaded)
    return RelatedTests(ran, recorded.left_out if recorded else len(waiting))


def _recheck(exam: Examination, failed: list[str], unloaded: list[str]) -> None:
    """Only what passes on the base is worth more runs. Of a file that did not load, the first that does there."""
    for path in unloaded[:_FIRST_BATCH]:
        failed += sorted(_on_the_base(exam, Selection.of_files([path]), keep=False).passed())[:1]
    if not (failed and (suspects := sorted(_on_the_base(exam, _only(failed), keep=False).passed() & {*failed}))):
        return
    exam.progress("Running the tests that broke again, on each side")
    _on_the_base(exam, tests := _only(suspects), keep=True)
    for _ in range(2):
        exam.keep(replace(exam.room.run_tests(RunRequest("related", exam.change, tests)), subject="change"))
    if exam.submission.reference:
        run_unseen(exam, "reference", "related", exam.reference, tests)


def _on_the_base(exam: Examination, tests: Selection, keep: bool) -> Results:
    run = replace(exam.room.run_tests(RunRequest("related", exam.task.base, tests)), subject="base")
    return (exam.keep(run) if keep else run).results


def _only(tests: list[str]) -> Selection:
    return Selection("files", files_of(tests), tests)


def _ranked(exam: Examination, facts: Facts, everything: bool) -> list[str]:
    store, kinds, bare = exam.room.store, exam.task.path_kinds(), replace(facts, runs=[])
    entries = {path: each for path, each in store.entries(exam.task.base).items() if is_readable(path)}
    blobs = store.read_blobs((entry.blob for entry in entries.values()), ANALYSED_SOURCE_BYTES)
    sources = {path: blobs.get(entry.blob, b"").decode("latin-1") for path, entry in entries.items()}
    tests = {path for path in sources if kinds.of(path) != PRODUCTION and is_test_file(bare, path)}
    in_suite = files_of([test for run in facts.runs_of("baseline") for test in run.results.tests])
    reaching = sources.keys() if everything else files_reaching(facts.production, sources)
    return [
        path for path in likeliest_first(facts.production, sources, tests) if path in reaching and path not in in_suite
    ]
