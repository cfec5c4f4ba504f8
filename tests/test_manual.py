"""The manual, against the product."""

import re
import shlex

import typer
from support import REPO

from spike.cli.app import app
from spike.judge.wording import FAULTS
from spike.task.settings import load_defaults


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


def test_the_manual_stays_short():
    pages = (REPO / "README.md", *(REPO / "docs").glob("*.md"))
    assert sum(len(page.read_text().split()) for page in pages) <= 15_000
