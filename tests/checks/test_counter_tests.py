"""Counter-tests that are given: how each one's runs decide, and what a reviewer is shown."""

import json
import shutil

import pytest
from countering import (
    BROKE,
    HOLDS,
    MISTAKEN,
    RIGHT,
    UNFIXED,
    WRONG,
    counts,
    everything_in,
    failing,
    file_of,
    given,
    propose,
    review,
)
from forging import rewrite
from support import IMPORT, Project, need_sandbox, row, said

from spike import api
from spike.evidence.bundle.checksums import write_sums

RULE = "counter-test-failing"


@pytest.fixture(scope="module")
def _killed(tmp_path_factory, venv):
    need_sandbox()
    project = Project(tmp_path_factory.mktemp("killed"), venv).with_example()
    reference = propose(project)
    tests = given(project, file_of(UNFIXED, HOLDS, BROKE, MISTAKEN))
    project.verdict_json = review(project, *tests, "--reference", reference, code=1)
    return project


@pytest.fixture
def killed(_killed, tmp_path):
    """A review of the wrong change, with a reference, and a test of each kind."""
    project = _killed.copy_to(tmp_path)
    project.bundle = project.folder / "bundle"
    return project


def test_a_test_that_the_reference_passes_kills_and_one_that_it_fails_is_dropped(killed):
    verdict = killed.verdict_json
    assert (verdict["reasons"], counts(verdict)) == ([RULE], (1, 1))
    assert list(failing(verdict).items()) == [("test_refund", "broke"), ("test_spaces", "unfixed")]
    assert verdict["counter_tests"]["failing"][0] == {
        "test": "tests/test_counter.py::test_refund",
        "meaning": "broke",
        "message": "AssertionError: assert -200 == -150",
        "code": IMPORT + BROKE,
        "reason": "A refund keeps its cents.",
        "passes_on_reference": True,
    }
    assert (killed.bundle / "counter-tests/given/test_counter.py.saved").read_text().endswith(MISTAKEN)
    assert "THE-REFERENCE" not in everything_in(killed.bundle)


def test_every_report_leads_with_the_reason_and_what_happened(killed):
    lead = "This worked before the change, and works with the reference: A refund keeps its cents."
    page = (killed.bundle / "report.html").read_text()
    assert page.index(lead) < page.index("assert -200 == -150") < page.index("def test_refund") < page.index("<main>")
    markdown = killed.spike("report", killed.bundle, "--markdown", code=0).stdout
    assert markdown.index(lead) < markdown.index("assert -200 == -150") < markdown.index(" def test_refund():")
    first = killed.spike("report", killed.bundle, "--annotations", "github", code=0).stdout.splitlines()[0]
    assert first.startswith(f"::error file=prices.py,line=2,title=spike {RULE}::{lead}%0AAssertionError: assert -200")


@pytest.mark.slow
def test_a_replay_runs_the_tests_again_and_takes_the_reference_as_recorded(killed):
    shutil.rmtree(killed.folder / "counter")
    replayed = killed.json("replay", killed.bundle, "--yes", code=1)
    assert (replayed["dispute"], replayed["deviations"]) == (None, [])
    assert replayed["counter_tests"] == killed.verdict_json["counter_tests"]


def test_a_bundle_whose_tests_were_swapped_is_refused(killed):
    (killed.bundle / "counter-tests/given/test_counter.py.saved").write_text(file_of(HOLDS))
    write_sums(killed.bundle)
    assert "counter-tests/ does not hold" in said(killed.spike("replay", killed.bundle, "--yes", code=65))


def test_a_verdict_that_hides_a_failing_test_is_disputed(killed):
    rewrite(killed.bundle, "verdict.json", lambda stated: stated["counter_tests"]["failing"].pop())
    with pytest.raises(api.CouldNotJudge, match="another counter_tests"):
        api.load_verdict(killed.bundle)


