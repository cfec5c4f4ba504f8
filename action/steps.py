"""The steps of action.yml, each run as `python steps.py STEP`.

They are `sandbox`, `request`, `challenger`, `review` and `comment`. What users wrote travels only as JSON and as
arguments, never through a shell.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from spike.evidence.report.redrawing import stored_verdict
from spike.model.errors import CANNOT_RUN, USAGE, SpikeError, Usage
from spike.model.presets import Preset, preset_of_challenger
from spike.model.text import one_line
from spike.publish.pull_request import keep_comment
from spike.publish.trackers.github import GITHUB
from spike.system import bubblewrap
from spike.system.sandbox import confinement, why_unavailable

SPIKE = str(Path(sys.executable).with_name("spike"))
WAIVER_PREFIX = "spike-allow:"  # of a label that waives a rule, as in `spike-allow: tests-weakened`
API_SECONDS = 30
# What tells one use of the action from another on the same pull request. Each keeps a comment of its own.
GATE_VARIABLES = ("GITHUB_WORKFLOW", "GITHUB_JOB", "SPIKE_FOLDER")
# A merge queue's branch ends in the pull request's number and a commit, as in `gh-readonly-queue/main/pr-12-0a1b2c`.
QUEUE_BRANCH = re.compile(r"/pr-(?P<number>\d+)-[0-9a-f]+$")

# bubblewrap, the program that makes spike's sandbox, needs user namespaces. Ubuntu forbids those to any program
# without an AppArmor profile. This profile allows them to bubblewrap alone.
APPARMOR_PROFILE = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
INSTALL = "apt-get install -qy --no-install-recommends bubblewrap apparmor-profiles"
# Shell commands that may make bubblewrap work, in the order in which to try them.
REMEDIES = (
    f"{INSTALL} || (apt-get update -q && {INSTALL})",
    f"apparmor_parser --replace {APPARMOR_PROFILE}",
)
REMEDY_SECONDS = 180

# Each preset's program, in the version that spike is tested with.
NPM_PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.328",
    "codex": "@openai/codex@0.169.0",
    "gemini": "@google/gemini-cli@0.61.0",
}


def set_up_sandbox() -> int:
    """Make bubblewrap work on a runner that GitHub hosts, if it can be done. Any other machine is left as it is."""
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted" and sys.platform == "linux":
        for remedy in REMEDIES:
            if bubblewrap.why_unavailable() is None:
                break
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(["sudo", "-n", "sh", "-c", remedy], stdin=subprocess.DEVNULL, timeout=REMEDY_SECONDS)
    mechanism = confinement()
    if mechanism:
        print(f"spike confines code with {mechanism}.")
    else:
        print(f"::warning::spike will try no mutants or nearby inputs here, since {why_unavailable()}.")
    return 0


def read_request() -> int:
    """Read from the workflow's event which commits to review and which rules are waived, and output that as JSON."""
    event_name = os.environ["GITHUB_EVENT_NAME"]
    event = _event()
    if event_name == "pull_request":
        pull_request = event["pull_request"]
        commits = [pull_request["base"]["sha"], pull_request["head"]["sha"]]
        labels = pull_request["labels"]
    elif event_name == "merge_group":
        merge_group = event["merge_group"]
        commits = [merge_group["base_sha"], merge_group["head_sha"]]
        labels = _labels_of_queued(merge_group["head_ref"])
    else:
        # pull_request_target is among these: it would run a fork's code with the repository's secrets.
        print(f"::error::spike does not review on {event_name}; run it on pull_request and merge_group.")
        return USAGE

    names = [label["name"] for label in labels]
    waived = [name.removeprefix(WAIVER_PREFIX).strip() for name in names if name.startswith(WAIVER_PREFIX)]
    _set_output("request", json.dumps({"commits": commits, "waived": waived}))
    return 0


