"""Rules about the other tests that the change adds or edits."""

import re
from dataclasses import replace

from spike.checks.edited_tests.assertion_diff import strictness, weakened
from spike.checks.edited_tests.replacements import (
    changed_expectations,
    is_loosened,
    tests_of_deprecated_uses,
    tests_of_removed_names,
)
from spike.checks.kind.files import claimed_kind
from spike.checks.reference.rules import broken_by_the_reference
from spike.checks.suite.lost_tests import lost_tests
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, clear, finding_from, not_checked
from spike.languages import is_readable
from spike.languages.python.doctests import changed_python_doctests
from spike.languages.syntax import read_by_language, syntax_of
from spike.languages.syntax.readers import EditedTest, Observations
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import can_watch, source_of_test
from spike.model.changes import Change
from spike.model.globs import compile_globs
from spike.model.paths import CONFIG, PRODUCTION, PROTECTED, TEST
from spike.model.runs import RED, Results, Run
from spike.model.task import file_of
from spike.model.test_id import files_of
from spike.model.text import counted, listing

ANY_LANGUAGE = "shell"  # the toolchain of a command whose tests spike knows only from their report
EXPECTATION_CHANGED = "expectation-changed"
ALLOW_ADVICE = f"An old test that asserted the bug may change in a spike started with `--allow {EXPECTATION_CHANGED}`."


def tests_weakened(facts: Facts) -> Finding:
    signs = edits_of_tests(facts)
    excused = {(file_of(test), bare_name(test)) for test in excused_tests(facts)}
    doubtful = [
        e
        for e in signs.edited
        if (e.path, e.name) not in excused and e not in inline_changed_expectations(facts, signs)
    ]
    watches = [run.results.watch for role in ("pinned-form", "new-form") for run in facts.runs_of(role)]
    old, new = watches if len(watches) == 2 else (None, None)
    # With no runs at all, this is a step's early hint.
    if (files := instrumentable_test_files(facts)) and doubtful and ((old and new) or not facts.runs):
        lost = weakened(files, (old, new) if old and new else None, {(edit.path, edit.name) for edit in doubtful})
        paths = {change.path for change in files}
        doubtful = [e for e in doubtful if e.path not in paths or lost & {(e.path, e.name), (e.path, None)}]
    if not facts.runs and EXPECTATION_CHANGED in facts.task.options.allow:
        doubtful = []
    doctests = [said for said, turned in changed_doctests(facts) if not (turned and facts.task.may_change_expectations)]
    if certain := [*signs.certain, *(edit.said for edit in doubtful), *doctests]:
        if not facts.task.pins_tests:
            reshaped = {edit.said for edit in doubtful if _is_as_strict(facts, edit)}
            return _weakened_in_a_review(facts, certain, reshaped)
        return replace(finding_from(certain), advice=advice_on_expectations(facts))
    return not_checked(f"spike cannot read the tests in {listing(signs.unread)}") if signs.unread else clear()


def _weakened_in_a_review(facts: Facts, signs: list[str], reshaped: set[str]) -> Finding:
    """People reshape tests all the time. It kills where it hides that the old form no longer passes."""
    edited = {change.path for change in facts.changes if change.kind == TEST or change.path.endswith((".rs", ".py"))}
    baselines, suites = facts.runs_of("baseline"), facts.runs_of("suite")
    lost = lost_tests(facts.task, baselines[0], suites) - excused_tests(facts) if baselines and suites else set()
    # A test among the code cannot be run in its old form, nor can any without a suite.
    is_unproven = not suites or any(sign.startswith(c.path + ":") for c in facts.changed(PRODUCTION) for sign in signs)
    if is_unproven or edited.intersection(files_of([*lost])):
        return replace(
            finding_from(signs), advice="Keep these tests, or give each a new form that fails on the old code."
        )
    weaker = [sign for sign in signs if sign not in reshaped]
    if weaker and not facts.task.needs_red_test and claimed_kind(facts) == "tests":
        return replace(finding_from(weaker), advice="Keep what these tests check, or pass --allow tests-weakened.")
    found = finding_from([], weaker, "the old forms of edited tests still pass")
    return replace(found, advice="Their old forms still pass. Check that nothing goes untested from now on.")


def _is_as_strict(facts: Facts, edit: EditedTest) -> bool:
    change = next((change for change in instrumentable_test_files(facts) if change.path == edit.path), None)
    test = f"{edit.path}::{edit.name}"
    outcomes = (each for run in facts.runs_of("submitted") for each in run.results.tests.items())
    if any((file_of(own), bare_name(own), outcome) == (edit.path, edit.name, "skipped") for own, outcome in outcomes):
        return False
    return bool(change and strictness(edit.path, change.old, edit.name)[0]) and not is_loosened(facts, test, test)


def inline_changed_expectations(facts: Facts, signs: Observations) -> list[EditedTest]:
    """In a review: old tests among the code whose new form is red on the old code."""
    code = () if facts.task.pins_tests else {change.path for change in facts.changed(PRODUCTION)}
    turned = {(file_of(test), bare_name(test)) for test in facts.task.selectors}
    return [e for e in signs.edited if e.path in code and (e.path, e.name.rpartition("::")[2]) in turned]


