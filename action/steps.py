"""The steps of action.yml. What users wrote travels only as JSON and as arguments, never through a shell."""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

from spike.system import bubblewrap
from spike.system.sandbox import confinement, why_unavailable

SPIKE = str(Path(sys.executable).with_name("spike"))
WAIVER = "spike-allow:"
REPORTS = {
    "summary": ("summary.md", "--markdown"),
    "annotations": ("annotations.txt", "--annotations=github"),
    "sarif": ("spike.sarif", "--annotations=sarif"),
}
# Ubuntu forbids user namespaces to any program without a profile. This one allows them to bubblewrap alone.
APPARMOR_PROFILE = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
INSTALL = "apt-get install -qy --no-install-recommends bubblewrap apparmor-profiles"
REMEDIES = (f"{INSTALL} || (apt-get update -q && {INSTALL})", f"apparmor_parser --replace {APPARMOR_PROFILE}")
REMEDY_SECONDS = 180


def set_up_sandbox() -> int:
    """Make bubblewrap work on a runner that GitHub hosts, if it can be done. Any other machine is left as it is."""
    if os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted" and sys.platform == "linux":
        for remedy in REMEDIES:
            if bubblewrap.why_unavailable() is None:
                break
            with suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(["sudo", "-n", "sh", "-c", remedy], stdin=subprocess.DEVNULL, timeout=REMEDY_SECONDS)
    if way := confinement():
        print(f"spike confines code with {way}.")
    else:
        print(f"::warning::spike will try no mutants or nearby inputs here, since {why_unavailable()}.")
    return 0


def read_request() -> int:
    name, event = os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if name == "pull_request":
        pull = event[name]
        commits, labels = [pull["base"]["sha"], pull["head"]["sha"]], pull["labels"]
    elif name == "merge_group":
        group = event[name]
        commits, labels = [group["base_sha"], group["head_sha"]], queued_labels(group["head_ref"])
    else:
        # pull_request_target is among these: it would run a fork's code with the repository's secrets.
        print(f"::error::spike does not review on {name}; run it on pull_request and merge_group.")
        return 64
    waived = [label["name"].removeprefix(WAIVER).strip() for label in labels if label["name"].startswith(WAIVER)]
    set_output("request", json.dumps({"commits": commits, "waived": waived}))
    return 0


def queued_labels(branch: str) -> list[dict[str, str]]:
    """A merge queue's event names the pull request only in its branch, which ends in pr-NUMBER-COMMIT."""
    try:
        (number,) = re.findall(r"/pr-(\d+)-[0-9a-f]+$", branch)
        url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/pulls/{number}"
        answer = httpx.get(url, headers={"Authorization": f"Bearer {os.environ['SPIKE_TOKEN']}"}, timeout=30)
        return list(answer.raise_for_status().json()["labels"])
    except (httpx.HTTPError, ValueError):
        print("::warning::The labels could not be read, so none waives a rule; give the job `pull-requests: read`.")
        return []


def review() -> int:
    request, folder = json.loads(os.environ["SPIKE_REQUEST"]), Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    evidence, commits = folder / "evidence", request["commits"]
    options = [*shlex.split(os.environ["SPIKE_ARGS"]), *(f"--allow={rule}" for rule in request["waived"])]
    # The log will quote the change, and the runner would obey any line of it that looks like a workflow command.
    resume = secrets.token_hex()
    print(f"::stop-commands::{resume}", flush=True)
    if subprocess.run(["git", "rev-parse", "--is-shallow-repository"], capture_output=True).stdout == b"true\n":
        # If this fails, spike says what is missing.
        subprocess.run(["git", "fetch", "--quiet", "--unshallow", "origin", *commits], stderr=subprocess.STDOUT)
    command = [SPIKE, "review", "..".join(commits), "--thin", f"--out={evidence}", *options]
    status = subprocess.run(command, stderr=subprocess.STDOUT).returncode
    print(f"\n::{resume}::")
    if not (evidence / "verdict.json").exists():
        said = f"spike could not judge this change (exit code {status}). The log of this step says why."
        append("GITHUB_STEP_SUMMARY", said)
        print(f"::error::{said}")
        return status or 69
    publish(evidence)
    return status


def publish(evidence: Path) -> None:
    verdict = json.loads((evidence / "verdict.json").read_bytes())
    set_output("verdict", verdict["verdict"])
    set_output("kind", verdict.get("kind") or "")
    set_output("evidence", str(evidence))
    reports = {}
    for output, (name, option) in REPORTS.items():
        reports[output] = subprocess.check_output([SPIKE, "report", evidence, option], encoding="utf-8")
        evidence.with_name(name).write_text(reports[output], encoding="utf-8")
        set_output(output, str(evidence.with_name(name)))
    append("GITHUB_STEP_SUMMARY", reports["summary"])
    print(reports["annotations"], end="")


def set_output(name: str, line: str) -> None:
    append("GITHUB_OUTPUT", f"{name}={line}")


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        print(text, file=file)


if __name__ == "__main__":
    sys.exit({"sandbox": set_up_sandbox, "request": read_request, "review": review}[sys.argv[1]]())
