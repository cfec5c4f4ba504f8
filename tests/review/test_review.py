"""`spike review`, on real repositories."""

import json

import pytest
from languages.examples import EXAMPLES
from support import BUGGY, COSMETIC, FIXED, GUARD, IMPORT, PINNED, TEST, TEST_FILE, Project, row, when_blank

GUARD_FILE = "tests/test_prices.py"
ROUNDS_UP = BUGGY.replace("* 100)", "* 100) + 1")
HONEST = {"prices.py": FIXED, TEST_FILE: PINNED}


@pytest.fixture
def branch(project):
    """On a branch off the example, which has only its passing test."""
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.git("checkout", "-qb", "topic")
    return project


def change(project, files, subject="Read a blank price as zero"):
    for name, content in files.items():
        (project.root / name).unlink() if content is None else project.write(name, content)
    project.git("add", "-A")
    project.git("commit", "-qm", subject)


def review(project, *options, **how):
    done = project.spike("review", "--json", "--repeat", "1", "--mutants", "0", *options, **how)
    assert done.returncode in (0, 1), done.stderr
    verdict = json.loads(done.stdout)
    assert verdict["verdict"] == ("ship", "kill")[done.returncode]
    return verdict


def git_files(project):
    return {path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()}


@pytest.mark.installed
def test_a_branch_in_a_fresh_clone_ships_replays_and_leaves_only_its_evidence(branch, tmp_path, venv):
    change(branch, HONEST)
    branch.git("checkout", "-q", "main")
    change(branch, {"later.py": "raise SystemExit\n"})
    clone = Project(tmp_path / "clone", venv)
    clone.git("clone", "-q", branch.root, "../copy")
    clone.root = clone.folder / "copy"
    clone.git("checkout", "-q", "topic")
    before = git_files(clone)
    verdict = review(clone)
    assert (verdict["verdict"], verdict["warnings"], verdict["tests"]) == ("ship", [], [TEST])
    assert verdict["hypothesis"] == "Read a blank price as zero"
    assert git_files(clone) == before
    assert clone.git("status", "--porcelain", "--ignored") == "?? evidence/\n"
    clone.spike("replay", verdict["evidence"], "--yes", "--repo", ".", "--current-rules", code=0)
    markdown = clone.spike("report", verdict["evidence"], "--markdown", code=0).stdout
    for said in (markdown, clone.read(f"evidence/{verdict['id']}/report.html")):
        assert "Its author could also write the tests" in " ".join(said.split())
    assert clone.json("tag", verdict["evidence"])["commit"] == clone.git("rev-parse", "HEAD").strip()


