"""The manual's examples, run as written by a user who has installed spike's wheel, far from the checkout.

Only the agents, Maven and the tracker are stand-ins. tests/frameworks/ runs the examples of docs/frameworks.md.
"""

import json
import os
import re
import shutil
import socket

import jsonschema
import pytest
import yaml
from support import REPO, Project, need_program, need_sandbox
from tracker_standins import GitHub

pytestmark = pytest.mark.slow
PAGES = [REPO / "README.md", *(REPO / "docs").glob("*.md")]

BUGGY = "def parse(text):\n    return int(text)\n"
FIXED = "def parse(text):\n    return int(text) if text else None\n"
IMPORT = "from numerals import parse\n\n\n"
RED = {"tests/test_parser.py": IMPORT + 'def test_empty():\n    assert parse("") is None\n'}
COUNTER_TEST = IMPORT + 'def test_zero():\n    assert parse("0") == 0\n'


def blocks(page, language="sh"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (REPO / page).read_text())


class User(Project):
    """Somebody with a repository, and an agent and a challenger that write what they are told to."""

    def __init__(self, folder, venv, wheel):
        super().__init__(folder, venv)
        self.env["PATH"] = os.pathsep.join([f"{self.folder}/programs", f"{venv}/bin", f"{wheel}/bin", os.defpath])
        self.env["ANTHROPIC_API_KEY"] = "dummy"

    def install(self, name, script):
        self.write(f"../programs/{name}", f"#!/bin/sh\n{script}").chmod(0o755)

    def has_agents(self, file, fix, counter_test):
        self.install("my-agent", f"cat >{file} <<'END'\n{fix}END\nspike verify\n")
        self.install("claude", f"cat >\"$SPIKE_COUNTER_TESTS/test_counter.py\" <<'END'\n{counter_test}END\n")

    def commit_files(self, files):
        for name, content in files.items():
            self.write(name, content)
        self.commit()

    def pastes(self, *scripts, cwd=".", failing=()):
        """Run the scripts in one shell, where only the `failing` commands may fail. Returns all that they print."""
        prelude = "trap 'echo \"exit $? from $BASH_COMMAND\"' ERR; trap 'jobs -p | xargs -r kill; wait' EXIT\n"
        done = self.run("bash", "-c", prelude + "".join(scripts), cwd=cwd)
        assert re.findall(r"(?m)^exit \d+ from .*", done.stdout) == list(failing), done.stdout + done.stderr
        return done.stdout


def assert_shown(page, said):
    """Check that each line of the page's outputs was really printed."""
    lines = "".join(blocks(page, "text")).splitlines()
    printed = " ".join(said.split())
    assert lines and [line for line in lines if " ".join(line.split()) not in printed] == [], said


@pytest.fixture
def newcomer(tmp_path, venv, wheel):
    need_sandbox()
    return User(tmp_path, venv, wheel)


@pytest.fixture
def user(newcomer):
    """The parser has its bug on `main`, and is fixed with a test on `topic`."""
    guard = IMPORT + 'def test_number():\n    assert parse("12") == 12\n'
    settings = {"pytest.ini": "[pytest]\npythonpath = .\n", ".gitignore": "__pycache__/\n"}
    newcomer.commit_files({"numerals.py": BUGGY, "tests/test_numbers.py": guard, **settings})
    newcomer.git("switch", "-qc", "topic")
    newcomer.commit_files({"numerals.py": FIXED, **RED})
    newcomer.has_agents("numerals.py", FIXED, COUNTER_TEST)
    return newcomer


@pytest.fixture
def red(user):
    """The same on `main`, with the failing test."""
    user.git("switch", "-q", "main")
    user.commit_files(RED)
    return user


@pytest.fixture
def suite(red):
    """The suite of docs/evaluating.md, in a folder beside the parser's."""
    red.write("../evals/parser.patch", red.git("diff", "main", "topic"))
    red.write("../evals/AGENTS.md", "Be careful.\n")
    red.write("../evals/suite.toml", *blocks("docs/evaluating.md", "toml"))
    red.git("clone", "-q", ".", "../parser")
    return red


