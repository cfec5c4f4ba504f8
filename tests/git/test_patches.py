"""A patch that the user's git made gives the same tree as the commit that it was made from."""

import pytest

from spike.git import revisions
from spike.git.commit_trees import tree_of
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.model.errors import BadData

LINES = "@echo off\r\npytest\r\n"
PICTURE = b"\x89PNG\0one"
EDITS = {"make.bat": LINES + "exit\r\n", "tools/new.bat": LINES, "docs/a b.txt": "new\n"}
PICTURES = {"logo.png": PICTURE + b"two", "docs/new.png": PICTURE + b"three", "old.png": None}


@pytest.fixture(autouse=True)
def _no_personal_config(project, monkeypatch):
    for name in ("HOME", "GIT_CONFIG_NOSYSTEM"):
        monkeypatch.setenv(name, project.env[name])


def branch_off(project, edits, attributes=""):
    files = {".gitattributes": attributes, "make.bat": LINES, "logo.png": PICTURE, "old.png": b"\0", "a/x": "moves\n"}
    for branch, contents in (("main", files), ("topic", edits)):
        project.git("checkout", "-qB", branch)
        for name, content in contents.items():
            (project.root / name).unlink() if content is None else project.write(name, content)
        project.commit()
    project.git("checkout", "-q", "main")


def diff(project, *options):
    project.git("diff", "--output=../patch", *options)
    return (project.folder / "patch").read_bytes()


def patched_and_committed(project, patch):
    repository, snapshots = Repository(project.root), Snapshots(project.folder / "trees.git", project.root)
    snapshots.store.create()
    present = snapshots.first(b"", repository.path("index"), [])
    patched = revisions.patched(repository, repository.head(), snapshots, present, patch, "main")
    return map(snapshots.store.entries, (patched.tree, tree_of(repository, "topic", snapshots, present).tree))


@pytest.mark.parametrize(
    ("setting", "attributes", "edits", "options"),
    [
        ("diff.noprefix", "", EDITS, ()),
        ("diff.noprefix", "", {"docs/caf\u00e9.txt": "only a new file, which would apply in the wrong folder\n"}, ()),
        ("diff.noprefix", "", {"a/x": None, "b/x": "moves\n"}, ()),
        ("diff.mnemonicPrefix", "", EDITS, ()),
        ("core.autocrlf", "", EDITS, ()),
        ("diff.renames", "*.bat text eol=crlf\n", EDITS, ()),
        ("diff.renames", "", PICTURES, ()),
        ("diff.noprefix", "*.bat text eol=crlf\n", EDITS | PICTURES, ("--full-index",)),
    ],
)
def test_a_patch_gives_the_tree_of_its_commit(project, setting, attributes, edits, options):
    project.git("config", setting, "true")
    branch_off(project, edits, attributes)
    patched, committed = patched_and_committed(project, diff(project, "-R", "--cached", "topic", *options))
    assert patched == committed


def test_a_diff_of_checked_out_files_applies_and_nothing_is_written_to_the_repository(project):
    branch_off(project, {"make.bat": LINES + "exit\r\n"}, "*.bat text eol=crlf\n")
    patch = b"--- a/make.bat\n+++ b/make.bat\n@@ -1,2 +1,3 @@\n @echo off\r\n pytest\r\n+exit\r\n"
    patched, committed = patched_and_committed(project, patch)
    assert patched == committed
    before = set((project.root / ".git").rglob("*"))
    patched, _ = patched_and_committed(project, b"--- /dev/null\n+++ b/unseen.txt\n@@ -0,0 +1 @@\n+unseen\n")
    assert "unseen.txt" in patched and set((project.root / ".git").rglob("*")) == before


def test_a_picture_that_the_repository_lacks_is_refused_with_the_next_step(project):
    branch_off(project, {})
    project.write("logo.png", PICTURE + b"never added")
    with pytest.raises(BadData, match=r"logo\.png.*git diff --binary"):
        patched_and_committed(project, diff(project))
