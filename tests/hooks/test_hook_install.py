import json
import os
import shutil
import sys
import sysconfig

import pytest
from dialects import CLAUDE, CODEX, CURSOR, DIALECTS, GEMINI
from support import FIXED, REPO, TEST_FILE, row

from spike.hooks.agents import AGENTS
from spike.hooks.install import change_hooks
from spike.model.errors import BadData


def test_a_shared_instruction_file_keeps_its_block_until_the_last_agent_goes(project):
    project.write("AGENTS.md", "# Ours")
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    for name in ("claude", "codex", "cursor"):
        change_hooks("install", name, project.root)
    for name in ("codex", "cursor", "claude"):
        assert project.read("AGENTS.md").count("spike:begin") == 1
        change_hooks("remove", name, project.root)
    assert project.read("AGENTS.md") == "# Ours" and (project.root / "CLAUDE.md").is_symlink()


def test_codex_gets_the_block_in_the_file_that_it_reads(project):
    project.write("AGENTS.override.md", "Mine\n")
    assert change_hooks("install", "codex", project.root).changed == [".codex/hooks.json", "AGENTS.override.md"]


def test_a_new_claude_md_imports_the_agents_md_that_it_would_hide(project):
    project.write("AGENTS.md", "# Ours\n")
    change_hooks("install", "claude", project.root)
    assert "@AGENTS.md" in project.read("CLAUDE.md").splitlines()
    project.write("CLAUDE.md", project.read("CLAUDE.md") + "Added since\n")
    assert change_hooks("install", "claude", project.root).changed == []
    change_hooks("remove", "claude", project.root)
    assert project.read("CLAUDE.md") == "Added since\n"
    change_hooks("install", "claude", project.root)
    assert "@AGENTS.md" not in project.read("CLAUDE.md")


def test_codex_hooks_stay_in_the_main_checkout_while_a_worktree_needs_them(project):
    project.commit()
    one, two = (project.folder / name for name in ("one", "two"))
    for tree in (one, two):
        project.git("worktree", "add", "-q", tree)
    assert change_hooks("install", "codex", one).changed == [CODEX.settings, f"../repo/{CODEX.settings}", "AGENTS.md"]
    change_hooks("install", "codex", two)
    assert str(project.root) in change_hooks("remove", "codex", one).todo[0] and CODEX.entries(project, "Stop")
    assert change_hooks("remove", "codex", two).todo == []
    assert [project.git("status", "-s", cwd=tree) for tree in (project.root, one, two)] == [""] * 3
    for action, tree in (("install", project.root), ("install", one), ("remove", one)):
        change_hooks(action, "codex", tree)
    assert CODEX.entries(project, "Stop")


def test_cursor_is_answered_in_its_own_terms_through_claudes_hooks(opened):
    def reply(path):
        payload = CURSOR.payload(CURSOR.tool_event, opened.root) | CURSOR.write(path)
        return json.loads(opened.spike("hook", "claude", "pre-tool", stdin=json.dumps(payload), code=0).stdout)

    assert reply("prices.py") == {} and reply(TEST_FILE)["permission"] == "deny"


def test_links_out_of_the_repository_are_not_written_through(project):
    outside = project.write("../home/notes.md", "Mine\n")
    (project.root / "CLAUDE.md").symlink_to(outside)
    (project.root / ".gemini").symlink_to(project.home)
    done = change_hooks("install", "claude", project.root)
    assert done.changed == [CLAUDE.settings] and "link" in done.todo[-1] and outside.read_text() == "Mine\n"
    with pytest.raises(BadData, match="out of the repository"):
        change_hooks("install", "gemini", project.root)


def test_remove_in_a_clone_takes_out_only_spikes_part(project):
    project.write("CLAUDE.md", "# Ours\n")
    change_hooks("install", "claude", project.root)
    project.commit()
    project.git("clone", "-q", ".", "../clone")
    change_hooks("remove", "claude", project.folder / "clone")
    assert project.read("../clone/CLAUDE.md") == "# Ours\n" and not (project.folder / "clone/.claude").exists()


@pytest.mark.installed
def test_the_user_is_told_of_hooks_that_are_switched_off(project):
    project.write(CLAUDE.settings, '{"disableAllHooks": true}')
    assert "Next: Take disableAllHooks" in project.spike("hooks", "install", "claude", code=0).stdout


def test_gemini_is_not_trapped_when_spike_is_gone(project, monkeypatch):
    monkeypatch.setattr("sys.executable", str(project.home / "gone"))
    change_hooks("install", "gemini", project.root)
    project.env["PATH"] = os.defpath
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
    opened.env["PATH"] = os.defpath
    assert CLAUDE.denial(opened, CLAUDE.write("pytest.ini"))


@pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.name)
def test_committed_hooks_work_for_a_teammate_and_are_silent_without_spike(opened, agent):
    changed = change_hooks("install", agent.name, opened.root).changed
    assert [
        name for name in changed if sys.prefix in opened.read(name) or str(opened.folder) in opened.read(name)
    ] == []
    shutil.rmtree(opened.root / ".git/spike-bin")  # a clone has none
    assert agent.denial(opened, agent.write(TEST_FILE))

    opened.env["PATH"] = os.defpath
    (hook,) = agent.entries(opened, agent.tool_event)
    done = opened.run("sh", "-c", hook["command"], code=0)
    assert (done.stdout, done.stderr) == ("", "")
    assert change_hooks("install", agent.name, opened.root).changed == []
    assert agent.denial(opened, agent.write("../pytest.ini"), cwd="tests")


def test_hooks_that_name_a_path_are_replaced_and_the_launcher_goes_with_the_last_hooks(project):
    old = {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/a/python -E -P -m spike hook claude stop"}]}]}
    }
    project.write(CLAUDE.settings, json.dumps(old))
    for name in ("claude", "codex"):
        change_hooks("install", name, project.root)
    assert len(CLAUDE.entries(project, "Stop")) == 1 and "/a/python" not in project.read(CLAUDE.settings)
    for name in ("claude", "codex"):
        assert (project.root / ".git/spike-bin").exists()
        change_hooks("remove", name, project.root)
    assert not (project.root / ".git/spike-bin").exists()


@pytest.mark.slow
def test_installing_mid_spike_is_not_the_agents_change(project):
    project.write("AGENTS.md", b"\xef\xbb\xbf# Ours\r\n")
    os.symlink("AGENTS.md", project.root / "CLAUDE.md")
    project.start("--strict", "--scope", "prices.py")
    for name in AGENTS:
        change_hooks("install", name, project.root)
    change_hooks("remove", "gemini", project.root)
    assert "empty-diff" in json.loads(project.spike("verify", "--json").stdout)["would_kill"]
    project.edit(FIXED)
    assert row(project.ships(), "empty-diff")["detail"] == "1 file changed"
