"""examine: every run that a verdict needs, whoever asks for it. Weighing them is the judge's job."""

from contextlib import ExitStack, suppress
from dataclasses import replace

from spike.checks.assertions.rules import can_be_watched, has_passed
from spike.checks.assertions.runs import run_instrumented
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.edited_tests.rules import needs_submitted_run
from spike.checks.edited_tests.runs import run_own_tests
from spike.checks.kind.files import code_to_compare
from spike.checks.nearby.record import Nearby
from spike.checks.reference.record import Answers, ReferenceResults
from spike.checks.suite.runs import run_suite
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.languages.runners.base import PINNED, SUITE, WITH_CANARIES
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun
from spike.model.runs import RED, Run, pinned_failure
from spike.model.submission import Submission
from spike.model.task import Task
from spike.model.text import one_line
from spike.model.timebox import with_step_durations
from spike.room.request import RunRequest
from spike.room.room import BuildFailed, open_room
from spike.room.runner_check import require_runner
from spike.room.workbench import Workbench
from spike.system.processes import NOT_FOUND
from spike.system.sandbox import confinement

_BASE_TRIES = 3  # the base must pass this often before the pass is put down to the environment


def examine(
    task: Task, submission: Submission, bench: Workbench, baseline: Run | None = None, recorded: Facts | None = None
) -> Facts:
    """`baseline`: the suite on the base, if `prepare` ran it on this machine. `recorded`: what is being replayed."""
    facts = _in_its_own_project(task, submission, bench, baseline, recorded)
    if recorded and recorded.reference:
        # No bundle holds the reference, so what it did is taken as given.
        given = [*recorded.runs_of("reference"), *recorded.runs_of("reference-tests")]
        facts = replace(facts, runs=[*facts.runs, *given], reference=recorded.reference)
    if not task.other_projects:
        return facts
    from spike.checks.other_projects import run_other_projects

    return replace(facts, runs=[*facts.runs, *run_other_projects(task, submission.tree, bench)])


def _in_its_own_project(
    task: Task, submission: Submission, bench: Workbench, baseline: Run | None, recorded: Facts | None
) -> Facts:
    listing = baseline if baseline and baseline.results.listed else None
    runs = [baseline] if baseline and not listing else []
    if submission.timebox and submission.timebox.abandoned:
        return Facts(task, submission, runs)
    packages = ecosystem_of(bench, task.runner, task.folder).toolchain.packages
    with open_room(bench, with_step_durations(task, submission.steps), wait=False) as room, ExitStack() as ending:
        exam = Examination(task, submission, room, bench.progress, runs, listing)
        # The base goes first, before the judged code has had a chance to leave anything on this machine.
        room.expect_repeats(submission.repeats_due(task) - 1)
        _on_base(exam)
        finish = None
        if task.options.mutants and task.selectors and not (submission.preview and task.options.min_strength is None):
            from spike.checks.mutation.mutator import to_try
            from spike.checks.mutation.parallel_rooms import parallel_mutants

            finish = ending.enter_context(parallel_mutants(to_try(exam.facts()), room.task, submission, bench))
        try:
            _on_the_change(exam)
        except BuildFailed as failure:
            if failure.is_of_the_base:
                raise
            exam.keep(failure.build)
        facts = Facts(task, submission, runs, packages, room.artifacts())
        if all(run.succeeded for run in facts.runs_of("build")):
            facts = _beyond_the_tests(exam, facts, recorded)
        # Only a review limits their time, and not if its score decides the verdict.
        has_time_limit = bool(baseline and task.tests_from and task.options.min_strength is None)
        if finish and has_passed(facts):
            facts = replace(facts, mutants=finish(room, facts, has_time_limit))
        return replace(facts, confinement=confinement() if room.has_confined else None)


