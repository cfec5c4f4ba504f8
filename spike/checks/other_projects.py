"""The suites of a monorepo's other projects that a reviewed change can break. `regression` weighs these runs."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.common_gaps import out_of_time
from spike.judge.check import Check
from spike.judge.facts import Facts, known
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.runs import Runs, first, labelled
from spike.languages import language_of_runner
from spike.languages.runners.base import SUITE
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.options import Options
from spike.model.runs import Run, always_passed
from spike.model.task import Measured, Project
from spike.model.text import listing, one_line

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from spike.judge.examination import Examination
    from spike.room.room import Room
    from spike.room.workbench import Workbench

_COULD_NOT_START = 127  # as a shell exits


@frozen
class ProjectRuns(Runs):
    """Runs of the other suites. `run.subject` is the project's folder. A suite that passes at once is run no more."""

    on_change: list[Run] = labelled("project")
    on_base: list[Run] = labelled("project-base")


@frozen
class ProjectFaults:
    """What broke in the other projects, and what could not be run there."""

    broken: list[str]  # each test or file that fails every time on the change and not on the base, with why
    gaps: list[Inconclusive]  # for each project whose suite could not be run, or not to its end


def faults_of_other_projects(facts: Facts) -> ProjectFaults:
    """Compare each other project's suite on the change with its suite on the base."""
    runs = ProjectRuns.of(facts)
    faults = ProjectFaults([], [])
    for project in facts.task.other_projects:
        on_change = [run for run in runs.on_change if run.subject == project.folder]
        on_base = [run for run in runs.on_base if run.subject == project.folder]
        first_run = known(first(on_change))
        failures = first_run.results.failures()
        steady = set(failures).intersection(*(run.results.failures() for run in on_change))
        new = steady.difference(*(run.results.failures() for run in on_base))
        if any(run.timed_out for run in on_base):
            new &= always_passed(on_base)  # the others may fail there too
        faults.broken.extend(failure for name, failure in failures.items() if name in new)
        gap = None if new else _gap_in(f"the suite of {project.folder}", on_change, on_base)
        if gap:
            faults.gaps.append(gap)
    return faults


def _gap_in(suite: str, on_change: list[Run], on_base: list[Run]) -> Inconclusive | None:
    """Say why these runs, in which nothing was seen to break, do not show that nothing did. Returns None if they do."""
    finished = [run for run in on_change if not run.timed_out]
    if not finished:
        return out_of_time(suite)
    results = finished[-1].results
    if not any(run.results.passed() for run in finished):
        why = next(iter(results.failures().values()), finished[-1].last_line)
        return Inconclusive(f"{suite} could not be run: {why}", "install that project's packages, or run it yourself")
    if results.unreached():
        return Inconclusive(f"{suite} stops before {listing(results.unreached())}", "mend the tests that stop it")
    if results.failures() and any(run.timed_out for run in on_base):
        return out_of_time(f"{suite} on the base")
    return None


def bench_for(project: Project, exam: "Examination") -> "Workbench":
    """Make the workbench for another project, which keeps the chosen program only if it has the same language."""
    shares_the_toolchain = language_of_runner(project.runner) is language_of_runner(exam.task.runner)
    return replace(exam.bench, program=exam.bench.program if shares_the_toolchain else None, command="")


def room_for(project: Project, exam: "Examination") -> "AbstractContextManager[Room]":
    """Open a clean room for another project."""
    from spike.room.room import open_room

    task = exam.task
    bench = bench_for(project, exam)
    its_task = replace(
        task.selecting([]),
        runner=project.runner,
        folder=project.folder,
        test_file=project.test_file,
        options=Options(timeout=task.options.timeout, sandbox=task.options.sandbox, env=task.options.env),
        toolchain=ecosystem_of(bench, project.runner, project.folder).toolchain,
        measured=Measured(),
    )
    return open_room(bench, its_task)


def _run_suite_of(project: Project, exam: "Examination") -> list[Run]:
    """Run a project's suite as the change has it. If it does not pass, run it once more, and then on the base."""
    from spike.room.request import RunRequest

    task = exam.task
    on_change = RunRequest("project", exam.submission.tree, SUITE)
    with room_for(project, exam) as room:
        runs = [room.run_tests(on_change)]
        if not runs[0].succeeded:
            runs.append(room.run_tests(on_change))
            if exam.bench.store.entries(task.base, project.folder):
                runs.append(room.run_tests(RunRequest("project-base", task.base, SUITE)))
    return runs


class OtherProjectsCheck(Check[ProjectRuns]):
    """Runs the suite of each other project that the change can affect."""

    name = "other_projects"
    runs = ProjectRuns
    needs_a_working_change = False  # each project has a fresh copy and a build of its own

    def observe(self, exam: "Examination") -> ProjectRuns | NotApplicable:
        if not exam.task.other_projects:
            return NOT_APPLICABLE
        for project in exam.task.other_projects:
            exam.progress(f"Running the suite of {project.folder}")
            try:
                runs = _run_suite_of(project, exam)
            except CannotRun as error:
                runs = [Run("project", "", _COULD_NOT_START, last_line=one_line(str(error)))]
            for run in runs:
                exam.keep(replace(run, subject=project.folder))
        return ProjectRuns.of(exam.facts)


CHECK = OtherProjectsCheck()
