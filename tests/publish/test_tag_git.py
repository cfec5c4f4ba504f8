"""`spike tag` with no issue: an annotated tag on a commit of the judged tree."""

import shutil

import pytest
from support import COSMETIC, FIXED, HYPOTHESIS, Project


def untouched(project):
    return [project.git(*words) for words in (("status", "--porcelain"), ("branch", "-v"), ("ls-files", "-s"))]


def test_the_tag_holds_the_judged_tree_and_the_summary_and_touches_nothing_else(shipped):
    shipped.write("prices.py", COSMETIC)
    shipped.write("later.py", "")
    shipped.git("add", "later.py")
    before = untouched(shipped)
    tagged = shipped.json("tag", cwd="tests")
    name = f"spike/ship/{shipped.started['id']}"
    assert (tagged["tag"], tagged["action"]) == (name, "created")
    assert shipped.git("show", f"{name}:prices.py") == FIXED
    assert shipped.git("diff", "--name-only", "HEAD", name) == "prices.py\n"
    said = shipped.git("cat-file", "tag", name)
    assert all(fact in said for fact in (f"SHIP: {HYPOTHESIS}", shipped.started["pin"], tagged["digest"]))
    assert untouched(shipped) == before
    assert shipped.json("list")["spikes"][0]["tag"] == name
    assert shipped.json("tag")["action"] == "unchanged"
    shipped.git("fsck", "--strict")


@pytest.mark.parametrize("moved_on", [False, True])
def test_a_commit_that_is_the_judged_tree_is_used(shipped, moved_on):
    shipped.git("commit", "-qm", "Fix", "prices.py") if moved_on else shipped.commit()  # the latter with the bundle
    judged = shipped.git("rev-parse", "HEAD").strip()
    if moved_on:
        shipped.write("prices.py", COSMETIC)
        shipped.commit()
    assert shipped.json("tag")["commit"] == judged


def test_the_verdict_is_tagged_after_its_bundle_was_cleaned_away(shipped):
    shipped.git("clean", "-fdxq")
    shipped.git("checkout", ".")
    tagged = shipped.json("tag")
    assert shipped.git("show", f"{tagged['tag']}:prices.py") == FIXED
    assert "own copy" in tagged["notes"][0]


def test_a_tag_that_is_not_ours_is_left_alone(shipped):
    name = f"spike/ship/{shipped.started['id']}"
    shipped.git("tag", "-m", "Mine", name)
    assert "git tag -d" in shipped.spike("tag", code=64).stderr
    assert shipped.git("cat-file", "tag", name).endswith("Mine\n")


@pytest.mark.slow
def test_a_thin_bundle_from_elsewhere_needs_the_judged_checkout(shipped):
    thin = shipped.folder / "thin"
    shipped.ships("--thin", "--out", thin)
    shutil.rmtree(shipped.root / ".spike")
    shipped.write("prices.py", COSMETIC)
    assert "thin" in shipped.spike("tag", thin, code=65).stderr
    shipped.write("prices.py", FIXED)
    assert shipped.git("show", f"{shipped.json('tag', thin)['tag']}:prices.py") == FIXED


@pytest.mark.slow
def test_the_tag_is_what_git_would_commit_with_sha256_filters_and_submodules(tmp_path, venv):
    sha256 = ("--object-format=sha256",)
    project = Project(tmp_path, venv, init=sha256).with_example()
    for name in ("kept", "edited"):
        project.git("init", "-q", *sha256, name)
        project.write(f"{name}/data.txt", "one\n")
        project.git("add", ".", cwd=name)
        project.git("commit", "-qm", "Data", cwd=name)
    project.git("config", "filter.upper.clean", "tr a-z A-Z")
    project.write(".gitattributes", "*.loud filter=upper\n*.crlf text eol=crlf\n")
    project.write("old.txt", "going\n")
    project.start("--no-suite")
    project.write("new.loud", "quiet\n")
    project.write("odd \n name.crlf", "a\r\n").chmod(0o755)
    project.write("edited/data.txt", "two\n")
    (project.root / "link").symlink_to("nowhere")
    (project.root / "old.txt").unlink()
    project.spike("abandon", "--out", tmp_path / "bundle")

    tagged = project.json("tag")

    project.commit()
    assert project.git("diff", "--name-status", "HEAD", tagged["tag"]) == "D\tedited\nA\tedited/data.txt\n"
    assert project.git("cat-file", "blob", f"{tagged['tag']}:new.loud") == "QUIET\n"
    assert project.git("show", f"{tagged['tag']}:edited/data.txt") == "two\n"
    assert "submodule edited" in tagged["notes"][0]
