"""When start succeeds, a real fix can ship, and every test that passes for the user is guarded or named."""

import json
import re
from pathlib import Path

import pytest
from messages import other_tests_that_passed
from support import BUGGY, COMMENT, FIXED, GUARD, IMPORT, PINNED, TEST, TEST_FILE, make_venv, need_program, row

BREAKS = FIXED.replace("100", "10")
OWN_PACKAGES = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")


def needing(project, *lines):
    """The pinned test does this after its assertion, so that the base cannot show the need."""
    project.write(TEST_FILE, COMMENT + "import os, subprocess\n" + PINNED + "".join(f"    {line}\n" for line in lines))


def ships_cleanly(project, source=FIXED):
    assert project.edit(source).returncode == 0
    verdict = project.ships()
    assert verdict["warnings"] == []
    return verdict


@pytest.mark.slow
def test_tags_are_there_and_no_later_commit_is(project):
    describe = "subprocess.getoutput('git describe --long; git describe --tags; git tag; git log --all --format=%s')"
    needing(project, f"assert re.fullmatch(r'v1-2-g\\w+\\nlight-1-g\\w+\\nlight\\nv1\\s*', {describe})")
    project.write(TEST_FILE, project.read(TEST_FILE).replace("import os", "import re, os"))
    for tag in (["-am", "One", "v1"], ["light"]):
        project.commit()
        project.git("tag", *tag)
    project.commit()
    project.git("checkout", "-qb", "later")
    project.commit()
    project.git("tag", "-am", "Two", "v2")
    project.git("checkout", "-q", "main")
    project.start("--no-suite", commit=False)
    project.write("prices.py", FIXED)
    project.verify()
    project.spike("replay", project.ships()["evidence"], code=0)


def test_ignored_folders_links_and_neighbours(project):
    project.write(".gitignore", "var/\n*.log\n__pycache__\n")
    (project.root / "var/cache/deep").mkdir(parents=True)
    for name in ("var/logs/app.log", "logs/app.log", "../corpus/a.txt", "../settings/b.txt", "../unrelated/c.txt"):
        project.write(name, "x")
    project.write("../sibling/shared.py", "")
    project.write("pytest.ini", "[pytest]\npythonpath = . ../sibling\n")
    (project.root / "tests/corpus").symlink_to("../../corpus")
    needing(
        project,
        "import shared",
        "assert all(map(os.path.isdir, ('var/cache/deep', 'var/logs', 'logs')))",
        "open('tests/corpus/a.txt'), open(os.path.join('..', 'settings', 'b.txt'))",
    )
    project.start("--no-suite")
    assert json.loads(project.state("pin").read_text())["lent"] == ["../corpus", "../settings", "../sibling"]
    ships_cleanly(project)
    assert project.read("../corpus/a.txt") == "x"


@pytest.fixture
def cached(project):
    """A folder that no room is given unasked."""
    project.write(".gitignore", ".cache/\n__pycache__\n")
    project.write(".cache/model.txt", "1.50")
    project.commit()
    return project


@pytest.mark.parametrize(
    ("source", "said"), [(FIXED, "passes in your working tree"), (BUGGY, "but here with ValueError")]
)
def test_a_pinned_test_that_is_red_for_the_rooms_own_reason_is_refused(cached, source, said):
    cached.write("prices.py", source.replace("    return", "    open('.cache/model.txt')\n    return"))
    refusal = cached.spike("start", TEST, code=65).stderr
    assert all(part in refusal for part in (said, "The copy lacks .cache", "--expose"))
    assert not (cached.root / ".spike").exists()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["fails", "skips", "does not load"])
@pytest.mark.sampled(4)
def test_another_test_is_listed_as_unguarded_until_its_need_is_exposed(cached, how):
    head = {
        "fails": "",
        "skips": "import os, pytest\npytestmark = pytest.mark.skipif(not os.path.isdir('.cache'), reason='no model')\n",
        "does not load": "open('.cache/model.txt')\n",
    }
    cached.write("tests/test_prices.py", head[how] + GUARD.replace('"1.50"', "open('.cache/model.txt').read()"))
    assert "--expose" in cached.spike("start", TEST, "--repeat", "1", "--strict", code=65).stderr
    cached.start()
    cached.edit(BREAKS)
    found = row(cached.ships(), "regression")
    assert found["status"] == "warning"
    assert all(part in found["detail"] + found["next"] for part in ("test_decimal_price", ".cache", "--expose"))
    cached.write("prices.py", BUGGY)
    cached.start("--expose", ".cache")
    cached.edit(BREAKS)
    assert cached.verdict()["reasons"] == ["regression"]


