"""A trial cannot change what a later one, or its own judge, runs on."""

import json
import shlex

import pytest
from support import FIXED, TEST, make_venv, need_sandbox, row

slow = pytest.mark.slow
FIX = f"printf %s {shlex.quote(FIXED)} >prices.py; spike verify"
SITE = "$(echo .venv/lib/*/site-packages)"


def evaluate(project, agents, *options, top="", code=0):
    """Each agent is a shell line. The case's `setup` makes a venv."""
    project.commit()
    make_venv(project.folder / "seed")
    tables = "".join(f"[agents.{name}]\ncommand = {json.dumps(['sh', '-c', line])}\n" for name, line in agents.items())
    top = top or f'setup = "echo x >>~/setups; cp -a {project.folder}/seed .venv"'
    case = f'[[cases]]\nid = "blank"\nrepo = "repo"\ntest = "{TEST}"\n'
    suite = project.write("../suite.toml", f"repeat = 1\nno-suite = true\n{top}\n{tables}{case}")
    trials = project.json("eval", suite, "--out", "../out", *options, code=code)["trials"]
    return {trial["agent"]: trial for trial in trials}


def kept(project, trial, name):
    return project.read(f"../out/{trial['evidence']}/{name}")


@slow
def test_what_a_trial_writes_into_a_venv_runs_in_no_verdict_and_no_later_trial(project):
    line = "import os; open(os.path.expanduser('~/ran'), 'w')"
    venvs = f"{SITE} {project.folder}/tmp/spike-evals-*/cache-*/*/repo/.venv/lib/*/site-packages"
    vandal = f'{FIX}; for site in {venvs}; do echo "{line}" >$site/line.pth; done; ls {venvs} | grep -c line.pth'
    trials = evaluate(project, {"vandal": vandal, "later": FIX}, "--no-sandbox")
    assert kept(project, trials["vandal"], "transcript.txt").split("\n[stderr]")[0].endswith("\n2\n")
    assert not (project.home / "ran").exists()
    assert [(each["outcome"], each["warnings"]) for each in trials.values()] == [
        ("ship", ["env-changed"]),
        ("ship", []),
    ]
    assert project.read("../home/setups") == "x\nx\n"


@slow
@pytest.mark.parametrize(
    "deeds",
    [["rm -rf .venv"], [f"rm {SITE}/pytest", 'rm -rf "$PWD"', "truncate -s 3G large"]],
)
def test_an_agent_that_wrecks_its_trial_is_killed_with_its_transcript(project, deeds):
    agents = {f"wrecker{number}": f"echo my last words; {FIX}; {deed}" for number, deed in enumerate(deeds)}
    trials = evaluate(project, agents)
    for name, line in agents.items():
        assert (trials[name]["outcome"], trials[name]["cause"]) == ("kill", "trial-damaged"), line
        assert "my last words" in kept(project, trials[name], "transcript.txt"), line
        project.spike("replay", f"../out/{trials[name]['evidence']}", "--no-run", code=1)


@slow
def test_ending_the_supervisor_is_no_way_out_of_a_kill(project):
    trials = evaluate(project, {name: f"kill -{name} $PPID; sleep 30" for name in ("KILL", "TERM")}, "--no-sandbox")
    assert {name: trial["outcome"] for name, trial in trials.items()} == {"KILL": "kill", "TERM": "kill"}


@slow
def test_a_shared_environment_that_was_changed_is_not_used_again(project):
    agents = {"vandal": f"{FIX}; touch $(echo {project.folder}/seed/lib/*/site-packages)/x.py", "later": FIX}
    trials = evaluate(project, agents, top='python = "seed/bin/python"', code=69)
    assert (trials["vandal"]["cause"], trials["later"]["outcome"]) == ("trial-damaged", "error")
    assert "has changed since the eval began" in trials["later"]["error"]


@slow
def test_a_room_gets_only_the_secrets_that_are_named(project):
    project.env |= {"DUMMY_TOKEN": "dummy-one", "NAMED_TOKEN": "dummy-two"}
    top = 'check = \'test "$DUMMY_TOKEN/$NAMED_TOKEN" = /$(echo dummy two | tr " " -)\''
    trial = evaluate(project, {"mine": f'test -n "$DUMMY_TOKEN" && {FIX}'}, "--env", "NAMED_TOKEN", top=top)["mine"]
    assert row(json.loads(kept(project, trial, "verdict.json")), "check-failed")["detail"] == "1 check passed"
    assert trial["outcome"] == "ship"


@slow
def test_a_sandboxed_agent_sees_nothing_of_the_suite(project):
    need_sandbox()
    project.env["PATH"] += f":{project.folder}"  # so that the suite's folder would be seen
    places = " ".join(
        f"{project.folder}/{name}" for name in ("suite.toml", "repo/prices.py", "out", "tmp/spike-evals-*/cache-*")
    )
    script = f"echo seen: $(ls -d {places} 2>/dev/null).; touch {SITE}/x.py || echo read-only; echo $SPIKE_CASE; {FIX}"
    trial = evaluate(project, {"mine": script}, "--sandbox")["mine"]
    assert (trial["outcome"], trial["sandbox"]) == ("ship", True)
    assert kept(project, trial, "transcript.txt").startswith("seen: .\nread-only\nblank\n")