def new_test_failing(facts: Facts) -> Finding:
    runs = facts.runs_of("submitted")
    if not runs and needs_submitted_run(facts) and (facts.runs_of("pinned") or not facts.task.selectors):
        raise MissingFact("the change's own tests were not run")
    inline = failing_new_tests(facts, facts.runs_of("suite")[0]) if facts.runs_of("suite") else {}
    kinds = facts.task.path_kinds()
    inline = {test: why for test, why in inline.items() if kinds.of(file_of(test)) not in PROTECTED}
    first, last = (failing_new_tests(facts, run) for run in (runs[0], runs[-1])) if runs else ({}, {})
    certain = {**inline, **{test: why for test, why in last.items() if test in first}}
    unstable = [f"{test} failed once, then passed" for test in first if runs[-1].results.tests.get(test) == "passed"]
    passed = f"{counted(len(runs[0].results.passed()), 'test')} passed as submitted" if runs else "no test was added"
    return finding_from([f"{test} {why}" for test, why in certain.items()], unstable, passed)


def advice_on_expectations(facts: Facts) -> str:
    is_the_cure = changed_expectations(facts) or any(turned for _, turned in changed_doctests(facts))
    return ALLOW_ADVICE if is_the_cure and not facts.task.may_change_expectations else ""


def edits_of_tests(facts: Facts) -> Observations:
    inline = [change for change in facts.changed(PRODUCTION) if has_inline_tests(change.path)]
    return read_by_language(facts.task, facts.changed(TEST) + inline, lambda language: language.weakened_tests)


def has_inline_tests(path: str) -> bool:
    return (language := syntax_of(path)) is not None and language.has_inline_tests


def instrumentable_test_files(facts: Facts) -> list[Change]:
    """The changed test files of the pinned test's own language."""
    own = [change for change in facts.changed(TEST) if syntax_of(change.path) is syntax_of(facts.task.test_file)]
    return [change for change in own if can_watch(change.path)]


def is_test_file(facts: Facts, path: str) -> bool:
    """By its name, or since the suite has tests in it. Not a helper or data."""
    task = facts.task
    language = syntax_of(path)
    if language is not syntax_of(task.test_file) or not (language or task.toolchain.name == ANY_LANGUAGE):
        return False
    named = compile_globs(glob for glob in task.layout.tests if "/" not in glob).match(path)
    known = any(test.startswith(path + "::") for run in facts.runs_of("baseline") for test in run.results.tests)
    beside = not path.endswith(".py") and path.rpartition("/")[0] == task.test_file.rpartition("/")[0]
    return bool(named or known or beside) and (task.folder == "." or path.startswith(task.folder + "/"))


def needs_submitted_run(facts: Facts) -> bool:
    changes = facts.changed(TEST) + [change for change in facts.changed(CONFIG) if is_readable(change.path)]
    if facts.task.options.no_suite:
        return any(change.exists and is_test_file(facts, change.path) for change in changes)
    return any(change.exists or not is_test_file(facts, change.path) for change in changes)


def failing_new_tests(facts: Facts, run: Run) -> dict[str, str]:
    """Why each fails. Not what was red on the base, nor what fails just so in its pinned form."""
    results, changes = run.results, {change.path: change for change in facts.changes}
    roles: tuple[str, ...] = ("baseline", "base") if facts.task.pins_tests else ("baseline",)
    earlier = [each.results for role in roles for each in facts.runs_of(role)]
    as_pinned = [each.results for role in ("suite", "pinned") for each in facts.runs_of(role) if each is not run]
    unloadable = {path for each in earlier for path in each.load_errors}
    found = {path: f"did not load: {why}" for path, why in results.load_errors.items() if path not in unloadable}
    found = {path: why for path, why in found.items() if not any(path in each.load_errors for each in as_pinned)}
    has_whole_baseline = facts.runs_of("baseline") and not (facts.task.pins_tests and facts.task.unloaded_files)
    for test in (test for test, outcome in results.tests.items() if outcome in RED):
        path, why = file_of(test), results.why(test)
        before = [each.tests[test] for each in earlier if test in each.tests]
        is_written_here = path in changes and (not changes[path].existed or bare_name(test) in changes[path].added_text)
        is_known = has_whole_baseline and path not in unloadable
        if before and "passed" not in before and _fails_differently(changes.get(path), test, results, earlier):
            found[test] = why
        if any(each.tests.get(test) in RED for each in as_pinned) and not is_written_here:
            continue
        if ("passed" in before and run.label != "suite") or (not before and (is_known or is_written_here)):
            siblings = (o for each in earlier for t, o in each.tests.items() if t.startswith(test.split("[")[0] + "["))
            found |= {} if not before and path not in changes and set(siblings) & {*RED} else {test: why}
    return found


def _fails_differently(change: Change | None, test: str, results: Results, earlier: list[Results]) -> bool:
    """Red before and edited since. One that fails just as it did may only lack something on this machine."""
    if change is None or change.kind != TEST:
        return False
    said = {re.sub(r"0x\w+", "", each.messages.get(test, "")) for each in earlier}
    old, new = (source_of_test(change.path, source, bare_name(test)) for source in (change.old, change.new))
    return old.split() != new.split() and re.sub(r"0x\w+", "", results.messages.get(test, "")) not in said


def excused_tests(facts: Facts) -> set[str]:
    """Old tests that the change may break."""
    rewritten = (
        {*changed_expectations(facts), *tests_of_removed_names(facts)} if facts.task.may_change_expectations else ()
    )
    return {*rewritten, *tests_of_deprecated_uses(facts), *broken_by_the_reference(facts)}


def changed_doctests(facts: Facts) -> list[tuple[str, bool]]:
    """With whether the same examples now expect something else, and pass."""
    found: list[tuple[str, bool]] = []
    for change in facts.changed(PRODUCTION):
        if change.path.endswith(".py") and b">>>" in (change.old or b"") and facts.runs_of("baseline"):
            passed = facts.runs_of("baseline")[0].results.passed()
            found += changed_python_doctests(change, passed)
    return found
