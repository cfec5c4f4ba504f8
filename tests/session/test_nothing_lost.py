"""No command drops the user's files, and no damage leaves a repository stuck."""

import re
import subprocess

import pytest
from support import FIXED, SPIKE, TEST, need


def test_a_second_verdict_keeps_what_the_user_saved_in_the_bundle(shipped):
    (shipped.bundle / "notes").mkdir()
    (shipped.bundle / "notes/mine.txt").write_text("mine")
    (shipped.bundle / "loop.log").write_text("annotated")
    shipped.ships("--thin")
    assert (shipped.bundle / "notes/mine.txt").read_text() == "mine"
    assert [path.read_text() for path in shipped.bundle.glob("loop.log.edited-*")] == ["annotated"]
    assert not (shipped.bundle / "base.bundle").exists()


@pytest.mark.parametrize(("name", "content"), [("index", ""), ("index", "DIRC" * 99), ("HEAD", ""), ("config", "")])
def test_a_damaged_cache_is_rebuilt(opened, name, content):
    opened.write("prices.py", FIXED)
    opened.write(f".spike/.git/{name}", content)
    assert opened.json("verify")["would_kill"] == []


def empty_the_snapshots(project):
    for path in project.root.glob(".spike/.git/objects/??/*"):
        path.chmod(0o644)
        path.write_bytes(b"")


def lose_the_pin(project):
    for path in (*project.root.glob(".spike/spikes/*/pin.json"), *project.root.glob(".spike/spikes/*/kept/*")):
        path.write_bytes(b"")


@pytest.mark.parametrize("damage", [empty_the_snapshots, pytest.param(lose_the_pin, marks=pytest.mark.slow)])
def test_after_worse_damage_abandon_sets_the_state_aside(opened, damage):
    opened.write("work.py", "")
    damage(opened)
    aside = opened.json("abandon")["set_aside"]
    assert list((opened.root / aside).glob("*/loop.jsonl"))
    assert (opened.root / "work.py").exists()
    opened.start("--no-suite")
    assert opened.edit(FIXED).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("damage", [empty_the_snapshots, lose_the_pin])
def test_a_new_start_gets_past_damage_and_keeps_earlier_verdicts(shipped, damage):
    shipped.git("checkout", "prices.py")
    damage(shipped)
    assert "set aside" in shipped.spike("start", TEST, "--no-suite", code=0).stderr
    assert [spike["verdict"] for spike in shipped.json("list")["spikes"]] == ["ship", None]


@pytest.mark.slow
def test_a_read_only_git_folder(project):
    need(subprocess.run(["unshare", "-rm", "true"]).returncode == 0, "a mount namespace")
    project.commit()

    def confined(*argv, code):
        script = 'mount --bind .git .git && mount -o remount,bind,ro .git && exec "$@"'
        return project.run("unshare", "-rm", "sh", "-c", script, "-", *argv, code=code)

    assert "--no-commit" in confined(SPIKE, "start", TEST, code=74).stderr
    confined(SPIKE, "start", TEST, "--no-commit", "--repeat", "1", code=0)
    project.write("tests/test_prices.py", "# mine\n")
    project.write("prices.py", FIXED)
    way_back = re.search(r"git -C .*", confined(SPIKE, "restore", "--tests", code=0).stdout)[0]
    confined(SPIKE, "verify", code=0)
    confined(SPIKE, "verdict", code=0)
    confined("sh", "-c", way_back, code=0)
    assert project.read("tests/test_prices.py") == "# mine\n"


def test_a_deeply_nested_suite_file_is_bad_data(project):
    suite = project.write("../suite.toml", "trials = " + "[" * 5000 + "]" * 5000)
    assert "too deeply" in project.spike("eval", suite, code=65).stderr
