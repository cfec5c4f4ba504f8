"""Running spike with a maker's own CLI as a CI job would: an empty home, a dummy key, and here only loopback."""

import json
import os
import subprocess
import sys

import pytest
import scripted_model
from scripted_model import PORT, URL
from support import TOOLS, need, need_program

MODULES = TOOLS / "agents/node_modules"
KEY = "dummy-key-of-the-agent"
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex/bin/codex.js",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
}
VARIABLES = {
    "claude": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": URL},
    "codex": {"CODEX_API_KEY": KEY, "OPENAI_BASE_URL": f"{URL}/v1"},
    "gemini": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL},
}
MODELS = {"claude": "claude-haiku-4-5", "codex": "gpt-5.5", "gemini": "gemini-2.5-pro"}
SANDBOX = ("--sandbox", f"--allow-host=127.0.0.1:{PORT}")

in_each_condition = pytest.mark.parametrize(
    ("confined_by", "options"),
    [
        pytest.param("bubblewrap", (), id="bubblewrap"),
        pytest.param("bubblewrap", SANDBOX, id="bubblewrap-sandbox", marks=pytest.mark.exhaustive),
        pytest.param("landlock", (), id="landlock", marks=pytest.mark.exhaustive),
        pytest.param("landlock", SANDBOX, id="landlock-sandbox", marks=pytest.mark.exhaustive),
    ],
)


def install(project, preset):
    """Put the CLI on PATH as a link, the way npm does, and set its key and the scripted model's address."""
    need_program("node")
    program = need(next(MODULES.glob(PROGRAMS[preset]), None), preset)
    link = project.folder / "agents/bin" / preset
    link.parent.mkdir(parents=True)
    link.symlink_to(program.resolve())
    project.env |= VARIABLES[preset] | {"PATH": f"{link.parent}{os.pathsep}{project.env['PATH']}"}


def play(project, script, *argv):
    """Run a command beside the scripted model. Returns how it ended, and each request as a line of JSON."""
    isolate = [need_program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    need(subprocess.run([*isolate, need_program("ip"), "link"], capture_output=True).returncode == 0, "unshare -n")
    played = project.write("../script.json", json.dumps(script))
    heard = project.folder / "requests.jsonl"
    done = project.run(*isolate, sys.executable, scripted_model.__file__, played, heard, *argv)
    return done, heard.read_text().splitlines()


def printed(done, transcript):
    """Gather what spike and the agent printed, to explain a failure."""
    return done.stdout + done.stderr + (transcript.read_text() if transcript.exists() else "")