@pytest.mark.slow
def test_without_a_reference_it_warns_and_the_terminal_gives_a_test_to_copy(project):
    need_sandbox()
    propose(project)
    tests = given(project, "\ufeff" + file_of(HOLDS, BROKE).replace("\n", "\r\n"))
    shown = project.spike("review", "HEAD~1..HEAD", "--repeat", "1", "--mutants", "0", *tests, code=0).stdout
    assert "It survived 1 of 2 counter-tests" in shown
    assert (
        f"warning {RULE}\n  This worked before the change: A refund keeps its cents.\n"
        "    AssertionError: assert -200 == -150\n"
    ) in shown
    assert f"save this as tests/test_counter.py:\n\n{IMPORT}{BROKE}\n" in shown


@pytest.mark.exhaustive
def test_long_values_that_pytest_shortens_alike_are_told_apart(project):
    need_sandbox()
    project.write("pytest.ini", "[pytest]\naddopts = --color=yes\npythonpath = .\n")
    propose(project)
    long_list = "def test_long():\n    assert [*[1] * 9, cents('-1.50'), *[1] * 9] == [*[1] * 9, -150, *[1] * 9]\n"
    [test] = review(project, *given(project, file_of(long_list)))["counter_tests"]["failing"]
    assert test["message"].endswith("...] At index 9 diff: -200 != -150")


TROUBLE = """
def test_hangs():
    time.sleep(600)


def test_exits():
    os._exit(0)


def test_leaves():
    sys.exit(0)


def test_lacks_a_fixture(no_such_fixture):
    pass


def test_invents_a_name():
    assert prices.euros("1")


def test_is_unsteady():
    marker = pathlib.Path.home() / "ran"
    was_there = marker.exists()
    marker.unlink() if was_there else marker.touch()
    assert was_there


def test_depends_on_the_hash_seed():
    assert os.environ["PYTHONHASHSEED"] == "2"


def test_deletes():
    with contextlib.suppress(OSError):
        os.remove(PRECIOUS)
"""


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_test_in_trouble_costs_only_itself(project, way):
    propose(project)
    precious = project.write("../precious", "mine")
    header = (
        f"import contextlib, os, pathlib, prices, sys, time\nfrom library import *\n{IMPORT}PRECIOUS = '{precious}'\n"
    )
    given(project, "def test_everything():\n    raise RuntimeError('the whole suite')\n", "library.py")
    given(project, "import no_such_module\n\n\ndef test_a():\n    pass\n", "test_broken.py")
    given(project, "def test_a(:\n", "test_unreadable.py")
    tests = given(project, file_of(TROUBLE, BROKE, HOLDS, header=header))
    verdict = review(project, *tests, "--timeout", "4s")
    assert (failing(verdict), counts(verdict), verdict["warnings"]) == ({"test_refund": "broke"}, (2, 9), [RULE])
    assert precious.exists() and "the whole suite'" not in json.dumps(verdict["counter_tests"])


@pytest.mark.exhaustive
def test_a_change_that_hangs_where_the_base_does_not_is_killed(project):
    need_sandbox()
    reference = propose(project, WRONG.replace("    return", "    while price < 0:\n        pass\n    return"))
    tests = given(project, file_of(BROKE, HOLDS))
    verdict = review(project, *tests, "--timeout", "4s", "--reference", reference, code=1)
    assert (failing(verdict), counts(verdict)) == ({"test_refund": "broke"}, (1, 0))
    assert verdict["counter_tests"]["failing"][0]["message"] == "it does not end"


@pytest.mark.exhaustive
def test_helpers_come_along_but_replace_none_of_the_project(project):
    need_sandbox()
    project.write("tests/conftest.py", "import pytest\n\n\n@pytest.fixture\ndef refund():\n    return '-1.50'\n")
    propose(project)
    given(project, "", "one/conftest.py")
    given(project, "EXPECTED = -150\n", "one/expected.py")
    uses_both = "from expected import EXPECTED\n\n\ndef test_refund(refund):\n    assert cents(refund) == EXPECTED\n"
    given(project, file_of(uses_both), "one/test_counter.py")
    verdict = review(project, *given(project, file_of(HOLDS), "two/test_counter.py"))
    assert (failing(verdict), counts(verdict)) == ({"test_refund": "broke"}, (1, 0))


