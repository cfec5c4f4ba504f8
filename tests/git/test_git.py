"""Git as people really have it."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from forging import rewrite
from support import BUGGY, COMMENT, FIXED, HYPOTHESIS, PINNED, TEST_FILE, Project

from spike.evidence.bundle.reading import Evidence
from spike.git.objects import ObjectStore


def changed_files(project, verdict):
    diff = (Path(verdict["evidence"]) / "code.diff").read_bytes()
    return [line.rpartition(b" b/")[2] or line for line in diff.splitlines() if line.startswith(b"diff --git")]


@pytest.mark.slow
def test_an_unborn_sha256_repository_with_no_identity_and_hostile_settings(tmp_path, venv):
    project = Project(tmp_path / "a folder", venv, init=["--object-format=sha256"]).with_example()
    settings = "[user]\nuseConfigOnly=true\n[color]\nui=always\n[diff]\nnoprefix=true\n[commit]\ngpgsign=true\n"
    (project.home / ".gitconfig").write_text(settings + "[index]\nversion=4\n[core]\nsplitIndex=true\n")
    for hook in ("pre-commit", "reference-transaction"):
        project.write(f".git/hooks/{hook}", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.env["GIT_DIR"] = "/nonexistent"
    project.start(commit=False)
    project.edit(FIXED)
    assert changed_files(project, project.ships()) == [b"prices.py"]
    assert project.json("restore")["files"] == ["prices.py"]
    del project.env["GIT_DIR"]
    assert project.git("ls-tree", "-r", "--name-only", "HEAD").split() == [TEST_FILE]


@pytest.mark.slow
def test_the_statement_names_the_tree_in_the_repositorys_own_hash(tmp_path, venv):
    project, bundle = Project(tmp_path, venv, init=["--object-format=sha256"]).with_example(), tmp_path / "bundle"
    project.write("a/b/odd \n é", b"\0").chmod(0o755)
    (project.root / "link").symlink_to("a")
    project.start("--no-suite")
    project.edit(FIXED)
    project.ships("--out", bundle)
    project.commit()
    stated = json.loads((bundle / "statement.json").read_text())["subject"][0]["digest"]["gitTree"]
    assert stated == project.git("rev-parse", "HEAD^{tree}").strip()
    earlier = Evidence(bundle).close.judged
    for tree, code in ((stated, 0), (earlier, 0), ("0" * 64, 65)):
        rewrite(bundle, "statement.json", lambda data, tree=tree: data["subject"][0]["digest"].update(gitTree=tree))
        project.spike("replay", bundle, "--no-run", code=code)


def test_state_survives_cleaning_and_rewritten_history(opened):
    opened.verify("true")
    opened.write("prices.py", FIXED)
    assert ".spike" not in opened.git("status", "--porcelain", "-uall")
    for command in (
        "stash -a -q",
        "clean -fdxq",
        "reset -q --hard",
        "checkout -q --orphan other",
        "commit -qm Rewritten",
        "commit -q --amend -m Again",
        "branch -q -D main",
        "stash clear",
        "reflog expire --expire=now --all",
        "gc -q --prune=now",
        "checkout -q --detach",
        "update-index --assume-unchanged prices.py",
    ):
        opened.git(*command.split())
    opened.edit(FIXED)
    opened.git("add", "-A")
    assert changed_files(opened, opened.ships()) == [b"prices.py"]


def test_odd_names_links_modes_and_binary_files_come_through_exactly(project):
    odd = [os.fsdecode(b"sp\xe4t.txt"), "new\nline", '-q "x" [1]*']
    for name in (*odd, "was-a-file", "folder/inside"):
        project.write(name, "old")
    project.start()
    for name in odd:
        project.write(name, b"\0\xff new")
    project.run("sh", "-c", "chmod +x prices.py; ln -s nowhere link; rm -r was-a-file folder; mkfifo pipe", code=0)
    project.write("was-a-file/now-a-folder", "x")
    (project.root / "folder").symlink_to("was-a-file")
    project.edit(FIXED)
    bundle = project.ships()["evidence"]
    project.git("clone", "-q", f"{bundle}/base.bundle", "../clone")
    project.git("apply", f"{bundle}/code.diff", cwd="../clone")
    excluded = [f"--exclude={name}" for name in (".git", ".spike", "evidence", "__pycache__", ".pytest_cache", "pipe")]
    project.run("diff", "-r", "--no-dereference", *excluded, ".", "../clone", code=0)
    assert os.access(project.folder / "clone/prices.py", os.X_OK)
    project.spike("replay", bundle, "--no-run", code=0)


def test_what_git_ignores_follows_the_user_mid_spike(opened):
    opened.write("scratch.out", "x")
    opened.write("env/pyvenv.cfg", "")
    opened.write("env/bin/python", "")
    opened.verify("true")
    opened.write(".gitignore", opened.read(".gitignore") + "*.out\n")
    opened.write("build/real.py", FIXED)
    opened.git("add", "-f", "build/real.py")
    opened.edit("from build.real import cents\n")
    assert changed_files(opened, opened.ships()) == [b".gitignore", b"build/real.py", b"prices.py"]


@pytest.mark.slow
def test_linked_worktrees_each_hold_a_spike_at_once(project):
    project.commit()
    project.git("worktree", "add", "-q", "--detach", "trees/second")

    def work(place, source):
        project.spike("start", project.test, "--repeat", "1", cwd=place, code=0)
        project.write(f"{place}/prices.py", source)
        project.verify(cwd=place)
        return project.verdict(cwd=place)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, (".", "trees/second"), (FIXED, BUGGY + "X = 1\n"))
    assert (first["reasons"], second["reasons"]) == ([], ["test-failing"])
    assert changed_files(project, first) == [b"prices.py"]


@pytest.mark.slow
def test_a_project_in_a_sparse_monorepo(tmp_path, venv):
    project = Project(tmp_path, venv).with_example(under="packages/prices/")
    project.write(f"packages/prices/{TEST_FILE}", PINNED)
    project.write("packages/other/tests/test_other.py", "raise SystemExit\n")
    project.write("packages/unseen/big.txt", "x")
    project.commit()
    project.git("sparse-checkout", "set", "--sparse-index", "packages/prices", "packages/other")
    project.start("-H", HYPOTHESIS, "--scope", "./prices.py", cwd="packages/prices", commit=False)
    assert "packages/unseen/big.txt" in project.git("ls-tree", "-r", "HEAD")
    assert project.git("status", "--porcelain") == ""
    assert project.edit(FIXED, "packages/prices/prices.py").returncode == 0
    assert changed_files(project, project.ships(cwd="packages/other")) == [b"packages/prices/prices.py"]


@pytest.mark.slow
def test_a_fix_inside_a_submodule(project, venv):
    library = Project(project.folder / "library", venv)
    library.write("core.py", BUGGY)
    library.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "vendor")
    project.write("prices.py", "from vendor.core import cents\n")
    project.start()
    project.write("vendor/core.py", FIXED)
    project.verify(cwd="vendor", code=0)
    verdict = project.ships()
    assert changed_files(project, verdict) == [b"vendor/core.py"]
    project.spike("replay", verdict["evidence"], "--repo", ".", code=0)
    saved = project.json("restore")["ref"]
    assert (project.read("vendor/core.py"), project.git("show", f"{saved}:vendor/core.py")) == (BUGGY, FIXED)


@pytest.mark.slow
def test_autocrlf_and_filters_such_as_lfs(project):
    project.git("config", "core.autocrlf", "true")
    project.git("config", "filter.lfs.clean", "sed s/content/pointer/")
    project.git("config", "filter.lfs.smudge", "sed s/pointer/content/")
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    project.write("model.bin", "content\n")
    project.write("unfetched.bin", "version https://git-lfs.github.com/spec/v1\n")
    project.write(TEST_FILE, COMMENT + PINNED + "    assert open('model.bin').read() == 'content\\n'\n")
    project.start()
    (project.root / TEST_FILE).unlink()
    project.git("checkout", "--", TEST_FILE)
    assert b"\r\n" in (project.root / TEST_FILE).read_bytes()
    assert project.edit(FIXED.replace("\n", "\r\n")).returncode == 0
    verdict = project.ships()
    project.commit()
    project.git("-c", "core.autocrlf=false", "clone", "-q", ".", "../ci")
    project.write("../ci/model.bin", "content\n")
    project.spike("replay", verdict["evidence"], "--repo", "../ci", "--no-run", code=0)


def test_many_files_at_once_give_the_tree_that_git_would(tmp_path, venv):
    project = Project(tmp_path, venv)
    for number in range(300):
        project.write(f"many/{number}", b"data 3\n\0blob\n" * (number * 50))
    (project.root / "link").symlink_to("many/7")
    project.commit()
    store = ObjectStore(tmp_path / "store", project.root)
    store.create()
    store.add_files(project.git("ls-files").split())
    assert store.write_tree() == project.git("rev-parse", "HEAD^{tree}").strip()
    assert list(store.git_dir.glob("objects/pack/*.pack"))
    assert "dangling blob" not in store.git("fsck").decode()
