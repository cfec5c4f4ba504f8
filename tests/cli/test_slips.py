"""A newcomer's slips cost nothing, and the reply says what to do."""

import os
import pty
import subprocess
import termios

import pytest
from support import FIXED, SPIKE, TEST, row


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("verify", TEST), "is a test, not a command"),
        (("run", "--", "my-agent", "{prompt}"), "The test or the agent is missing"),
        (("tag", "https://tracker.invalid/a/b/issues/1"), "--issue URL"),
    ],
)
def test_arguments_in_the_wrong_place(opened, arguments, advice):
    assert advice in opened.spike(*arguments, code=64).stderr
    assert opened.json("status")["steps"] == 0


def test_start_names_its_python_and_a_check_that_cannot_run(project, venv):
    project.commit()
    checks = ("--check", "A=1 ruf check .", "--check", "cd tests && pytest", "--check", "PATH=bin mine")
    started = project.spike("start", TEST, "--repeat", "1", "--no-suite", *checks, code=0)
    assert f"pytest, with {venv}/bin/python" in started.stdout
    assert [line[:24] for line in started.stderr.splitlines() if "check" in line] == ["note: A check needs ruf,"]


def test_a_reason_for_abandoning_is_kept_and_an_id_names_the_evidence(opened):
    name = opened.started["id"]
    assert "no verdict yet" in opened.spike("replay", name, code=64).stderr
    assert row(opened.json("abandon", "<b>it\ncannot"), "abandoned")["detail"].endswith(": <b>it cannot")
    assert "&lt;b&gt;it cannot" in opened.spike("report", name, code=0).stdout
    assert opened.json("replay", name, code=1)["reasons"][-1] == "abandoned"
    assert opened.json("tag", name, "--dry-run")["id"] == name


def test_restore_tells_removed_from_put_back(opened):
    opened.write("prices.py", FIXED)
    opened.write("new.py", "")
    assert "pinned: prices.py\nRemoved, as new since the pin: new.py\n" in opened.spike("restore", code=0).stdout


def test_a_new_file_for_spikes_output_is_not_judged_but_an_old_one_is(opened):
    opened.edit(FIXED)
    opened.run("sh", "-c", f"{SPIKE} verdict --json --out ../out >verdict.json 2>>.gitignore", code=0)
    assert "verdict.json" not in opened.read("../out/code.diff")
    assert "+... Taking a snapshot" in opened.read("../out/code.diff")


@pytest.mark.slow
def test_a_failing_agents_last_words_are_shown(project):
    project.commit()
    agent = ("sh", "-c", "echo No key is set >&2; exit 3")
    assert "  | No key is set\n" in project.spike("run", TEST, "--repeat", "1", "--", *agent, code=1).stderr


def test_an_error_wraps_between_words_on_a_terminal(project):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 50))
    subprocess.run([SPIKE, "status"], cwd=project.root, env=project.env | {"NO_COLOR": "1"}, stderr=terminal)
    shown = os.read(screen, 1000).decode().splitlines()
    os.close(screen)
    os.close(terminal)
    assert shown == ["spike: No spike is open here; start one with", "       `spike start TEST -H HYPOTHESIS`."]