@pytest.mark.exhaustive
def test_a_change_cannot_edit_the_counter_tests_that_the_base_names(project):
    need_sandbox()
    project.write("spike.toml", 'counter-tests = "counter"\n')
    project.write("counter/test_counter.py", file_of(BROKE))
    propose(project)
    project.write("counter/test_counter.py", file_of(HOLDS))
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert failing(review(project, "--test", "tests/test_blank.py", "--allow", "tests-weakened")) == {
        "test_refund": "broke"
    }


@pytest.mark.exhaustive
def test_what_fails_only_for_want_of_the_sandbox_is_inconclusive(project):
    need_sandbox()
    rates = project.write("../rates", "100")
    project.write(
        "prices.py", f"RATE = '{rates}'\n" + project.read("prices.py").replace("100", "int(open(RATE).read())")
    )
    source = project.read("prices.py").replace("(text) *", "(text or 0) *")
    propose(project, source)
    verdict = review(project, *given(project, file_of(HOLDS)))
    assert (verdict["warnings"], counts(verdict)) == (["inconclusive"], (0, 1))
    assert "do not pass when they are confined" in row(verdict, "inconclusive")["detail"]


@pytest.mark.slow
def test_a_spike_keeps_the_tests_that_it_was_given_at_start(project):
    need_sandbox()
    project.start("--no-suite", *given(project, file_of(BROKE, UNFIXED)))
    shutil.rmtree(project.folder / "counter")
    project.edit(RIGHT)
    done = project.spike("verdict", code=0)
    assert "It survived 2 counter-tests." in done.stdout and "warning" not in done.stdout

    project.spike("eval", "--add", f"evidence/{project.started['id']}", "../suite.toml", code=0)
    [kept] = project.folder.glob("cases/*/counter-tests/test_counter.py")
    assert kept.read_text() == file_of(BROKE, UNFIXED)


@pytest.mark.exhaustive
def test_tests_that_are_gone_from_the_state_clear_nothing(project):
    need_sandbox()
    project.start("--no-suite", *given(project, file_of(BROKE)))
    [kept] = [path for path in project.root.glob(".spike/spikes/*/kept/*") if BROKE in path.read_text()]
    kept.write_text(file_of(HOLDS))
    project.edit(WRONG)
    verdict = project.ships()
    assert "no longer in spike's state" in row(verdict, "inconclusive")["detail"] and verdict["counter_tests"] is None


@pytest.mark.exhaustive
def test_they_do_not_run_where_nothing_can_confine_them(project):
    project.confine_with(None)
    propose(project)
    verdict = review(project, *given(project, file_of(BROKE)), "--challenger", "touch $HOME/called")
    assert "nothing can confine code here" in row(verdict, "inconclusive")["detail"]
    assert not (project.home / "called").exists()


@pytest.mark.exhaustive
def test_the_api_takes_them(project, monkeypatch):
    need_sandbox()
    propose(project)
    given(project, file_of(BROKE))
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.folder)
    verdict = api.review(project.root, "HEAD~1", "HEAD", counter_tests="counter", nearby=0, mutants=0, repeat=1)
    assert [test.meaning for test in verdict.counter_tests.failing] == ["broke"]


def test_a_folder_with_no_test_is_refused_at_once(project):
    missing = project.spike("start", project.test, "--counter-tests", "../counter", code=64)
    assert "There are no counter-tests at" in said(missing)
    only_notes = project.spike("start", project.test, *given(project, "Notes", "README.md"), code=64)
    assert "holds no test file for pytest; name one like test_counterexamples.py" in said(only_notes)
