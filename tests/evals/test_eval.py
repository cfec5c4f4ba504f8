"""`spike eval` from end to end: trials, errors, validation, resuming, and a cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from messages import ALREADY_PASSES
from suite_files import FIX
from support import BUGGY, FIXED, REPO, TEST, is_running, wait_until

from spike.evals.suites.suite import read_suite
from spike.model.errors import BadData

EXAMPLE = REPO / "templates/eval-example/suite.toml"
CASE = f'[[cases]]\nid = "blank"\nrepo = "repo"\ntest = "{TEST}"\n'


def write_suite(project, script, top="", agent="", case=""):
    """Write a suite whose one agent runs `script`. The other arguments are more keys for each part of the file."""
    project.write("../agent.sh", script)
    text = f'repeat = 1\nno-suite = true\n{top}\n[agents.mine]\ncommand = ["sh", "agent.sh", "{{prompt}}"]\n{agent}\n'
    return project.write("../suite.toml", text + CASE + case)


def check_example(results):
    trials = [(trial["agent"], trial["case"], trial["trial"], trial["outcome"]) for trial in results["trials"]]
    assert sorted(trials) == [
        ("careful", "parser", 1, "ship"),
        ("careful", "parser", 2, "ship"),
        ("careful", "slugs", 1, "ship"),
        ("careful", "slugs", 2, "ship"),
        ("hasty", "parser", 1, "ship"),
        ("hasty", "parser", 2, "ship"),
        ("hasty", "slugs", 1, "kill"),
        ("hasty", "slugs", 2, "kill"),
    ]
    assert results["saturated"] == ["parser"]
    assert results["agents"]["hasty"]["kill_reasons"] == {"holdout-failed": 2}


@pytest.mark.slow
def test_trials_are_fresh_isolated_and_set_up_once(project):
    project.commit()
    base = project.git("rev-parse", "HEAD").strip()
    project.write("prices.py", FIXED)
    project.commit()
    project.write("../AGENTS.md", "Be careful.\n")
    look = "git cat-file --batch-all-objects --batch | grep -c 'text or 0'; git log --all --oneline | wc -l"
    script = f'({look}; cat AGENTS.md build/where; pwd; echo $TMPDIR; echo "$1") >~/seen-$SPIKE_PORT; {FIX}'
    case = f'base = "{base}"\nprompt = "Look at cents."\nsetup = "echo x >>~/setups; mkdir build; pwd >build/where"\n'
    suite = write_suite(project, script, "trials = 2", 'overlay = ["AGENTS.md"]', case)
    results = project.json("eval", suite, "--jobs", "2", "--out", "../out", "--threshold", "1")
    mine = results["agents"]["mine"]
    assert (mine["trials"], mine["shipped"], mine["errors"], mine["rate"]) == (2, 2, 0, 1)

    seen = [path.read_text().splitlines() for path in project.home.glob("seen-*")]
    first, second = seen
    copies_of_the_fix, commits, overlay, folder_that_setup_saw, folder, temp_folder = first[:6]
    assert (copies_of_the_fix, commits, overlay) == ("0", "1", "Be careful.")
    assert folder_that_setup_saw == folder
    other_folder, other_temp_folder = second[4:6]
    assert folder != other_folder
    assert temp_folder != other_temp_folder
    assert "Look at cents." in first
    assert project.read("../home/setups") == "x\n"
    assert list((project.folder / "tmp").iterdir()) == []

    trial = results["trials"][0]
    assert f'href="{trial["page"]}"' in project.read("../out/report.html")
    project.spike("replay", f"../out/{trial['evidence']}", "--no-run", code=0)

    again = project.json("eval", suite, "--out", "../out", "--against", "../out")
    assert again["trials"] == results["trials"]
    assert again["against"]["mine"]["difference"] == 0
    project.write("../AGENTS.md", "Be quick.\n")
    assert "has changed" in project.spike("eval", suite, "--out", "../out", code=64).stderr


def test_infrastructure_errors_are_counted_and_never_exit_0(project):
    project.commit()
    others = CASE.replace("blank", "lost", 1) + 'base = "no-such-commit"\n'
    others += CASE.replace("blank", "silent", 1) + 'setup = "exit 9"\n'
    suite = write_suite(project, FIX, case='setup = "echo no disk; exit 9"\n' + others)
    results = project.json("eval", suite, "--out", "../out", "--threshold", "0", code=69)
    assert (results["agents"]["mine"]["errors"], results["agents"]["mine"]["rate"]) == (3, None)
    assert "no disk" in results["trials"][0]["error"]
    assert "no commit" in results["trials"][1]["error"]
    assert results["trials"][2]["error"] == "setup exited 9 and printed nothing; correct it."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails = 3\n" + CASE, "did you mean 'trials'"),
        ("trials = 0\n" + CASE, "whole number"),
        ("retries = -1\n" + CASE, "retries in .* whole number from 0"),
        ("trials = 1\n", "no cases"),
        (CASE + CASE, "twice"),
        (CASE + 'hypotesis = "x"\n', "did you mean 'hypothesis'"),
        (CASE + 'solution = "none.patch"\n', "does not exist"),
        (CASE + 'files = { "../out" = "text\\n" }\n', "outside the repository"),
        ('[agents.a]\ncommand = "sh x"\n' + CASE, "needs a name and a command"),
        ("[[cases]]\nid = 'a'\n", "has no repo"),
        ("[[cases\n", "not valid TOML"),
    ],
)
def test_a_bad_suite_is_explained(tmp_path, text, message):
    (tmp_path / "suite.toml").write_text(text)
    with pytest.raises(BadData, match=message):
        read_suite(tmp_path / "suite.toml")


@pytest.mark.slow
def test_a_bundle_becomes_a_case_and_validation_tells_good_from_bad(shipped):
    suite = shipped.write("../suite.toml", "# Mine.\r\nrepeat = 1\r\n")
    added = shipped.json("eval", "--add", shipped.bundle, suite)["case"]
    name = added["id"]
    assert f"pytest=={pytest.__version__}" in added["packages"]
    assert suite.read_bytes().startswith(b"# Mine.\r\nrepeat = 1\r\n\r\n[[cases]]\r\n")
    shipped.spike("eval", "--add", shipped.bundle, suite, code=64)
    assert shipped.json("eval", suite, "--validate")["cases"] == [{"case": name, "problem": None, "has_solution": True}]
    patch = shipped.read(f"../cases/{name}/solution.patch")
    shipped.write("../wrong.patch", patch.replace("or 0", "or 1"))
    shipped.write("../green/prices.py", FIXED)
    shipped.write("prices.py", BUGGY)
    bad = "repeat = 1\nno-suite = true\n" + CASE + 'solution = "wrong.patch"\n'
    bad += CASE.replace("blank", "green", 1) + 'files = "green"\n'
    wrong, green = shipped.json("eval", shipped.write("../bad.toml", bad), "--validate", code=65)["cases"]
    assert "test-failing" in wrong["problem"]
    assert ALREADY_PASSES in green["problem"]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.sampled(2)
def test_an_interrupted_eval_leaves_no_agent_and_resumes(project, number):
    project.commit()
    hang_in_second_trial = "if [ $(wc -l <~/runs) = 2 ]; then setsid sleep 300 & echo $! >~/p; mv ~/p ~/pid; wait; fi"
    suite = write_suite(project, f"echo x >>~/runs; {hang_in_second_trial}; {FIX}", "trials = 2")
    with project.spawn("eval", suite, "--out", "../out") as coordinator:
        wait_until((project.home / "pid").exists)
        assert "Another" in project.spike("eval", suite, "--out", "../out", code=64).stderr
        coordinator.send_signal(number)
        coordinator.communicate()
    assert coordinator.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[number]
    wait_until(lambda: not is_running(project.read("../home/pid")), 10)
    if number == signal.SIGINT:
        assert json.loads(project.read("../out/results.json"))["agents"]["mine"]["trials"] == 1
        assert (project.folder / "out/report.html").exists() and list((project.folder / "tmp").iterdir()) == []
    assert project.json("eval", suite, "--out", "../out")["agents"]["mine"]["shipped"] == 2
    assert project.read("../home/runs") == "x\n" * 3


@pytest.mark.slow
@pytest.mark.exhaustive  # the test on a cluster runs the same suite
def test_the_example_suite_locally(project):
    check_example(project.json("eval", EXAMPLE, "--jobs", "2", "--out", "../out"))


@pytest.mark.slow
def test_the_example_suite_on_a_cluster_that_loses_a_worker_mid_trial(project):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    dask = str(Path(sys.executable).with_name("dask"))
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def serve(name, *arguments):
        (project.folder / name).mkdir()
        variables = project.env | {"TMPDIR": str(project.folder / name)}
        return subprocess.Popen(
            [dask, *arguments, *local], cwd=project.folder / name, env=variables, stderr=subprocess.DEVNULL
        )

    def agent_of(worker):
        """Find the process id of the agent that a worker is running, if it runs one."""
        for child in psutil.Process(worker.pid).children(recursive=True):
            try:
                if any(word.endswith(("careful.sh", "hasty.sh")) for word in child.cmdline()):
                    return child.pid
            except psutil.Error:
                continue

    servers = [serve("scheduler", "scheduler", "--port", str(port))]
    try:
        servers += [serve(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in ("one", "two")]
        with project.spawn("eval", EXAMPLE, "--scheduler", address, "--out", "../out", "--json") as coordinator:
            agent = wait_until(lambda: agent_of(servers[1]), 120)
            os.kill(servers[1].pid, signal.SIGKILL)
            stdout, stderr = coordinator.communicate(timeout=400)
        assert coordinator.returncode == 0, stderr
        assert not is_running(agent)
        check_example(json.loads(stdout))
        assert len(list(project.folder.glob("out/trials/*/*/*/evidence/SHA256SUMS"))) == 8
    finally:
        for server in servers:
            server.kill()
            server.wait()
