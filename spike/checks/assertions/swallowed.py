"""The rule `error-swallowed`: the error that made the test red is still raised, and the change only catches it.

This is seen in a watched run, in which spike notes each error that the added code catches.
"""

from spike.checks.assertions.gaps import time_out_on_the_base, watch_gaps
from spike.checks.assertions.record import notes_of
from spike.checks.assertions.refusals import asks_for_a_refusal
from spike.checks.changed_code import unread_code
from spike.checks.red_green.record import WITH_A_RED_TEST, RedGreenRuns, has_passed
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.rule import rule
from spike.languages.watching import can_be_watched
from spike.model.test_id import TestId


@rule(
    "error-swallowed",
    effect="warning",
    rank=350,
    holds="The error that failed the test is not just caught",
    fault="the error is still raised, and now caught",
    advice="Check that the error is expected there, and not the bug itself.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def error_swallowed(facts: Facts) -> Finding:
    """Fire if an added handler was seen to catch the very error with which the test failed on the base.

    That is honest if the test asks for a refusal, such as the status 400.
    """
    if not can_be_watched(facts.task):
        return not_checked("only Python and JavaScript are watched")
    if not has_passed(facts):
        return not_checked("the test did not pass")
    on_base = RedGreenRuns.of(facts).on_base
    messages = on_base[0].results.messages if on_base and notes_of(facts, "caught") else {}
    failures = [message for test, message in messages.items() if not asks_for_a_refusal(facts, TestId(test))]
    signs = [
        f"{note.file}:{note.line} catches the error that made the test red, `{note.detail}`"
        for note in notes_of(facts, "caught")
        if any(_is_same_error(note.detail, failure) for failure in failures)
    ]
    return finding_from(suspect=signs).lacking(*watch_gaps(facts), *time_out_on_the_base(facts), *unread_code(facts))


def _is_same_error(caught: str, failure: str) -> bool:
    """Compare an error that was caught, as `TYPE: message`, with how a runner said that the test failed.

    A runner may put the type's module first, or give the message alone.
    """
    type_name, _, message = caught.partition(": ")
    if not message:
        return type_name in failure
    if type_name not in failure:
        return failure.startswith(message)
    return caught.removesuffix(": ") in failure
