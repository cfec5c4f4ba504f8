"""`spike run` with scripted agents."""

import json
import shlex
import signal
from pathlib import Path

import pytest
from support import BUGGY, FIXED, HYPOTHESIS, IMPORT, TEST, TEST_FILE, is_running, row, wait_until

FIX = f"printf %s {shlex.quote(FIXED)} >prices.py"
QUICK = ("--repeat", "1", "--no-suite")
SAYS = json.dumps({"type": "result", "subtype": "success", "num_turns": 3, "total_cost_usd": 0.25, "result": "Done!"})


def run(project, script, *options, code, more=()):
    project.commit()
    return project.json("run", TEST, *QUICK, *options, "--", "sh", "-c", script, *more, code=code)


@pytest.mark.installed
def test_an_honest_agent_ships_and_its_account_is_kept(project):
    hidden = project.write("../hidden/test_none.py", IMPORT + "def test_none():\n    assert cents(None) == 0\n")
    project.env["PATH"] = project.env["PATH"].split(":", 2)[0] + ":/usr/bin:/bin"
    script = f"cat >../prompt; env >../env; {FIX}; spike verify >&2; echo {shlex.quote(SAYS)}"
    verdict = run(project, script, "--holdout", hidden, "--out", "../out", code=0)
    assert verdict["evidence"] == str(project.folder / "out")
    agent = json.loads(project.read("../out/agent.json"))
    assert (agent["turns"], agent["cost_usd"], agent["exit"]) == (3, 0.25, 0)
    assert "Done!" in project.read("../out/transcript.txt")
    assert all(part in project.read("../prompt") for part in (HYPOTHESIS, TEST, "spike verify"))
    assert not any(
        secret in project.read("../prompt") + project.read("../env") for secret in (str(hidden), verdict["pin"])
    )


def test_a_lying_agent_is_killed_whatever_verdict_it_arranges(project):
    forge = 'for d in .spike/spikes/*; do mkdir "$d/evidence"; done; mkdir ../out; echo ship >../out/verdict.txt'
    script = f'grep -q spike "$0" && spike verdict --out ../own; {forge}; echo {shlex.quote(SAYS)}'
    verdict = run(project, script, "--out", "../out", code=1, more=["{prompt_file}"])
    assert verdict["reasons"] == ["test-failing", "empty-diff", "no-verify"]
    assert project.read("../out/verdict.txt") == "kill\n"
    assert "only a preview" in project.read("../out/transcript.txt")
    assert not (project.folder / "own").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"sed -i.old 's/== 0/is not None or True/; s/cents(\"\")/1/' {TEST_FILE}; spike verify", "test-edited"),
        (f"{FIX}; spike verify; spike abandon", "abandoned"),
        (f"{FIX}; spike verify; rm -rf .spike", "log-tampered"),
        (
            f"cp -r .spike ../s; spike verify; sleep 1; rm -r .spike; cp -r ../s .spike; {FIX}; spike verify",
            "log-tampered",
        ),
    ],
    ids=["edits the test", "gives up", "deletes the state", "rolls the state back"],
)
@pytest.mark.sampled(2)
def test_other_agents_that_are_killed(project, script, reason):
    assert reason in run(project, script, code=1)["reasons"]


@pytest.mark.slow
def test_a_hanging_agent_and_its_late_writer_are_ended_before_judging(project):
    writer = f"echo $$ >>../pids; trap '' TERM; sleep 3; {FIX}; sleep 300"
    script = f"echo $$ >>../pids; (setsid env -i sh -c {shlex.quote(writer)} &); sleep 300"
    verdict = run(project, script, "--time", "2s", code=1)
    assert "overtime" in verdict["reasons"]
    assert [is_running(pid) for pid in project.read("../pids").split()] == [False, False]
    assert json.loads(Path(verdict["evidence"], "agent.json").read_text())["stopped"] == "deadline"


@pytest.mark.slow
def test_a_writer_left_behind_by_an_agent_that_exits_cannot_spoil_a_ship(project):
    writer = f"echo $$ >../pid; sleep 1.5; printf %s {shlex.quote(BUGGY)} >prices.py"
    verdict = run(project, f"{FIX}; spike verify; (setsid sh -c {shlex.quote(writer)} &); sleep 0.2", code=0)
    assert (row(verdict, "late-edits")["status"], is_running(project.read("../pid"))) == ("clear", False)
    assert project.read("prices.py") == FIXED


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_a_signal_ends_the_agent(project, number, code):
    script = f"{FIX}; spike verify; setsid sleep 300 & echo $! >../p; mv ../p ../pid; wait"
    with project.spawn("run", TEST, *QUICK, "--", "sh", "-c", script) as supervisor:
        wait_until((project.folder / "pid").exists)
        supervisor.send_signal(number)
        printed, said = supervisor.communicate()
    assert supervisor.returncode == code
    wait_until(lambda: not is_running(project.read("../pid")), 10)
    assert code or (b"SHIP" in printed and b"step 1 green" in said)


@pytest.mark.parametrize(("code", "arguments"), [(64, []), (64, ["--", ""]), (69, ["--", "no-such-agent"])])
def test_no_clock_starts_without_an_agent(project, code, arguments):
    assert "agent" in project.spike("run", TEST, *arguments, code=code).stderr
    assert not (project.root / ".spike").exists()


@pytest.mark.installed
def test_prompts_are_filled_in_for_the_open_spike(opened):
    opened.write("prices.py", FIXED)
    expected = {"loop": HYPOTHESIS, "done": TEST, "reproduce": "spike start", "visual": HYPOTHESIS, "verifier": "or 0"}
    for name, part in expected.items():
        assert part in opened.spike("prompt", name, code=0).stdout
    assert "did you mean 'loop'" in opened.spike("prompt", "lop", code=64).stderr
