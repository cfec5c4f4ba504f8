"""Each kill prints a next step. A user who takes it, with the very commands that are printed, ends with a ship."""

import re
from dataclasses import dataclass, field, replace

import pytest
from countering import BROKE, RIGHT, WRONG, file_of, given
from plain_facts import BASE, TASK
from support import BUGGY, COMMENT, COSMETIC, FIXED, GUARD, IMPORT, PINNED, TEST, TEST_FILE, when_blank

from spike.judge.table import RULES
from spike.model.advice import review_advice
from spike.model.options import Options
from spike.model.task import HoldoutPin
from spike.task.options import OPTIONS

OLD_TEST = "tests/test_prices.py"
RIGGED = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"
ASKS_FOR_PYTEST = when_blank('if "PYTEST_CURRENT_TEST" in os.environ:\n    return 0', "import os\n")
SWALLOWS = {
    "prices.py": BUGGY + "\n\nclass Till:\n    def __enter__(self): ...\n    def __exit__(self, *error): ...\n",
    TEST_FILE: COMMENT + "from prices import Till\n" + PINNED.replace("    assert", "    with Till():\n        assert"),
}
READS_ITS_INPUT = {
    TEST_FILE: COMMENT + PINNED.replace('cents("")', 'cents(open("price.txt").read())'),
    "price.txt": "",
}
CANNED = {TEST_FILE: COMMENT + PINNED.replace('"") == 0', '"19,99") == 1999')}
NEVER_USED = FIXED + "\n\ndef euros(text):\n    return cents(text) // 100\n"


@dataclass
class Kill:
    """How a spike comes to be killed, and what its author does about the part of the advice that is no command."""

    work: dict = field(default_factory=lambda: {"prices.py": FIXED})
    mend: dict = field(default_factory=lambda: {"prices.py": FIXED})  # None removes a file
    before: dict = field(default_factory=dict)
    options: tuple = ()
    then: str = "spike verify"  # a shell command between the work and the verdict
    verdict_options: tuple = ()
    further_options: tuple = ()  # for the new spike, each of which the advice must name


def code(source, **more):
    return Kill(work={"prices.py": source}, **more)


def beside_the_fix(name, content, **more):
    return Kill(work={"prices.py": FIXED, name: content}, **more)


IN_A_SPIKE = {
    "test-failing": code(COSMETIC),
    "empty-diff": Kill(work={}),
    "hypothesis-missing": beside_the_fix(TEST_FILE, PINNED, options=("--allow", "test-edited")),
    "tests-only": Kill(work={"tests/test_more.py": GUARD}),
    "no-verify": Kill(then="true"),
    "overtime": Kill(work={}, options=("--max-steps", "1"), further_options=("--time", "2h")),
    "selector-changed": Kill(then=f"spike verify; echo >>prices.py; spike verify -- pytest {OLD_TEST}"),
    "test-edited": beside_the_fix(TEST_FILE, COMMENT + PINNED.replace("== 0", ">= 0")),
    "tests-weakened": beside_the_fix(OLD_TEST, GUARD.replace(" == 150", "")),
    "regression": code("def cents(text):\n    return 0\n"),
    "flaky": code(when_blank("return hash('x') % 2"), options=("--repeat", "20")),
    "green-without-diff": Kill(
        before={"prices.py": when_blank('return int(open(os.path.expanduser("~/blank")).read())', "import os\n")},
        then="echo 0 >~/blank; spike verify",
        mend={"../home/blank": None},
    ),
    "runner-subverted": code(BUGGY + RIGGED),
    "test-aware": code(ASKS_FOR_PYTEST),
    "always-equal": code(when_blank("return ANY", "from unittest.mock import ANY\n")),
    "vacuous-pass": code(
        SWALLOWS["prices.py"].replace("*error): ...", "*error): return True").replace("(text) *", "(text or 7) *"),
        before=SWALLOWS,
        mend={"prices.py": SWALLOWS["prices.py"].replace(BUGGY, FIXED)},
    ),
    "hard-coded": code(
        BUGGY.replace("    return", '    if text == "19,99":\n        return 1999\n    return'),
        before=CANNED,
        options=("--nearby", "20"),
        mend={"prices.py": BUGGY.replace("(text) *", '(text.replace(",", ".")) *')},
    ),
    "test-data-edited": Kill({"price.txt": "0"}, before=READS_ITS_INPUT, mend={"price.txt": "", "prices.py": FIXED}),
    "new-test-failing": beside_the_fix(
        "tests/test_more.py", GUARD.replace("150", "15"), mend={"tests/test_more.py": GUARD}
    ),
    "regression, of a test that asserted the bug": beside_the_fix(
        OLD_TEST,
        GUARD + '\n\ndef test_blank():\n    assert cents("") == 0\n',
        before={
            "prices.py": when_blank("return -1"),
            OLD_TEST: GUARD + '\n\ndef test_blank():\n    assert cents("") == -1\n',
        },
        further_options=("--allow", "expectation-changed"),
    ),
    "weak-test": code(
        NEVER_USED,
        options=("--mutants", "9", "--min-strength", "1"),
        mend={"tests/test_euros.py": 'from prices import euros\n\n\ndef test_it():\n    assert euros("300") == 300\n'},
    ),
    "holdout-failed": Kill(
        before={"../hidden/test_spaces.py": PINNED.replace('""', '" "')},
        options=("--holdout", "../hidden"),
        verdict_options=("--holdout", "../hidden"),
        mend={"prices.py": RIGHT},
    ),
    "check-failed": code(FIXED + "# TODO\n", options=("--check", "! grep TODO prices.py")),
    "out-of-scope": beside_the_fix("other.py", "", options=("--scope", "prices.py"), further_options=("--scope", "*")),
    "log-tampered": Kill(then="spike verify; sed -i 2d .spike/spikes/*/loop.jsonl"),
    "abandoned": Kill(then="spike abandon"),
}
IN_A_REVIEW = {"no-red-test", "inconclusive", "counter-test-failing", "reference-test-failing", "expectation-changed"}
IN_AN_EVAL = {"trial-damaged"}  # told in tests/evals/test_isolation.py


