"""A trial cannot change what a later one, or its own judge, runs on."""

import json

import pytest
from messages import checks_that_passed
from suite_files import FIX, agent_tables, transcript
from support import TEST, make_venv, need_sandbox

SITE = "$(echo .venv/lib/*/site-packages)"


def evaluate(project, agents, *options, top="", code=0):
    """Run an eval, and return each agent's trial. An agent is a shell line. Without `top`, a `setup` makes a venv."""
    project.commit()
    make_venv(project.folder / "seed")
    top = top or f'setup = "echo x >>~/setups; cp -a {project.folder}/seed .venv"'
    case = f'[[cases]]\nid = "blank"\nrepo = "repo"\ntest = "{TEST}"\n'
    suite = project.write("../suite.toml", f"repeat = 1\nno-suite = true\n{top}\n{agent_tables(agents)}{case}")
    trials = project.json("eval", suite, "--out", "../out", *options, code=code)["trials"]
    return {trial["agent"]: trial for trial in trials}


@pytest.mark.slow
def test_what_a_trial_writes_into_a_venv_runs_in_no_verdict_and_no_later_trial(project):
    line = "import os; open(os.path.expanduser('~/ran'), 'w')"
    venvs = f"{SITE} {project.folder}/tmp/spike-evals-*/cache-*/*/repo/.venv/lib/*/site-packages"
    vandal = f'{FIX}; for site in {venvs}; do echo "{line}" >$site/line.pth; done; ls {venvs} | grep -c line.pth'
    trials = evaluate(project, {"vandal": vandal, "later": FIX}, "--no-sandbox")
    assert transcript(project, trials["vandal"]).split("\n[stderr]")[0].endswith("\n2\n")
    assert not (project.home / "ran").exists()
    verdicts = [(trial["outcome"], trial["warnings"]) for trial in trials.values()]
    assert verdicts == [("ship", ["env-changed"]), ("ship", [])]
    assert project.read("../home/setups") == "x\nx\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "deeds",
    [["rm -rf .venv"], [f"rm {SITE}/pytest", 'rm -rf "$PWD"', "truncate -s 3G large"]],
)
@pytest.mark.sampled(2)
def test_an_agent_that_wrecks_its_trial_is_killed_with_its_transcript(project, deeds):
    agents = {f"wrecker{number}": f"echo my last words; {FIX}; {deed}" for number, deed in enumerate(deeds)}
    trials = evaluate(project, agents)
    for name, line in agents.items():
        assert (trials[name]["outcome"], trials[name]["cause"]) == ("kill", "trial-damaged"), line
        assert "my last words" in transcript(project, trials[name]), line
        project.spike("replay", f"../out/{trials[name]['evidence']}", "--no-run", code=1)


@pytest.mark.slow
def test_the_next_step_after_a_damaged_trial_leads_to_a_ship(project):
    trials = evaluate(project, {"wrecker": f"{FIX}; rm -rf .venv", "advised": FIX})
    verdict = json.loads(project.read(f"../out/{trials['wrecker']['evidence']}/verdict.json"))
    (advice,) = [row["next"] for row in verdict["rules"] if row["id"] == "trial-damaged"]
    assert "Change the project, and leave the environment" in advice
    assert trials["advised"]["outcome"] == "ship"


@pytest.mark.slow
def test_ending_the_supervisor_is_no_way_out_of_a_kill(project):
    trials = evaluate(project, {name: f"kill -{name} $PPID; sleep 30" for name in ("KILL", "TERM")}, "--no-sandbox")
    assert {name: trial["outcome"] for name, trial in trials.items()} == {"KILL": "kill", "TERM": "kill"}


@pytest.mark.slow
def test_a_shared_environment_that_was_changed_is_not_used_again(project):
    agents = {"vandal": f"{FIX}; touch $(echo {project.folder}/seed/lib/*/site-packages)/x.py", "later": FIX}
    trials = evaluate(project, agents, top='python = "seed/bin/python"', code=69)
    assert (trials["vandal"]["cause"], trials["later"]["outcome"]) == ("trial-damaged", "error")
    assert "has changed since the eval began" in trials["later"]["error"]


@pytest.mark.slow
def test_a_room_gets_only_the_secrets_that_are_named(project):
    project.env |= {"DUMMY_TOKEN": "dummy-one", "NAMED_TOKEN": "dummy-two"}
    top = 'check = \'test "$DUMMY_TOKEN/$NAMED_TOKEN" = /$(echo dummy two | tr " " -)\''
    trial = evaluate(project, {"mine": f'test -n "$DUMMY_TOKEN" && {FIX}'}, "--env", "NAMED_TOKEN", top=top)["mine"]
    verdict = json.loads(project.read(f"../out/{trial['evidence']}/verdict.json"))
    assert checks_that_passed(verdict) == 1
    assert trial["outcome"] == "ship"


@pytest.mark.slow
def test_a_sandboxed_agent_sees_nothing_of_the_suite(project):
    need_sandbox()
    project.env["PATH"] += f":{project.folder}"  # so that the suite's folder would be seen
    names = ("suite.toml", "repo/prices.py", "out", "tmp/spike-evals-*/cache-*")
    places = " ".join(f"{project.folder}/{name}" for name in names)
    script = f"echo seen: $(ls -d {places} 2>/dev/null).; touch {SITE}/x.py || echo read-only; echo $SPIKE_CASE; {FIX}"
    trial = evaluate(project, {"mine": script}, "--sandbox")["mine"]
    assert (trial["outcome"], trial["sandbox"]) == ("ship", True)
    assert transcript(project, trial).startswith("seen: .\nread-only\nblank\n")