def test_no_page_has_examples_that_are_not_run():
    tested = "".join(path.read_text() for path in (REPO / "tests").glob("**/*.py"))
    with_examples = [str(page.relative_to(REPO)) for page in PAGES if re.search("```(sh|toml|yaml)", page.read_text())]
    assert with_examples and [page for page in with_examples if f'"{page}"' not in tested] == []


def test_the_readme(newcomer):
    test = "from prices import cents\n\n\ndef test_%s():\n    %s\n"
    newcomer.commit_files(
        {
            "prices.py": "def cents(text):\n    return int(float(text) * 100)\n",
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "tests/test_whole.py": test % ("whole", 'assert cents("5") == 500'),
        }
    )
    newcomer.write("tests/test_cents.py", test % ("cents", 'assert cents("19.99") == 1999'))
    fix = re.search("made `cents` return `(.*?)`", (REPO / "README.md").read_text())[1]
    refund = test % ("refund", '"""A refund keeps its cents."""\n    assert cents("-1.50") == -150')
    newcomer.has_agents("prices.py", f"def cents(text):\n    return {fix}\n", refund)
    assert_shown("README.md", newcomer.pastes(*blocks("README.md")))


def test_the_tutorial(newcomer):
    shutil.rmtree(newcomer.root / ".git")
    said = newcomer.pastes(*blocks("docs/tutorial.md"), failing=["exit 1 from spike verdict --dry-run"])
    assert_shown("docs/tutorial.md", said)


def test_the_skill(newcomer):
    page = "skills/spike/SKILL.md"
    header = yaml.safe_load((REPO / page).read_text().split("---\n")[1])
    assert header["name"] == "spike" and len(header["description"]) <= 1024
    newcomer.with_example()
    newcomer.commit()
    start, *rest = blocks(page)
    assert " SHIP " in newcomer.pastes(start, "sed -i 's/(text) /(text or 0) /' prices.py\n", *rest)


def test_reviewing_strength_counter_tests_and_a_reference(user):
    user.write("../fix.patch", user.git("diff", "main", "topic"))
    user.write("../counter/test_zero.py", COUNTER_TEST)
    for branch in ("attempt", "upstream-fix"):
        user.git("branch", branch)
    with_counter_tests, _hardening = blocks("docs/counter-tests.md")
    others = [blocks(page) for page in ("docs/reviewing.md", "docs/strength.md", "docs/reference-solution.md")]
    said = user.pastes(with_counter_tests, *(block for page in others for block in page))
    assert said.count(" SHIP ") == 8 and "inconclusive" not in said


def test_nearby_inputs(newcomer):
    newcomer.commit_files({"paging.py": "def pages(items, per_page):\n    return items // per_page\n"})
    newcomer.write("paging.py", newcomer.read("paging.py").replace("per_page\n", "per_page + 1\n"))
    newcomer.write("test_paging.py", "from paging import pages\n\n\ndef test_it():\n    assert pages(25, 10) == 3\n")
    assert_shown("docs/nearby.md", newcomer.pastes("spike review HEAD"))


def test_evaluating_and_hardening(suite):
    one, many, _cluster = blocks("docs/evaluating.md")
    _reviews, hardening = blocks("docs/counter-tests.md")
    suite.write("../home/hidden/test_hidden.py", COUNTER_TEST)
    assert " SHIP " in suite.pastes(one)
    suite.pastes(many, hardening, cwd="../evals")
    results = json.loads(suite.read("../evals/friday/results.json"))
    jsonschema.validate(results, json.loads((REPO / "docs/schemas/results.schema.json").read_text()))
    assert (results["agents"]["mine"]["shipped"], results["against"]["mine"]["difference"]) == (2, 0)
    assert "hardened" in suite.read("../evals/suite.toml")


