"""Each way in which a log can be broken, and what a step's results count as."""

import json

import pytest
from plain_facts import BASE, OTHER_TEST, OTHER_TREE, TASK, TREE, but, outcome
from support import TEST, TEST_FILE

from spike.model.pin import Clock, Pin, sha256
from spike.model.records import Begin, Close, End, Stamp, Start, read_chain, seal
from spike.model.runs import Results
from spike.model.timebox import step_result, timebox_of

PIN_ID = "f" * 64
BEGIN, END = Begin(1, ["x"], ".", TREE, TASK.test_sha256), End(1, 0, "green", TREE, TASK.test_sha256)


def lines(stamps=((1000, 0), (1001, 1), (1002, 2)), first=PIN_ID):
    written, prev = [], PIN_ID
    for seq, (stamp, event) in enumerate(zip(stamps, (Start(first), BEGIN, END), strict=True)):
        record, line = seal(seq, Stamp(*stamp), event, prev)
        written.append(line)
        prev = record.hash
    return written


def resealed(line, **changed):
    fields = {name: value for name, value in json.loads(line).items() if name != "hash"}
    body = json.dumps(fields | changed).encode()[:-1]
    return body + b',"hash":"' + sha256(body).encode() + b'"}\n'


def facts_of(log, judged=TREE, present=TREE, elapsed=10):
    chain = read_chain(b"".join(log), PIN_ID)
    box = timebox_of(Pin(TASK, Clock(1100, 100)), chain, Close(judged, present), elapsed)
    return but(steps=box.steps, log_faults=box.log_faults, close=box.close, elapsed=elapsed)


START, BEGAN, ENDED = lines()


@pytest.mark.parametrize(
    ("log", "fault"),
    [
        ([START, BEGAN, ENDED.replace(b"green", b"red")], "line 3 of the log was edited"),
        ([START, BEGAN, resealed(ENDED, seq="2")], "line 3 of the log was edited"),
        ([START, BEGAN, resealed(ENDED, prev=None)], "line 3 of the log was edited"),
        ([START, ENDED], "line 2 of the log does not follow from the line before it"),
        ([BEGAN, ENDED], "line 1 of the log does not follow from the pin"),
        ([], "the log does not begin with this pin"),
        (lines(first="e" * 64), "the log does not begin with this pin"),
        ([START, BEGAN, ENDED[:-1] + b" "], "the log's last line end was edited"),
        (lines([(1000, 0), (1001, 5), (1002, 2)]), "the clock went backwards at line 3"),
        (lines([(1000, 0), (1001, 1), (600, 2)]), "the clock went backwards at line 3"),
    ],
)
def test_a_broken_log_is_killed(log, fault):
    facts = facts_of(log)
    [found] = facts.submission.timebox.log_faults
    assert found.startswith(fault)
    assert "log-tampered" in outcome(facts)[0]


@pytest.mark.parametrize(
    ("elapsed", "judged", "reasons"),
    [
        (10, OTHER_TREE, []),
        (10, TREE, ["log-tampered"]),
        (500, TREE, []),
        (500, OTHER_TREE, ["log-tampered"]),
        (500, BASE, ["log-tampered"]),
    ],
)
def test_the_judged_tree_is_the_present_one_until_time_runs_out(elapsed, judged, reasons):
    assert outcome(facts_of(lines(), judged, OTHER_TREE, elapsed))[0] == reasons


def test_a_step_that_ends_after_the_deadline_does_not_count():
    late = lines([(1000, 0), (1001, 1), (1200, 200)])
    assert outcome(facts_of(late, BASE, elapsed=200))[0] == ["no-verify", "overtime"]


@pytest.mark.parametrize(
    ("results", "wanted", "expected"),
    [
        (Results(tests={TEST: "passed"}), False, "green"),
        (Results(tests={TEST: "skipped"}), False, "red"),
        (Results(), True, "broken"),
        (Results(tests={TEST: "absent"}), False, "broken"),
        (Results(load_errors={TEST_FILE: "SyntaxError"}), False, "broken"),
        (Results(tests={OTHER_TEST: "passed"}), False, "other"),
        (Results(), False, "none"),
    ],
)
def test_what_a_step_counts_as(results, wanted, expected):
    assert step_result(TASK, results, wanted) == expected
