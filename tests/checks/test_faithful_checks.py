"""A check must not change what it looks at, nor credit the wrong test."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from plain_facts import TASK
from stories import reviewed
from support import FIXED, SPIKE, TOOLS, make_venv, need, need_sandbox, row

from spike.model.runs import Results
from spike.model.task import Measured

RATES = "def rates():\n    return {'low': 5%s}\n"
HAS_HIGH = {"tests/test_new.py": "from lib import rates\n\ndef test_high():\n    assert 'high' in rates()\n"}
LOW = "def test_low(%s):\n    assert %s['low'] == 5\n\n"
FIVES = "def test_fives(%s):\n    assert all(rate %% 5 == 0 for rate in %s.values())\n"
SHARED = {
    "fixture": ("@pytest.fixture(scope='module')\ndef table():\n    return rates()\n\n", ("table", "table")),
    "cache": ("table = functools.cache(rates)\n\n", ("", "table()")),
}


def survivors(tmp_path, venv, old_tests):
    before = {
        "lib.py": RATES % "",
        "tests/test_old.py": "import functools, os, pytest\nfrom lib import *\n" + old_tests,
    }
    after = {"lib.py": RATES % ",\n        'high': 20", **HAS_HIGH}
    verdict = reviewed(tmp_path, venv, before, after, "--mutants", "20", "--nearby", "0")
    return verdict, [each["after"] for each in verdict["strength"]["survivors"]]


@pytest.mark.slow
@pytest.mark.parametrize(("sharing", "use"), SHARED.values(), ids=SHARED)
def test_a_line_that_runs_once_for_many_tests_has_no_false_survivor(tmp_path, venv, sharing, use):
    assert survivors(tmp_path, venv, sharing + LOW % use + FIVES % use)[1] == []


@pytest.mark.slow
def test_a_test_that_needs_its_neighbour_catches_nothing_and_a_survivor_shows_both_lines(tmp_path, venv):
    tests = "cart = []\ndef test_add():\n    cart.append('low')\ndef test_sum():\n    assert rates()[cart[0]] == 5\n"
    verdict, alive = survivors(tmp_path, venv, tests)
    assert alive == ["'high': 21}"]
    annotations = verdict["project"].spike("report", "../evidence", "--annotations", "github", code=0).stdout
    assert "`'high': 20}` becomes `'high': 21}`" in annotations


@pytest.mark.slow
def test_a_resumed_suite_keeps_its_trace(tmp_path, venv):
    tests = "def test_exit():\n    os._exit(3)\n" + FIVES % ("", "rates()")
    verdict, alive = survivors(tmp_path, venv, tests)
    suite = next(verdict["project"].folder.glob("evidence/runs/*-suite.json"))
    assert (alive, json.loads(suite.read_text())["results"]["lines"]) == ([], {"lib.py": [2, 3]})


CODE = """
    import itertools

    class Thing:
        def __eq__(self, other):
            return isinstance(other, Thing)

    def evens():
        return itertools.count(0, %s)
    """
WATCHED = """
    import weakref
    from lib import *

    def test_an_endless_iterator():
        numbers = evens()
        assert 2 in numbers
        assert next(numbers) == 4

    def test_an_object_is_freed():
        thing = Thing()
        left = weakref.ref(thing)
        assert thing == Thing()
        del thing
        assert next(itertools.islice(evens(), 1, None)) == 2 and left() is None

    def test_on_one_line(): numbers = evens(); assert next(numbers) == 0; assert next(numbers) == 2
    """


@pytest.mark.slow
def test_a_watched_test_behaves_as_the_unwatched_one(tmp_path, venv):
    after = {"lib.py": CODE % 2, "tests/test_it.py": WATCHED}
    verdict = reviewed(tmp_path, venv, {"lib.py": CODE % 1}, after, "--nearby", "0", "--timeout", "20s")
    assert (len(verdict["tests"]), verdict["warnings"], row(verdict, "vacuous-pass")["status"]) == (3, [], "clear")
    watched = json.loads(next(verdict["project"].folder.glob("evidence/runs/*-watched.json")).read_text())
    assert {(each["number"], each["held"]) for each in watched["results"]["watch"]["assertions"]} == {
        (number, True) for number in range(6)
    }


@pytest.mark.slow
def test_a_name_within_another_is_not_taken_for_the_pinned_test(project):
    tests = "from prices import cents\n\ndef test_blank():\n    assert cents('1')\n\ndef test_it():\n    cents('')\n"
    project.write("tests/test_blank.py", tests)
    project.test = "tests/test_blank.py::test_it"
    project.start("-H", "it works", "--no-suite")
    project.edit(FIXED)
    assert project.ships()["warnings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "options"),
    [
        ("def test_it(snapshot):\n    assert slug('A b') == snapshot\n", ["--snapshot-update"]),
        ("from inline_snapshot import snapshot\n\ndef test_it():\n    assert slug('A b') == snapshot('a-b')\n", []),
    ],
    ids=["syrupy", "inline-snapshot"],
)
@pytest.mark.sampled(2)
def test_snapshots_can_be_watched(project, test, options):
    plugins = TOOLS / "snapshots"
    (make_venv(project.root / ".venv") / "plugins.pth").write_text(f"{need(plugins.is_dir() and plugins, 'syrupy')}\n")
    project.write("tests/test_blank.py", "")
    project.write("slugs.py", "def slug(title):\n    return title\n")
    project.commit()
    project.write("slugs.py", "def slug(title):\n    return '-'.join(title.lower().split())\n")
    project.write("tests/test_slugs.py", "from slugs import slug\n" + test)
    project.run(".venv/bin/python", "-m", "pytest", *options, code=0)
    verdict = project.json("review", "HEAD", "--repeat", "1", "--mutants", "0", "--nearby", "8", "--no-suite")
    assert (verdict["warnings"], row(verdict, "vacuous-pass")["status"]) == ([], "clear")
    assert verdict["behaviour"]["changed"]


@pytest.mark.slow
@pytest.mark.installed
def test_the_sandbox_lends_a_linked_tool_and_warns_of_a_test_that_it_hinders(project):
    need_sandbox()
    own = project.home / ".local/share/pipx/venvs/tally"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    (own / "bin/tally").write_text(f"#!{own}/bin/python\nimport os\nassert not os.path.exists('{own.parent}/other')\n")
    (own / "bin/tally").chmod(0o755)
    (own.parent / "other").write_text("private")
    (project.home / ".local/bin").mkdir()
    (project.home / ".local/bin/tally").symlink_to(own / "bin/tally")
    project.env["PATH"] += f"{os.pathsep}{project.home}/.local/bin"
    reading = f"def test_home():\n    open('{own.parent}/other')\n\ndef test_wrong():\n    assert 1 == 2\n"
    project.write("tests/test_blank.py", reading)
    project.commit()
    project.write("README.md", "Prices.\n")
    verdict = project.json("review", "HEAD", "--sandbox", "--check", "tally")
    said = row(verdict, "regression")["detail"].partition(" fail on the base")[0].rpartition(";")[0]
    assert verdict["warnings"] == ["regression"] and "go unseen: tests/test_blank.py::test_home" in said
    assert "test_wrong" not in said


def test_a_review_in_a_read_only_checkout_is_refused_before_the_work(project):
    need_sandbox()
    project.commit()
    read_only = ("bwrap", "--dev-bind", "/", "/", "--ro-bind", project.root, project.root)
    said = project.run(*read_only, SPIKE, "review", "HEAD", code=74).stderr
    assert "name another folder with --out" in said and "Reading the base" not in said


@pytest.mark.slow
def test_a_newline_in_a_name_begins_no_line(project):
    project.commit()
    for name in ("a\n::error::b.py", "::error::c.py"):
        done = project.spike("review", "HEAD", "--patch", name, code=65)
        assert len(done.stderr.splitlines()) == 1
    project.write("tests/test_blank.py", "")
    done = project.spike("review", "HEAD", "--no-suite", "-H", "##[error]", "--allow", "tests-weakened", code=0)
    assert "##[" not in done.stdout


@pytest.mark.slow
def test_many_red_tests_get_only_a_few_tracebacks(tmp_path, venv):
    tests = "from lib import f\n" + "".join(f"def test_{n}():\n    assert f({n}) == {n + 1}\n" for n in range(60))
    after = {"lib.py": "def f(n):\n    return n + 1\n", "tests/test_it.py": tests}
    verdict = reviewed(tmp_path, venv, {"lib.py": "def f(n):\n    return n\n"}, after, "--nearby", "0")
    output = next(verdict["project"].folder.glob("evidence/runs/*-base.out")).read_text()
    assert len(verdict["tests"]) == 60 and 0 < output.count("\n>  ") <= 10


def test_finding_the_pinned_tests_grows_with_their_number():
    tests = [f"t.py::test_{number}" for number in range(5000)]
    task, began = replace(TASK.selecting(tests), measured=Measured(tests)), time.process_time()
    assert len(Results(tests=dict.fromkeys(tests, "passed")).of_pinned(task)) == 5000
    assert time.process_time() - began < 2  # comparing each with each takes ten times that
