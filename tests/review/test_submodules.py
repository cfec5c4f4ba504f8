"""Each side of a review has its own commit of each submodule, taken from what this machine has."""

import shutil

import pytest
from support import Project, row, said

from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.model.errors import CannotRun
from spike.review.request import ReviewRequest
from spike.review.sides import read_sides

pytestmark = pytest.mark.slow
USES_IT = "from vendor.units.grams import POUND\n\ndef test_pound():\n    assert POUND == 454\n"
GRAMS = "vendor/units/grams.py"


def library(project, name, files):
    """Commit these files in a repository beside the project, and give the commit."""
    if not (project.folder / name).exists():
        project.git("init", "-q", "-b", "main", f"../{name}")
    for path, content in files.items():
        project.write(f"../{name}/{path}", content)
    project.git("add", "-A", cwd=f"../{name}")
    project.git("commit", "-qm", "Release", cwd=f"../{name}")
    return project.git("rev-parse", "HEAD", cwd=f"../{name}").strip()


@pytest.fixture
def app(tmp_path, venv):
    project = Project(tmp_path, venv)
    project.git("config", "--global", "protocol.file.allow", "always")
    library(project, "units", {"grams.py": "POUND = 454\n", "tests/test_own.py": "def test_old():\n    assert 1 < 2\n"})
    project.git("submodule", "-q", "add", tmp_path / "units", "vendor/units")
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    project.write("tests/test_pound.py", USES_IT)
    project.commit()
    project.git("switch", "-qc", "topic")
    return project


def bump(app, files):
    library(app, "units", files)
    app.git("submodule", "-q", "update", "--remote")
    app.commit()


def read(app, **request):
    """The sides, and a function that reads a file on the base and on the change."""
    snapshots = Snapshots(app.folder / "tmp/trees.git", app.root)
    snapshots.store.create()
    sides = read_sides(ReviewRequest(**request), Repository(app.root), snapshots)
    return sides, lambda path: [snapshots.store.read_file(tree, path) for tree in (sides.base, sides.change)]


def review(app, *arguments, code):
    return app.json("review", *arguments, "--repeat", "1", "--out", "../evidence", code=code)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("how", ["working tree", "not updated", "range", "deinit", "patch"])
def test_each_side_has_its_own_commit(app, how):
    bump(app, {"grams.py": "POUND = 500\n"})
    request = {}
    if how != "working tree":
        app.git("checkout", "-q", "HEAD~", cwd="vendor/units")
    if how in ("range", "deinit"):
        request = {"commits": "main..topic"}
    if how == "deinit":
        app.git("submodule", "-q", "deinit", "-f", "--all")
    if how == "patch":
        request = {"commits": "main", "patch": app.git("diff", "main", "topic").encode()}
    before = {path: path.read_bytes() for path in app.root.rglob("*") if path.is_file()}
    sides, both = read(app, **request)
    assert both(GRAMS) == [b"POUND = 454\n", b"POUND = 500\n"]
    assert (sides.bumped, bool(sides.notes)) == (("vendor/units/",), how == "not updated")
    assert {path: path.read_bytes() for path in app.root.rglob("*") if path.is_file()} == before


def test_a_submodule_that_moves_and_gains_one_of_its_own(app):
    library(app, "scales", {"tare.py": "TARE = 2\n"})
    app.git("submodule", "-q", "add", app.folder / "scales", "scales", cwd="../units")
    bump(app, {})
    app.git("submodule", "-q", "update", "--init", "--recursive")
    app.git("submodule", "-q", "deinit", "--all", cwd="vendor/units")
    app.git("mv", "vendor/units", "units")
    app.commit()
    sides, both = read(app, commits="main..topic")
    assert both(GRAMS) == [b"POUND = 454\n", None]
    assert both("units/scales/tare.py") == [None, b"TARE = 2\n"]
    assert sides.bumped == ("units/", "vendor/units/")


@pytest.mark.exhaustive
def test_edits_and_copies_of_a_submodule_are_code(app):
    bump(app, {"grams.py": "POUND = 500\n"})
    app.write(GRAMS, "POUND = 501\n")
    sides, both = read(app)
    assert (sides.bumped, both(GRAMS)[1]) == ((), b"POUND = 501\n")
    app.git("rm", "-qf", "vendor/units")
    app.write(GRAMS, "POUND = 502\n")
    sides, both = read(app)
    assert (sides.bumped, both(GRAMS)) == ((), [b"POUND = 454\n", b"POUND = 502\n"])


def test_a_commit_that_is_not_here_is_named_unless_no_side_has_the_submodule_checked_out_or_changed(app):
    unfetched = library(app, "units", {"grams.py": "POUND = 500\n"})
    app.git("update-index", "--cacheinfo", f"160000,{unfetched},vendor/units")
    app.git("commit", "-qm", "Bump")
    with pytest.raises(CannotRun, match=f"cannot be judged.*`git -C vendor/units fetch origin {unfetched}`"):
        read(app, commits="main..topic")
    app.git("submodule", "-q", "deinit", "-f", "--all")
    shutil.rmtree(app.root / ".git/modules")
    with pytest.raises(CannotRun, match="git submodule update --init"):
        read(app)
    assert read(app, commits="topic")[1](GRAMS) == [None, None]


@pytest.mark.exhaustive
def test_a_bump_that_breaks_a_test_is_a_regression(app):
    bump(app, {"grams.py": "POUND = 500\n"})
    assert "test_pound failed" in row(review(app, code=1), "regression")["detail"]


def test_a_harmless_bump_ships_as_dependencies_and_replays(app):
    app.write("tests/test_offline.py", "def test_server():\n    assert 'down' == 'up'\n")
    app.commit()
    app.git("branch", "-f", "main")
    own_tests = {"tests/test_own.py": "def test_new():\n    assert 2 < 3\n", "conftest.py": "collect_ignore = []\n"}
    bump(app, {"grams.py": "POUND = 454\n\ndef ounces(grams):\n    return grams / 28\n", **own_tests})
    verdict = review(app, "main..topic", code=0)
    assert (verdict["kind"], verdict["warnings"]) == ("dependencies", [])
    done = app.spike("replay", "../evidence", "--yes")
    assert done.returncode == 0, said(done)
