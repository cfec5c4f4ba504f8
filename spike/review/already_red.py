"""Looking further for the proof of a change that has code, and whose own test files hold no red test.

A red test fails on the base, the code before the change.
"""

from dataclasses import replace

from spike.checks.kind.files import files_by_kind
from spike.judge.facts import Facts
from spike.languages.test_names import is_doctest
from spike.model.runs import Run
from spike.model.test_id import TestId
from spike.review.setup import ReviewSetup
from spike.room.room import open_room
from spike.task.already_red import search_the_suite, steadily_fixed


def with_red_tests_of_the_suite(setup: ReviewSetup) -> tuple[ReviewSetup, Run | None]:
    """Give the plan the tests of the suite that the change turns green, if it has none and may need some.

    Also returns the suite's run on the base, if one was made that the review can use.
    """
    if setup.plan.tests or setup.plan.settings.no_suite:
        return setup, None
    draft = setup.draft()
    submission = setup.submission_for(draft)
    if "refactor" not in files_by_kind(Facts(draft, submission)):
        return setup, None

    setup.bench.progress("Looking for a test that already fails on the base")
    with open_room(setup.bench, draft) as room:
        search = search_the_suite(room, submission)
    if not search.candidates:
        return setup, search.baseline

    setup.bench.progress("Checking that it does not fail by chance")
    with open_room(setup.bench, _selecting(setup, search.candidates).draft()) as room:
        tests = steadily_fixed(room, submission)
    return _selecting(setup, tests), search.baseline


def _selecting(setup: ReviewSetup, tests: list[TestId]) -> ReviewSetup:
    """Narrow the plan to these tests. The file of a doctest says nothing of where the project keeps its tests."""
    files = [test.file for test in tests if not is_doctest(test)]
    test_file = files[0] if files else setup.plan.test_file
    return replace(setup, plan=replace(setup.plan, tests=list(tests), test_file=test_file))
