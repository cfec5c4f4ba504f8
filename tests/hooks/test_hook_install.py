import json
import os
import sysconfig

import pytest
from dialects import CLAUDE, GEMINI
from support import FIXED, REPO, row

from spike.hooks.agents import AGENTS
from spike.hooks.install import wire
from spike.model.errors import BadData


def test_a_shared_instruction_file_keeps_its_block_until_the_last_agent_goes(project):
    project.write("AGENTS.md", "# Ours")
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    for name in ("claude", "codex", "cursor"):
        wire("install", name, project.root)
    for name in ("codex", "cursor", "claude"):
        assert project.read("AGENTS.md").count("spike:begin") == 1
        wire("remove", name, project.root)
    assert project.read("AGENTS.md") == "# Ours" and (project.root / "CLAUDE.md").is_symlink()


def test_codex_gets_the_block_in_the_file_that_it_reads(project):
    project.write("AGENTS.override.md", "Mine\n")
    assert wire("install", "codex", project.root).changed == [".codex/hooks.json", "AGENTS.override.md"]


def test_links_out_of_the_repository_are_not_written_through(project):
    outside = project.write("../home/notes.md", "Mine\n")
    (project.root / "CLAUDE.md").symlink_to(outside)
    (project.root / ".gemini").symlink_to(project.home)
    done = wire("install", "claude", project.root)
    assert done.changed == [CLAUDE.settings] and "link" in done.todo[-1] and outside.read_text() == "Mine\n"
    with pytest.raises(BadData, match="out of the repository"):
        wire("install", "gemini", project.root)


def test_remove_in_a_clone_takes_out_only_spikes_part(project):
    project.write("CLAUDE.md", "# Ours\n")
    wire("install", "claude", project.root)
    project.commit()
    project.git("clone", "-q", ".", "../clone")
    wire("remove", "claude", project.folder / "clone")
    assert project.read("../clone/CLAUDE.md") == "# Ours\n" and not (project.folder / "clone/.claude").exists()


def test_the_user_is_told_of_hooks_that_are_switched_off(project):
    project.write(CLAUDE.settings, '{"disableAllHooks": true}')
    assert "Next: Take disableAllHooks" in project.spike("hooks", "install", "claude", code=0).stdout


def test_gemini_is_not_trapped_when_spike_is_gone(project, monkeypatch):
    monkeypatch.setattr("sys.executable", str(project.home / "gone"))
    wire("install", "gemini", project.root)
    project.run("sh", "-c", GEMINI.entries(project, GEMINI.stop_event)[0]["command"], code=1)


@pytest.mark.parametrize(
    "words", ["hook", "hook claude", "hook vim stop", "hook claude start", "hooks install clod", "hooks add claude"]
)
def test_wrong_usage_is_64(project, words):
    done = project.spike(*words.split(), code=64)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1


def test_a_spike_that_is_found_only_through_pythonpath_is_still_reached(opened, venv):
    search = os.pathsep.join([str(REPO), sysconfig.get_path("purelib")])
    opened.run("env", f"PYTHONPATH={search}", venv / "bin/python", "-m", "spike", "hooks", "install", "claude", code=0)
    assert CLAUDE.denial(opened, CLAUDE.write("pytest.ini"))


@pytest.mark.slow
def test_installing_mid_spike_is_not_the_agents_change(project):
    project.write("AGENTS.md", b"\xef\xbb\xbf# Ours\r\n")
    os.symlink("AGENTS.md", project.root / "CLAUDE.md")
    project.start("--strict", "--scope", "prices.py")
    for name in AGENTS:
        wire("install", name, project.root)
    wire("remove", "gemini", project.root)
    assert "empty-diff" in json.loads(project.spike("verify", "--json").stdout)["would_kill"]
    project.edit(FIXED)
    assert row(project.ships(), "empty-diff")["detail"] == "1 file changed"