def _beyond_the_tests(exam: Examination, facts: Facts, recorded: Facts | None) -> Facts:
    """Other test files, other inputs and the reference."""
    task, submission = exam.task, exam.submission
    is_due = has_passed(facts) and facts.production if task.selectors else code_to_compare(facts)
    # Whatever the reference itself breaks would be excused.
    is_guarded = submission.guard != "row" and submission.reference != exam.room.store.patch(task.base, submission.tree)
    if is_due and (is_guarded or (recorded and recorded.related)):
        from spike.checks.related_tests.runs import run_related_tests

        facts = replace(facts, related=run_related_tests(exam, recorded))
    answers, why_not = list[Answers](), "--nearby is 0" if is_due else "the test did not pass, or no code changed"
    if task.options.nearby and is_due:
        from spike.checks.nearby.comparison import compare_nearby

        nearby, answers = compare_nearby(exam, recorded.nearby.planned if recorded and recorded.nearby else 0)
        facts, why_not = replace(facts, nearby=nearby), nearby.why_not
    elif task.options.nearby and has_passed(facts):
        facts = replace(facts, nearby=Nearby(why_not="no code changed"))
    if submission.reference:
        from spike.checks.reference.runs import compare_calls, run_reference

        calls = compare_calls(exam) if is_due and task.options.nearby else ReferenceResults()
        if has_passed(facts) or not task.selectors:
            run_reference(exam)
        facts = replace(facts, reference=ReferenceResults([*answers, *calls.inputs], calls.alike, why_not))
    return facts


def _on_the_change(exam: Examination) -> None:
    room, task, holdout = exam.room, exam.task, exam.submission.holdout
    exam.progress("Making a clean copy of the changed project")
    if build := room.load(exam.change_with_tests if task.selectors else exam.change):
        exam.keep(build)

    if task.selectors:
        if _pinned_test_hangs(exam):
            return
        _require_working_environment(exam)
        if task.measured.canaries:
            exam.progress("Adding a test that must fail, to see that the runner reports failures")
            exam.run("canary", exam.change_with_tests, WITH_CANARIES, exam.tracer())
        if task.options.nearby or task.options.mutants:
            with suppress(CannotRun):  # those runs will say why they cannot be made
                room.expect_confined_runs()
        run_instrumented(exam)
    run_suite(exam)
    for command in task.options.checks:
        exam.progress(f"Running the check {one_line(command, 50)}")
        run = exam.keep(room.run_check(exam.change, command, exam.submission))
        if run.exit == NOT_FOUND and (program := room.missing_program(command)):
            raise CannotRun(f"The check needs {program}, which is not on PATH; install it and try again.")
    if holdout:
        exam.progress("Running the hidden tests")
        exam.keep(room.run_holdout(exam.change, holdout))
    # Last, and on a tree of their own, so that they cannot touch the runs above.
    if needs_submitted_run(exam.facts()):
        run_own_tests(exam)


def _on_base(exam: Examination) -> None:
    plain = RunRequest("base", exam.room.base_with_tests, PINNED)
    watchers = [AssertionWatcher(exam.task.test_files, {})] if can_be_watched(exam.facts()) else []
    for _ in range(_BASE_TRIES if exam.task.selectors else 0):
        exam.progress("Checking that the test fails without the change")
        run = exam.room.run_tests(replace(plain, instruments=watchers))
        if watchers and not (run.results.watch and run.results.tests) and exam.task.measured.selected:
            run = exam.room.run_tests(plain)  # the watching itself may be what kept it from running
        watchers = []
        exam.keep(run)
        require_runner(exam.task, run)
        if pinned_failure(exam.task, run):
            break
    if not (exam.runs_of("baseline") or exam.listing or exam.task.options.no_suite):
        exam.progress("Running the suite on the base")
        exam.run("baseline", exam.task.base, SUITE)


def _pinned_test_hangs(exam: Examination) -> bool:
    repeats = exam.submission.repeats_due(exam.task)
    for number in range(1, repeats + 1):
        exam.progress(f"Running the test with the change, {number} of {repeats}")
        if exam.run("pinned", exam.change_with_tests, PINNED).timed_out:
            return True
    return False


def _require_working_environment(exam: Examination) -> None:
    """A test that ran at start and now runs on neither tree says nothing about the change."""
    task, base = exam.task, exam.runs_of("base")[-1]
    ran_on_base = {*RED, "passed"} & set(base.results.of_pinned(task).values())
    if task.measured.selected and not ran_on_base and all(pinned_failure(task, r) for r in exam.runs_of("pinned")):
        raise CannotRun(
            f"The pinned test no longer runs on the base here ({one_line(pinned_failure(task, base) or '')}); "
            "put the environment back as it was at start."
        )
