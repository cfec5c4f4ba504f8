"""The runs of the tests that a change adds or edits. Every other run has the old tests as the base had them.

A test's old form is the test as it was before the change. In a watched run, each assertion reports what it compared.
"""

from spike.judge.facts import Facts
from spike.judge.runs import Runs, labelled
from spike.languages.syntax.readers import EditedTest
from spike.model.frozen import frozen
from spike.model.runs import Run
from spike.model.test_id import TestId


@frozen
class SubmittedRuns(Runs):
    """Runs of the added and edited tests, and watched runs of the edited ones in both forms."""

    as_submitted: list[Run] = labelled("submitted")  # the change's whole tree; once more if a new test fails
    on_base: list[Run] = labelled("submitted-base")  # the new forms of the tests that it breaks, on the old code
    watched_old_form: list[Run] = labelled("pinned-form")  # the edited tests as they were, on the change
    watched_new_form: list[Run] = labelled("new-form")  # the edited tests as they are now, on the change
    without_moved_cases: list[Run] = labelled("without-moved")  # the old tests less those cases, on the change
    of_duplicates: list[Run] = labelled("duplicates")  # `run.subject` lists the deleted tests that these repeat

    # Doctests, and tests within a source file.
    old_forms_among_the_code: list[Run] = labelled("old-form")  # on the change
    new_doctests_on_base: list[Run] = labelled("new-form-base")  # those whose old form fails there

    # The changed files that the suite leaves out.
    by_name: list[Run] = labelled("by-name")  # as the change has them
    old_form_by_name: list[Run] = labelled("old-form-by-name")  # as they were, on the change
    by_name_on_base: list[Run] = labelled("by-name-base")  # as they were, on the old code; only if something failed


def passing_as_submitted(facts: Facts) -> set[TestId]:
    """Find the tests that passed in any run of the change's own tree."""
    return {test for run in SubmittedRuns.of(facts).as_submitted for test in run.results.passed()}


def subject_for(tests: list[EditedTest]) -> str:
    """Name these tests, one on each line, as the subject of a run."""
    return "\n".join(TestId.of(test.path, test.name) for test in tests)