def set_up_challenger() -> int:
    """Install the challenger if need be, and output it as JSON. Without its key, as on a fork, the output is null."""
    challenger = os.environ["SPIKE_CHALLENGER"].strip() or None
    try:
        preset = preset_of_challenger(challenger)
    except Usage:
        print("::error::The input `challenger` names no model; write it as NAME or NAME:MODEL.")
        return USAGE
    if preset and not any(os.environ.get(key) for key in preset.keys):
        _say_why_none(f"{preset.key} is not set, as on a pull request from a fork")
        challenger = None
    elif challenger and not preset and _is_from_a_fork():
        _say_why_none("this pull request is from a fork, which gets no secret")
        challenger = None
    elif preset and not _install(preset):
        print(f"::error::{preset.name} could not be installed with npm; install it in an earlier step.")
        return CANNOT_RUN
    _set_output("challenger", json.dumps(challenger))
    return 0


def review() -> int:
    """Review the commits that `read_request` chose, publish the verdict, and give spike's exit code."""
    request = json.loads(os.environ["SPIKE_REQUEST"])
    commits = request["commits"]
    evidence = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"])) / "evidence"
    command = [SPIKE, "review", "..".join(commits), "--thin", f"--out={evidence}"]
    if challenger := json.loads(os.environ["SPIKE_CHALLENGER"]):
        command.append(f"--challenger={challenger}")
    command += shlex.split(os.environ["SPIKE_ARGS"])
    command += [f"--allow={rule}" for rule in request["waived"]]

    # The log will quote the change, and the runner would obey any line of it that looks like a workflow command.
    resume_token = secrets.token_hex()
    print(f"::stop-commands::{resume_token}", flush=True)
    _trust_checkout()
    _fetch_history(commits)
    variables = os.environ | {"PATH": os.pathsep.join([os.environ["PATH"], str(_agents_folder() / "bin")])}
    exit_code = subprocess.run(command, env=variables, stderr=subprocess.STDOUT).returncode
    print(f"\n::{resume_token}::")

    if not (evidence / "verdict.json").exists():
        message = f"spike could not judge this change (exit code {exit_code}). The log of this step says why."
        _append_line("GITHUB_STEP_SUMMARY", message)
        print(f"::error::{message}")
        return exit_code or CANNOT_RUN
    _publish(evidence)
    return exit_code


def comment() -> int:
    """Put the verdict in the job's one comment on the pull request. Without the right to, say so and go on."""
    pull_request = _event().get("pull_request")
    if pull_request is None or _is_from_a_fork():  # a merge queue has none, and a fork's token may only read
        return 0
    server = os.environ["GITHUB_SERVER_URL"]
    repository = f"{server}/{os.environ['GITHUB_REPOSITORY']}"
    evidence = os.environ["SPIKE_EVIDENCE"]
    try:
        posted = keep_comment(
            kind=GITHUB,
            url=f"{repository}/pull/{pull_request['number']}",
            gate=json.dumps([os.environ[name] for name in GATE_VARIABLES]),
            verdict=stored_verdict(Path(evidence)).verdict if evidence else None,
            commit=pull_request["head"]["sha"],
            report_url=f"{repository}/actions/runs/{os.environ['GITHUB_RUN_ID']}",
            variables={"GITHUB_TOKEN": os.environ["SPIKE_TOKEN"], "GITHUB_SERVER_URL": server},
        )
    except SpikeError as error:
        print(f"spike left no comment. For one, the job needs `pull-requests: write`. ({one_line(str(error), 400)})")
    else:
        print(f"spike {posted.action} its comment on the pull request.")
    return 0


def _event() -> dict[str, Any]:
    return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))


def _say_why_none(why: str) -> None:
    message = f"spike goes on without its challenger, and so without counter-tests, since {why}."
    print(f"::notice::{message}")
    _append_line("GITHUB_STEP_SUMMARY", f"{message}\n")


