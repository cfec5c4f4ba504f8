"""The CI templates: linted, and their script steps run as the services would run them."""

import json
import os
import re
import shutil
import sys

import pytest
import yaml
from languages.examples import NODE
from support import FIXED, HYPOTHESIS, REPO, TEST_FILE, need_program

TEMPLATES = REPO / "templates/ci"


def load(template):
    return yaml.safe_load((TEMPLATES / template).read_text())


def run_job(project, template, base, name=None, **given):
    """Returns the last step that ran. pip has no index, and finds spike already installed."""
    head = project.git("rev-parse", "HEAD").strip()
    project.env["PATH"] = f"{os.path.dirname(sys.executable)}:{project.env['PATH']}"
    project.env |= {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "SPIKE_SOURCE": "spike-toolkit"}
    document = load(template)
    if template.startswith("github"):
        (job,) = document["jobs"].values()
        context = {"${{ github.event.pull_request.base.sha }}": base}
        project.env |= {"RUNNER_TEMP": str(project.folder), "GITHUB_STEP_SUMMARY": "../summary"}
        scripted = [(step["run"], step.get("env", {})) for step in job["steps"] if "run" in step]
        steps = [(script, {key: context[value] for key, value in env.items()}) for script, env in scripted]
    else:
        job = document[name or [*document][1]]
        variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "CI_COMMIT_SHA": head, **given}
        steps = [("set -o pipefail\n" + "".join(job["script"]), variables)]
    for script, variables in steps:
        done = project.run("env", *map("=".join, variables.items()), "bash", "-ec", script)
        if done.returncode:
            break
    return done


def test_actionlint_passes_the_workflows(project):
    need_program("shellcheck")
    project.run(need_program("actionlint"), *TEMPLATES.glob("github-*.yml"), code=0)


@pytest.mark.slow
def test_the_action_and_the_gitlab_jobs_fit_their_schemas(project):
    check = need_program("check-jsonschema")
    project.run(check, "--builtin-schema", "vendor.github-actions", REPO / "action.yml", code=0)
    project.run(check, "--builtin-schema", "vendor.gitlab-ci", *TEMPLATES.glob("gitlab-*.yml"), code=0)


@pytest.mark.parametrize("template", ["github-actions.yml", "github-review.yml"])
def test_workflows_answer_a_merge_queue_and_need_nothing_that_a_fork_lacks(template):
    assert "merge_group" in load(template)[True]  # YAML reads `on` as true
    assert not re.search(r"\$\{\{[^}]*\b(vars|secrets)\.", (TEMPLATES / template).read_text())


@pytest.mark.parametrize("template", ["gitlab-ci.yml", "gitlab-review.yml"])
def test_gitlab_jobs_come_with_a_workflow_that_runs_every_other_job_once(template):
    duplicate, rest = load(template)["workflow"]["rules"]
    assert "$CI_OPEN_MERGE_REQUESTS" in duplicate["if"] and duplicate["when"] == "never"
    assert rest == {"when": "always"}


def test_gitlab_gets_an_empty_report_for_the_target_branch(project):
    project.commit()
    assert run_job(project, "gitlab-review.yml", "", "spike-review-baseline").returncode == 0
    report = load("gitlab-review.yml")["spike-review-baseline"]["artifacts"]["reports"]["codequality"]
    assert json.loads(project.read(report)) == []


@pytest.mark.slow
def test_a_review_on_gitlab_fails_the_job_and_shows_why_until_a_label_waives_the_rule(project):
    (project.root / TEST_FILE).unlink()
    project.write("spike.toml", "mutants = 0\nnearby = 0\nrepeat = 1\n")
    project.commit()
    base = project.git("rev-parse", "HEAD").strip()
    project.write("prices.py", FIXED)
    project.commit()
    assert run_job(project, "gitlab-review.yml", base).returncode == 1
    assert "kill: no-red-test" in project.read("spike-review/summary.md")
    assert json.loads(project.read("spike-review/findings.json"))[0]["location"]["path"] == "prices.py"
    shutil.rmtree(project.root / "spike-review")
    labels = "$(touch ran) *,spike-allow:no-red-test,good first issue"
    done = run_job(project, "gitlab-review.yml", base, CI_MERGE_REQUEST_LABELS=labels)
    assert done.returncode == 0 and "warning: no-red-test" in done.stdout, done.stderr
    assert not (project.root / "ran").exists()


@pytest.mark.slow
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
