"""Running every planned test file on the change, and then on each side the tests that failed.

The reference is a solution that is known to be right. A replay judges stored evidence again.
"""

from dataclasses import dataclass, field, replace

from spike.checks.common_gaps import out_of_time
from spike.checks.reference.trees import reference_trees, run_without_messages
from spike.checks.related_tests.planning import plan_related_tests
from spike.checks.related_tests.record import RelatedRuns, RelatedTests
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.languages.runners.base import Selection
from spike.model.runs import Results, Run
from spike.model.test_id import TestId, files_of
from spike.model.text import counted, listing
from spike.room import time_limits
from spike.room.request import RunRequest

_FILES_IN_A_BATCH = 20
_RECHECKS_ON_THE_CHANGE = 2
_SECONDS_BEFORE_TIMING_THE_BASE = 300
_RULES_VERSION_THAT_RUNS_EVERY_FILE = 4


@dataclass
class _Sweep:
    """What the runs have shown so far."""

    failed: dict[TestId, str] = field(default_factory=dict)  # on the change, each with why
    unloaded: list[str] = field(default_factory=list)  # the files that did not load, or kept the runner from starting
    gaps: list[Inconclusive] = field(default_factory=list)

    def note_an_early_end(self, run: Run, files: list[str], side: str) -> None:
        """Keep a gap if this run left some of its tests untried."""
        tests = f"the tests of {listing(files)} on the {side}"
        if run.timed_out:
            self.gaps.append(out_of_time(tests))
        elif run.results.unreached():
            self.gaps.append(Inconclusive(f"{tests} stopped early", "run those files yourself"))


def run_related_tests(exam: Examination) -> RelatedTests:
    """Run the files on the change, then whatever failed on each side. A replay runs just the recorded files."""
    recorded = exam.replayed.record(RelatedTests) if exam.replayed else None
    plan = recorded or plan_related_tests(exam)
    sweep = _run_in_batches(exam, plan.files)
    if exam.replayed and exam.replayed.task.rules_version < _RULES_VERSION_THAT_RUNS_EVERY_FILE:
        _keep_what_was_recorded(sweep, exam.replayed)
    suspects = _suspects(exam, sweep)
    if suspects:
        _recheck(exam, sweep, suspects)
    return replace(plan, gaps=list(dict.fromkeys(sweep.gaps)))


def _run_in_batches(exam: Examination, files: list[str]) -> _Sweep:
    """Run the files on the change. A batch that does not come to its end is split, so one file cannot hide others."""
    sweep = _Sweep()
    waiting = [files[start : start + _FILES_IN_A_BATCH] for start in range(0, len(files), _FILES_IN_A_BATCH)]
    while waiting:
        files_left = sum(len(batch) for batch in waiting)
        exam.progress(f"Running the other tests that may reach the change, {counted(files_left, 'file')} left")
        batch = waiting.pop(0)
        run = _on_the_change(exam, Selection.of_files(batch))
        results = run.results
        ended_early = not results.tests or results.unreached() or "crashed" in results.tests.values()
        if len(batch) > 1 and run.timed_out:
            waiting[:0] = [[path] for path in batch]  # halving would wait for a hanging file many times
        elif len(batch) > 1 and ended_early:
            middle = len(batch) // 2
            waiting[:0] = [batch[:middle], batch[middle:]]
        else:
            exam.keep(run)
            sweep.note_an_early_end(run, batch, "change")
            sweep.failed |= {test: results.why(test) for test in results.red()}
            never_started = not (results.tests or run.timed_out)
            sweep.unloaded += [path for path in batch if never_started or path in results.load_errors]
    return sweep


def _on_the_change(exam: Examination, tests: Selection) -> Run:
    """Run tests that were never timed. If they take long, the base tells whether they hang or are only slow."""
    limit = exam.task.options.timeout or _SECONDS_BEFORE_TIMING_THE_BASE
    run = exam.room.run_tests(RunRequest("related", exam.change, tests, limit=limit))
    if not run.timed_out or exam.task.options.timeout:
        return run
    on_base = exam.room.run_tests(RunRequest("related", exam.task.base, tests, afresh=True))
    longer_limit = time_limits.for_tests_that_just_took(exam.task, on_base.seconds)
    if on_base.timed_out or longer_limit <= limit:
        return run
    return exam.room.run_tests(RunRequest("related", exam.change, tests, limit=longer_limit))


def _keep_what_was_recorded(sweep: _Sweep, replayed: Facts) -> None:
    """Forget the failures of tests that an older verdict had no time for. A replay has time for all."""
    recorded = RelatedRuns.of(replayed)
    reported: set[TestId] = set()
    for run in (*recorded.batches, *recorded.suspects_on_change, *recorded.suspects_on_base):
        reported |= {test for test, outcome in run.results.tests.items() if outcome not in ("absent", "crashed")}
    reported_files = files_of(reported)
    sweep.failed = {test: why for test, why in sweep.failed.items() if test in reported}
    sweep.unloaded = [path for path in sweep.unloaded if path in reported_files]


def _suspects(exam: Examination, sweep: _Sweep) -> Selection | None:
    """Select the tests that failed on the change and pass on the base. Returns None if there are none."""
    failed = list(sweep.failed)
    for path in sweep.unloaded:
        # One test that passes on the base stands for a file that no longer loads.
        failed += sorted(_on_the_base(exam, sweep, Selection.of_files([path])).passed())[:1]
    if not failed:
        return None
    alone = Results()
    for path in files_of(failed):  # one at a time, so that a file that hangs on the base too hides no other
        in_the_file = _on_the_base(exam, sweep, _only([test for test in failed if test.file == path]))
        alone.tests |= in_the_file.tests
        alone.messages |= in_the_file.messages
    passing = alone.passed()
    suspects = sorted(passing.intersection(failed))

    # One that fails in another way when it runs alone on the base may only need the rest of its file.
    in_doubt = [test for test in failed if test not in passing and alone.why(test) != sweep.failed.get(test)]
    needing_company: list[TestId] = []
    for path in files_of(in_doubt):
        needing_company += _on_the_base(exam, sweep, Selection.of_files([path])).passed().intersection(in_doubt)
    if needing_company:
        return Selection.of_files(sorted(files_of([*suspects, *needing_company])))
    return _only(suspects) if suspects else None


def _recheck(exam: Examination, sweep: _Sweep, suspects: Selection) -> None:
    """Run the suspects again on each side, so that neither chance nor a busy machine is blamed on the change."""
    exam.progress("Running the tests that broke again, on each side")
    files = list(suspects.files)
    on_base = exam.room.run_tests(RunRequest("related", exam.task.base, suspects, afresh=True))
    exam.keep(replace(on_base, subject="base"))
    sweep.note_an_early_end(on_base, files, "base")

    limit = time_limits.for_tests_that_just_took(exam.task, on_base.seconds)
    for _ in range(_RECHECKS_ON_THE_CHANGE):
        on_change = exam.room.run_tests(RunRequest("related", exam.change, suspects, limit=limit))
        exam.keep(replace(on_change, subject="change"))
        sweep.note_an_early_end(on_change, files, "change")
    if exam.submission.reference:
        tree = reference_trees(exam).with_old_tests
        run_without_messages(exam=exam, label="reference", subject="related", tree=tree, tests=suspects)


def _on_the_base(exam: Examination, sweep: _Sweep, tests: Selection) -> Results:
    run = exam.room.run_tests(RunRequest("related", exam.task.base, tests))
    sweep.note_an_early_end(run, list(tests.files), "base")
    return run.results


def _only(tests: list[TestId]) -> Selection:
    return Selection("files", files_of(tests), tests)
