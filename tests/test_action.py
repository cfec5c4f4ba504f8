"""action.yml: its shell steps, run as GitHub's runner would run them."""

import json
import os
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from installing import OFFLINE, PACKAGES, lend_dependencies
from support import FIXED, PINNED, REPO, TEST_FILE, TOOLS, need
from tracker_standins import READ_ONLY, TOKEN, GitHub

from spike.model.presets import PRESETS

pytestmark = pytest.mark.slow
ACTION = yaml.safe_load((REPO / "action.yml").read_text())
INSTALL, INSTALL_WITH_UV, *STEPS, COMMENT = (step for step in ACTION["runs"]["steps"] if "run" in step)
UV = TOOLS / "launchers/env/bin/uv"
LABELS = [{"name": "$(touch ran) `touch ran`"}, {"name": "spike-allow:no-red-test"}]


def filled(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1], ""), text)


def run_step(project, step, context, variables, code=None):
    variables = variables | {name: filled(value, context) for name, value in step.get("env", {}).items()}
    return project.run(
        "env", *map("=".join, variables.items()), "bash", "-eo", "pipefail", "-c", step["run"], code=code
    )


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    return tmp_path_factory.mktemp("runner")


@pytest.fixture
def action(project, runner_temp):
    """Runs the action on the example, which has only its passing test."""
    runner = {"RUNNER_TEMP": str(runner_temp), "GITHUB_ACTION_PATH": str(REPO)}
    if not any(runner_temp.iterdir()):
        own_python = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}  # for which the packages are lent
        done = run_step(project, INSTALL, {}, runner | OFFLINE | own_python)
        assert done.returncode == 0, done.stderr
        lend_dependencies(runner_temp)
    (project.root / TEST_FILE).unlink()
    project.commit()

    def run(name, event, challenger="", token=TOKEN, **given):
        files = {key: project.folder / key for key in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        files["GITHUB_EVENT_PATH"].write_text(json.dumps({name: event}))
        files["GITHUB_STEP_SUMMARY"].write_text("")
        variables = runner | {key: str(path) for key, path in files.items()} | {"GITHUB_EVENT_NAME": name} | given
        context, log = {"inputs.args": "--mutants 0 --nearby 0 --repeat '1'", "inputs.token": "dummy"}, ""
        context["inputs.challenger"] = challenger
        for step in STEPS:
            files["GITHUB_OUTPUT"].write_text("")
            done = run_step(project, step, context, variables)
            log += done.stdout + done.stderr
            for key, value in re.findall(r"(?m)^(\w+)=(.*)", files["GITHUB_OUTPUT"].read_text()):
                context[f"steps.{step['id']}.outputs.{key}"] = value
            if done.returncode:
                break
        if "GITHUB_SERVER_URL" in given:
            log += run_step(project, COMMENT, context | {"inputs.token": token}, variables, code=0).stdout
        outputs = {key: filled(output["value"], context) for key, output in ACTION["outputs"].items()}
        obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
        shown = files["GITHUB_STEP_SUMMARY"].read_text()
        return SimpleNamespace(code=done.returncode, log=log, obeyed=obeyed, shown=shown, **outputs)

    return run


@pytest.fixture
def api():
    """Knows the labels of one pull request, and gives them only for the token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = (self.path, self.headers["Authorization"]) == ("/repos/acme/shop/pulls/12", "Bearer dummy")
            self.send_response(200 if is_known else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"labels": LABELS} if is_known else {}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "GITHUB_REPOSITORY": "acme/shop"}
        server.shutdown()


@pytest.fixture
def github():
    """GitHub as a job's own token meets it."""
    site = GitHub()
    site.is_app = True
    yield site
    site.server.close()


def propose(project, files, subject="Read a blank price as zero", labels=()):
    base = project.git("rev-parse", "HEAD").strip()
    for name, content in files.items():
        project.write(name, content)
    project.git("add", "-A")
    project.git("commit", "-qm", subject)
    return {"base": {"sha": base}, "head": {"sha": project.git("rev-parse", "HEAD").strip()}, "labels": labels}


@pytest.mark.parametrize(
    ("runner", "mended_by", "commands", "way"),
    [
        ("github-hosted", "apt-get", 1, "bubblewrap"),
        ("github-hosted", "apparmor_parser", 2, "bubblewrap"),
        ("github-hosted", "nothing", 2, "landlock"),
        ("self-hosted", "apt-get", 0, "landlock"),
    ],
)
def test_bubblewrap_is_mended_only_on_a_hosted_runner(project, action, runner_temp, runner, mended_by, commands, way):
    project.confine_with("landlock")
    asked = project.write("../asked", "")
    sudo = f'#!/bin/sh\necho sudo "$@" >>{asked}\n'
    sudo += f'case "$*" in *{mended_by}*) rm {project.folder}/broken/bwrap;; *) exit 1;; esac\n'
    project.write("../broken/sudo", sudo).chmod(0o755)
    variables = {"RUNNER_TEMP": str(runner_temp), "GITHUB_ACTION_PATH": str(REPO), "RUNNER_ENVIRONMENT": runner}
    done = run_step(project, STEPS[0], {}, variables)
    assert (done.returncode, done.stdout) == (0, f"spike confines code with {way}.\n"), done.stderr
    assert len(asked.read_text().splitlines()) == commands


def test_no_expression_is_pasted_into_a_script():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_each_action_that_it_uses_is_pinned_to_a_commit():
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert used and all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", name) for name in used)


def test_with_no_python_that_starts_it_asks_for_uv_and_installs_with_that(project):
    need(UV.exists(), "uv")
    programs = project.folder / "programs"
    # As a Python from the runner's cache does in a container.
    project.write(programs / "python3", f'#!/bin/sh\ntest -n "$LD_LIBRARY_PATH" && exec {sys.executable} "$@"\n').chmod(
        0o755
    )
    for name in ("bash", "env"):
        (programs / name).symlink_to(shutil.which(name))
    # The real uv, which may download neither a Python nor a package here.
    offline = f"""#!{sys.executable}
import os, sys
words = [{{"3.12": sys.executable}}.get(word, word) for word in sys.argv[1:] if word != "--managed-python"]
os.execv("{UV}", ["uv", "--offline", *words, *(["--no-deps", "--no-build-isolation"] if "pip" in words else [])])
"""
    project.write("../uv", offline).chmod(0o755)
    output = project.write("../output", "")
    runner = {"RUNNER_TEMP": str(project.folder / "tmp"), "GITHUB_ACTION_PATH": str(REPO), "GITHUB_OUTPUT": str(output)}
    runner |= {"PATH": str(programs), "LD_LIBRARY_PATH": "/cache/lib", "PYTHONPATH": PACKAGES}

    run_step(project, INSTALL, {}, runner, code=0)
    assert output.read_text() == "needs-uv=true\n"
    run_step(project, INSTALL_WITH_UV, {"steps.uv.outputs.uv-path": str(project.folder / "uv")}, runner, code=0)
    lend_dependencies(project.folder / "tmp")
    assert project.run(project.folder / "tmp/spike-venv/bin/spike", "--version", code=0).stdout.startswith("spike ")


def test_a_checkout_that_another_user_owns_is_reviewed(project, action):
    pull = propose(project, {"prices.py": FIXED, TEST_FILE: PINNED})
    need(os.geteuid() == 0, "root, as in a container,")
    os.chown(project.root, 1001, 1001)
    assert "dubious ownership" in project.run("git", "status").stderr
    ran = action("pull_request", pull)
    assert (ran.code, ran.verdict) == (0, "ship"), ran.log


def test_one_short_comment_follows_the_pull_request_if_the_job_may_write_it(project, action, github):
    job = {"GITHUB_SERVER_URL": github.server.origin, "GITHUB_REPOSITORY": "team/shop", "GITHUB_RUN_ID": "5"}
    job |= {"GITHUB_WORKFLOW": "ci", "GITHUB_JOB": "review"}
    pull = propose(project, {"prices.py": FIXED + "# @all\n"}) | {"number": 7}
    ran = action("pull_request", pull, token=READ_ONLY, **job)
    assert (ran.code, github.comments()) == (1, []) and "`pull-requests: write`" in ran.log

    assert action("pull_request", pull, **job).code == 1
    ((_, killed),) = github.comments()
    assert "spike: KILL" in killed and "no-red-test (kill)" in killed and pull["head"]["sha"][:10] in killed
    assert f"{github.server.origin}/team/shop/actions/runs/5" in killed
    assert len(killed) < 1000 and "@all" not in github.live_text()

    pull["head"] = propose(project, {TEST_FILE: PINNED})["head"]
    assert action("pull_request", pull, **job).code == 0
    ((_, shipped),) = github.comments()
    assert "spike: SHIP" in shipped and "no-red-test" not in shipped

    assert action("pull_request", pull | {"labels": [{"name": "spike-allow:nothing"}]}, **job).code == 64
    ((_, unjudged),) = github.comments()
    assert "could not judge" in unjudged and "SHIP" not in unjudged
    assert github.labels() == []


def test_a_fix_ships_from_a_shallow_checkout_and_its_subject_stays_text(project, action):
    pull = propose(project, {"prices.py": FIXED, TEST_FILE: PINNED}, "::error::$(touch ran)")
    project.git("clone", "-q", "--depth=1", f"file://{project.root}", "../shallow")
    project.root = project.folder / "shallow"
    ran = action("pull_request", pull)
    assert (ran.code, ran.verdict) == (0, "ship"), ran.log
    assert ran.kind == (json.loads(Path(ran.evidence, "verdict.json").read_text()).get("kind") or "")
    assert "::error::$(touch ran)" in ran.shown and "::error" not in ran.obeyed
    assert project.git("status", "--porcelain") == ""


def test_in_a_merge_queue_a_kill_is_shown_and_the_requests_label_waives_it(project, action, api):
    pull = propose(project, {"prices.py": FIXED})
    group = {"base_sha": pull["base"]["sha"], "head_sha": pull["head"]["sha"]}
    ran = action("merge_group", group | {"head_ref": "refs/heads/gh-readonly-queue/main/pr-13-ab12"}, **api)
    assert (ran.code, ran.verdict) == (1, "kill"), ran.log
    assert "::warning::The labels could not be read" in ran.obeyed
    assert "kill: no-red-test" in ran.shown and Path(ran.summary).read_text() in ran.shown
    assert "::error file=prices.py," in ran.obeyed and Path(ran.annotations).read_text() in ran.obeyed
    assert json.loads(Path(ran.sarif).read_text())["runs"][0]["results"][0]["ruleId"] == "no-red-test"
    ran = action("merge_group", group | {"head_ref": "refs/heads/gh-readonly-queue/main/pr-12-ab12"}, **api)
    assert (ran.code, ran.verdict) == (0, "ship") and "warning: no-red-test" in ran.shown, ran.log
    assert not (project.root / "ran").exists()


def test_what_cannot_be_judged_fails_with_no_verdict(project, action):
    pull = propose(project, {"prices.py": FIXED}, labels=[{"name": "spike-allow:flaky --no-suite\n::notice::x"}])
    ran = action("pull_request", pull)
    assert (ran.code, ran.verdict) == (64, "") and "--allow knows no rule" in ran.log
    assert "could not judge" in ran.shown and "::notice" not in ran.obeyed
    ran = action("pull_request_target", pull)
    assert (ran.code, ran.verdict) == (64, "") and "run it on pull_request and merge_group" in ran.obeyed


CHALLENGER = """#!/bin/sh
cat >"$SPIKE_COUNTER_TESTS/test_spaces.py" <<END
from prices import cents


def test_spaces():
    "The challenger saw the key $(test -n "$ANTHROPIC_API_KEY" && echo once), and the token ${GITHUB_TOKEN:-never}."
    assert cents(" ") == 0
END
"""


def test_a_challenger_is_installed_and_called_if_it_has_its_key_and_left_out_on_a_fork(project, action):
    project.write("../programs/challenger", CHALLENGER).chmod(0o755)
    npm = '#!/bin/sh\necho npm "$@" "key=$ANTHROPIC_API_KEY"\n'
    npm += f"mkdir -p bin\ncp {project.folder}/programs/challenger bin/claude\n"
    project.write("../programs/npm", npm).chmod(0o755)
    project.env["PATH"] = f"{project.folder}/programs:{project.env['PATH']}"
    pull = propose(project, {"prices.py": FIXED, TEST_FILE: PINNED})

    ran = action("pull_request", pull, "claude:opus", ANTHROPIC_API_KEY="dummy-key", GITHUB_TOKEN="dummy-token")
    assert (ran.code, ran.verdict) == (0, "ship"), ran.log
    assert re.search(r"(?m)^npm install --global \S+ @anthropic-ai/claude-code@[\d.]+ key=$", ran.log)
    reason = "The challenger saw the key once, and the token never."
    assert reason in ran.shown and re.search(f"::warning file=prices.py,.*counter-test-failing::.*{reason}", ran.obeyed)

    ran = action("pull_request", pull, "claude:opus", ANTHROPIC_API_KEY="")
    assert (ran.code, ran.verdict) == (0, "ship"), ran.log
    assert "ANTHROPIC_API_KEY is not set" in ran.shown and "::notice::spike goes on without" in ran.obeyed
    assert "counter-test-failing" not in ran.obeyed and "inconclusive" not in ran.obeyed


def test_a_command_is_left_out_on_a_fork(project, runner_temp, action):
    pull = {"base": {"repo": {"id": 1}}, "head": {"repo": {"id": 2}}}
    files = {name: project.write(f"../{name}", "") for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    files["GITHUB_EVENT_PATH"] = project.write("../event", json.dumps({"pull_request": pull}))
    variables = {name: str(path) for name, path in files.items()}
    variables |= {"RUNNER_TEMP": str(runner_temp), "GITHUB_ACTION_PATH": str(REPO)}
    step = next(step for step in STEPS if step.get("id") == "challenger")
    done = run_step(project, step, {"inputs.challenger": "my-agent {prompt}"}, variables)
    assert "is from a fork" in done.stdout and files["GITHUB_OUTPUT"].read_text() == "challenger=null\n"


def test_the_action_installs_the_agents_that_are_tested():
    packages = re.findall(r'"(@[\w/-]+@[\d.]+)"', (REPO / "action/steps.py").read_text())
    installer = (REPO / ".ci/tools/agents.sh").read_text()
    assert len(packages) == len(PRESETS) and [package for package in packages if package not in installer] == []
