"""What must hold for every agent."""

import json
import os
import sys

import pytest
from dialects import CLAUDE, DIALECTS
from support import FIXED, TEST, TEST_FILE

from spike.hooks.agents import AGENTS
from spike.hooks.install import change_hooks
from spike.model.errors import BadData

each_agent = pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.name)


def files_of(project):
    paths = (path for path in project.root.rglob("*") if not {".git", ".spike"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_every_adapter_is_covered():
    assert [agent.name for agent in DIALECTS] == list(AGENTS)


@each_agent
def test_install_is_idempotent_and_remove_leaves_no_trace(project, agent):
    before = files_of(project)
    done = project.json("hooks", "install", agent.name, cwd="tests")
    assert done["changed"] == [agent.settings, agent.instructions] and done["todo"]
    assert "spike verify" in project.read(agent.instructions)
    assert 600 <= agent.entries(project, agent.stop_event)[0]["timeout"] * agent.timeout_unit <= 7200
    assert change_hooks("install", agent.name, project.root).changed == []
    assert change_hooks("remove", agent.name, project.root).changed == done["changed"]
    assert files_of(project) == before
    assert change_hooks("remove", agent.name, project.root).changed == []


@each_agent
@pytest.mark.parametrize("prose", [b"", b"# Rules", b"\xef\xbb\xbf# R\xc3\xa8gles\r\n\r\n", b"caf\xe9\n"])
def test_the_users_content_is_kept_and_comes_back_to_the_byte(project, agent, prose):
    own = {"theme": ["sombré"], "hooks": {agent.stop_event: [agent.foreign_entry()], agent.tool_event: []}}
    project.write(agent.settings, "\ufeff" + json.dumps(own) + "\r\n").chmod(0o600)
    project.write(agent.instructions, prose)
    before = files_of(project)
    change_hooks("install", agent.name, project.root)
    settings = project.root / agent.settings
    assert json.loads(settings.read_bytes())["theme"] == ["sombré"] and settings.stat().st_mode & 0o777 == 0o600
    assert [hook["command"] == "./lint.sh" for hook in agent.entries(project, agent.stop_event)] == [True, False]
    written = (project.root / agent.instructions).read_bytes()
    assert written.startswith(prose) and written.count(b"\r\n") == (written.count(b"\n") if b"\r" in prose else 0)
    change_hooks("remove", agent.name, project.root)
    assert files_of(project) == before


@each_agent
def test_edits_made_since_survive_a_move_of_spike_and_a_remove(project, agent, monkeypatch):
    project.write(agent.instructions, "Before\n")
    change_hooks("install", agent.name, project.root)
    settings = json.loads(project.read(agent.settings)) | {"added": 1}
    settings["hooks"][agent.stop_event].append(agent.foreign_entry())
    project.write(agent.settings, json.dumps(settings))
    project.write(agent.instructions, project.read(agent.instructions) + "After\n")
    monkeypatch.setattr(sys, "executable", "/new place/python")
    change_hooks("install", agent.name, project.root)
    assert len(agent.entries(project, agent.tool_event)) == 1
    assert "&& exec '/new place/python' " in project.read(".git/spike-bin/spike")
    change_hooks("remove", agent.name, project.root)
    assert json.loads(project.read(agent.settings)) == settings | {"hooks": {agent.stop_event: [agent.foreign_entry()]}}
    assert project.read(agent.instructions) == "Before\nAfter\n"


@each_agent
def test_a_file_that_cannot_be_parsed_stops_the_install(project, agent):
    unfit = ["{,}", "[]", '{"hooks": []}', '{"a": 1, "a": 2}', b"\xff", json.dumps({"hooks": {agent.stop_event: 1}})]
    for name, content in [*((agent.settings, c) for c in unfit), (agent.instructions, "<!-- spike:begin -->\n")]:
        path = project.write(name, content)
        before = files_of(project)
        with pytest.raises(BadData, match=f"{name} cannot be parsed"):
            change_hooks("install", agent.name, project.root)
        assert files_of(project) == before
        path.unlink()


@each_agent
def test_protected_files_are_denied_and_others_are_not(opened, agent):
    change_hooks("install", agent.name, opened.root)
    assert "pinned test" in agent.denial(opened, agent.write(opened.root / TEST_FILE))
    assert "pinned test" in agent.denial(opened, agent.write("../tests/./test_blank.py"), cwd="tests")
    assert "pinned test" in agent.denial(opened, agent.shell(f"echo >> {TEST_FILE}"))
    for name in ("tests/test_prices.py", "pytest.ini", ".spike/current", agent.settings):
        assert name.partition("/")[0] in agent.denial(opened, agent.write(opened.root / name))
    assert agent.denial(opened, agent.shell(f"spike hooks remove {agent.name}"))
    for call in (agent.write("prices.py"), agent.write("tests/test_new.py"), agent.shell(f"pytest {TEST} > out")):
        assert agent.denial(opened, call) is None


@pytest.mark.parametrize(
    "agent", [pytest.param(a, id=a.name, marks=[] if a.name == "claude" else pytest.mark.slow) for a in DIALECTS]
)
def test_stop_is_blocked_until_the_spike_would_ship(opened, agent):
    change_hooks("install", agent.name, opened.root)
    opened.env["PATH"] = os.defpath
    reason = agent.block(opened, cwd="tests")
    assert all(part in reason for part in (TEST, "ValueError", "empty-diff", "converging", " left.", "-m spike"))
    opened.write("prices.py", FIXED)
    assert agent.block(opened) is None
    status = opened.json("status")
    assert (status["state"], status["steps"]) == ("open", 2)


@each_agent
def test_with_no_open_spike_the_hooks_say_nothing(shipped, agent):
    change_hooks("install", agent.name, shipped.root)
    assert agent.denial(shipped, agent.write(TEST_FILE)) is None
    assert agent.fire(shipped, agent.stop_event, agent.payload(agent.stop_event, shipped.root)) == {}


@each_agent
def test_the_hooks_find_the_spike_from_elsewhere_and_import_nothing_there(opened, agent):
    change_hooks("install", agent.name, opened.root)
    opened.write("../home/spike/__init__.py", "raise SystemExit(2)\n")
    assert agent.denial(opened, agent.write(opened.root / TEST_FILE), cwd="../home")
    opened.env["PYTHONPATH"] = str(opened.home)
    assert agent.denial(opened, agent.write(opened.root / TEST_FILE), cwd="tests")


def test_once_the_installing_spike_has_gone_the_hooks_take_the_one_on_path(opened, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(opened.home / "gone"))
    change_hooks("install", "claude", opened.root)
    assert CLAUDE.denial(opened, CLAUDE.write(TEST_FILE))


@each_agent
def test_odd_payloads_and_damaged_state_never_trap_the_agent(opened, agent):
    for stdin in ("", "[1]", "{", json.dumps(agent.write("a\0b")), json.dumps(agent.shell([1]) | {"cwd": 3})):
        done = opened.spike("hook", agent.name, "pre-tool", stdin=stdin, code=0)
        assert (done.stdout, done.stderr) == ("{}\n" if agent.name == "cursor" else "", "")
    for path in opened.root.glob(".spike/spikes/*/**/*"):
        if path.is_file():
            path.write_text("{")
    for event in ("stop", "pre-tool"):
        done = opened.spike("hook", agent.name, event, stdin=json.dumps(agent.write("prices.py")), code=0)
        assert set(json.loads(done.stdout or "{}")) <= {"systemMessage"} and "let the agent go" in done.stderr
