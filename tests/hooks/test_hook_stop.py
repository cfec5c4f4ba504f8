import json

import pytest
from dialects import CLAUDE, CURSOR
from messages import TIME_IS_UP
from support import BUGGY, COSMETIC, FIXED, make_venv, when_blank

from spike.hooks.install import change_hooks
from spike.session.state import Spike

REGRESSING = "def cents(text):\n    return 0\n"


def wired(project, *options):
    change_hooks("install", "claude", project.root)
    if options:
        project.start(*options)
    return project


def steps(project):
    return Spike.latest(project.root).log.freeze().head.steps


@pytest.mark.slow
def test_lets_go_after_three_blocks_on_one_tree_and_that_is_no_ship(opened):
    wired(opened).write("prices.py", when_blank("open('trace.txt', 'a').write('x')"))
    reasons = [CLAUDE.block(opened) for _ in range(4)]
    assert all(reasons[:3]) and "stuck" in reasons[2]
    assert reasons[3] is None and "not a ship" in opened.notice
    assert CLAUDE.block(opened, session="another")
    opened.write("prices.py", COSMETIC)
    assert CLAUDE.block(opened)
    assert "test-failing" in opened.verdict()["reasons"]


@pytest.mark.slow
def test_green_is_not_enough(project):
    wired(project, "--check", "test -f CHANGES").write("prices.py", REGRESSING)
    reason = CLAUDE.block(project)
    assert "regression" in reason and "test_decimal_price" in reason and "check-failed" in reason
    assert len(reason.splitlines()) <= 8


def test_lets_go_once_abandoned_under_a_supervisor(opened):
    with Spike.open(wired(opened).root).supervising():
        opened.spike("abandon")
        assert CLAUDE.block(opened) is None
    assert steps(opened) == 0


@pytest.mark.slow
def test_lets_go_at_the_deadline(project):
    wired(project, "--time", "0.2s", "--no-suite").wait_for_deadline()
    assert CLAUDE.block(project) is None and TIME_IS_UP in project.notice


@pytest.mark.slow
def test_lets_go_when_its_own_step_runs_into_the_deadline(project):
    wired(project, "--time", "5s").write("prices.py", when_blank("time.sleep(600)", before="import time\n"))
    assert CLAUDE.block(project) is None and TIME_IS_UP in project.notice


@pytest.mark.slow
def test_the_last_step_is_spent_only_on_a_ship(project):
    wired(project, "--max-steps", "1")
    for source, rule in ((COSMETIC, "test-failing"), (REGRESSING, "regression")):
        project.write("prices.py", source)
        reason = CLAUDE.block(project)
        assert rule in reason and "1 step left" in reason and "no-verify" not in reason
    project.write("prices.py", FIXED)
    assert CLAUDE.block(project) is None and steps(project) == 1
    project.ships()


@pytest.mark.slow
def test_rationed_steps_are_not_repeated_and_their_end_lets_go(project):
    wired(project, "--max-steps", "3", "--no-suite").edit(COSMETIC)
    assert "2 steps left" in CLAUDE.block(project)
    project.write("prices.py", BUGGY)
    project.verify("true")
    project.verify("true")
    assert CLAUDE.block(project) is None and "steps are used" in project.notice


@pytest.mark.slow
def test_lets_go_when_the_runner_is_gone(project):
    site = make_venv(project.folder / "venv")
    wired(project, "--python", project.folder / "venv")
    (site / "pytest").unlink()
    assert CLAUDE.block(project) is None and "pytest no longer starts" in project.notice


def test_claude_code_is_held_after_leaving_the_repository(opened):
    wired(opened).env["CLAUDE_PROJECT_DIR"] = str(opened.root)
    assert CLAUDE.block(opened, cwd="../home")


def test_a_run_that_the_user_aborted_is_not_restarted(opened):
    payload = CURSOR.payload("stop", opened.root) | {"status": "aborted"}
    assert opened.spike("hook", "cursor", "stop", stdin="\ufeff" + json.dumps(payload), code=0).stdout == ""
