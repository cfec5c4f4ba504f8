"""`spike tag` and `start --issue` at a terminal: which evidence, which issue, and what happens when it goes wrong."""

import shutil

import pytest
from support import HYPOTHESIS, TEST, Project
from tracker_standins import GitHub, GitLab

from spike.evidence.bundle.checksums import write_sums


@pytest.fixture
def gitlab():
    site = GitLab()
    yield site
    site.server.close()


def test_a_kill_is_tagged_with_its_rules_and_exits_0(opened, gitlab):
    assert "spike verdict" in opened.spike("tag", code=64).stderr
    opened.spike("abandon")
    opened.env |= gitlab.variables()
    assert "spike:kill" in opened.spike("tag", "--issue", gitlab.url, code=0).stdout
    ((_, comment),) = gitlab.comments()
    assert "KILL" in comment and "- abandoned (kill)" in comment
    assert gitlab.labels() == ["spike:kill"]


@pytest.mark.slow
def test_two_commands_on_one_bundle_take_turns(shipped, gitlab):
    shipped.env |= gitlab.variables()
    gitlab.server.fail("GET .*/notes", (200, []), delay=3)
    both = [shipped.spawn("tag", "--issue", gitlab.url) for _ in range(2)]
    errors = [command.communicate()[1] for command in both]
    assert [command.returncode for command in both] == [0, 0], errors
    assert len(gitlab.server.sent("POST .*/notes")) == 1


def test_a_dry_run_needs_no_token_and_changes_nothing(shipped, gitlab):
    shown = shipped.spike("tag", "--dry-run", "--issue", gitlab.url, code=0).stdout
    assert "spike:ship" in shown and f"SHIP: `{HYPOTHESIS}`" in shown
    assert shipped.json("tag", "--dry-run")["tag"] == f"spike/ship/{shipped.started['id']}"
    assert "set GITLAB_TOKEN" in shipped.spike("tag", "--issue", gitlab.url, code=69).stderr
    assert (gitlab.server.requests, shipped.git("tag")) == ([], "")


@pytest.mark.parametrize(("name", "resealed"), [("pytest.out", False), ("verdict.txt", True), ("code.diff", True)])
def test_damaged_evidence_is_refused(shipped, gitlab, name, resealed):
    (shipped.bundle / name).write_text("kill\n")
    if resealed:
        write_sums(shipped.bundle)
    shipped.env |= gitlab.variables()
    shipped.spike("tag", "--issue", gitlab.url, code=65)
    assert gitlab.server.requests == []


def test_a_number_resolves_through_the_remote_and_the_probe_carries_no_token(shipped):
    site = GitHub()
    try:
        shipped.env |= site.variables() | {"GITEA_TOKEN": "for-another-tracker"}
        shipped.git("remote", "add", "origin", f"{site.server.origin}/team/shop.git")
        assert shipped.json("tag", "--issue", "#7")["tracker"] == "github"
        assert site.labels() == ["spike:ship"]
        probes = site.server.sent("/(version|meta)$")
        assert probes and not any("authorization" in request.headers for request in probes)
    finally:
        site.server.close()


def test_start_refuses_a_bad_url_before_it_measures(project):
    project.commit()
    refused = project.spike("start", TEST, "--issue", "http://git.test/o/r/issues/1", code=64)
    assert "plain HTTP" in refused.stderr and "snapshot" not in refused.stderr
    project.write("spike.toml", 'issue = "soon"\n')
    assert "config" in project.spike("start", TEST, code=65).stderr
    assert not (project.root / ".spike").exists()


@pytest.mark.slow
def test_start_goes_on_when_the_tracker_is_down_and_only_this_repository_may_post_later(project, gitlab, venv):
    project.env |= gitlab.variables()
    project.commit()
    gitlab.server.fail("", (503, {}), times=2)
    assert "pin was not posted" in project.spike("start", TEST, "--no-suite", "--issue", gitlab.url, code=0).stderr
    project.spike("abandon", "--out", project.folder / "bundle")

    stranger = Project(project.folder / "stranger", venv)
    stranger.env = project.env | {"GITLAB_HOST": gitlab.server.origin}
    done = stranger.spike("tag", project.folder / "bundle", code=0)
    assert "not made here" in done.stderr and stranger.git("tag").startswith("spike/kill/")
    assert len(gitlab.server.requests) == 2

    assert project.json("tag")["action"] == "created"
    assert project.json("tag", "--tracker", "git")["tag"] == stranger.git("tag").strip()
    # The state alone, which whoever edits the repository can write, is not enough.
    shutil.rmtree(project.home / ".local")
    assert f"--issue {gitlab.url}" in project.spike("tag", code=64).stderr


def test_an_issue_in_the_repositorys_config_draws_no_token_unasked(project, gitlab):
    project.env |= gitlab.variables()
    project.write("spike.toml", f'issue = "{gitlab.url}"\nno-suite = true\n')
    project.commit()
    assert "GITLAB_HOST" in project.spike("start", TEST, code=0).stderr
    project.spike("abandon")
    project.spike("tag", code=64)
    assert gitlab.server.requests == []
    project.env["GITLAB_HOST"] = gitlab.server.origin
    assert project.json("tag")["issue"] == gitlab.url
    assert gitlab.labels() == ["spike:kill"]
