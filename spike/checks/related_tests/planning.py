"""Choosing the test files to run beyond the suite. The choice follows from the change and the options alone.

With the guard "all" every test file is chosen, and with "related" the likeliest of those that may reach the change.
"""

import posixpath
from collections.abc import Mapping

from spike.checks.changed_code import production_changes
from spike.checks.edited_tests.files import looks_like_a_test_file
from spike.checks.related_tests.reaching import files_reaching, likeliest_first
from spike.checks.related_tests.record import RelatedTests
from spike.checks.suite.record import SuiteRuns
from spike.judge.examination import Examination
from spike.languages import is_readable
from spike.model.limits import ANALYSED_SOURCE_BYTES
from spike.model.paths import PRODUCTION
from spike.model.test_id import files_of

# In a large project nearly every file may reach the change. The size of the tests stands in for the time they take.
_FEWEST_FILES = 3
_MOST_FILES = 40
_MOST_SOURCE_BYTES = 500_000


def plan_related_tests(exam: Examination) -> RelatedTests:
    """List the base's test files that are to run and that the suite does not hold, the likeliest first."""
    store = exam.room.store
    entries = {path: entry for path, entry in store.entries(exam.task.base).items() if is_readable(path)}
    blobs = store.read_blobs((entry.blob for entry in entries.values()), ANALYSED_SOURCE_BYTES)
    sources = {path: blobs.get(entry.blob, b"").decode("latin-1") for path, entry in entries.items()}

    kinds = exam.task.path_kinds()
    test_files = {path for path in sources if kinds.of(path) != PRODUCTION and looks_like_a_test_file(exam.task, path)}
    test_files -= _left_out_by_the_project(exam, test_files)
    baseline = SuiteRuns.of(exam.facts).baseline
    in_the_suite = set(files_of(baseline.results.tests)) if baseline else set()
    code = production_changes(exam.facts)
    candidates = [path for path in likeliest_first(code, sources, test_files) if path not in in_the_suite]
    if exam.submission.guard == "all":
        return RelatedTests(candidates)

    reaching = files_reaching(code, sources)
    candidates = [path for path in candidates if path in reaching]
    planned = as_many_as_fit(candidates, sources)
    return RelatedTests(planned, unplanned=len(candidates) - len(planned))


def _left_out_by_the_project(exam: Examination, test_files: set[str]) -> set[str]:
    """Pick the files that the runner's config leaves out. They may be scripts, or tests that need a live service."""
    task = exam.task
    from_the_root = {path.removeprefix(f"{task.folder}/"): path for path in (*test_files, *task.test_files)}

    def read(name: str) -> bytes | None:
        return exam.room.store.read_file(task.base, posixpath.normpath(f"{task.folder}/{name}"))

    left_out = {from_the_root[path] for path in exam.room.runner.not_collected(list(from_the_root), read)}
    # A config that leaves out the pinned tests too is not how this project's tests are run.
    return left_out if left_out.isdisjoint(task.test_files) else set()


def as_many_as_fit(paths: list[str], sources: Mapping[str, str]) -> list[str]:
    """Take files from the front of the list, until there are too many or they are too long together."""
    taken: list[str] = []
    total_bytes = 0
    for path in paths[:_MOST_FILES]:
        total_bytes += len(sources[path])
        if total_bytes > _MOST_SOURCE_BYTES and len(taken) >= _FEWEST_FILES:
            break
        taken.append(path)
    return taken