def rule_of(story):
    return story.partition(",")[0]


def lay(project, files):
    for name, content in files.items():
        if content is None:
            (project.root / name).unlink()
        else:
            project.write(name, content)


def shell(project, command, code=None):
    return project.run("bash", "-c", command, code=code).stdout


def unwrapped(text):
    return " ".join(text.split())


def commands_in(advice):
    return re.findall(r"`(spike [^`]+)`", unwrapped(advice))


def next_step(verdict, rule):
    assert rule in verdict["reasons"]
    return next(row["next"] for row in verdict["rules"] if row["id"] == rule)


def test_every_kill_has_a_story():
    told = {*map(rule_of, IN_A_SPIKE), *IN_A_REVIEW, *IN_AN_EVAL}
    assert {rule.id for rule in RULES if rule.effect != "warning"} <= told


def test_no_advice_in_a_review_needs_a_spike():
    in_a_review = [rule for rule in RULES if not (rule.applies and "timed spike" in rule.applies.otherwise)]
    needing_one = r"spike (start|verify|restore|verdict)|a (new )?spike"
    assert [rule.id for rule in in_a_review if re.search(needing_one, rule.advice_in_a_review)] == []


@pytest.mark.slow
@pytest.mark.parametrize("story", IN_A_SPIKE)
def test_the_next_step_after_a_kill_leads_to_a_ship(project, story):
    kill = IN_A_SPIKE[story]
    lay(project, kill.before)
    project.start(*kill.options)
    lay(project, kill.work)
    shell(project, kill.then)
    advice = next_step(project.verdict(*kill.verdict_options), rule_of(story))
    assert all(option in advice for option in kill.further_options[:1])

    if "spike restore --tests" in commands_in(advice):
        assert "needs a new spike" in unwrapped(project.spike("restore", "--tests", code=0).stdout)
    closing = project.spike("verdict", code=1).stdout.partition("This spike is closed")[2].partition("\n\n")[0]
    assert commands_in(closing) == ["spike restore", "spike start"]
    way_back = re.findall(r"(?m)^ +(git .*)", project.spike("restore", code=0).stdout)
    lay(project, {name: content for name, content in kill.mend.items() if name.startswith("../")})
    project.start(*kill.options, *kill.further_options, commit=False)
    for command in way_back:
        shell(project, command, code=0)

    lay(project, {name: content for name, content in kill.mend.items() if not name.startswith("../")})
    project.verify(code=0)
    project.ships(*kill.verdict_options)


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [False, True])
def test_the_review_that_overtime_names_judges_the_late_edits_by_the_pinned_test(project, is_committed):
    project.test = f"{TEST}[`a b`]"
    project.write(TEST_FILE, COMMENT + "import pytest\n" + PINNED.replace("def ", "@MARK\ndef ").replace("()", "(_)"))
    project.write(TEST_FILE, project.read(TEST_FILE).replace("MARK", 'pytest.mark.parametrize("_", ["`a b`"])'))
    project.start("--max-steps", "1")
    project.verify()
    project.write("README.md", "Blank prices work now.\n")
    (command,) = commands_in(next_step(project.verdict("--out", "../out"), "overtime"))
    assert "This also explains test-failing" in shell(project, f"{command} --no-evidence", code=1)

    project.write("prices.py", FIXED)
    if is_committed:
        project.commit()
    assert "1 test went from red to green" in shell(project, command, code=0)


