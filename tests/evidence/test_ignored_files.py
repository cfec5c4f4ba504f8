"""A bundle holds an ignored file only if the runs used it."""

import json
from pathlib import Path

import pytest
from stories import NODE, reviewed
from support import FIXED, PINNED, TEST_FILE, need, said

from spike.evidence import ignored_use

PRIVATE = {
    "local/customers.csv": "Ada,PRIVATE-ROW\n",
    "local/old/mail.yml": "word: PRIVATE-WORD\n",
    "app.db": "PRIVATE",
}


@pytest.fixture
def project(project):
    project.write(".gitignore", "__pycache__/\nlocal/\n*.db\n_version.py\n")
    for name, content in PRIVATE.items():
        project.write(name, content)
    return project


def held(project, bundle):
    """The ignored files that the bundle holds, once it is seen to have no private byte."""
    project.git("clone", "-q", "--mirror", Path(bundle, "base.bundle"), "../unpacked")
    objects = project.git("cat-file", "--batch-all-objects", "--batch", cwd="../unpacked")
    files = "".join(path.read_text(errors="replace") for path in Path(bundle).rglob("*") if path.is_file())
    assert "PRIVATE" not in objects + files
    names = project.git("ls-tree", "-r", "--name-only", "carried", cwd="../unpacked").splitlines()
    assert names == json.loads(Path(bundle, "ignored.json").read_text())["files"]
    return names


def review_with(project, lines):
    (project.root / TEST_FILE).unlink()
    project.commit()
    body = "".join(f"    {line}\n" for line in lines)
    project.write(TEST_FILE, "import glob, os, sqlite3\n" + PINNED.replace("    assert", f"{body}    assert"))
    project.write("prices.py", FIXED)
    return project.spike("review", "HEAD", "--repeat", "1", "--mutants", "0", "--out", "../evidence", code=0)


@pytest.mark.slow
def test_a_file_that_is_read_is_held_and_named_and_no_other(project):
    project.write("local/rates.txt", "20")
    project.write("_version.py", "NUMBER = 1\n")
    uses = [
        "import _version",
        "assert not os.system('grep -q 20 local/rates.txt; git status; git describe --dirty; true')",
    ]
    done = review_with(project, uses)
    assert held(project, project.folder / "evidence") == ["_version.py", "local/rates.txt"]
    assert "the tests used: _version.py, local/rates.txt." in said(done)
    assert "<code>local/rates.txt</code>" in project.read("../evidence/report.html")
    project.spike("replay", "../evidence", code=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("assert os.path.exists('local/ready')", "local/ready"),
        ("assert len(glob.glob('local/*.png')) == 1", "local/a.png"),
        ("os.system('echo >>local/count'); assert os.path.getsize('local/count') == 2", "local/count"),
        ("open('local/new', 'w').close()", None),
    ],
)
@pytest.mark.sampled(2)
def test_a_file_that_is_needed_without_being_read_is_found(project, line, name):
    if name:
        project.write(name, "x")
    review_with(project, [line])
    assert held(project, project.folder / "evidence") == ([name] if name else [])
    project.spike("replay", "../evidence", code=0)


@pytest.mark.slow
def test_an_edit_of_the_readme_holds_none(project):
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write("README.md", "Prices\n")
    assert held(project, project.json("review", "HEAD", "--out", "../evidence")["evidence"]) == []


@pytest.mark.slow
def test_a_spike_holds_what_only_its_base_read(project):
    project.write("local/rates.txt", "20")
    project.write("prices.py", project.read("prices.py") + "\nRATE = open('local/rates.txt').read()\n")
    project.start()
    project.edit(FIXED)
    bundle = project.ships()["evidence"]
    assert held(project, bundle) == ["local/rates.txt"]
    project.spike("replay", bundle, code=0)


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["node", "jest", "vitest"])
@pytest.mark.sampled(2)
def test_in_javascript(tmp_path, venv, runner):
    head = {"node": NODE, "jest": "", "vitest": 'import { test } from "vitest";\n'}[runner]
    test = head + 'test("rate", () => { if (require("../lib.js").rate !== 20) throw new Error("wrong"); });\n'
    before = {"lib.js": "exports.rate = 0;\n", ".gitignore": "node_modules\nlocal/\n*.db\n"}
    local = PRIVATE | {"local/rates.json": "20", "local/mail.js": "exports.word = 'PRIVATE';\n"}
    after = {"lib.js": 'exports.rate = require("./local/rates.json");\n', "test/it.test.js": test, **local}
    verdict = reviewed(tmp_path, venv, before, after, "--nearby", "0", runner=runner)
    assert held(verdict["project"], verdict["evidence"]) == ["local/rates.json"]
    verdict["project"].spike("replay", verdict["evidence"], "--repo", ".", code=0)


@pytest.mark.slow
def test_a_disk_that_keeps_no_access_times_gives_the_same_files(project, tmp_path):
    mounts = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o noatime tmpfs "$TMPDIR" && exec "$@"', "sh")
    need(project.run(*mounts, "true").returncode == 0, "the right to mount")
    project.forks, project.through = None, mounts
    project.write("_version.py", "NUMBER = 1\n")
    review_with(project, ["import _version"])
    assert held(project, tmp_path / "evidence") == ["_version.py"]


def test_past_its_trials_the_search_keeps_only_what_it_has_proved():
    paths = [str(number) for number in range(100)]
    few = ignored_use._fewest(paths, {"7", "70"}.issubset)
    assert few.paths == ["7", "70"] and few.is_complete
    many = ignored_use._fewest(paths, {*paths[::2]}.issubset)
    assert many.paths and {*many.paths} < {*paths[::2]} and not many.is_complete
