"""The pre-push hook, installed by the real pre-commit and started by a real push."""

import shutil
import sys

import pytest
import yaml
from installing import OFFLINE, lend_dependencies
from support import FIXED, PINNED, REPO, TEST_FILE, make_venv, need_program


def publish_spike(project):
    """pre-commit installs from a commit, so the working tree is made into one."""
    source = project.folder / "spike"
    for name in ("spike", "templates"):
        shutil.copytree(REPO / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPO / name, source)
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Work"]):
        project.git(*command, cwd=source)
    return {"repo": str(source), "rev": project.git("rev-parse", "HEAD", cwd=source).strip()}


@pytest.mark.slow
def test_a_push_is_stopped_until_its_branch_ships(project):
    pre_commit = need_program("pre-commit")
    options = ["--mutants=0", "--nearby=0", "--repeat=1"]
    hooks = [{"id": "spike-review", "args": options, "language_version": sys.executable}]
    project.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [publish_spike(project) | {"hooks": hooks}]}))
    # Only the project's own environment can run its tests.
    (make_venv(project.root / ".venv") / "only_here.py").write_text("")
    project.write("conftest.py", "import only_here\n")
    (project.root / TEST_FILE).unlink()
    project.commit()
    installing = (pre_commit, "install", "--install-hooks", "--hook-type=pre-push")
    project.run("env", *map("=".join, OFFLINE.items()), *installing, code=0)
    lend_dependencies(project.home)
    project.git("init", "-q", "--bare", "../remote")
    project.git("remote", "add", "origin", "../remote")

    def push(branch, code, remote="origin"):
        return project.run("git", "push", remote, branch, code=code).stdout

    assert "Not reviewed: the default branch has all" in push("main", code=0)
    project.write("prices.py", FIXED)
    project.commit()
    project.git("checkout", "-qb", "topic")
    assert "no-red-test" in push("main", code=1)
    project.git("branch", "-f", "main", "origin/main")
    project.git("init", "-q", "--bare", "../fork")
    project.git("remote", "add", "fork", "../fork")
    assert "no-red-test" in push("topic", code=1, remote="fork")
    project.git("push", "-q", "--no-verify", "origin", "topic")
    # Against the remote's tip, which has the fix, this test would never be red.
    project.write(TEST_FILE, PINNED)
    project.commit()
    assert "1 test went from red to green" in push("topic", code=0)
    assert project.git("status", "--porcelain") == ""

    # The other remote's default branch has the fix and its test, so only the docs are new there.
    project.git("init", "-q", "--bare", "../upstream")
    project.git("remote", "add", "upstream", "../upstream")
    project.git("push", "-q", "--no-verify", "upstream", "topic:trunk")
    project.git("remote", "set-head", "upstream", "trunk")
    project.write("README.md", "Prices\n")
    project.commit()
    for branch in ("topic", "topic:trunk"):
        said = push(branch, code=0, remote="upstream")
        assert " SHIP " in said and "red to green" not in said
        project.write("README.md", "Prices, in cents\n")
        project.commit()

    project.git("checkout", "-q", "--orphan", "gh-pages")
    for page in ("first", "second"):
        project.write("index.html", page)
        project.commit()
        assert "Not reviewed: this push shares no history" in push("gh-pages", code=0)


def first_push(project, folder, code):
    """Run the hook as pre-commit does when the remote has none of the commits."""
    command = ("env", "PRE_COMMIT_REMOTE_NAME=fork", sys.executable, "-m", "spike.cli.pre_push")
    return project.run(*command, cwd=folder, code=code)


def test_a_first_push_goes_through_where_there_is_no_default_branch(project):
    project.git("branch", "-m", "develop")
    assert "Not reviewed" in first_push(project, project.root, code=0).stdout


def test_a_first_push_is_stopped_where_the_clone_is_too_shallow_to_review_it(project):
    project.commit()
    project.git("checkout", "-qb", "topic")
    project.write("prices.py", FIXED)
    project.commit()
    shallow = project.folder / "shallow"
    project.git("clone", "-q", "--depth=1", "--no-single-branch", project.root.as_uri(), shallow)
    project.git("remote", "set-head", "origin", "main", cwd=shallow)
    assert "git fetch --unshallow" in first_push(project, shallow, code=64).stderr
