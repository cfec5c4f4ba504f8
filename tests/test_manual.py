"""The manual, against the product."""

import os
import re
import shlex
import shutil

import pytest
import typer
from support import REPO, SPIKE, Project, need_sandbox

from spike.cli.app import app
from spike.judge.wording import FAULTS
from spike.task.settings import load_defaults


@pytest.mark.slow
def test_the_tutorial_runs_as_written_from_a_wheel(tmp_path, venv, wheel):
    user, page = Project(tmp_path, venv), (REPO / "docs/tutorial.md").read_text()
    user.env["PATH"] = f"{venv}/bin:{wheel}/bin:{os.defpath}"
    shutil.rmtree(user.root / ".git")
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    said = user.run("bash", "-c", "trap 'echo exit $? from $BASH_COMMAND' ERR\n" + script, code=0).stdout
    assert re.findall(r"(?m)^exit .*", said) == ["exit 1 from spike verdict --dry-run"]
    for line in "".join(re.findall(r"(?s)```text\n(.*?)```", page)).splitlines():
        assert line in said


def test_each_message_on_the_page_is_one_that_spike_gives():
    source = " ".join(path.read_text() for path in (REPO / "spike").rglob("*.py"))
    refusals, kills = (REPO / "docs/troubleshooting.md").read_text().split("## It killed")
    assert [said for said in re.findall(r"(?m)^\| `([^`]+)`", refusals) if said not in source] == []
    assert set(re.findall(r"(?m)^\| `([^`]+)`", kills)) < FAULTS.keys()


def test_the_example_config_loads_with_every_line_switched_on(tmp_path):
    (tmp_path / "spike.toml").write_text(
        re.sub(r"(?m)^# (?=[\w-]+ = )", "", (REPO / "templates/spike.toml").read_text())
    )
    assert load_defaults(tmp_path, "test_a.py").given().keys() >= {"time", "check", "min-strength", "allow-host"}


def test_each_commands_example_parses():
    top = typer.main.get_command(app).commands
    for name, command in (top | {f"suite {name}": each for name, each in top["suite"].commands.items()}).items():
        if name not in ("hook", "suite"):
            words = shlex.split(command.epilog.removeprefix(f"Example: spike {name} "))
            assert command.make_context(name, words).params


def without_counts(text):
    """A busy machine has time for fewer inputs."""
    return " ".join(re.sub(r"\d+ of \d+| \(there was no time.*\)", "", text).split())


@pytest.mark.slow
def test_the_readmes_verdict_is_a_real_one(tmp_path, venv):
    need_sandbox()
    user, test = Project(tmp_path, venv), "from prices import cents\n\n\ndef test_it():\n    assert cents(%r) == %d\n"
    user.write("prices.py", "def cents(text):\n    return int(float(text) * 100)\n")
    user.write("test_whole.py", test % ("5", 500))
    user.commit()
    user.write("prices.py", user.read("prices.py").replace("\n", '\n    if "." in text:\n        return 1999\n', 1))
    user.write("test_cents.py", test % ("19.99", 1999))
    said = user.run(SPIKE, "review", "HEAD", "-H", "Stop losing a cent", code=1).stdout
    shown = re.search(r"(?s)```text\n(.*?)```", (REPO / "README.md").read_text())[1]
    assert [line for line in shown.splitlines() if without_counts(line) not in without_counts(said)] == []


def test_the_manual_stays_short():
    pages = (REPO / "README.md", *(REPO / "docs").glob("*.md"))
    assert sum(len(page.read_text().split()) for page in pages) <= 20_700
