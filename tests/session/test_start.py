import json
import os
import sys
import time

import pytest
from messages import ALREADY_PASSES, HAS_NO_PYTEST, SELECTS_NO_TEST
from support import COMMENT, FIXED, HYPOTHESIS, IMPORT, PINNED, TEST, TEST_FILE, make_venv


def everything(project):
    """All files, the git folder's too, but for the objects that any read may add."""
    files = (path for path in project.root.rglob("*") if path.is_file() and ".git/objects" not in str(path))
    return {path: path.read_bytes() for path in files}


def refused(project, code, said, *arguments):
    before = everything(project)
    done = project.spike("start", *arguments, code=code)
    sentence = done.stderr.splitlines()[-1]
    assert sentence.startswith("spike: ")
    assert said in sentence
    assert ";" in sentence, "it names a next step"
    assert "Traceback (most" not in done.stderr
    assert everything(project) == before


def test_start_commits_the_test_alone_and_leaves_other_work(project):
    project.write(TEST_FILE, PINNED)
    project.commit()
    project.write("staged.txt", "a")
    project.git("add", "staged.txt")
    project.write("loose.txt", "b")
    printed = project.spike("start", "test_blank.py::test_blank_price_is_zero", "-H", HYPOTHESIS, cwd="tests", code=0)
    assert project.read(TEST_FILE) == COMMENT + PINNED
    assert project.git("show", "--name-only", "--format=").split() == [TEST_FILE]
    assert project.git("status", "--porcelain") == "A  staged.txt\n?? loose.txt\n"
    status = project.json("status")
    assert (status["state"], status["steps"], status["test"]) == ("open", 0, TEST)
    assert 5340 < status["deadline"] - time.time() <= 5400
    for expected in (status["pin"], "deadline", "spike verify", "could not convert", "1 other test passing"):
        assert expected in printed.stdout
    refused(project, 64, "still open", TEST)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (PINNED.replace('cents("") == 0', "True"), ALREADY_PASSES),
        (PINNED.replace("test_blank_price", "test_other"), SELECTS_NO_TEST),
        ("import no_such_module\n" + PINNED, "does not import"),
        (PINNED.replace("    assert", "    from prices import later\n    assert"), "does not import"),
        (PINNED.replace("():", "(no_such_fixture):"), "broken, not red"),
        ("import pytest\n" + PINNED.replace("def ", "@pytest.mark.skip\ndef "), "skipped"),
        ("import pytest\n" + PINNED.replace("def ", "@pytest.mark.xfail\ndef "), "xfailed"),
        (
            IMPORT + "import os\ndef test_blank_price_is_zero():\n"
            "    seen = os.path.exists(mark := os.path.expanduser('~/mark'))\n    open(mark, 'w')\n    assert seen\n",
            "unstable",
        ),
    ],
)
def test_a_test_unfit_to_pin_is_refused(project, source, said):
    project.write(TEST_FILE, source)
    refused(project, 65, said, TEST, "-H", "x")


@pytest.mark.parametrize(
    ("code", "said", "arguments"),
    [
        (65, "no test file", ["tests/test_nothing.py::test_a"]),
        (65, "is a folder", ["tests"]),
        (64, "not a duration", [TEST, "--time", "soon"]),
        (64, "printable", [TEST, "-H", " "]),
        (64, "did you mean 'pytest'", [TEST, "--runner", "pytset"]),
        (64, "inside the repository", [TEST, "--holdout", "tests/test_prices.py"]),
        (64, "no hypothesis yet", ["tests/test_prices.py"]),
        (69, "not a working Python", [TEST, "--python", "/bin/false"]),
        (69, "--build command fails", [TEST, "--build", "exit 3"]),
    ],
)
def test_bad_input_is_refused(project, code, said, arguments):
    refused(project, code, said, *arguments)


def test_a_missing_repository_git_or_pytest_is_named(project):
    for command in (["start", TEST], ["verify"], ["status"], ["verdict"], ["list"]):
        assert "not in a git work tree" in project.spike(*command, cwd="../home", code=64).stderr
    assert "No spike is open" in project.json("verify", code=64)["error"]
    make_venv(project.root / ".venv", packages=())
    refused(project, 69, HAS_NO_PYTEST, TEST)
    project.env["PATH"] = os.path.dirname(sys.executable)
    refused(project, 69, "git is not on PATH", TEST)


def test_a_failed_commit_takes_everything_back(project):
    project.write(TEST_FILE, PINNED)
    project.commit()
    project.write(".git/index.lock", "")
    refused(project, 74, "index.lock", TEST, "-H", "x", "--repeat", "1", "--no-suite")


def test_defaults_come_from_a_config_file_saved_on_windows(project):
    project.write("pyproject.toml", "[tool.spike]\ntiem = '5m'\n")
    refused(project, 65, "did you mean 'time'", TEST)
    project.write("spike.toml", "\ufefftime = '5m'\r\nmax_steps = 3\r\nno-commit = true\r\ncheck = 'true'\r\n")
    project.start("--max-steps", "4", "--no-suite", commit=False)
    pin = json.loads(project.state("pin").read_text())
    assert (pin["seconds"], pin["options"]["max_steps"], pin["options"]["checks"]) == (300, 4, ["true"])
    assert project.run("git", "rev-parse", "HEAD").returncode != 0


@pytest.mark.slow
def test_a_test_of_code_that_does_not_exist_yet_needs_the_flag(project):
    project.write(TEST_FILE, COMMENT + PINNED.replace("from prices", "from money"))
    project.start("--allow-import-error")
    assert project.verify().returncode != 0
    assert project.edit(FIXED, "money.py").returncode == 0
    project.ships()


@pytest.mark.slow
def test_a_test_that_hangs_on_the_base_is_red(project):
    project.write("prices.py", "def cents(text):\n    while not text:\n        pass\n    return 150\n")
    project.start("--timeout", "4s")
    project.edit(FIXED)
    assert project.ships()["warnings"] == []


def test_random_ids_are_not_instability(project):
    cases = "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(8).hex(), 'fixed'])\n"
    project.write(TEST_FILE, COMMENT + cases + "def test_blank_price_is_zero(n):\n    assert n == 'fixed'\n")
    assert project.start("--no-suite")["test"] == TEST


def test_a_crash_of_pytest_itself_is_not_blamed_on_the_name(project):
    project.write("conftest.py", "def pytest_collection_modifyitems():\n    raise OSError('no')\n")
    assert "pytest itself failed" in project.spike("start", TEST, code=69).stderr


def test_a_config_in_utf16_is_refused_with_the_cause(project):
    for name in ("spike.toml", "pyproject.toml"):
        path = project.write(name, "[tool.spike]\nrepeat = 2\n".encode("utf-16"))
        assert "UTF-16" in project.spike("start", project.test, code=65).stderr
        path.unlink()