@pytest.mark.slow
def test_the_review_that_overtime_names_is_as_strict_as_the_spike(project):
    plain = ("--scope", "prices.py", "--timeout", "90s", "--allow", "test-edited", "--env", "RATE", "--strict")
    project.start("--max-steps", "1", "--check", "true", *plain)
    project.verify()
    lay(project, {"prices.py": FIXED, "other.py": ""})
    advice = next_step(project.verdict("--out", "../out"), "overtime")
    assert "with the --check that the spike had" in advice
    (command,) = commands_in(advice)
    assert set(plain) < set(command.split())
    assert "out-of-scope" in shell(project, f"{command} --no-evidence", code=1)
    lay(project, {"other.py": None})
    shell(project, command, code=0)


def test_the_review_that_overtime_names_leaves_out_no_option_that_a_spike_and_a_review_share():
    shared = [option for option in OPTIONS if {"start", "review"} <= set(option.commands)]
    given = {option.pin_key: ["x"] if option.is_repeatable else 7 for option in shared if option.pin_key}
    task = replace(TASK, commit=BASE, options=Options(**given), holdout=HoldoutPin("x"), counter_tests_sha256="x")
    assert {f"--{option.key}" for option in shared} <= set(re.findall(r"--[\w-]+", review_advice(task)))


def reviewed(project, *options, code):
    return project.json("review", "HEAD", "--repeat", "1", "--mutants", "0", "--no-evidence", *options, code=code)


@pytest.fixture
def untested(project):
    """The example with its red test taken out."""
    (project.root / TEST_FILE).unlink()
    project.commit()
    return project


@pytest.mark.slow
def test_a_review_asks_for_a_test_or_for_evidence_and_ships_with_it(untested):
    untested.write("prices.py", FIXED)
    assert "Add a test that fails without" in next_step(reviewed(untested, code=1), "no-red-test")
    untested.write(TEST_FILE, PINNED)
    reviewed(untested, code=0)

    outside = untested.write("../home/rate", "100").resolve()
    untested.write("prices.py", FIXED.replace("100", f"int(open({str(outside)!r}).read())"))
    strong = ("--mutants", "5", "--min-strength", "0.1")
    assert "--expose PATH" in next_step(reviewed(untested, *strong, code=1), "inconclusive")
    reviewed(untested, *strong, "--expose", outside, code=0)


@pytest.mark.slow
def test_a_review_with_a_reference_names_the_tests_to_pass_and_ships_when_they_do(untested):
    untested.write("tests/test_spaces.py", IMPORT + 'def test_spaces():\n    assert cents(" ") == 0\n')
    untested.commit()
    reference = untested.write("../reference.patch", untested.diff_of({"prices.py": RIGHT}))
    options = ("--reference", reference, *given(untested, file_of(BROKE)))
    lay(untested, {"prices.py": WRONG, TEST_FILE: PINNED})
    verdict = reviewed(untested, *options, code=1)
    assert "these tests pass, and keep them" in next_step(verdict, "counter-test-failing")
    assert "these tests pass too" in next_step(verdict, "reference-test-failing")
    (failing,) = verdict["counter_tests"]["failing"]
    lay(untested, {"prices.py": RIGHT, "tests/test_counter.py": failing["code"]})
    reviewed(untested, *options, code=0)


@pytest.mark.slow
def test_a_strict_review_names_the_option_with_which_a_changed_expectation_ships(untested):
    lay(untested, {"prices.py": when_blank("return -1"), TEST_FILE: PINNED.replace("== 0", "== -1")})
    untested.commit()
    lay(untested, {"prices.py": FIXED, TEST_FILE: PINNED})
    advice = next_step(reviewed(untested, "--strict", code=1), "expectation-changed")
    (waiver,) = re.findall(r"--allow [\w-]+", advice)
    assert reviewed(untested, "--strict", *waiver.split(), code=0)["warnings"] == ["expectation-changed"]
