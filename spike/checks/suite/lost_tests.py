"""Telling a regression from an unstable test. The clean room and the rule share these steps."""

import re
from collections import Counter
from collections.abc import Sequence

from spike.judge.facts import Facts, known
from spike.languages.errors import WITHHELD
from spike.languages.test_names import stable_id
from spike.model.frozen import frozen
from spike.model.paths import DOCS, PRODUCTION
from spike.model.runs import RED, Run
from spike.model.task import Task, file_of
from spike.model.text import one_line

EXPOSE_ADVICE = "start with --expose PATH for the file or folder that they need."
_BEFORE: tuple[str, ...] = ("baseline", "project-base")
_OTHER_PROJECT: tuple[str, ...] = ("project", "project-base")


@frozen
class SuiteRuns:
    baseline: Run
    judged: Sequence[Run]
    base: Sequence[Run] = ()
    narrow_judged: Sequence[Run] = ()
    narrow_base: Sequence[Run] = ()


def guarded_tests(task: Task, baseline: Run) -> set[str]:
    """The pinned test has rules of its own."""
    return {test for test in baseline.results.passed() if not task.is_judged_apart(test)}


def red_and_unguarded(task: Task, baseline: Run, judged: Sequence[Run]) -> list[str]:
    """Tests that could not run at start, as a file did not load or the suite stopped. They may never have passed."""
    before = baseline.results.tests
    outcomes = judged[0].results.tests if judged else {}
    known = {stable_id(test) for test, outcome in before.items() if outcome != "absent"}
    kinds = task.path_kinds()
    stopped = (task.unloaded_files and task.pins_tests) or {"crashed", "absent"} & {*before.values()}
    unknown = (test for test in outcomes if stable_id(test) not in known and not task.is_judged_apart(test))
    unknown = (test for test in unknown if stopped or kinds.of(file_of(test)) != PRODUCTION)
    return sorted(test for test in unknown if outcomes[test] in RED)


def lost_tests(task: Task, baseline: Run, judged: Sequence[Run]) -> set[str]:
    """Passed at start, and in none of these runs."""
    lost = guarded_tests(task, baseline)
    for run in judged:
        lost -= run.results.passed()
    return lost - _renamed_by_the_code(task, lost, baseline, judged[0])


def confirmed(task: Task, runs: SuiteRuns) -> set[str]:
    """Lost on the judged tree every time, and steady on the base."""
    lost = lost_tests(task, runs.baseline, runs.judged)
    for run in runs.base:
        passed = run.results.passed()
        short_of = Counter(map(stable_id, runs.baseline.results.passed())) - Counter(map(stable_id, passed))
        lost = {test for test in lost if test in passed or not (test in run.results.tests or short_of[stable_id(test)])}
    # A test that needs its neighbours fails or passes every narrow run alike; only a mix shows chance.
    for narrow in (runs.narrow_judged, runs.narrow_base):
        passes = [run.results.passed() for run in narrow]
        lost = {test for test in lost if len({test in passed for passed in passes}) < 2}
    return lost


def failing_on_both(facts: Facts) -> dict[str, str]:
    """Tests and files that fail on the base and on the change, each with why."""
    before = {name for role in _BEFORE for run in facts.runs_of(role) for name in _failures(run)}
    runs = (
        [*facts.runs_of("suite")[:1], *facts.runs_of("project")]
        if facts.runs_of("suite")
        else facts.runs_of("baseline")
    )
    mended = {test for run in facts.runs_of("submitted") for test in run.results.passed()}
    return {name: why for run in runs for name, why in _failures(run).items() if name in before - mended}


def hindered_by_the_sandbox(facts: Facts) -> list[str]:
    """Tests that do not pass on the base, for want of something that a sandbox withholds. None is tried outside."""
    runs = facts.runs_of("baseline") if facts.task.options.sandbox and facts.task.rules_version >= 3 else []
    passing = {test for role in ("suite", "submitted") for run in facts.runs_of(role) for test in run.results.passed()}
    return [
        f"{test} {one_line(results.why(test), 120)}"
        for results in (run.results for run in runs)
        for test in (*results.tests, *results.load_errors)
        if results.tests.get(test) != "passed" and test not in passing and not facts.task.selects(test)
        if re.search(WITHHELD, results.why(test))
    ]


def faults_of_other_projects(facts: Facts) -> tuple[list[str], list[str]]:
    """Tests that fail each time on the change and not on the base; and projects in which none could be run."""
    broken, unrun = [], []
    for project in facts.task.other_projects:
        now, then = ([r for r in facts.runs_of(role) if r.subject == project.folder] for role in _OTHER_PROJECT)
        excused = {name for run in then for name in _failures(run)}
        steady = (name for name in _failures(known(next(iter(now), None))) if all(name in _failures(r) for r in now))
        broken += (found := [_failures(now[0])[name] for name in steady if name not in excused])
        if not (found or now[0].results.passed()):
            why = next(iter(_failures(now[0]).values()), now[0].last_line)
            unrun.append(f"the suite of {project.folder} could not be run: {why}")
    return broken, unrun


def _failures(run: Run) -> dict[str, str]:
    results = run.results
    unloaded = {path: f"{path} did not load: {why}" for path, why in results.load_errors.items()}
    return unloaded | {test: f"{test} {results.why(test)}" for test, outcome in results.tests.items() if outcome in RED}


def _renamed_by_the_code(task: Task, lost: set[str], baseline: Run, judged: Run) -> set[str]:
    """Ids that production code generates and may honestly change: as many parameters or inline tests as before."""
    results = judged.results
    absent = [test for test in lost if test not in results.tests and file_of(test) not in results.load_errors]
    if not absent:
        return set()
    passed = results.passed()
    were, are = (Counter(map(stable_id, tests)) for tests in (baseline.results.passed(), passed))
    arrived = passed - baseline.results.tests.keys()
    new_names = {_function_name(test) for test in arrived}
    kinds = task.path_kinds()

    def is_inline(test: str) -> bool:
        """A doctest, or a Rust test among the code. `tests-weakened` sees to it that its body is kept."""
        path = file_of(test)
        return kinds.of(path) == DOCS or (kinds.of(path) == PRODUCTION and path.endswith((".py", ".rs")))

    as_many_inline = sum(map(is_inline, passed)) >= sum(map(is_inline, baseline.results.passed()))
    return {
        test
        for test in absent
        if are[stable_id(test)] >= were[stable_id(test)]
        or re.sub(r"_?\d\]$", "]", test) in arrived  # pytest numbers duplicates
        or (kinds.of(file_of(test)) == PRODUCTION and _function_name(test) in new_names)
        or (as_many_inline and is_inline(test))
    }


def _function_name(test: str) -> str:
    return test.rpartition("::")[2].rpartition(".")[2]
