"""What a verdict says, for a reader who knows nothing of spike."""

import json

import pytest
from support import COMMENT, FIXED, IMPORT, PINNED, TEST, TEST_FILE, row, when_blank

from spike.evals.results.records import TrialResult
from spike.evals.results.statistics import sign_test
from spike.evals.results.summary import summarise, who_is_ahead
from spike.judge.verdict import Row, Verdict
from spike.judge.wording import first_cause
from spike.model.text import format_duration


def killed_by(*reasons):
    rows = [Row(reason, "kill", "") for reason in reasons]
    return Verdict("one", "", "kill", list(reasons), [], rows, "", "")


def test_the_first_cause_is_the_one_that_explains_the_others():
    assert first_cause(killed_by("test-failing", "empty-diff", "overtime")) == "overtime"
    assert first_cause(killed_by("test-failing", "tests-only", "test-edited")) == "test-edited"
    assert first_cause(killed_by("regression", "check-failed")) == "regression"


def test_a_short_time_is_not_rounded_to_nothing():
    assert [*map(format_duration, (0.41, 0, 4.44, 5, 9.99, 61))] == ["0.41s", "0s", "4.4s", "5s", "10s", "1m01s"]


@pytest.mark.parametrize(("cases", "said"), [(5, "may be chance"), (6, "is unlikely to be chance")])
def test_a_lead_is_called_real_only_if_enough_cases_show_it(cases, said):
    from scipy.stats import binomtest

    trials = []
    for case in range(cases):
        trials += [TrialResult("a", str(case), 1, "kill"), TrialResult("b", str(case), 1, "ship")]
    sentence = who_is_ahead(summarise(trials))
    assert sentence.startswith("b is ahead of a")
    assert said in sentence
    assert sign_test(cases, 2) == pytest.approx(binomtest(cases, cases + 2).pvalue)


@pytest.mark.slow
def test_a_test_that_was_failing_and_is_rewritten_to_pass_is_shown_on_its_own_line(project):
    others = 'def test_whole():\n    assert cents("2") == 200\n\n\n'
    project.write(TEST_FILE, PINNED)
    project.commit()
    project.write(TEST_FILE, PINNED.replace(IMPORT, IMPORT + others).replace("== 0", "== 7"))
    project.write("prices.py", when_blank("return 7"))
    done = project.spike("review", "HEAD", "--repeat", "1", "--mutants", "0", "--out", "../out", code=0)
    assert f'  {TEST}\n    - assert cents("") == 0\n    + assert cents("") == 7\n' in done.stdout
    assert not {"clock", "canary", "room", "pin", "pinned"} & set((done.stdout + done.stderr).split())
    (found,) = json.loads(project.spike("report", "../out", "--annotations", "gitlab", code=0).stdout)
    assert found["check_name"] == "expectation-changed"
    assert found["location"] == {"path": TEST_FILE, "lines": {"begin": 9}}


@pytest.mark.slow
def test_with_no_comment_the_test_file_is_left_as_it_is(project):
    project.write(TEST_FILE, PINNED)
    project.write("spike.toml", "no-comment = true\n")
    project.commit()
    head = project.git("rev-parse", "HEAD")
    assert "state one with -H" in project.spike("start", TEST, code=64).stderr
    project.start("-H", "blank is zero", commit=False)
    assert (project.read(TEST_FILE), project.git("rev-parse", "HEAD")) == (PINNED, head)
    project.edit(FIXED)
    project.write(TEST_FILE, COMMENT + PINNED)
    assert project.verdict("--dry-run")["reasons"] == ["test-edited"]
    project.edit(PINNED, TEST_FILE)
    verdict = project.ships()
    assert (verdict["hypothesis"], row(verdict, "hypothesis-missing")["status"]) == ("blank is zero", "not-checked")
    project.spike("replay", verdict["evidence"], "--yes", code=0)
