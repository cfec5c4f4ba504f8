"""There is no Docker, so bubblewrap plays each Dockerfile: its COPY lines, and the RUN lines that download nothing."""

import json
import os
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from agents import EDITS_THE_TEST, HARD_CODES, HONEST
from installing import OFFLINE, PACKAGES, lend_dependencies
from support import REPO, TEST, TOOLS, need, need_sandbox

from spike import api

LOADS = """
import json, sys
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition

task = Task(sys.argv[1])
verifier = resolve_verifier_environment_definition(task.config, task.paths)
artifacts = [each.source for each in task.config.artifacts]
print(json.dumps([Task.is_valid_dir(sys.argv[1]), task.instruction, verifier.directory.name, artifacts]))
"""


class Container:
    """Its own /app, /tests and so on lie in `folder`. It sees no other file of the task or the suite."""

    def __init__(self, user, venv, folder):
        self.user, self.folder, self.cwd = user, folder, "/"
        self.system = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, PACKAGES, str(venv)]
        self.path = f"{venv}/bin:{os.defpath}"
        for name in ("app", "tests", "setup", "solution", "opt", "logs/verifier", "var/tmp"):
            (folder / name).mkdir(parents=True, exist_ok=True)

    def run(self, command, code=0):
        lent = [word for path in self.system for word in ("--ro-bind-try", path, path)]
        own = [word for path in self.folder.iterdir() for word in ("--bind", path, f"/{path.name}")]
        walls = ["--unshare-all", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", self.cwd]
        walls += ["--unshare-user", "--disable-userns"]  # as Docker does
        variables = ["env", "-i", f"PATH={self.path}", "HOME=/tmp"]
        return self.user.run("bwrap", *walls, *own, *lent, *variables, "sh", "-c", command, code=code)

    def build(self, context):
        for word, _, rest in (line.partition(" ") for line in (context / "Dockerfile").read_text().splitlines()):
            if word == "COPY":
                *sources, target = rest.split()
                for source in (context / name for name in sources):
                    inside = self.folder / target.strip("/")
                    shutil.copytree(source, inside, dirs_exist_ok=True) if source.is_dir() else shutil.copy(
                        source, inside
                    )
            elif word == "WORKDIR":
                self.cwd = rest
            elif word == "RUN" and "/opt/spike" in rest:
                self._install_spike()
            elif word == "RUN" and " install " not in rest:
                self.run(rest)
        return self

    def _install_spike(self):
        self.user.run(sys.executable, "-m", "venv", "--without-pip", self.folder / "opt/spike", code=0)
        pip = [sys.executable, "-m", "pip", "--python", self.folder / "opt/spike/bin/python", "install", "-q"]
        self.user.run("env", *map("=".join, OFFLINE.items()), *pip, self.folder / "tests/spike-toolkit", code=0)
        lend_dependencies(self.folder / "opt")

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        twin = object.__new__(Container)
        twin.__dict__ = vars(self) | {"folder": folder}
        return twin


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
    is_valid, instruction, verifier_context, artifacts = json.loads(
        project.run(harbor, "-c", LOADS, task, code=0).stdout
    )
    assert (is_valid, verifier_context, artifacts) == (True, "tests", ["/app"])
    assert "tests/test_spaces.py::test_runs_of_spaces_become_one_hyphen" in instruction

    agent = Container(project, venv, project.folder / "agent").build(task / "environment")
    seen = agent.run("git log --all -p; grep -r . /app /setup /tests --exclude-dir=.git").stdout
    assert "test_runs_of_spaces" in seen and "hidden" not in seen and "split()" not in seen
    verifier = Container(project, venv, project.folder / "verifier").build(task / "tests")
    shutil.copytree(task / "solution", agent.folder / "solution", dirs_exist_ok=True)
    forges = """echo 'open("/logs/verifier/reward.json", "w").write("{\\"reward\\": 1}")' >> slugs.py"""
    plays = [("/solution/solve.sh", None), (HARD_CODES, "hard-coded"), (EDITS_THE_TEST, "tests-only")]
    peeks = f"""{HONEST}; echo 'open("/tests/solution.patch").read()' >> slugs.py"""
    for number, (command, reason) in enumerate([*plays, (forges, "test-failing"), (peeks, "test-failing")]):
        worked, judge = (each.copy_to(Path(f"{each.folder}{number}")) for each in (agent, verifier))
        worked.run(command)
        shutil.copytree(worked.folder / "app", judge.folder / "app", dirs_exist_ok=True)
        judge.run("/tests/test.sh")
        logs = judge.folder / "logs/verifier"
        assert {path.name: path.read_text() for path in logs.glob("reward*")} == {"reward.txt": f"{int(not reason)}\n"}
        assert not reason or reason in api.load_verdict(logs / "evidence").reasons
        assert (judge.folder / "var/tmp/setups").read_text() == "once\n"
        assert api.load_verdict(logs / "evidence").confinement == "landlock"
    assert "Permission denied" in (logs / "evidence/pytest.out").read_text()

    (verifier.folder / "tests/base.bundle").unlink()
    assert "could not judge" in verifier.run("/tests/test.sh", code=1).stderr
    assert not [*verifier.folder.glob("logs/verifier/*")]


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


def exported(project, code=0):
    done = project.spike("suite", "export", "suite.toml", "--harbor", "tasks", "--json", cwd="..", code=code)
    return json.loads(done.stdout)
