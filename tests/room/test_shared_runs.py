"""What the runs that several changes share keep, and what they see again."""

from dataclasses import replace

import pytest
from plain_facts import BASE, TASK, run

from spike.checks.nearby.varier import InputVarier
from spike.languages.runners.base import PINNED, SUITE
from spike.languages.watching.orders import Budget
from spike.model.traces import Error, Trace, Variant
from spike.room.request import RunRequest
from spike.room.shared_runs import SharedRuns

BASELINE = RunRequest("baseline", BASE, SUITE)
GREEN = run("baseline", {"t::a": "passed", "t::b": "passed"})
VARIANTS = [Variant(1, "t::a", []), Variant(2, "t::a", [])]
NEARBY = RunRequest("nearby", BASE, PINNED, [InputVarier(None, [], VARIANTS, Budget(1, 1, 1))], confined=True)


def trial(folder, answer, request=BASELINE, task=TASK):
    """Ask for one run as a new trial would. Returns the run that it gets, and the selections that were really run."""
    made = []

    def make_run(asked):
        made.append(asked.tests)
        return answer

    return SharedRuns(folder).run_or_reuse(request, task, make_run, set()), made


def with_b(outcome, message=""):
    return run("baseline", {"t::a": "passed", "t::b": outcome}, messages={"t::b": message})


def traced(*errors):
    traces = [Trace("t::a", number, error=error) for number, error in enumerate(errors, 1)]
    return run("nearby", {"t::a": "failed"}, traces=traces)


@pytest.mark.parametrize(
    "accident",
    [
        with_b("failed"),
        with_b("error"),
        with_b("skipped"),
        with_b("crashed"),
        with_b("absent"),
        run("baseline", {"t::a": "passed"}, load_errors={"u.py": "no service"}),
        run("baseline", {"t::a": "passed"}, timed_out=True),
        run("baseline", {"t::a": "passed"}, exit=137),
        run("baseline", exit=1),
    ],
)
def test_an_accident_is_replaced_by_a_new_run(tmp_path, accident):
    trial(tmp_path, accident)
    assert trial(tmp_path, GREEN)[0] == GREEN
    assert trial(tmp_path, accident) == (GREEN, [])


def test_a_run_with_other_inputs_is_kept_although_pytest_reports_no_outcome_for_it(tmp_path):
    varied = run("nearby", {"t::a": "absent"}, traces=[Trace("t::a", 1, error=None)])
    trial(tmp_path, varied)
    assert trial(tmp_path, GREEN) == (varied, [])


def test_only_the_test_that_is_always_red_runs_again(tmp_path):
    kept, _ = trial(tmp_path, with_b("failed", "<Till at 0x7f3a>"))
    assert trial(tmp_path, with_b("failed", "<Till at 0x55e0>")) == (kept, [replace(SUITE, only=["t::b"])])


def test_another_failure_confirms_nothing(tmp_path):
    trial(tmp_path, with_b("failed", "the service is down"))
    assert trial(tmp_path, with_b("failed", "it needs its neighbour"))[1][-1] == SUITE


@pytest.mark.parametrize("outcome", ["passed", "failed"])
def test_the_tasks_test_is_seen_on_the_base_in_every_trial(tmp_path, outcome):
    request = RunRequest("base", BASE, PINNED)
    for _ in range(2):
        assert trial(tmp_path, run("base", {"t::a": outcome}), request)[1] == [PINNED]


def test_each_project_has_runs_of_its_own(tmp_path):
    trial(tmp_path, GREEN)
    assert trial(tmp_path, GREEN, task=replace(TASK, folder="web"))[1] == [SUITE]


@pytest.mark.parametrize(
    ("first", "is_kept"),
    [
        (traced(None, Error("ValueError")), True),
        (traced(None), False),
        (traced(None, Error("", "it does not end")), False),
        (traced(None, Error("ConnectionRefusedError", "[Errno 111] Connection refused")), False),
    ],
)
def test_nearby_inputs_are_kept_only_if_each_got_its_answer(tmp_path, first, is_kept):
    trial(tmp_path, first, NEARBY)
    assert trial(tmp_path, traced(None, None), NEARBY)[1] == ([] if is_kept else [PINNED])


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda content: content[:-9], lambda content: content.replace(b"t::a", b"t::z")]
)
def test_a_damaged_entry_is_made_again(tmp_path, damage):
    trial(tmp_path, GREEN)
    bytecode = {}
    with SharedRuns(tmp_path).sharing(bytecode):
        bytecode["source"] = b"t::a"
    for path in tmp_path.iterdir():
        path.write_bytes(damage(path.read_bytes()))

    assert trial(tmp_path, GREEN) == (GREEN, [SUITE])
    bytecode = {}
    with SharedRuns(tmp_path).sharing(bytecode):
        assert bytecode == {}