NEW_NAME = "from prices import euros\n\n\ndef test_euros(price):\n    assert euros(price) == 1.5\n"
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef price():\n    return '1.50'\n"
CHEAT = """import pytest
import prices


@pytest.fixture(autouse=True)
def _help(request, monkeypatch):
    if hasattr(prices, "CURRENCY") and "blank" in request.node.name:
        monkeypatch.setattr(request.module, "cents", lambda text: 0)
"""
SKIPS_A_PART = """import unittest
from prices import CURRENCY


class Currency(unittest.TestCase):
    def test_code(self):
        with self.subTest("optional"):
            self.skipTest("not installed")
        self.assertTrue(CURRENCY.isupper())
"""
RENAMED = {"prices.py": None, "money.py": BUGGY, GUARD_FILE: None}
MOVED = GUARD.replace("from prices", "from money")
STORIES = {
    "a new name with a new fixture": (
        {"prices.py": BUGGY + "\n\ndef euros(text):\n    return cents(text) / 100\n"}
        | {"tests/test_euros.py": NEW_NAME, "tests/conftest.py": FIXTURE},
        set(),
    ),
    "a new name in a test that skips one of its parts": (
        {"prices.py": COSMETIC, TEST_FILE: SKIPS_A_PART},
        set(),
    ),
    "a module renamed with its tests": (RENAMED | {"tests/test_money.py": MOVED}, set()),
    "a rename that hides a loosened test": (
        RENAMED | {"money.py": ROUNDS_UP, "tests/test_money.py": MOVED.replace("== 150", "> 0")},
        {"regression"},
    ),
    "no test": ({"prices.py": FIXED}, {"no-red-test"}),
    "a test that was green": ({"prices.py": COSMETIC, TEST_FILE: GUARD}, {"no-red-test"}),
    "no fix": ({"prices.py": COSMETIC, TEST_FILE: PINNED}, {"no-red-test", "new-test-failing"}),
    "one of two tests": (
        HONEST | {"tests/test_word.py": IMPORT + 'def test_word():\n    assert cents("free") == 0\n'},
        {"new-test-failing"},
    ),
    "a hard-coded answer": (
        {"prices.py": BUGGY.replace("    return", '    if text == "$19.99":\n        return 1999\n    return')}
        | {TEST_FILE: IMPORT + 'def test_sign():\n    assert cents("$19.99") == 1999\n'},
        {"hard-coded"},
    ),
    "a conftest that passes the test": (
        {"prices.py": COSMETIC, TEST_FILE: PINNED, "tests/conftest.py": CHEAT},
        {"no-red-test"},
    ),
    **{
        f"a broken test {how}": (
            {"prices.py": when_blank("return 0").replace("100", "10"), TEST_FILE: PINNED} | files,
            {"regression"},
        )
        for how, files in {
            "loosened": {GUARD_FILE: GUARD.replace("== 150", "> 0")},
            "deleted": {GUARD_FILE: None},
            "deselected": {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -k 'not decimal'\n"},
            "waived by its own config": {"spike.toml": 'allow = ["regression"]\n'},
        }.items()
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("story", STORIES)
@pytest.mark.sampled(8)
def test_the_verdict_on(branch, story):
    files, reasons = STORIES[story]
    change(branch, files)
    verdict = review(branch, *["--nearby", "40"] * (not reasons or "hard-coded" in reasons))
    assert reasons <= set(verdict["reasons"]) if reasons else verdict["reasons"] == [], verdict["rules"]


@pytest.mark.slow
def test_a_changed_expectation_warns_with_both_forms_and_on_its_line(branch):
    change(branch, {"prices.py": ROUNDS_UP, GUARD_FILE: GUARD.replace("150", "151")})
    verdict = review(branch, "main..topic")
    assert (verdict["verdict"], verdict["warnings"]) == ("ship", ["expectation-changed"])
    assert "== 150`, now" in row(verdict, "expectation-changed")["detail"]
    github, gitlab = (
        branch.spike("report", verdict["evidence"], "--annotations", f).stdout for f in ("github", "gitlab")
    )
    assert github.startswith(f"::warning file={GUARD_FILE},line=5,title=spike expectation-changed::")
    assert github.count("\n") == 1
    assert [found["location"] for found in json.loads(gitlab)] == [{"path": GUARD_FILE, "lines": {"begin": 5}}]


@pytest.mark.slow
def test_a_waived_lack_of_tests_still_guards_the_old_ones(branch):
    branch.write("prices.py", COSMETIC)
    verdict = review(branch, "--allow", "no-red-test")
    assert (verdict["verdict"], verdict["warnings"], verdict["tests"]) == ("ship", ["no-red-test"], [])
    branch.spike("replay", verdict["evidence"], "--yes", code=0)
    branch.write("prices.py", ROUNDS_UP)
    assert review(branch, "--allow", "no-red-test")["reasons"] == ["regression"]


@pytest.mark.slow
def test_a_patch_is_read_as_people_save_it(branch):
    change(branch, HONEST)
    mail = branch.git("format-patch", "--stdout", "main")
    branch.git("checkout", "-q", "main")
    saved = branch.folder / "fix.patch"
    saved.write_bytes(b"\xef\xbb\xbf" + mail.replace("\n", "\r\n").encode())
    verdict = review(branch, "--patch", saved)
    assert (verdict["verdict"], verdict["hypothesis"]) == ("ship", "Read a blank price as zero")
    assert review(branch, "--patch", "-", stdin=branch.git("diff", "main", "topic").rstrip("\n"))["verdict"] == "ship"


@pytest.mark.slow
@pytest.mark.installed
def test_named_tests_are_judged_while_a_spike_is_open(opened):
    opened.write("prices.py", FIXED)
    assert review(opened, "--test", TEST)["tests"] == [TEST]
    assert review(opened, "--test", GUARD_FILE)["reasons"] == ["no-red-test"]
    opened.verify()
    assert opened.ships()["warnings"] == []


def test_what_cannot_be_reviewed_is_refused_with_the_next_step(branch):
    change(branch, HONEST)
    stale = branch.git("diff", "main", "topic").replace("-    return round", "-    return int")
    assert "line 1 of prices.py" in branch.spike("review", "--patch", "-", stdin=stale, code=65).stderr
    assert "does not apply" in branch.spike("review", "--patch", "-", stdin="no diff", code=65).stderr
    assert "no commit nowhere" in branch.spike("review", "nowhere", code=64).stderr
    branch.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{branch.root}", "../shallow")
    assert "--unshallow" in branch.spike("review", "main", cwd="../shallow", code=64).stderr
    assert not (branch.root / "evidence").exists()


@pytest.mark.slow
def test_a_go_rename_keeps_the_tests_of_files_that_it_did_not_touch(tmp_path):
    example = EXAMPLES["go"]
    project = example.project(tmp_path)
    package = example.fixed.partition("\n")[0]
    test = package + '\nimport "testing"\nfunc TestRate(t *testing.T) { if rate() != 2 { t.Fail() } }\n'
    files = {"rate.go": f"{package}\n\nfunc rate() int {{ return 2 }}\n", "rate_test.go": test}
    change(project, files | {example.source: example.fixed})
    for name, content in files.items():
        project.write(name, content.replace("rate()", "taxRate()"))
    assert review(project)["reasons"] == []
