"""A limit that was measured on an idle machine is not believed at once."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from plain_facts import BASE, TASK, TREE

from spike.languages.runners.base import SUITE
from spike.model.runs import AFTER_A_TIME_OUT, Run
from spike.room import room as room_module
from spike.room.request import RunRequest

FOR_EVER = 10**6
LIMIT_AT_START = 60
ON_THE_CHANGE = RunRequest("suite", TREE, SUITE)


@pytest.fixture
def room_taking(monkeypatch):
    """Make a room whose suite took 5 seconds at start, and whose next runs need the given seconds."""

    def make(*seconds, timeout=None):
        needed = list(seconds)
        trees = []

        def run_in_room(request):
            trees.append(request.tree)
            limit = request.limit or timeout or LIMIT_AT_START
            took = needed.pop(0)
            return Run(request.label, "", 0, seconds=min(took, limit), timed_out=took > limit)

        for part in ("Commands", "Loader", "ecosystem_of"):
            monkeypatch.setattr(room_module, part, Mock())
        monkeypatch.setattr(room_module, "RunnerStarter", lambda *_: Mock(run_in_room=run_in_room))
        room = room_module.Room(Mock(shared_runs=None), TASK, Mock(scratch=Path()))
        room.task = replace(TASK, options=replace(TASK.options, timeout=timeout)).with_measured(suite_seconds=5)
        return room, trees

    return make


def test_a_machine_that_became_slow_gets_a_longer_limit_from_then_on(room_taking):
    room, trees = room_taking(200, 200, 200, 200)
    for _ in range(2):
        run = room.run_tests(ON_THE_CHANGE)
        assert (run.timed_out, run.subject) == (False, "")
    assert trees == [TREE, BASE, TREE, TREE]


def test_a_hang_times_out_and_is_tried_again_only_once(room_taking):
    room, trees = room_taking(FOR_EVER, 5, FOR_EVER, FOR_EVER)
    assert room.run_tests(ON_THE_CHANGE).timed_out
    assert room.run_tests(ON_THE_CHANGE).timed_out
    assert trees == [TREE, BASE, TREE, TREE]


def test_a_time_out_that_load_does_not_explain_is_noted(room_taking):
    room, _ = room_taking(FOR_EVER, 5, 5)
    assert room.run_tests(ON_THE_CHANGE).subject == AFTER_A_TIME_OUT


def test_the_users_own_limit_holds(room_taking):
    room, trees = room_taking(200, timeout=100)
    assert room.run_tests(ON_THE_CHANGE).timed_out
    assert trees == [TREE]
