"""The old tests that a reviewed change breaks since it removes what they test, such as a function or a route."""

import re

from spike.checks.edited_tests.record import SubmittedRuns, passing_as_submitted
from spike.checks.kind.files import files_by_kind, removed_definitions
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages import errors
from spike.languages.syntax.definitions import definitions_in
from spike.languages.syntax.registrations import Registration, removed_registrations
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import source_of_test
from spike.model.changes import Change
from spike.model.test_id import TestId


@once
def tests_of_removed_features(facts: Facts) -> dict[TestId, str]:
    """In a review, map each old test that fails only for something that is gone to the name of that thing."""
    if not (facts.task.tests_from and lost_tests(facts)):
        return {}
    code = files_by_kind(facts).get("refactor", [])
    names = removed_definitions(facts) | _names_no_longer_defined(code)
    registrations = removed_registrations(code)

    features: dict[TestId, str] = {}
    for test in sorted(lost_tests(facts)):
        change = facts.change_to(test.file)
        if change is None:
            continue
        if feature := _missing_name(facts, test, change, names) or _missing_route(facts, test, change, registrations):
            features[test] = feature
    return features


def _names_no_longer_defined(code: list[Change]) -> set[str]:
    """Find the names that are gone, those of fields and constants among them."""
    before = {definition.name for change in code for definition in definitions_in(change.path, change.old)}
    still_spelt = {word for change in code for word in _words((change.new or b"").decode(errors="replace"))}
    return before - still_spelt - {""}


def _missing_name(facts: Facts, test: TestId, change: Change, removed: set[str]) -> str | None:
    """Find the name that a test fails for, if it is deleted with it, or passes once its file no longer imports it."""
    failure = SuiteRuns.of(facts).on_change[0].results.why(test)
    missing = removed & _words(failure) if errors.may_use_a_removed_name(failure) else set()
    old_source, new_source = _both_forms(test, change)
    is_deleted_with_it = not new_source and removed & _words(old_source)
    is_mended_by_its_imports = test in passing_as_submitted(facts) and old_source == new_source
    return min(missing) if missing and (is_deleted_with_it or is_mended_by_its_imports) else None


def _missing_route(facts: Facts, test: TestId, change: Change, removed: list[Registration]) -> str | None:
    """Find the route or option that a deleted test used. The test fails as for any other fault, say with a 404."""
    old_source, new_source = _both_forms(test, change)
    if new_source and any(test in run.results.tests for run in SubmittedRuns.of(facts).as_submitted):
        return None
    # Where only one of its cases is deleted, the test's source holds the others too.
    spelling = test.name if new_source else old_source
    return next((registration.description for registration in removed if registration.is_used_in(spelling)), None)


def _both_forms(test: TestId, change: Change) -> tuple[str, str]:
    old, new = (source_of_test(change.path, source, bare_name(test)) for source in (change.old, change.new))
    return old.decode(errors="replace"), new.decode(errors="replace")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
