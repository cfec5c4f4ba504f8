"""Comparing runs in a clean room (a fresh copy of the project) with runs in the user's working tree.

The working tree may have files that no room holds. In each function, `lacking` are those files. A test is *unguarded*
if it does not pass in a room even before the change, so that spike could not see it break.
"""

from spike.languages.errors import kind_of_failure, lacks_a_file_or_program
from spike.languages.runners.base import PINNED, Selection
from spike.languages.test_names import stable_id
from spike.model.advice import EXPOSE_ADVICE
from spike.model.errors import BadData
from spike.model.runs import RED, Results, Run, pinned_failure
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.text import listing, one_line
from spike.room.room import Room

_MOST_UNGUARDED = 200
_FAILURE_WIDTH = 160
_REASON_WIDTH = 120


def require_red_in_checkout(room: Room, run_in_room: Run, lacking: list[str]) -> list[str]:
    """Raise BadData if the test is red only for the room's own reason, so that no fix could ship. Returns notes."""
    task = room.task
    run_in_checkout = room.run_in_checkout(PINNED)
    in_room = _first_failure(task, run_in_room.results)
    in_checkout = _first_failure(task, run_in_checkout.results)
    advice = "Start with --expose PATH for what it needs, or pin a test that fails here too."
    if lacking:
        advice = f"The copy lacks {listing(lacking, most=5)}. {advice}"
    if pinned_failure(task, run_in_checkout) is None:
        raise BadData(f"{task.shown} passes in your working tree, and fails only in a clean copy ({in_room}). {advice}")
    if not in_checkout or kind_of_failure(in_checkout) == kind_of_failure(in_room) or task.options.build:
        return []
    if lacks_a_file_or_program(in_room) and not lacks_a_file_or_program(in_checkout):
        raise BadData(f"{task.shown} fails in a clean copy with {in_room}, but here with {in_checkout}. {advice}")
    return [
        f"In your working tree the test fails differently: {in_checkout}. "
        "If spike's copy lacks a file, no fix can ship."
    ]


def unguarded_tests(room: Room, baseline: Run, lacking: list[str]) -> list[str]:
    """Describe each test whose breaking would go unseen, since it may pass for the user but does not in the room."""
    results = baseline.results
    descriptions = []
    if room.runner.crash_hides_later_tests:
        for test, outcome in results.tests.items():
            if outcome == "crashed" and not room.task.selects(test):
                descriptions.append(f"the tests after {test}, which ends the runner")
    possible_cause = f"; a clean copy lacks {listing(lacking)}" if lacking else ""
    for test in _passing_only_in_checkout(room, results):
        reason = one_line(results.why(test), _REASON_WIDTH)
        descriptions.append(f"{test} passes only in the working tree ({reason}{possible_cause})")
    return descriptions[:_MOST_UNGUARDED]


def notes_on_unguarded(task: Task) -> list[str]:
    """Warn of the unguarded tests. Under --strict that warning would kill every fix, so it raises BadData."""
    if not task.measured.unguarded:
        return []
    tests = listing(task.measured.unguarded, separator="; ")
    note = f"spike cannot tell if these break: {tests}. To cover them, {EXPOSE_ADVICE}"
    if task.options.strict and "regression" not in task.options.allow:
        raise BadData(f"{note} Under --strict, no fix could ship until then.")
    return [note]


def _passing_only_in_checkout(room: Room, in_room: Results) -> list[TestId]:
    """Run in the working tree the suite's tests that did not pass in the room, and list those that pass there."""
    task = room.task
    not_passing = [test for test, outcome in in_room.tests.items() if outcome not in ("passed", "xfailed", "crashed")]
    doubtful = [test for test in not_passing if not task.selects(test)]
    has_unloaded_files = any(file not in task.test_files for file in in_room.load_errors)
    if not doubtful and not has_unloaded_files:
        return []
    # The ids of the tests in a file that did not load are unknown, so then all must run.
    selection = Selection("suite", only=[] if has_unloaded_files else doubtful)
    newly_passing = room.run_in_checkout(selection).results.passed() - in_room.passed()
    # A test with a random value in its id passes under another id in each run.
    guarded = {stable_id(test) for test in in_room.passed()} - {stable_id(test) for test in doubtful}
    return sorted(test for test in newly_passing if not task.selects(test) and stable_id(test) not in guarded)


def _first_failure(task: Task, results: Results) -> str:
    """Give the first message of a red pinned test, or else why its file did not load, or else nothing."""
    for test, outcome in results.of_pinned(task).items():
        if outcome in RED and results.messages.get(test):
            return one_line(results.messages[test], _FAILURE_WIDTH)
    return one_line(results.load_errors.get(task.test_file, ""), _FAILURE_WIDTH)
