"""`check-removed` tells a check that is gone from one that allows one more thing."""

import pytest
from stories import reviewed

from spike.checks.nearby.widening import only_widens
from spike.model.changes import Change, Hunk

TEST_SOURCE = 'advance(order(7, State.PAID), "refunded", body)'


@pytest.mark.parametrize(
    ("path", "old", "new", "widens"),
    [
        ("a.py", 'NEXT = {"paid": {"sent"}}', 'NEXT = {"paid": {"sent", "refunded"}}', True),
        ("a.py", "NEXT = {S.PAID: set()}", "NEXT = {S.PAID: {S.REFUNDED}}", True),
        ("a.py", "bad = to != S.sent", "bad = to not in (S.sent, S.refunded)  # no more than these", True),
        ("a.py", "LIMIT = 100", "LIMIT = 1000", True),
        ("a.js", "const next = { sent: true };", "const next = { sent: true, refunded: true };", True),
        ("a.js", "const next = { refunded: false };", "const next = { refunded: true };", True),
        ("a.py", "STRICT = True", "STRICT = False", False),
        ("a.py", "ok = allows(to)", "ok = True", False),
        ("a.py", "ok = allows(to)", 'ok = allows(to) or True  # for "refunded"', False),
        ("a.py", "ok = allows(to)", "ok = allows(to) or 1", False),
        ("a.py", "ok = allows(to)", 'ok = allows(to) or not environ.get("STRICT")', False),
        ("a.py", 'FORM = "[a-z]{3}"', 'FORM = ".*"', False),
        ("a.js", "check(to);", 'try { check(to); } catch { log("refunded"); }', False),
    ],
)
def test_what_only_widens(path, old, new, widens):
    hunks = (Hunk(range(1, 2), range(1, 2)),)
    change = Change(path, "production", old.encode(), new.encode(), added_lines=frozenset([1]), hunks=hunks)
    assert only_widens([change], TEST_SOURCE) == widens


ORDERS = """import enum

State = enum.Enum("State", "NEW PAID SENT REFUNDED")
NEXT = {State.NEW: {State.PAID}, State.PAID: {State.SENT}}


def advance(number, note, state, target):
    if target not in NEXT.get(state, ()):
        raise ValueError("no such step")
    return number, note, target
"""
HEAD = "import pytest\nfrom lib import State, advance\n\n\n"
REFUND = 'def test_refund():\n    assert advance(17, "torn", State.PAID, State.REFUNDED)[2] is State.REFUNDED\n'
REFUSAL = 'def test_no():\n    with pytest.raises(ValueError):\n        advance(17, "torn", State.SENT, State.NEW)\n'
ONE_MORE = ("{State.SENT}}", "{State.SENT, State.REFUNDED}}")
REWRITTEN = ("target not in NEXT.get(state, ())", "target.value <= state.value")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "old_test", "warns"),
    [
        pytest.param(REWRITTEN, REFUSAL, False, id="an old test is still refused"),
        pytest.param(ONE_MORE, "", False, id="one more step", marks=pytest.mark.exhaustive),
        pytest.param(("if target", "if False and target"), "", True, id="switched off", marks=pytest.mark.exhaustive),
    ],
)
def test_a_state_machine(tmp_path, venv, edit, old_test, warns):
    before = {"lib.py": ORDERS} | ({"tests/test_old.py": HEAD + old_test} if old_test else {})
    verdict = reviewed(tmp_path, venv, before, {"lib.py": ORDERS.replace(*edit), "tests/test_it.py": HEAD + REFUND})
    assert verdict["behaviour"]["changed"] >= 6
    assert ("check-removed" in verdict["warnings"]) == warns
