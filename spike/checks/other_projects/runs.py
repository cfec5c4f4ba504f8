"""Running another project's tests in a clean room of its own. The base is the code before the change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from spike.checks.coverage.tracing import tracer_for
from spike.checks.edited_tests.check import CHECK as EDITED_TESTS
from spike.checks.other_projects.record import as_stored, facts_of, is_run_by_another_suite
from spike.checks.suite.check import CHECK as SUITE_CHECK
from spike.checks.suite.record import BASELINE, SuiteRuns
from spike.checks.whole_suite.check import CHECK as WHOLE_SUITE
from spike.judge.examination import Examination
from spike.languages import language_of_runner
from spike.languages.runners.base import LISTING, SUITE
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun
from spike.model.runs import Run
from spike.model.task import Project
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.workbench import Workbench

_COULD_NOT_START = 127  # as a shell exits


def run_other_projects(exam: Examination) -> None:
    """Examine the tests of each other project, and keep the runs."""
    for project in exam.task.other_projects:
        if is_run_by_another_suite(project, exam.facts):
            continue
        try:
            with examination_of(project, exam) as its:
                _examine(project, its)
            runs = its.facts.runs
        except CannotRun as error:
            runs = [Run("suite", "", _COULD_NOT_START, last_line=one_line(str(error)))]
        for run in runs:
            exam.keep(as_stored(run, project, exam.task))


@contextmanager
def examination_of(project: Project, exam: Examination) -> Iterator[Examination]:
    """Open a room for another project, with the facts that there are of it. Raises CannotRun."""
    bench = replace(bench_for(project, exam), progress=lambda stage: exam.progress(f"{stage} ({project.folder})"))
    facts = facts_of(project, exam.facts)
    task = replace(
        facts.task,
        options=replace(facts.task.options, nearby=exam.task.options.nearby),
        toolchain=ecosystem_of(bench, project.runner, project.folder).toolchain,
    )
    with open_room(bench, task) as room:
        yield Examination(replace(facts, task=task), room, bench)
        exam.has_confined_elsewhere = exam.has_confined_elsewhere or room.has_confined


def bench_for(project: Project, exam: Examination) -> Workbench:
    """Make the workbench for another project, which keeps the chosen program only if it has the same language."""
    shares_the_toolchain = language_of_runner(project.runner) is language_of_runner(exam.task.runner)
    # The shared runs are those of the main project's suite.
    return replace(
        exam.bench, program=exam.bench.program if shares_the_toolchain else None, command="", shared_runs=None
    )


def _examine(project: Project, exam: Examination) -> None:
    """Make the runs that the checks of the suite, of edited tests and of the whole suite make for the main project."""
    if project.is_new:
        _run_new_project(exam)
        return
    if exam.room.runner.selects_ids:
        listing = exam.room.run_tests(RunRequest(BASELINE, exam.task.base, LISTING))
        exam.prepared_baseline = listing if listing.results.listed else None
    SUITE_CHECK.before_the_change(exam)
    if baseline := SuiteRuns.of(exam.facts).baseline:
        exam.room.task = exam.room.task.with_measured(suite_seconds=baseline.seconds)
    for check in (SUITE_CHECK, EDITED_TESTS, WHOLE_SUITE):
        check.observe(exam)


def _run_new_project(exam: Examination) -> None:
    """Run all the tests of a project that the base lacks, and once more if any fails."""
    run = exam.run("submitted", exam.submission.tree, SUITE, tracer_for(exam.facts))
    if run.results.failures() or run.timed_out:
        exam.run("submitted", exam.submission.tree, SUITE)
