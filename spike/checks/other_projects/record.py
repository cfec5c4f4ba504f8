"""The runs in a monorepo's other projects, and the facts of each project by itself.

The checks of the suite and of edited tests are made for each project, with a task of its own. Their runs are stored
under the project's name. Taken out again, they are facts that the same rules can weigh.
"""

from dataclasses import replace
from pathlib import PurePosixPath

from spike.checks.edited_tests.files import looks_like_a_test_file
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.other_projects.nearest import nearest_above
from spike.checks.suite.record import BASELINE, SuiteRuns
from spike.checks.whole_suite.record import WholeSuiteRuns
from spike.judge.facts import Facts, once
from spike.judge.runs import Runs, labelled
from spike.languages.conventions import declares_a_test
from spike.languages.runners import runner_named
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.paths import CONFIG, PRODUCTION, PROTECTED, TEST
from spike.model.runs import Run
from spike.model.task import Project, Task

# The label under which each run of a project's own checks is stored.
_STORED_LABELS = {
    **{label: f"project-{label}" for runs in (SuiteRuns, SubmittedRuns, WholeSuiteRuns) for label in runs.labels()},
    "suite": "project",
    BASELINE: "project-base",
}
_OWN_LABELS = {stored: label for label, stored in _STORED_LABELS.items()}
_BEFORE_ITS_OWN_SUBJECT = ": "


@frozen
class ProjectRuns(Runs):
    """Runs of the other suites. `run.subject` begins with the project's name."""

    on_change: list[Run] = labelled("project")

    @classmethod
    def labels(cls) -> set[str]:
        return set(_OWN_LABELS)


def as_stored(run: Run, project: Project, task: Task) -> Run:
    """Give a run of a project's own checks the label and subject under which the evidence keeps it."""
    subject = _BEFORE_ITS_OWN_SUBJECT.join(filter(None, (_name_of(project, task), run.subject)))
    return replace(run, label=_STORED_LABELS[run.label], subject=subject)


def facts_of(project: Project, facts: Facts) -> Facts:
    """Make the facts of another project: its task, its runs so far, and the change without the others' test files."""
    name = _name_of(project, facts.task)
    runs = []
    for run in facts.runs:
        if run.label in _OWN_LABELS and (run.subject == name or run.subject.startswith(name + _BEFORE_ITS_OWN_SUBJECT)):
            subject = run.subject.removeprefix(name).removeprefix(_BEFORE_ITS_OWN_SUBJECT)
            runs.append(replace(run, label=_OWN_LABELS[run.label], subject=subject))
    its_task = facts.task.turned_to(project)
    tasks = [facts.task, *map(facts.task.turned_to, facts.task.other_projects)]
    changes = [_as_seen_by(its_task, change) for change in facts.changes]
    its = Facts(its_task, replace(facts.submission, changes=changes, pinned_sources={}), runs)
    return _without_others_tests(its, tasks)


@once
def facts_of_other_projects(facts: Facts) -> list[Facts]:
    """Make the facts of each other project, in the task's order."""
    return [facts_of(project, facts) for project in facts.task.other_projects]


@once
def facts_of_each_project(facts: Facts) -> list[Facts]:
    """Divide the facts among the main project and those others whose tests were run, the main one first."""
    others = [its for its in facts_of_other_projects(facts) if _can_weigh_edits(its)]
    if not others:
        return [facts]
    return [_without_others_tests(facts, [facts.task, *(its.task for its in others)]), *others]


def was_examined(its: Facts) -> bool:
    """Tell from another project's facts whether its runner could be started."""
    return bool(SuiteRuns.of(its).baselines or SubmittedRuns.of(its).as_submitted)


def is_run_by_another_suite(project: Project, facts: Facts) -> bool:
    """Tell whether a suite has run this project's unchanged tests as its own, as cargo does for a whole workspace."""
    its = facts_of(project, facts)
    # Under another runner, a project's own config or packages may make its tests end otherwise.
    if its.runs or not runner_named(project.runner).compiles or project.is_new or its.changed(TEST, CONFIG):
        return False
    suites = [*SuiteRuns.of(facts).on_change, *ProjectRuns.of(facts).on_change]
    return any(test.file == project.test_file for run in suites for test in run.results.passed())


def _can_weigh_edits(its: Facts) -> bool:
    """Tell whether a project's runs say anything of its changed tests. Old ones need a suite that passes here."""
    edits_old_tests = any(change.existed for change in its.changed(TEST))
    return was_examined(its) and (bool(SuiteRuns.of(its).on_change) or not edits_old_tests)


def _name_of(project: Project, task: Task) -> str:
    """Name a project by its folder, and also by its runner if another project has the same folder."""
    is_alone = sum(other.folder == project.folder for other in task.other_projects) == 1
    return project.folder if is_alone else f"{project.folder} ({project.runner})"


def _without_others_tests(facts: Facts, tasks: list[Task]) -> Facts:
    """Leave out the changed tests and config of the other `tasks`, of which the main project's is the first.

    Their results go too, since one project's suite may hold another's tests.
    """
    task = facts.task
    its_own = (task.runner, task.folder)

    def is_anothers(change: Change) -> bool:
        owner = nearest_above(change.path, tasks)
        if owner is None:  # tests that lie in no project are left to the main one
            source = (change.new or change.old or b"").decode(errors="replace")
            return its_own != (tasks[0].runner, tasks[0].folder) and change.kind == TEST and declares_a_test(source)
        if (owner.runner, owner.folder) == its_own or owner.path_kinds().of(change.path) not in PROTECTED:
            return False
        # What lies in a project above may be a helper or a config that both use.
        return looks_like_a_test_file(owner, change.path) or not PurePosixPath(task.folder).is_relative_to(owner.folder)

    paths = {change.path for change in facts.changes if is_anothers(change)}
    changes = [change for change in facts.changes if change.path not in paths]
    runs = [_without_files(run, paths) for run in facts.runs]
    return replace(facts, submission=replace(facts.submission, changes=changes), runs=runs)


def _without_files(run: Run, paths: set[str]) -> Run:
    tests = {test: outcome for test, outcome in run.results.tests.items() if test.file not in paths}
    load_errors = {path: why for path, why in run.results.load_errors.items() if path not in paths}
    return replace(run, results=replace(run.results, tests=tests, load_errors=load_errors))


def _as_seen_by(task: Task, change: Change) -> Change:
    """Give a file the kind that it has for this task, if only that knows it for a test or the runner's config."""
    kind = task.path_kinds().of(change.path)
    is_protected_here = change.kind == PRODUCTION and kind in PROTECTED and not change.is_submodule
    return replace(change, kind=kind) if is_protected_here else change
