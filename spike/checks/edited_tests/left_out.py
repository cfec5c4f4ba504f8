"""Test files that a change adds or edits, and that the project's suite leaves out.

A file's name, the runner's config or a build tag may keep it out. spike runs such a file by name, and only warns of
what fails there, since the project may leave it out for needing a server.
"""

from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.files import declares_tests, looks_like_a_test_file
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.judge.observation import Inconclusive
from spike.languages.runners import runner_named
from spike.model.changes import Change
from spike.model.paths import TEST
from spike.model.runs import WHOLE_SUITE, Results, Run
from spike.model.test_id import TestId, files_of
from spike.model.text import counted, listing


@once
def files_left_out(facts: Facts) -> list[Change]:
    """List the changed files that declare tests, of which the suite ran none."""
    task = facts.task
    runner = runner_named(task.runner)
    submitted = SubmittedRuns.of(facts).as_submitted[-1:]
    usual = [*submitted, *SuiteRuns.of(facts).baselines]
    if not (submitted and runner.can_select_files(task.options.command)):
        return []
    if any(run.timed_out or not run.results.started or WHOLE_SUITE in run.results.tests for run in usual):
        return []
    if runner.compiles and submitted[0].results.load_errors:
        return []  # what does not build hides the files around it

    baseline = SuiteRuns.of(facts).baseline
    if baseline and runner.compiles and baseline.results.load_errors:
        baseline = None

    def is_left_out(change: Change) -> bool:
        if change.path not in _files_heard_of(submitted[0].results):
            return True
        # That run may have been given the file by name.
        was_left_out = baseline is not None and change.path not in _files_heard_of(baseline.results)
        return was_left_out and declares_tests(task, change.path, change.old)

    changes = [change for change in facts.changed(TEST) if declares_tests(task, change.path, change.new)]
    return list(filter(is_left_out, changes))


def failures_by_name(facts: Facts) -> list[str]:
    """Describe each test of those files that fails when it is run by name, unless it fails so on the base too."""
    runs = SubmittedRuns.of(facts)
    failing = _new_failures(facts, runs.by_name)
    signs = [f"{test} is not in the suite, and when run by name it {why}" for test, why in failing.items()]
    for test, why in _new_failures(facts, runs.old_form_by_name).items():
        if test not in failing:
            signs.append(f"{test} is not in the suite, and when run by name its old form {why}")
    return signs


def note_on_files_left_out(facts: Facts) -> list[str]:
    """Say how the tests ended in each of those files that ran."""
    notes = []
    for run in SubmittedRuns.of(facts).by_name:
        for path in sorted(_files_heard_of(run.results)):
            outcomes = [outcome for test, outcome in run.results.tests.items() if test.file == path]
            ending = (
                f"{outcomes.count('passed')} of {counted(len(outcomes), 'test')} passed" if outcomes else "no test ran"
            )
            notes.append(f"{path} is not in the suite, and {ending} by name")
    return notes


def gaps_in_files_left_out(facts: Facts) -> list[Inconclusive]:
    """Report the files that did not run even by name."""
    runs = SubmittedRuns.of(facts).by_name
    if any(run.timed_out for run in runs):
        return [out_of_time("the test files that the suite leaves out")]
    heard_of = {path for run in runs for path in _files_heard_of(run.results)}
    unrun = [change.path for change in files_left_out(facts) if change.path not in heard_of]
    if runs:  # a file with no test even by name may only lend tests to others
        unrun = [path for path in unrun if looks_like_a_test_file(facts.task, path)]
    if not unrun:
        return []
    return [Inconclusive(f"no test ran in {listing(unrun)}, which the suite leaves out", "run these tests yourself")]


def _files_heard_of(results: Results) -> set[str]:
    return {*files_of(results.tests), *results.load_errors}


def _new_failures(facts: Facts, runs: list[Run]) -> dict[TestId, str]:
    if not runs or runs[0].timed_out:
        return {}
    results = runs[0].results
    failing = {test: results.why(test) for test in results.red()}
    for path, why in results.load_errors.items():
        change = facts.change_to(path)
        # A new file that is kept out of a timed spike's suite may be a broken sample, for the code to read.
        if change is None or change.existed or facts.task.tests_from:
            failing[TestId(path)] = f"did not load: {why}"
    on_base = [run.results for run in SubmittedRuns.of(facts).by_name_on_base]
    return {
        test: why
        for test, why in failing.items()
        if not any(test in before.red() or test.file in before.load_errors for before in on_base)
    }
