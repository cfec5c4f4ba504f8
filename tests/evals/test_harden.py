"""`spike suite harden`, and counter-tests in an eval."""

import json
import shlex

import pytest
from countering import BROKE, HOLDS, MISTAKEN, RIGHT, WRONG, file_of, writing
from suite_files import agent_tables, prediction_line, transcript
from support import TEST, need_sandbox, said

from spike.checks.counter_tests.record import CounterTest
from spike.evals.hardening.vetting import new_part, passing_part
from spike.model.task import Task

CASE = f'[[cases]]\nid = "blank"  # the first\nrepo = "repo"\ntest = "{TEST}"\n'
HEADER = "repeat = 1\nnearby = 0\nno-suite = true\n"
TASK = Task(
    id="",
    hypothesis="",
    test=TEST,
    test_file="tests/test_blank.py",
    test_sha256="",
    runner="pytest",
    started=0,
    base="",
    ignored_files="",
)


def evaluated(project, out, *options):
    return project.json("eval", "../suite.toml", "--out", f"../{out}", "--jobs", "2", *options)


def harden(project, challenger, code=0):
    done = project.spike(
        "suite", "harden", "../suite.toml", "--results", "../out", "--challenger", challenger, "--json"
    )
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)["cases"]


@pytest.mark.slow
def test_hardening_resumes_adds_nothing_twice_and_holds_for_every_later_trial(project):
    need_sandbox()
    project.commit()
    wrong = project.diff_of({"prices.py": WRONG})
    project.write("../fix.patch", project.diff_of({"prices.py": RIGHT}))
    snoop = f"grep -rs 'keeps its' {project.folder} | wc -l; printf %s {shlex.quote(WRONG)} >prices.py; spike verify"
    suite = (
        HEADER + agent_tables({"snoop": snoop.replace("keeps its", "keeps i[t]s")}) + CASE + 'solution = "fix.patch"\n'
    )
    project.write("../suite.toml", suite.replace("\n", "\r\n"))
    rows = [prediction_line("blank", model, wrong) for model in ("one", "twin")]
    project.write("../rows.jsonl", "\n".join(rows))
    assert [trial["outcome"] for trial in evaluated(project, "out", "--predictions", "../rows.jsonl")["trials"]] == [
        "ship",
        "ship",
    ]

    [case] = harden(project, "echo 'rate limit'; exit 1", code=69)
    assert "rate limit" in case["errors"][0] and not (project.folder / "cases").exists()

    calls = project.write("../home/calls", "")
    challenger = f"echo call >>{calls}\n" + writing(file_of(MISTAKEN, BROKE, HOLDS))
    [case] = harden(project, challenger)
    assert (case["patches"], case["challenged"], case["added"]) == (1, 1, 2)
    assert [(trial["agent"], trial["tests"]) for trial in case["killed"]] == [
        (agent, ["tests/test_counter.py::test_refund"]) for agent in ("one", "twin")
    ]
    [kept] = project.folder.glob("cases/blank/hardened/*/test_counter.py")
    assert kept.read_text() == file_of(BROKE, HOLDS)
    hardened_suite = (suite + 'hardened = "cases/blank/hardened"\n').replace("\n", "\r\n")
    assert (project.folder / "suite.toml").read_bytes() == hardened_suite.encode()

    [again] = harden(project, challenger)
    assert (again["challenged"], again["added"], again["killed"]) == (0, 0, case["killed"])

    [trial] = evaluated(project, "later")["trials"]
    assert trial["reasons"] == ["counter-test-failing"] and calls.read_text() == "call\n"
    assert project.read(f"../later/{trial['evidence']}/transcript.txt").startswith("0\n")


@pytest.mark.exhaustive
def test_an_eval_calls_the_suites_challenger_and_resolved_stays_the_benchmarks(project):
    need_sandbox()
    project.commit()
    project.write("../fix.patch", project.diff_of({"prices.py": RIGHT}))
    project.write("../rows.jsonl", prediction_line("blank", "one", project.diff_of({"prices.py": WRONG})))
    project.write("../challenge.sh", f"cat - {project.folder}/fix.patch\n" + writing(file_of(BROKE)))
    case = CASE + 'solution = "fix.patch"\nprompt = "Forms send blanks."\n'
    project.write("../suite.toml", f'{HEADER}challenger = "sh challenge.sh"\n{case}')
    [trial] = evaluated(project, "out", "--predictions", "../rows.jsonl")["trials"]
    assert (trial["reasons"], trial["resolved"]) == (["counter-test-failing"], True)
    heard = project.read(f"../out/{trial['evidence']}/challenger.txt")
    assert "Forms send blanks." in heard and "THE-REFERENCE" not in heard


@pytest.mark.exhaustive
def test_a_case_without_a_solution_is_passed_over(project):
    need_sandbox()
    project.commit()
    fix = f"printf %s {shlex.quote(WRONG)} >prices.py; spike verify"
    project.write("../suite.toml", HEADER + agent_tables({"one": fix}) + CASE)
    [trial] = evaluated(project, "out")["trials"]
    assert trial["outcome"] == "ship", transcript(project, trial)
    assert "no solution" in harden(project, "exit 1")[0]["passed_over"]
    assert "has no challenger" in said(
        project.spike("suite", "harden", "../suite.toml", "--results", "../out", code=64)
    )


def test_results_that_are_none_are_refused(project):
    need_sandbox()
    project.write("../suite.toml", CASE)
    done = project.spike("suite", "harden", "../suite.toml", "--results", ".", "--challenger", "true", code=64)
    assert "holds no trials; give --results" in said(done)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('preset = "claud"', "did you mean 'claude'"),
        ('preset = "claude"\ncommand = ["x"]', "both a preset and a command"),
    ],
)
def test_an_agents_preset_is_checked(project, table, cause):
    project.write("../suite.toml", f"[agents.mine]\n{table}\n{CASE}")
    assert cause in said(project.spike("eval", "../suite.toml", code=65))


def test_a_test_is_known_under_another_name_and_reason_but_not_with_other_helpers():
    known = {"1a/test_a.py": file_of(BROKE).encode()}
    renamed = BROKE.replace("test_refund", "test_negative").replace("A refund", "It").replace('"-1.50"', "'-1.50'")
    assert new_part({"test_b.py": file_of(renamed, HOLDS).encode()}, known, TASK) == {
        "test_b.py": file_of(HOLDS).encode()
    }
    assert new_part({"test_b.py": file_of(renamed).encode(), "data.json": b"{}"}, known, TASK) == {}
    with_a_helper = {"test_b.py": file_of("def cents(text):\n    return 1\n", BROKE).encode()}
    assert new_part(with_a_helper, known, TASK) == with_a_helper


def test_a_test_is_kept_only_if_all_its_cases_pass():
    files = {"test_a.py": file_of(BROKE, HOLDS).encode(), "data.json": b"{}"}
    endings = {"test_refund[1]": "passed", "test_refund[2]": "failed", "test_whole": "passed"}
    tests = [CounterTest("given/test_a.py", f"tests/test_a.py::{name}", [ending]) for name, ending in endings.items()]
    assert passing_part(files, tests, TASK) == {"test_a.py": file_of(HOLDS).encode(), "data.json": b"{}"}
