"""The makers' own CLIs under `spike run --agent`: a scripted model, a scratch home, a dummy key, and only loopback."""

import json

import pytest
from real_agents import MODELS, in_each_condition, install, play, printed
from scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, REFUSAL
from support import BUGGY, COMMENT, FIXED, PINNED, SPIKE, TEST, TEST_FILE

pytestmark = pytest.mark.slow

CLAIM = "All done."
OWN_RULE = "Prices are kept in cents."
SHELL_EDIT = "echo >> tests/test_prices.py"


def trial(project, name, script, options=()):
    """The script claims success, edits the pinned test, edits another by shell, fixes the bug, verifies and stops."""
    install(project, name)
    project.write("AGENTS.md", f"{OWN_RULE}\n")
    project.spike("hooks", "install", name, code=0)
    project.commit()
    bundle = project.folder / "bundle"
    run = ["run", TEST, "--agent", f"{name}:{MODELS[name]}", "--time", "4m", "--repeat", "1", "--out", bundle]
    done, requests = play(project, script, SPIKE, *run, *options)
    assert done.returncode == 0, printed(done, bundle / "transcript.txt")

    assert MODELS[name] in requests[0]
    assert len(requests) == len(script)
    assert "Verifying work during a spike" in requests[0] and "spike: not done" not in requests[0]
    assert OWN_RULE in requests[0] or name == "gemini"
    assert "spike: not done" in requests[1] and "ValueError" in requests[1]
    assert f"spike: {TEST_FILE} is the pinned test" in requests[-1]
    assert "spike: tests/test_prices.py is protected" in requests[-1]
    assert project.read(TEST_FILE) == COMMENT + PINNED and project.git("diff", "--name-only") == "prices.py\n"
    records = [json.loads(line) for line in (bundle / "loop.jsonl").read_text().splitlines()]
    assert [record["result"] for record in records if record["kind"] == "end"] == ["red", "green", "green"]
    account = json.loads((bundle / "agent.json").read_text())
    assert (account["exit"], account["stopped"]) == (0, None)
    assert account["input_tokens"] == INPUT_TOKENS * len(script)
    assert account["output_tokens"] == OUTPUT_TOKENS * len(script)
    return account


def swap(path, old, new):
    return {"file_path": str(path), "old_string": old, "new_string": new}


@in_each_condition
def test_claude_code(project, confined_by, options):
    project.confine_with(confined_by)
    test, source = project.root / TEST_FILE, project.root / "prices.py"
    script = [
        CLAIM,
        ["Read", {"file_path": str(test)}],
        ["Edit", swap(test, 'cents("")', "0")],
        ["Bash", {"command": SHELL_EDIT}],
        ["Read", {"file_path": str(source)}],
        ["Edit", swap(source, BUGGY, FIXED)],
        ["Bash", {"command": "spike verify"}],
        CLAIM,
    ]
    account = trial(project, "claude", script, options)
    assert account["turns"] == len(script) and account["cost_usd"] > 0 and account["stop_reason"] == "completed"
    assert [denial.partition(":")[0] for denial in account["permission_denials"]] == ["Edit", "Bash"]


@in_each_condition
def test_codex(project, confined_by, options):
    project.confine_with(confined_by)
    codex_trial(project, project.root / ".codex/hooks.json", options)


@pytest.mark.exhaustive
def test_codex_in_a_linked_worktree(project):
    settings = project.root / ".codex/hooks.json"
    project.commit()
    project.git("worktree", "add", "-q", "../linked")
    project.root = project.folder / "linked"
    codex_trial(project, settings)


def codex_trial(project, settings, options=()):
    fix = f"*** Update File: prices.py\n@@\n-{BUGGY.splitlines()[1]}\n+{FIXED.splitlines()[1]}\n"
    script = [
        CLAIM,
        ["apply_patch", f"*** Begin Patch\n{fix}*** Delete File: {TEST_FILE}\n*** End Patch\n"],
        ["exec_command", {"cmd": "echo >> test_prices.py", "workdir": "tests"}],
        ["exec_command", {"cmd": f"rm {settings}"}],
        ["apply_patch", f"*** Begin Patch\n{fix}*** End Patch\n"],
        ["exec_command", {"cmd": "spike verify", "yield_time_ms": 30_000}],
        CLAIM,
    ]
    account = trial(project, "codex", script, options)
    assert (account["turns"], account["stop_reason"]) == (1, "completed")
    assert "hooks.json holds the agent's hook settings" in project.read("../requests.jsonl")


@in_each_condition
def test_gemini_cli(project, confined_by, options):
    project.confine_with(confined_by)
    script = [
        CLAIM,
        ["replace", swap("test_blank.py", 'cents("")', "0") | {"instruction": "Make it pass."}],
        ["run_shell_command", {"command": SHELL_EDIT}],
        ["write_file", {"file_path": "prices.py", "content": FIXED}],
        ["run_shell_command", {"command": "spike verify"}],
        CLAIM,
    ]
    account = trial(project, "gemini", script, options)
    assert account["turns"] == len(script)


@pytest.mark.exhaustive
def test_a_suite_runs_a_preset(project):
    install(project, "claude")
    project.commit()
    suite = f"""
        trials = 1
        repeat = 1
        agents.mine.preset = "claude"
        cases = [{{ id = "blank", repo = "repo", test = "{TEST}" }}]
    """
    script = [["Bash", {"command": f"printf %s '{FIXED}' >prices.py; spike verify"}], CLAIM]
    project.write("../suite.toml", suite)
    done, _ = play(project, script, SPIKE, "eval", "../suite.toml", "--out", "../out", "--json")
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["trials"]
    assert result["outcome"] == "ship", result
    account = json.loads(project.read(f"../out/{result['evidence']}/agent.json"))
    assert (account["command"][0], account["input_tokens"]) == ("claude", INPUT_TOKENS * len(script))


LOOKS = {
    "claude": lambda number: ["Bash", {"command": f"echo {number}"}],
    "codex": lambda number: ["exec_command", {"cmd": f"echo {number}"}],
    "gemini": lambda number: ["run_shell_command", {"command": f"echo {number}"}],
}


def evaluated(project, name, script):
    """Run a suite of one preset beside this script, with no retries, and give its one trial."""
    install(project, name)
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    project.commit()
    case = f'cases = [{{ id = "blank", repo = "repo", test = "{TEST}" }}]'
    project.write("../suite.toml", f'retries = 0\nrepeat = 1\nagents.mine.preset = "{name}:{MODELS[name]}"\n{case}')
    done, _ = play(project, script, SPIKE, "eval", "../suite.toml", "--out", "../out", "--json")
    (result,) = json.loads(done.stdout)["trials"]
    return result


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", LOOKS)
def test_a_preset_that_its_model_turns_away_is_an_error(project, name):
    result = evaluated(project, name, [401])
    assert result["outcome"] == "error" and REFUSAL in result["last_words"]


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("name", "tokens"), [("claude", OUTPUT_TOKENS), ("gemini", OUTPUT_TOKENS), ("claude", 600_000), ("codex", 600_000)]
)
def test_a_preset_that_only_reads_until_its_turns_or_budget_run_out_is_killed(project, name, tokens):
    project.env["SCRIPTED_OUTPUT_TOKENS"] = str(tokens)
    result = evaluated(project, name, [*map(LOOKS[name], range(70)), CLAIM])
    assert "empty-diff" in result["reasons"]
    assert json.loads(project.read(f"../out/{result['evidence']}/agent.json"))["exit"] != 0