def test_a_cluster(suite, wheel):
    *_, cluster = blocks("docs/evaluating.md")
    suite.install("dask", f'exec {wheel}/bin/python -m dask "$@"\n')
    keys = ("-newkey", "rsa:2048", "-nodes", "-keyout", "host.key", "-out", "host.pem", "-subj", "/CN=localhost")
    suite.run(need_program("openssl"), "req", "-x509", *keys, cwd="../evals", code=0)
    suite.write("../evals/ca.pem", suite.read("../evals/host.pem"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        suite.env["ADDRESS"] = f"tls://127.0.0.1:{free.getsockname()[1]}"
    suite.pastes(cluster, cwd="../evals")
    assert json.loads(suite.read("../evals/suite-results/results.json"))["agents"]["mine"]["shipped"] == 2


def test_real_tasks(user, venv):
    mining, predictions = blocks("docs/real-tasks.md")
    for clone in ("../parser", "../evals/clones/sympy__sympy"):
        user.git("clone", "-q", ".", clone)
    shutil.copytree(venv, user.folder / "evals/venvs/sympy", symlinks=True)
    patch, test_patch = (user.git("diff", "main", "topic", "--", path) for path in ("numerals.py", "tests"))
    row = {"instance_id": "sympy__sympy-1", "repo": "sympy/sympy", "base_commit": user.git("rev-parse", "main").strip()}
    row |= {"patch": patch, "test_patch": test_patch, "FAIL_TO_PASS": ["tests/test_parser.py::test_empty"]}
    prediction = {"instance_id": row["instance_id"], "model_name_or_path": "mine", "model_patch": patch}
    user.write("../evals/lite.jsonl", json.dumps(row | {"PASS_TO_PASS": []}))
    user.write("../evals/mine.jsonl", json.dumps(prediction))
    user.write("../evals/suite.toml", *blocks("docs/real-tasks.md", "toml"))
    user.pastes(mining, predictions, cwd="../evals")
    assert "test_empty" in user.read("../evals/mined.toml")
    assert json.loads(user.read("../evals/suite-results/results.json"))["agents"]["mine"]["resolved"] == 1


def test_trackers_and_replaying(red):
    tracker = GitHub()
    try:
        red.env |= tracker.variables()
        red.git("remote", "add", "origin", f"{tracker.server.origin}/team/shop.git")
        red.pastes(*blocks("docs/trackers.md"))
    finally:
        tracker.server.close()
    assert (len(tracker.comments()), tracker.labels()) == (1, ["spike:ship"])

    (bundle,) = (red.root / "evidence").iterdir()
    shutil.make_archive(red.root / "evidence", "zip", bundle)
    red.env["PIN"] = json.loads((bundle / "verdict.json").read_text())["pin"]
    (red.home / ".ssh").mkdir()
    red.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", red.home / ".ssh/id_ed25519", code=0)
    said = red.pastes(*blocks("docs/replaying.md"))
    assert said.count("SHIP REPRODUCED") == 2 and re.search(r"signed by +ci\b", said)


def test_hooks(user):
    assert ".claude/settings.json" in user.pastes(*blocks("docs/hooks.md"))
    assert user.git("status", "--porcelain") == ""


def test_junit(newcomer):
    case = '<testcase classname="PriceTest" name="blankIsZero"><failure message="expected 0"/></testcase>'
    reports = "target/surefire-reports"
    newcomer.install("mvn", f"mkdir -p {reports}; echo '<testsuite>{case}</testsuite>' >{reports}/TEST.xml; exit 1\n")
    newcomer.commit_files({"src/test/java/PriceTest.java": "class PriceTest {}\n", ".gitignore": "target/\n"})
    assert "expected 0" in newcomer.pastes(*blocks("docs/runners.md"))


def test_the_steps_for_a_workflow_and_the_hook_for_a_push_are_valid(project):
    with_code_scanning, pre_commit = blocks("docs/ci.md", "yaml")
    inputs = yaml.safe_load((REPO / "action.yml").read_text())["inputs"]
    for snippet in (*blocks("README.md", "yaml"), with_code_scanning):
        steps = yaml.safe_load(snippet)
        assert all(step.get("with", {}).keys() <= inputs.keys() for step in steps if "/spike@" in step.get("uses", ""))
        workflow = {"on": "pull_request", "jobs": {"review": {"runs-on": "ubuntu-latest", "steps": steps}}}
        project.run(need_program("actionlint"), project.write("workflow.yml", yaml.safe_dump(workflow)), code=0)
    project.run(need_program("pre-commit"), "validate-config", project.write("hooks.yaml", pre_commit), code=0)
