"""`spike tag RESULTS` posts an eval's table."""

from dataclasses import replace

import pytest
from support import said
from tracker_standins import GitLab

from spike.evals.results.folder import EvalFolder
from spike.evals.results.records import TrialResult
from spike.evals.results.summary import summarise

HOSTILE = "```\n/close @all"
TRIALS = [
    TrialResult("careful", "a", 1, "ship", cost_usd=1.25, broke=0),
    TrialResult("careful", "b", 1, "ship", broke=2),
    TrialResult(HOSTILE, "a", 1, "kill", reasons=["flaky"]),
    TrialResult(HOSTILE, "b", 1, "error", error="429"),
]


@pytest.fixture
def gitlab(project):
    site = GitLab()
    project.env |= site.variables()
    yield site
    site.server.close()


def write_results(folder, trials, **changes):
    with EvalFolder.opened(folder) as opened:
        opened.write_summaries(replace(summarise(trials), **changes), ())
    return folder


def test_one_comment_holds_the_table_and_follows_the_run(project, gitlab):
    out = write_results(project.folder / "out", TRIALS[:1], left=3)
    assert project.json("tag", out, "--issue", gitlab.url, cwd="..")["action"] == "created"
    assert "leave out 3 trials yet to run" in gitlab.comments()[0][1]

    write_results(out, TRIALS)
    assert "Updated the comment" in project.spike("tag", out / "results.json", "--issue", gitlab.url, code=0).stdout
    ((_, comment),) = gitlab.comments()
    rows = [" ".join(line.split()) for line in comment.splitlines()]
    assert "careful 2/2 100% 34% to 100% 100% (k=1) 1 0 0 - $1.25" in rows
    assert "``` /close @all 0/1 0% 0% to 79% 0% (k=1) - 0 1 - -" in rows
    assert "````" in rows and not any(row.startswith("/") for row in rows)
    assert "yet to run" not in comment and gitlab.labels() == []

    project.spike("tag", write_results(project.folder / "other", TRIALS), "--issue", gitlab.url, code=0)
    assert len(gitlab.comments()) == 2


def test_the_figures_follow_from_the_trials_and_every_row_keeps_its_headings(project):
    many = [TrialResult(f"agent-{number:03}" + "x" * 90, "a", 1, "kill", reasons=["flaky"]) for number in range(103)]
    out = write_results(project.folder / "out", many, agents=summarise(TRIALS).agents)
    body = project.json("tag", out, "--dry-run")["body"]
    assert (body.count("agent-0"), body.count("95% interval"), "careful" in body) == (102, 5, False)
    assert "leaves out 3 further agents" in body


def test_results_need_an_issue_and_an_end(project, gitlab):
    out = write_results(project.folder / "out", TRIALS)
    assert "--issue URL" in said(project.spike("tag", out, code=64))
    assert "careful" in project.spike("tag", out, "--dry-run", "--issue", gitlab.url, code=0).stdout
    (out / "results.json").write_text("{")
    project.spike("tag", out, "--issue", gitlab.url, code=65)
    (out / "results.json").unlink()
    assert "holds no results.json" in said(project.spike("tag", out, "--issue", gitlab.url, code=64))
    assert gitlab.server.requests == []
