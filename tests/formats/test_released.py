"""What a release left behind goes on under this code. The release itself writes it, taken from git history."""

import json
import shlex
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import FIXED, REPO, TEST, need, wait_until

RELEASES = ["950beef"]


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    """The command of that release."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", request.param, "spike", "templates"], cwd=REPO, capture_output=True)
    need(archive.returncode == 0, f"the history with commit {request.param}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    site = next(folder.glob("venv/lib/python*/site-packages"))
    (site / "released.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n")
    python = [str(folder / "venv/bin/python"), "-P"]
    where = subprocess.check_output([*python, "-c", "import spike; print(spike.__file__)"], text=True)
    assert where.startswith(str(folder))
    return [*python, "-m", "spike"]


@pytest.mark.slow
def test_an_open_spike_goes_on_to_its_verdict(released, project):
    project.commit()
    pin = json.loads(project.run(*released, "start", TEST, "--repeat", "1", "--json", code=0).stdout)["pin"]
    project.run(*released, "verify", code=1)
    assert project.edit(FIXED).returncode == 0
    assert (project.json("status")["steps"], project.json("status")["pin"]) == (2, pin)
    verdict = project.ships("--pin", pin)
    assert verdict["warnings"] == []
    assert project.json("replay", verdict["evidence"], "--current-rules")["dispute"] is None


@pytest.mark.slow
def test_a_closed_spike_is_listed_and_its_bundle_replays_reports_and_tags(released, project):
    project.commit()
    project.run(*released, "start", TEST, "--repeat", "1", code=0)
    project.write("prices.py", FIXED)
    project.run(*released, "verify", code=0)
    then = json.loads(project.run(*released, "verdict", "--json", code=0).stdout)
    then["rules"] = [row | {"details": [], "inconclusive": False} for row in then["rules"]]
    assert then.items() <= project.ships().items()
    assert [spike["verdict"] for spike in project.json("list")["spikes"]] == ["ship"]
    replayed = project.json("replay", then["evidence"], "--repo", ".")
    assert (replayed["ran"], replayed["dispute"], replayed["current"]["verdict"]) == (True, None, "ship")
    assert "SHIP" in project.json("report", then["evidence"], "--markdown")["report"]
    assert project.json("tag")["action"] == "created"


@pytest.mark.slow
def test_a_half_run_eval_resumes(released, project):
    project.commit()
    fix = f"printf %s {shlex.quote(FIXED)} >prices.py; spike verify"
    project.write("../agent.sh", f"echo >>~/runs; if [ $(wc -l <~/runs) = 2 ]; then sleep 600; fi; {fix}")
    agent, case = '[agents.mine]\ncommand = ["sh", "agent.sh"]\n', f'id = "c"\nrepo = "repo"\ntest = "{TEST}"\n'
    suite = project.write("../suite.toml", f"trials = 2\nrepeat = 1\n{agent}[[cases]]\n{case}")
    runs, arguments = project.home / "runs", ["eval", suite, "--out", project.folder / "out"]
    with subprocess.Popen([*released, *arguments], cwd=project.root, env=project.env) as running:
        try:
            wait_until(lambda: runs.exists() and runs.read_text() == "\n\n")
        finally:
            running.send_signal(signal.SIGINT)
    first = Path(project.folder, "out/trials/mine/c/1/evidence/pin.json").read_bytes()
    assert [trial["outcome"] for trial in project.json(*arguments)["trials"]] == ["ship", "ship"]
    assert runs.read_text() == "\n\n\n"
    assert Path(project.folder, "out/trials/mine/c/1/evidence/pin.json").read_bytes() == first
