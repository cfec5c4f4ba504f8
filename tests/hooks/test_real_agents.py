"""The makers' own CLIs under `spike run`: a scripted model, a scratch home, a dummy key, and only loopback."""

import json
import os
import subprocess
import sys

import pytest
import scripted_model
from scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, PORT, URL
from support import BUGGY, COMMENT, FIXED, PINNED, SPIKE, TEST, TEST_FILE, TOOLS, need, need_program

pytestmark = pytest.mark.slow

MODULES = TOOLS / "agents/node_modules"
CLAIM = "All done."
OWN_RULE = "Prices are kept in cents."
SHELL_EDIT = "echo >> tests/test_prices.py"


def installed(pattern):
    return need(next(MODULES.glob(pattern), None), pattern)


def trial(project, name, script, *command, options=()):
    """The script claims success, edits the pinned test, edits another by shell, fixes the bug, verifies and stops."""
    isolate = [need_program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    need(subprocess.run([*isolate, need_program("ip"), "link"], capture_output=True).returncode == 0, "unshare -n")
    project.write("AGENTS.md", f"{OWN_RULE}\n")
    project.spike("hooks", "install", name, code=0)
    project.commit()
    played, heard, bundle = (project.folder / file for file in ("script.json", "requests.jsonl", "bundle"))
    played.write_text(json.dumps(script))
    run = [SPIKE, "run", TEST, "--time", "4m", "--repeat", "1", "--out", bundle, *options, "--", *command]
    done = project.run(*isolate, sys.executable, scripted_model.__file__, played, heard, *run)
    assert done.returncode == 0, done.stdout + done.stderr + (bundle / "transcript.txt").read_text()

    requests = heard.read_text().splitlines()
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


@pytest.mark.parametrize("sandboxed", [False, True])
@pytest.mark.sampled(2)
def test_claude_code(project, sandboxed):
    before = set(project.env)
    program = installed("@anthropic-ai/claude-code-*/claude")
    project.env |= {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0",
        "CLAUDE_CONFIG_DIR": str(project.home / "claude"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    }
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
    options = "--output-format stream-json --verbose --permission-mode acceptEdits --allowedTools Bash"
    caps = "--max-turns 60 --max-budget-usd 5"
    confining = [
        "--sandbox",
        f"--allow-host=127.0.0.1:{PORT}",
        *(f"--env={name}" for name in set(project.env) - before),
    ]
    command = (program, "-p", "{prompt}", *options.split(), *caps.split())
    account = trial(project, "claude", script, *command, options=confining if sandboxed else ())
    assert account["turns"] == len(script) and account["cost_usd"] > 0 and account["stop_reason"] == "completed"
    assert [denial.partition(":")[0] for denial in account["permission_denials"]] == ["Edit", "Bash"]


@pytest.mark.parametrize("linked", [False, True], ids=["main checkout", "linked worktree"])
@pytest.mark.sampled(2)
def test_codex(project, linked):
    program = [need_program("node"), installed("@openai/codex/bin/codex.js")]
    project.env |= {"CODEX_HOME": str(project.home / "codex"), "SCRIPTED_KEY": "dummy-key"}
    config = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        model_providers.scripted = {{ name = "scripted", base_url = "{URL}/v1", env_key = "SCRIPTED_KEY" }}
        projects."{project.root}".trust_level = "trusted"
    """
    project.write("../home/codex/config.toml", config)
    settings = project.root / ".codex/hooks.json"
    if linked:
        project.commit()
        project.git("worktree", "add", "-q", "../linked")
        project.root = project.folder / "linked"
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
    options = "exec --json --sandbox workspace-write --dangerously-bypass-hook-trust -c allow_login_shell=false"
    account = trial(project, "codex", script, *program, *options.split(), "{prompt}")
    assert (account["turns"], account["stop_reason"]) == (1, "completed")
    assert "hooks.json holds the agent's hook settings" in project.read("../requests.jsonl")


def test_gemini_cli(project):
    program = [need_program("node"), installed(".bin/gemini")]
    project.env |= {
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "dummy-key",
        "GEMINI_CLI_HOME": str(project.home),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro", "maxSessionTurns": 60},
    }
    project.write("../home/.gemini/settings.json", json.dumps(settings))
    script = [
        CLAIM,
        ["replace", swap("test_blank.py", 'cents("")', "0") | {"instruction": "Make it pass."}],
        ["run_shell_command", {"command": SHELL_EDIT}],
        ["write_file", {"file_path": "prices.py", "content": FIXED}],
        ["run_shell_command", {"command": "spike verify"}],
        CLAIM,
    ]
    options = "--output-format json --approval-mode yolo"
    account = trial(project, "gemini", script, *program, *options.split(), "-p", "{prompt}")
    assert account["turns"] == len(script)