def test_what_the_comparison_leaves_in_the_tree_is_not_the_work(project):
    project.write("tests/test_old.py", "def test_old():\n    open('left.txt', 'w').close()\n    assert 0\n")
    project.commit()
    assert "left.txt" in project.spike("start", TEST, "--repeat", "1", code=0).stderr
    assert project.git("status", "--porcelain") == ""
    assert list(project.root.glob(".spike/spikes/*/left/left.txt"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stopper", "options"),
    [("assert 0", "-x -n 2"), ("os._exit(1)", ""), ("pytest.exit('enough')", ""), ("assert 0", "--stepwise")],
)
@pytest.mark.sampled(4)
def test_a_suite_is_heard_to_its_end(project, stopper, options):
    make_venv(project.root / ".venv", packages=(*OWN_PACKAGES, "pytest-xdist", "execnet"))
    project.write("pytest.ini", f"[pytest]\npythonpath = .\naddopts = {options}\n")
    slow_ones = "@pytest.mark.parametrize('n', range(20))\ndef test_slow(n):\n    time.sleep(0.02)\n"
    project.write("tests/test_a.py", f"import os, pytest, time\ndef test_stop():\n    {stopper}\n{slow_ones}")
    project.start()
    project.edit(BREAKS)
    verdict = project.verdict("--dry-run")
    assert (verdict["reasons"], "test_decimal_price" in row(verdict, "regression")["detail"]) == (["regression"], True)
    assert other_tests_that_passed(ships_cleanly(project)) == 21


def test_an_opaque_suite_that_stops_early_is_refused(project):
    assert "--bail" in project.spike("start", TEST, "--command", "mocha --bail {junit}", code=64).stderr


@pytest.mark.slow
def test_ids_that_differ_on_each_run_are_still_guarded(project):
    cases = "@pytest.mark.parametrize('_', [str(uuid.uuid4()) for _ in 'ab'])\n"
    project.write(
        "tests/test_prices.py",
        "import pytest, uuid\n"
        + GUARD.replace("def ", cases + "def ").replace("()", "(_)").replace("uuid4(_)", "uuid4()"),
    )
    project.start()
    project.edit(BREAKS)
    assert project.verdict("--dry-run")["reasons"] == ["regression"]
    ships_cleanly(project)


@pytest.mark.slow
def test_a_sparse_cone_may_narrow_and_widen_and_a_full_clone_replays(project):
    for folder in ("billing", "unseen"):
        project.write(f"{folder}/test_{folder}.py", "def test_it():\n    assert 1\n")
    project.commit()
    project.git("sparse-checkout", "set", "--sparse-index", "tests", "billing")
    project.start(commit=False)
    project.git("sparse-checkout", "set", "tests", "unseen")
    verdict = ships_cleanly(project)
    assert re.findall(r"(?m)^\+\+\+ b/(.*)", Path(verdict["evidence"], "code.diff").read_text()) == ["prices.py"]
    project.git("commit", "-qam", "Fix")
    project.git("clone", "-q", ".", "../full")
    project.spike("replay", verdict["evidence"], "--repo", "../full", code=0)
    project.write("../full/unseen/test_unseen.py", "")
    project.spike("replay", verdict["evidence"], "--repo", "../full", code=3)


@pytest.mark.slow
def test_compiled_code_is_mentioned_at_start_and_at_the_step_that_edits_it(project):
    project.write(".gitignore", "*.so\n__pycache__\n")
    project.write("fast.c", "int one() { return 0; }\n")
    project.run(need_program("cc"), "-shared", "-o", "fast.so", "fast.c", code=0)
    project.commit()
    assert re.search(
        r"fast\.so as it is built now.*--build", project.spike("start", TEST, "--repeat", "1", code=0).stderr
    )
    assert "--build" not in project.verify().stderr
    assert re.search(r"compile fast\.c.*--build", project.edit("int one() { return 1; }\n", "fast.c").stderr)


def test_a_green_step_says_what_a_room_will_not_have(opened):
    opened.write("build/real.py", FIXED)
    assert "Git ignores build/real.py" in opened.edit("from build.real import cents\n").stderr
    opened.write("tests/conftest.py", "")
    assert "uses tests/conftest.py as it was" in opened.edit(FIXED).stderr
    (opened.root / "tests/conftest.py").unlink()
    assert opened.json("verify")["notes"] == []


@pytest.mark.parametrize("statement", ["import tests.helpers", "from tests.support import missing"])
def test_a_missing_helper_is_no_import_error_to_allow(project, statement):
    project.write("tests/support.py", "")
    project.write(TEST_FILE, COMMENT + statement + "\n" + PINNED)
    assert "would never hold it" in project.spike("start", TEST, "--allow-import-error", code=65).stderr


@pytest.mark.slow
def test_a_coverage_floor_does_not_fail_a_green_step(project):
    make_venv(project.root / ".venv", packages=(*OWN_PACKAGES, "pytest-cov", "coverage"))
    project.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = --cov=. --cov-fail-under=100\n")
    project.start()
    assert project.edit(FIXED + "def other():\n    pass\n").returncode == 0
    assert project.verify(".venv/bin/python", "-m", "pytest", TEST).returncode == 1


@pytest.mark.slow
def test_checks_leave_nothing_for_the_next(project):
    husk = "test ! -e made && mkdir -p made/__pycache__ && touch made/a made/__pycache__/a.pyc"
    checks = ["sed -i /TODO/d prices.py", "! grep -q TODO prices.py", husk, husk + " made/b"]
    project.start("--no-suite", *(word for check in checks for word in ("--check", check)))
    project.edit(FIXED + "# TODO\n")
    assert row(project.verdict(), "check-failed")["detail"] == "`! grep -q TODO prices.py` exited 1"


def test_a_runner_that_does_not_start_is_shown_and_its_output_kept(project):
    project.write(
        "tests/conftest.py",
        "def pytest_configure():\n    print('first', *range(99), sep='\\n', flush=True)\n    1 / 0\n",
    )
    said = project.spike("start", TEST, code=69).stderr
    assert "ZeroDivisionError" in said
    assert "first" in Path(re.search(r"output is in (\S+)", said)[1]).read_text()


@pytest.mark.slow
def test_noise(project):
    make_venv(project.root / ".venv")
    project.write(".venv/lib/cacert.pem", "")
    project.write(".gitignore", "")
    body = "def test_blank_price_is_zero(given):\n    assert cents(given.pop()) == 0\n"
    project.write(TEST_FILE, f"{COMMENT}import pytest\n{IMPORT}@pytest.mark.parametrize('given', [['']])\n{body}")
    project.git("add", "tests", "prices.py")
    assert "note" not in project.spike("start", TEST, "--repeat", "1", "--strict", code=0).stderr
    ships_cleanly(project, FIXED)
