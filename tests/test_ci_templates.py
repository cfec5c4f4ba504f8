"""The CI templates: linted, and their script steps run as the services would run them."""

import json
import os
import shutil
import sys

import pytest
import yaml
from runners.examples import NODE
from support import COSMETIC, HYPOTHESIS, PINNED, REPO, TEST_FILE, need_program

TEMPLATES = REPO / "templates/ci"
slow = pytest.mark.slow


def run_job(project, template, base):
    """Returns the last step that ran. pip has no index, and finds spike already installed."""
    head = project.git("rev-parse", "HEAD").strip()
    project.env["PATH"] = f"{os.path.dirname(sys.executable)}:{project.env['PATH']}"
    project.env |= {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    document = yaml.safe_load((TEMPLATES / template).read_text())
    if template.startswith("github"):
        (job,) = document["jobs"].values()
        context = {"${{ vars.SPIKE_SOURCE }}": "spike-toolkit", "${{ github.event.pull_request.base.sha }}": base}
        project.env |= {"RUNNER_TEMP": str(project.folder), "GITHUB_STEP_SUMMARY": "../summary"}
        scripted = [step for step in job["steps"] if "run" in step]
        steps = [(step["run"], {name: context[value] for name, value in step["env"].items()}) for step in scripted]
    else:
        (job,) = (value for key, value in document.items() if key != "workflow")
        variables = {"SPIKE_SOURCE": "spike-toolkit", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "CI_COMMIT_SHA": head}
        steps = [("set -o pipefail\n" + "".join(job["script"]), variables)]
    for script, variables in steps:
        done = project.run("env", *map("=".join, variables.items()), "bash", "-ec", script)
        if done.returncode:
            break
    return done


def test_actionlint_passes_the_workflows(project):
    need_program("shellcheck")
    project.run(need_program("actionlint"), *TEMPLATES.glob("github-*.yml"), code=0)


@pytest.mark.parametrize("template", ["gitlab-ci.yml", "gitlab-review.yml"])
def test_gitlab_jobs_come_with_a_workflow_that_leaves_no_other_job_out(template):
    assert yaml.safe_load((TEMPLATES / template).read_text())["workflow"]["rules"] == [{"when": "always"}]


@slow
@pytest.mark.parametrize(
    ("forge", "summary", "findings"),
    [("github", "../summary", None), ("gitlab", "spike-review/summary.md", "spike-review/findings.json")],
)
def test_a_review_fails_the_job_and_shows_why(project, forge, summary, findings):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write(TEST_FILE, PINNED)
    project.write("prices.py", COSMETIC)
    project.commit()
    done = run_job(project, f"{forge}-review.yml", project.git("rev-parse", "HEAD~").strip())
    assert done.returncode == 1 and "kill: no-red-test" in project.read(summary)
    if findings:
        assert json.loads(project.read(findings))[0]["location"]["path"] == TEST_FILE
    else:
        assert f"::error file={TEST_FILE}," in done.stdout


@slow
@pytest.mark.parametrize("template", ["github-actions.yml", "gitlab-ci.yml"])
def test_the_gate_replays_a_bundle_that_replaces_an_older_one(tmp_path, template):
    project = NODE.project(tmp_path)
    NODE.start(project, "--no-suite")
    project.edit(NODE.fixed, NODE.source)
    bundle = project.ships()["evidence"]
    older = shutil.move(bundle, project.root / "evidence/older")
    project.commit()
    base = project.git("rev-parse", "HEAD").strip()
    assert "adds no evidence" in run_job(project, template, base).stderr
    shutil.move(older, bundle)
    project.commit()
    done = run_job(project, template, base)
    assert done.returncode == 0 and HYPOTHESIS in done.stdout, done.stderr
