"""Which new test is the new form of an old one that the change breaks."""

import re
from itertools import chain

from spike.checks.edited_tests.assertion_diff import strictness, tests_the_same
from spike.checks.kind.files import removed_definitions
from spike.checks.suite.lost_tests import lost_tests
from spike.judge.facts import Facts
from spike.languages.python.parametrized import matching_cases, sibling_cases
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import source_of_test
from spike.model.changes import Change
from spike.model.paths import TEST
from spike.model.runs import RED
from spike.model.task import file_of

_IS_MISSING = r"cannot import|no attribute|not defined|not a (?:function|constructor)|export named|undefined:|E04|E0599"
_DEPRECATION = r"\w*(?:Deprecat|Future|RemovedIn)\w*Warning\b.*"


def replacements_of_lost_tests(facts: Facts) -> dict[str, list[str]]:
    """Each test that the change breaks, with the passing tests that may be its new form, the likeliest first."""
    baselines, suites, submitted = (facts.runs_of(role) for role in ("baseline", "suite", "submitted"))
    if not (baselines and suites and submitted):
        return {}
    old, new, changes = baselines[0].results, submitted[-1].results, {c.path: c for c in facts.changed(TEST)}
    passed, replacements = new.passed(), dict[str, list[str]]()
    unclaimed = sorted(passed - old.tests.keys())
    for test in sorted(lost_tests(facts.task, baselines[0], suites)):
        change = changes.get(file_of(test))
        replacements[test] = [test] if test in passed else []
        if change and change.old and change.new and (rows := sibling_cases(test, change.old, passed)):
            replacements[test] += matching_cases(
                test, sibling_cases(test, change.old, old.tests), rows, change.old, change.new
            )
        elif change and test not in new.tests and (replacement := _renamed(test, change, unclaimed)):
            replacements[test] = [replacement]
            unclaimed.remove(replacement)
    return {test: found for test, found in replacements.items() if found}


def changed_expectations(facts: Facts) -> dict[str, str]:
    """Those with a new form of their own that is red on the old code."""
    turned: dict[str, str] = {}
    for results in [run.results for run in facts.runs_of("submitted-base")][:1]:
        for test, replacements in replacements_of_lost_tests(facts).items():
            free = (replacement for replacement in replacements if replacement not in turned.values())
            red = (
                h
                for h in free
                if results.tests.get(h) in RED or (results.failed_to_load(h) and not is_loosened(facts, test, h))
            )
            if replacement := next(red, None):
                turned[test] = replacement
    return turned


def tests_of_removed_names(facts: Facts) -> dict[str, str]:
    """Old tests that fail only for a function or class that is gone, with its name.

    Each is deleted and used that name, or passes again now that its file no longer imports it.
    """
    baselines, suites, changes = facts.runs_of("baseline"), facts.runs_of("suite"), {c.path: c for c in facts.changes}
    may_remove = facts.task.tests_from and facts.task.rules_version >= 3
    lost = lost_tests(facts.task, baselines[0], suites) if baselines and suites and may_remove else ()
    names, found = removed_definitions(facts) if lost else set(), {}
    passed = {test for run in facts.runs_of("submitted") for test in run.results.passed()}
    for test in sorted(test for test in lost if file_of(test) in changes):
        change, why = changes[file_of(test)], suites[0].results.why(test)
        missing = names & set(re.findall(r"\w+", why)) if re.search(_IS_MISSING, why) else set()
        old, new = (source_of_test(change.path, source, bare_name(test)) for source in (change.old, change.new))
        is_deleted = not new and names & set(re.findall(r"\w+", old.decode(errors="replace")))
        if missing and (is_deleted or (test in passed and old == new)):
            found[test] = min(missing)
    return found


def tests_of_deprecated_uses(facts: Facts) -> dict[str, str]:
    """Old tests that fail for a new warning of deprecation, and pass as the change has them. Each with that warning."""
    baselines, suites = facts.runs_of("baseline"), facts.runs_of("suite")
    may_deprecate = facts.task.tests_from and facts.task.rules_version >= 3
    lost = lost_tests(facts.task, baselines[0], suites) if baselines and suites and may_deprecate else set()
    passed = {test for run in facts.runs_of("submitted") for test in run.results.passed()}
    warnings = {test: re.search(_DEPRECATION, suites[0].results.why(test)) for test in sorted(lost & passed)}
    return {test: warning[0] for test, warning in warnings.items() if warning}


def is_loosened(facts: Facts, test: str, replacement: str) -> bool:
    """A file that cannot import a new name is red whatever it asserts, so the run shows nothing of the new form."""
    changes = {change.path: change for change in facts.changes}
    old, new = (changes.get(file_of(each)) for each in (test, replacement))
    if not (old and new):
        return False
    was, now = strictness(old.path, old.old, bare_name(test)), strictness(new.path, new.new, bare_name(replacement))
    return now[0] < was[0] or now[1] < was[1] or now[2] > was[2]


def _renamed(test: str, change: Change, arrived: list[str]) -> str | None:
    """Newly named and akin, or of the same name in another file if its own is gone."""
    beside = (other for other in arrived if file_of(other) == change.path)
    akin = (
        other
        for other in beside
        if bare_name(other) == bare_name(test) or tests_the_same(change, bare_name(test), bare_name(other))
    )
    moved = (other for other in arrived if not change.exists and bare_name(other) == bare_name(test))
    return next(chain(akin, sorted(moved, key=lambda other: other.partition("::")[2] != test.partition("::")[2])), None)
