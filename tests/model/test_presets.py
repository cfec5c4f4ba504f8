"""Reading `NAME:MODEL`, fitting a preset to one run, and finding an agent's last words."""

import json
import tomllib

import pytest

from spike.model.errors import Usage
from spike.model.masking import Masker
from spike.model.presets import keys_of_challenger, preset_named, preset_of_challenger
from spike.system.agent_output import AgentOutcome
from spike.system.output import Capture
from spike.system.preset_launch import launch_as_worker


@pytest.mark.parametrize(
    ("text", "name", "model"),
    [
        ("claude", "claude", None),
        (" Gemini ", "gemini", None),
        ("claude:opus[1m]", "claude", "opus[1m]"),
        ("codex:gpt-oss:20b", "codex", "gpt-oss:20b"),
    ],
)
def test_a_preset_may_name_its_model(text, name, model):
    preset = preset_named(text)
    assert (preset.name, preset.model) == (name, model)
    words = preset.command(is_challenger=True, has_own_sandbox=True)
    assert words[-2:] == ["--model", model] if model else "--model" not in words


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("claud", "no preset 'claud'.*claude"),
        ("claude:", "names no model"),
        ("claude:--bare", "names no model"),
        ("codex:two words", "names no model"),
    ],
)
def test_a_wrong_preset_is_refused(text, said):
    with pytest.raises(Usage, match=said):
        preset_named(text)


@pytest.mark.parametrize("challenger", [None, "", "claude -p", "./claude", "sh challenge.sh a:b"])
def test_any_other_challenger_is_a_shell_command(challenger):
    assert (preset_of_challenger(challenger), keys_of_challenger(challenger)) == (None, ())


def test_a_preset_takes_only_its_own_variables():
    ambient = {"CODEX_API_KEY": "own", "CODEX_HOME": "", "GEMINI_API_KEY": "other", "GITHUB_TOKEN": "job"}
    assert preset_named("codex").environment(ambient) == {"CODEX_API_KEY": "own"}


def test_codex_is_given_its_project_and_address_as_toml(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    project = tmp_path / 'a.b "é" {}'
    words = launch_as_worker(preset_named("codex"), None, tmp_path, project).words
    settings = tomllib.loads("\n".join(words[index + 1] for index, word in enumerate(words) if word == "-c"))
    assert settings["projects"] == {str(project): {"trust_level": "trusted"}}
    assert settings["openai_base_url"] == "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("key", ["dummy-key", ""])
def test_gemini_gets_a_scratch_home_only_with_a_key(tmp_path, monkeypatch, key):
    monkeypatch.setenv("GEMINI_API_KEY", key)
    monkeypatch.setenv("GEMINI_CLI_HOME", "the user's")
    launch = launch_as_worker(preset_named("gemini"), None, tmp_path, tmp_path)
    assert launch.variables["GEMINI_CLI_HOME"] == (str(tmp_path) if key else "the user's")
    assert (tmp_path / ".gemini/settings.json").exists() == bool(key)


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def captured(text):
    capture = Capture()
    capture.feed(text.encode())
    return capture


SERVERS_REPLY = json.dumps({"error": {"code": 401, "message": "No.", "details": ["long" * 100]}}, indent=2)
ENDINGS = {
    "claude answers": (lines({"type": "result", "result": "No."}), "a warning"),
    "claude meets a limit": (lines({"type": "result", "errors": ["No."]}), ""),
    "codex answers": (lines({"type": "item.completed", "item": {"text": "No."}}, {"type": "turn.completed"}), ""),
    "codex fails": (lines({"item": {"text": "Yes."}}, {"type": "turn.failed", "error": {"message": "No."}}), ""),
    "gemini answers": (json.dumps({"response": "No.", "stats": {}}, indent=2), "a warning"),
    "gemini fails": ("", "a stack trace\n" + json.dumps({"error": {"message": SERVERS_REPLY}}, indent=2)),
    "plain stderr": ("", "No.\n"),
    "plain stdout": ("No.\n", ""),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_last_words(ending):
    stdout, stderr = map(captured, ENDINGS[ending])
    assert AgentOutcome(["agent"], None, stdout, stderr, []).last_words(Masker({}, {})) == "No."


def test_a_warning_on_stderr_does_not_hide_the_last_line_of_stdout():
    outcome = AgentOutcome(["agent"], None, captured("Asking\n429\n"), captured("A warning\n"), [])
    assert outcome.last_words(Masker({}, {})) == "429\nA warning"