def _is_from_a_fork() -> bool:
    pull_request = _event().get("pull_request")
    if pull_request is None:
        return False
    head, base = (pull_request[side].get("repo") or {} for side in ("head", "base"))  # a deleted fork has none
    return bool(head.get("id") != base.get("id"))


def _agents_folder() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "spike-agents")


def _install(preset: Preset) -> bool:
    """Install a preset's program, unless it is on PATH. Returns whether it is there now."""
    if shutil.which(preset.words[0]):
        return True
    folder = _agents_folder()
    folder.mkdir(exist_ok=True)
    command = ["npm", "install", "--global", f"--prefix={folder}", NPM_PACKAGES[preset.name]]
    variables = {name: value for name, value in os.environ.items() if name not in preset.keys}
    # Not in the checkout, whose `.npmrc` the change may have written.
    return bool(shutil.which("npm")) and subprocess.run(command, cwd=folder, env=variables).returncode == 0


def _labels_of_queued(branch: str) -> list[dict[str, str]]:
    """Fetch the labels of a pull request in a merge queue, whose event names it only in its branch."""
    match = QUEUE_BRANCH.search(branch)
    if match:
        with suppress(httpx.HTTPError, ValueError):
            url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{match['number']}"
            headers = {"Authorization": f"Bearer {os.environ['SPIKE_TOKEN']}"}
            response = httpx.get(url, headers=headers, timeout=API_SECONDS).raise_for_status()
            return list(response.json()["labels"])
    print("::warning::The labels could not be read, so none waives a rule; give the job `pull-requests: read`.")
    return []


def _trust_checkout() -> None:
    """Let git use the job's checkout if it refuses to. In a `container:` job, that folder belongs to another user."""
    refusal = subprocess.run(["git", "rev-parse", "--git-dir"], capture_output=True).stderr
    if b"safe.directory" not in refusal:
        return
    folder = Path.cwd()
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    subprocess.run(["git", "config", "--global", "--add", "safe.directory", root], stderr=subprocess.STDOUT)


def _fetch_history(commits: list[str]) -> None:
    """Complete a shallow clone. If that fails, spike says what is missing."""
    answer = subprocess.run(["git", "rev-parse", "--is-shallow-repository"], capture_output=True).stdout
    if answer == b"true\n":
        subprocess.run(["git", "fetch", "--quiet", "--unshallow", "origin", *commits], stderr=subprocess.STDOUT)


def _publish(evidence: Path) -> None:
    """Set the action's outputs, and show the verdict in the job's summary and beside the changed lines."""
    verdict = json.loads((evidence / "verdict.json").read_bytes())
    _set_output("verdict", verdict["verdict"])
    _set_output("kind", verdict.get("kind") or "")
    _set_output("evidence", str(evidence))
    summary = _save_report(evidence, "--markdown", file="summary.md", output="summary")
    annotations = _save_report(evidence, "--annotations=github", file="annotations.txt", output="annotations")
    _save_report(evidence, "--annotations=sarif", file="spike.sarif", output="sarif")
    _append_line("GITHUB_STEP_SUMMARY", summary)
    print(annotations, end="")


def _save_report(evidence: Path, option: str, file: str, output: str) -> str:
    """Save `spike report OPTION` beside the evidence, name its file in an output, and give its text."""
    report = subprocess.check_output([SPIKE, "report", evidence, option], encoding="utf-8")
    path = evidence.with_name(file)
    path.write_text(report, encoding="utf-8")
    _set_output(output, str(path))
    return report


def _set_output(name: str, value: str) -> None:
    _append_line("GITHUB_OUTPUT", f"{name}={value}")


def _append_line(variable: str, text: str) -> None:
    """Append to the file that one of the runner's environment variables names."""
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)


STEPS = {
    "sandbox": set_up_sandbox,
    "request": read_request,
    "challenger": set_up_challenger,
    "review": review,
    "comment": comment,
}

if __name__ == "__main__":
    step = STEPS[sys.argv[1]]
    sys.exit(step())
