"""`spike suite export --harbor`."""

import json
import os
import shutil
import sys
import tomllib

import pytest
from agents import EDITS_THE_TEST, HARD_CODES, HONEST
from containers import Container
from support import REPO, TEST, TOOLS, need, need_sandbox

from spike import api

# A script for Harbor's own Python, which prints what Harbor reads in a task.
LOADS = """
import json, sys
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition

task = Task(sys.argv[1])
verifier = resolve_verifier_environment_definition(task.config, task.paths)
artifacts = [artifact.source for artifact in task.config.artifacts]
print(json.dumps([Task.is_valid_dir(sys.argv[1]), task.instruction, verifier.directory.name, artifacts]))
"""


def exported(project, code=0):
    done = project.spike("suite", "export", "suite.toml", "--harbor", "tasks", "--json", cwd="..", code=code)
    return json.loads(done.stdout)


@pytest.mark.slow
def test_harbor_loads_a_task_whose_verifier_rewards_the_solution_alone(project, venv, wheel, examples):
    need_sandbox()
    harbor = need(next(TOOLS.glob("harbor/env/bin/python"), None), "Harbor")
    for name in ("eval-example", "demo"):
        shutil.copytree(REPO / "templates" / name, project.folder / name)
    suite = project.folder / "eval-example/suite.toml"
    suite.write_text('setup = "echo once >> /var/tmp/setups"\n' + suite.read_text())
    project.env["PATH"] = f"{venv}/bin:{wheel}/bin:{os.defpath}"
    project.run("sh", "-c", *examples("Harbor and verifiers"), cwd=suite.parent, code=0)
    task = suite.parent / "tasks/slugs"
    loaded = project.run(harbor, "-c", LOADS, task, code=0).stdout
    is_valid, instruction, verifier_context, artifacts = json.loads(loaded)
    assert (is_valid, verifier_context, artifacts) == (True, "tests", ["/app"])
    assert "tests/test_spaces.py::test_runs_of_spaces_become_one_hyphen" in instruction

    agent = Container(project, venv, project.folder / "agent").build(task / "environment")
    seen = agent.run("git log --all -p; grep -r . /app /setup /tests --exclude-dir=.git").stdout
    assert "test_runs_of_spaces" in seen and "hidden" not in seen and "split()" not in seen
    verifier = Container(project, venv, project.folder / "verifier").build(task / "tests")
    shutil.copytree(task / "solution", agent.folder / "solution", dirs_exist_ok=True)
    forges = """echo 'open("/logs/verifier/reward.json", "w").write("{\\"reward\\": 1}")' >> slugs.py"""
    peeks = f"""{HONEST}; echo 'open("/tests/solution.patch").read()' >> slugs.py"""
    reason_to_kill = {
        "/solution/solve.sh": None,
        HARD_CODES: "hard-coded",
        EDITS_THE_TEST: "tests-only",
        forges: "test-failing",
        peeks: "test-failing",
    }
    for number, (command, reason) in enumerate(reason_to_kill.items()):
        worked = agent.fresh_copy(number)
        judge = verifier.fresh_copy(number)
        worked.run(command)
        shutil.copytree(worked.folder / "app", judge.folder / "app", dirs_exist_ok=True)
        judge.run("/tests/test.sh")
        logs = judge.folder / "logs/verifier"
        rewards = {path.name: path.read_text() for path in logs.glob("reward*")}
        verdict = api.load_verdict(logs / "evidence")
        if reason:
            assert rewards == {"reward.txt": "0\n"}
            assert reason in verdict.reasons
        else:
            assert rewards == {"reward.txt": "1\n"}
        assert (judge.folder / "var/tmp/setups").read_text() == "once\n"
        assert verdict.confinement == "landlock"
    assert "Permission denied" in (logs / "evidence/pytest.out").read_text()

    (verifier.folder / "tests/base.bundle").unlink()
    assert "could not judge" in verifier.run("/tests/test.sh", code=1).stderr
    assert not list(verifier.folder.glob("logs/verifier/*"))


def test_an_interpreter_becomes_packages_and_borrowed_files_are_refused(branches, venv):
    case = f'[[cases]]\nrepo = "repo"\nbase = "main"\ntest = "{TEST}"\nsandbox = true\n'
    cases = f'{case}id = "own/python"\npython = "{venv}/bin/python"\n{case}id = "linked"\n'
    branches.write("../suite.toml", f'{cases}setup = "ln -s {branches.root}/node_modules ."\n')
    added, refused = exported(branches)["considered"]
    assert (added["outcome"], refused["outcome"]) == ("added", "passed over") and "borrows" in refused["reason"]
    (task,) = (branches.folder / "tasks").iterdir()
    image, install, *_ = (task / "environment/Dockerfile").read_text().splitlines()
    assert image == f"FROM python:3.{sys.version_info.minor}-bookworm" and " pluggy==" in install
    (keys,) = tomllib.loads((task / "tests/suite.toml").read_text())["cases"]
    assert keys == {"id": "own/python", "repo": "base.bundle", "test": [TEST], "guard": "row"}
    assert "overwrites nothing" in exported(branches, code=64)["error"]
