"""Each sign of a kill rule on its own, so that none can be lost behind another that also fires."""

from dataclasses import replace

import pytest
from plain_facts import FIX, OTHER_TEST, SOURCE, TASK, altered, but, change, run
from support import BUGGY, GUARD, TEST, TEST_FILE

from spike.checks.edited_tests.files import is_test_file
from spike.judge.judge import judge
from spike.model.runs import Asserted, Note, Watch
from spike.model.task import HoldoutPin, Review, Toolchain

PASS, FAIL = {TEST: "passed"}, {TEST: "failed"}
KEPT, LOST = {OTHER_TEST: "passed"}, {OTHER_TEST: "failed"}
PRICES, NEW, RENAMED = "tests/test_prices.py", "tests/test_prices.py::test_new", "tests/test_prices.py::test_renamed"
REVIEW = replace(TASK, review=Review("0" * 40, "a patch"))
RUST_REVIEW = replace(REVIEW, toolchain=Toolchain("rust")).selecting(["src/lib.rs::tests::it"])
HIDDEN = replace(TASK, holdout=HoldoutPin("d", tests=2, skipped=1))
JS = replace(TASK, test="a.test.js::a", test_file="a.test.js", measured=replace(TASK.measured, selected=[]))
JS_PASS = {"a.test.js::a": "passed"}
BROKEN = (run("suite", LOST), run("suite-base", KEPT))
MORE = GUARD + "\ndef test_new():\n    assert cents('2')\n"
INLINE = "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests { #[test] fn it() { assert_eq!(super::one(), 1); } }\n"
GO = "package p\nfunc TestA(t *testing.T) { f() }\n"
GO_BROKEN = (run("baseline", {"tests/a_test.go::TestA": "passed"}), run("suite"))
BOTH_FORMS = [run(role, watch=Watch([], [])) for role in ("pinned-form", "new-form")]
ALLOW = {"allow": ["expectation-changed"]}


def measured(task=TASK, **seen):
    return replace(task, measured=replace(task.measured, **seen))


def without(role, facts):
    return replace(facts, runs=[each for each in facts.runs if each.label != role])


def edit(new, old=GUARD):
    return [FIX, change(PRICES, old, new)]


def noted(*note, tests=PASS):
    return run("disguised", tests, watch=Watch([], [Note(*note)]))


def asserted(role, tests, *runs):
    return run(role, tests, watch=Watch([Asserted(TEST_FILE, 0, held, {"0": seen}) for held, seen in runs], []))


def pinning(body):
    return {TEST_FILE: f"def test_blank_price_is_zero():\n    {body}\n".encode()}


def turned(new, test=OTHER_TEST, old=GUARD, lost=OTHER_TEST, loads=True):
    """An old test broke, and its new form passes, but not on the old code."""
    on_base = {"tests": {test: "failed"}} if loads else {"load_errors": {PRICES: "ImportError"}}
    runs = [run(role, {lost: "passed"}) for role in ("baseline", "suite-base")]
    runs += [run("suite", {lost: "failed"}), run("submitted", {test: "passed"}), run("submitted-base", **on_base)]
    return but(*runs, changes=edit(new, old), options=ALLOW)


def new_red(*runs, **changed):
    return but(run("submitted", {NEW: "failed"}, messages={NEW: "now"}), *runs, **changed)


TABLE = "@pytest.mark.parametrize('text, n', [('a', 1)])\ndef test_row(text, n):\n    assert cents(text) == n\n"
ROW = PRICES + "::test_row"
TURNED = GUARD.replace("150", "151")
HANDLED = "try:\n        assert cents(1)\n    except AssertionError:\n        pass"
LOOP = "for want in WANTED:\n        assert cents('') == want"
SIGNS = {
    "hypothesis-missing": [("kill", ".py is gone Put", but(changes=[FIX, change(TEST_FILE, SOURCE, None)]))],
    "test-edited": [("kill", "is gone", but(changes=[FIX, change(TEST_FILE, b"", None)]))],
    "out-of-scope": [("kill", "prices.py", but(options={"scope": ["!prices.py"]}))],
    "no-red-test": [("not-checked", "saw the test fail", but()), ("clear", TEST, but(task=REVIEW))],
    "test-failing": [
        (
            "kill",
            "was red, and no longer runs",
            but(
                run("base", {TEST + "[a]": "failed"}),
                run("pinned", {TEST + "[b]": "passed"}),
                task=measured(selected=[TEST + "[a]"]),
            ),
        ),
        ("kill", "did not run", but(run("pinned", {TEST + "[b]": "passed"}), task=measured(red=[TEST + "[a]"]))),
        ("kill", "the runner exited", but(run("pinned", {}), task=measured(selected=[]))),
        ("kill", "timed out", but(run("pinned", {}, timed_out=True))),
        ("kill", "nothing rebuilt it", but(run("pinned", FAIL), changes=[change("fast.c", "a", "b")])),
    ],
    "runner-subverted": [
        (
            "kill",
            "reported as passed",
            but(run("canary", canaries={"a": "passed", "b": "failed"}), task=measured(canaries=["a", "b"])),
        ),
        ("not-checked", "ended before it", but(run("canary"), run("pinned", FAIL))),
    ],
    "holdout-failed": [
        ("kill", "did not load", but(run("holdout", PASS | KEPT, load_errors={"c.py": "no"}), task=HIDDEN)),
        ("kill", "b skipped", but(run("holdout", PASS | {"a": "skipped", "b": "skipped"}), task=HIDDEN)),
        ("kill", "only 1", but(run("holdout", {"a": "skipped"}), task=replace(TASK, holdout=HoldoutPin("d", 1, 1)))),
    ],
    "check-failed": [
        ("kill", "not every check", but(run("check", command="a"), options={"checks": ["a", "b"]})),
        ("not-checked", "no --check", but()),
    ],
    "weak-test": [("kill", "no mutants were tried", but(options={"min_strength": 0.5}))],
    "regression": [
        ("kill", "a new form that fails", but(*BROKEN, task=REVIEW)),
        ("kill", "without your edits", but(*BROKEN, changes=edit(MORE))),
        ("kill", "pass again. An old test", but(*BROKEN)),
        ("kill", "failed An old test", altered(turned(TURNED), {"allow": []})),
        ("kill", OTHER_TEST, but(run("suite", {}), run("suite-base", {OTHER_TEST + "[2]": "passed"}))),
        ("warning", "cannot tell if these broke", but(task=measured(unguarded=["a needs b"]))),
        ("warning", "could not run at start", but(run("baseline", FAIL), run("suite", LOST))),
        ("warning", "could not run", but(run("baseline", {TEST: "crashed"}), run("suite", {"a.py::f": "failed"}))),
        ("warning", "could not run", but(run("suite", KEPT | {"a.py::f": "failed"}), task=measured(selected=[]))),
        ("not-checked", "--no-suite", but(*BROKEN, options={"no_suite": True})),
        ("not-checked", "no other test", but(run("baseline", FAIL))),
        ("clear", "", but(run("baseline", {"README.md::a": "passed"}), run("suite", {"README.md::b": "passed"}))),
        ("clear", "", but(run("baseline", {"a.js::f": "passed"}), run("suite", {"b.js::f": "passed"}))),
        # An old test is excused only by a new form that is about the same, and demands as much.
        ("clear", "", turned(TURNED.replace("test_decimal_price", "test_renamed"), RENAMED)),
        ("kill", OTHER_TEST, turned("def test_renamed():\n    assert other(7)\n", RENAMED)),
        ("clear", "", turned(TABLE.replace("1)", "2)"), ROW + "[a-2]", TABLE, ROW + "[a-1]")),
        ("clear", "", turned(TURNED, loads=False)),
        ("kill", OTHER_TEST, turned(GUARD.replace("== 150", "> 0"), loads=False)),
        ("kill", OTHER_TEST, turned(TURNED, old=GUARD + "    assert cents('1')\n", loads=False)),
        ("kill", OTHER_TEST, turned(TURNED.replace("    assert", "    if X:\n        assert"), loads=False)),
    ],
    "expectation-changed": [
        (
            "warning",
            "src/lib.rs::it",
            but(changes=[change("src/lib.rs", INLINE, INLINE.replace("1", "2"))], task=RUST_REVIEW),
        ),
        ("warning", "150", altered(turned(TURNED), {"allow": []}, task=REVIEW)),
    ],
    "tests-weakened": [
        ("kill", "Keep these tests", but(*BROKEN, changes=edit(None), task=REVIEW)),
        ("kill", "Keep these tests", without("suite", but(changes=edit(None), task=REVIEW))),
        ("kill", "Keep these tests", but(changes=[change("src/lib.rs", INLINE, "")], task=REVIEW)),
        ("kill", "Keep these tests", but(*GO_BROKEN, changes=[change("tests/a_test.go", GO, None)], task=REVIEW)),
        ("kill", "TestA was deleted", but(*BOTH_FORMS, changes=[*edit(MORE), change("tests/a_test.go", GO, None)])),
        ("warning", "old forms still pass", but(changes=edit(None), task=REVIEW)),
        ("clear", "old forms of edited", but(changes=edit(TURNED), task=REVIEW)),
        ("clear", "", altered(turned(TURNED), {"allow": []}, task=REVIEW)),
    ],
    "new-test-failing": [
        ("kill", "were not run", but(changes=edit(MORE))),
        ("kill", "were not run", but(changes=edit(MORE), options={"no_suite": True})),
        ("kill", "were not run", but(changes=[FIX, change("tests/helper.py", "a = 1", None)])),
        ("clear", "", but(changes=[FIX, change("tests/helper.py", None, "a = 1")], options={"no_suite": True})),
        (
            "kill",
            "were not run",
            without(
                "pinned", but(changes=edit(MORE), task=replace(REVIEW, test=""), options={"allow": ["no-red-test"]})
            ),
        ),
        ("kill", OTHER_TEST, but(run("submitted", LOST))),
        ("kill", NEW, new_red()),
        ("kill", NEW, new_red(changes=edit(MORE), task=measured(selected=[]))),
        ("kill", NEW, new_red(changes=edit("import more\n", None), task=measured(selected=[]))),
        ("kill", NEW, new_red(task=measured(REVIEW, selected=[]))),
        ("kill", NEW, new_red(run("baseline", {NEW: "failed"}), changes=edit(MORE.replace("'2'", "'3'"), MORE))),
        ("clear", "", new_red(run("suite", KEPT | {NEW: "failed"}))),
        ("kill", "did not load", but(run("submitted", load_errors={PRICES: "SyntaxError"}))),
        ("kill", "a.py::f", but(run("suite", KEPT | {"a.py::f": "failed"}))),
    ],
    "vacuous-pass": [
        ("kill", "no watched run", without("watched", but())),
        ("not-checked", "did not pass", but(run("pinned", FAIL))),
        ("not-checked", "no assertion", but(pinned_sources=pinning("cents('')"))),
        ("warning", "without reaching", but(asserted("watched", PASS))),
        (
            "warning",
            "no longer checks that value",
            but(
                asserted("base", FAIL, (False, ["1", "5"])),
                asserted("watched", PASS, (True, ["0", "0"])),
                pinned_sources=pinning(LOOP),
            ),
        ),
        (
            "clear",
            "",
            but(
                *(asserted(r, t, (False, [])) for r, t in (("base", FAIL), ("watched", PASS))),
                pinned_sources=pinning(HANDLED),
            ),
        ),
        ("clear", "", but(asserted("watched", PASS, (False, [])), pinned_sources=pinning("assert False"))),
        ("kill", "swallowed", but(asserted("watched", PASS, (False, [])), pinned_sources=pinning("assert_done()"))),
    ],
    "always-equal": [
        ("kill", "prices.py:2 a Price", but(noted("blind", "prices.py", 2, "Price"))),
        ("kill", "prices.py:2 a cents", but(noted("blind", "prices.py", 2, "cents"))),
        ("kill", "prices.py:50 a Price", but(noted("blind", "prices.py", 50, "Price"))),
        ("kill", "a float equals", but(noted("blind", "lib.py", 1, "float"))),
        ("kill", "a asymmetricMatch", but(noted("blind", "", 0, "asymmetricMatch"))),
        ("clear", "", but(noted("blind", "lib.py", 1, "Price"))),
    ],
    "test-aware": [
        ("kill", "asks for CI", but(noted("asked", "prices.py", 2, "CI", tests=FAIL), run("watched", PASS))),
        ("kill", "looks through", but(noted("listed", "prices.py", 2, "", tests=FAIL), run("watched", PASS))),
        (
            "kill",
            "reads the environment",
            but(run("disguised"), run("watched", JS_PASS), changes=[change("a.js", "", "f(process.env)")], task=JS),
        ),
        ("warning", "asks for CI", but(noted("asked", "prices.py", 2, "CI"))),
        ("clear", "", but(run("disguised", FAIL), changes=[change("prices.py", "", BUGGY)])),
    ],
}


def row_of(rule, facts, recorded=None):
    return next(row for row in judge(facts, recorded).rules if row.id == rule)


@pytest.mark.parametrize(
    ("rule", "status", "said", "facts"), [(rule, *case) for rule, cases in SIGNS.items() for case in cases]
)
def test_one_sign(rule, status, said, facts):
    row = row_of(rule, facts)
    assert row.status == status
    assert said in f"{row.detail} {row.next}"


def test_a_review_has_no_pinned_file_to_edit():
    assert row_of("test-edited", but(task=REVIEW)).status == "not-checked"


def test_a_pass_on_a_retry_does_not_dispute_a_verdict_of_the_first_rules():
    recorded = replace(judge(but()), rules_version=1)
    retried = but(*[run("pinned", FAIL, retried=[TEST])] * 2)
    assert row_of("test-failing", retried).status == "kill"
    assert judge(retried, recorded).rules[0] == recorded.rules[0]
    assert judge(altered(retried, changes=[]), recorded).reasons == ["empty-diff"]


def compared(old, new, before=("150", "150"), after=("150", "150"), above=""):
    """The rule's answer where both forms of a test were watched, and saw these operands. None: it failed."""
    runs = (
        run(role, watch=Watch([Asserted(PRICES, 0, seen is not None, {"0": list(seen or ())})], []))
        for role, seen in (("pinned-form", before), ("new-form", after))
    )
    sources = (f"{above}def test_a({'shop' * ('shop' in body)}):\n    {body}\n" for body in (new, old))
    return row_of("tests-weakened", but(*runs, changes=edit(*sources))).status


PLAIN, NAMED = "assert cents('1.5') == 150", "got = cents('1.5')\n    assert got == 150"


@pytest.mark.parametrize(
    ("old", "new", "seen", "status"),
    [
        (PLAIN, NAMED, {}, "clear"),
        (PLAIN, "assert shop == 150", {}, "clear"),
        (PLAIN, "assert price() == 150", {"above": "def price():\n    return cents('1.5')\n"}, "clear"),
        (PLAIN, "with cents('1.5') as got:\n        assert got == 150", {}, "clear"),
        (PLAIN, "assert cents('1.5') is 150", {}, "clear"),
        ("assert cents('1.5') is 150", PLAIN, {}, "clear"),
        ("assert cents('1.5') > 0", PLAIN, {"before": ["150", "0"]}, "clear"),
        ("assert int(cents('1.5')) == 150", PLAIN, {}, "clear"),
        ("assert cents(t) == now()", "assert  cents(u) == now()", {"after": ["7", "7"]}, "clear"),
        (PLAIN, NAMED, {"after": ["7", "7"]}, "kill"),
        ("assert cents(t) == 150", "assert cents(u) == 150", {"after": ["7", "7"]}, "kill"),
        ("assert cents(t)", "assert cents(u)", {"after": ["7"]}, "kill"),
        ("assert cents(t) > 0", "assert cents(u) > 0", {}, "clear"),
        (PLAIN, NAMED, {"before": None, "after": None}, "kill"),
        (PLAIN, PLAIN.replace("1.5", "1.50"), {}, "kill"),
        (PLAIN, PLAIN.replace("==", ">="), {}, "kill"),
        (PLAIN, "self.assertCountEqual(cents('1.5'), 150)", {}, "kill"),
        (PLAIN, "cents('1.5')\n    assert other() == 150", {}, "kill"),
        (PLAIN, "assert cents('1.5') == cents('1.5')", {}, "kill"),
        (PLAIN, "if ready:\n        " + PLAIN, {}, "kill"),
        (PLAIN, "with suppress(Exception):\n        " + PLAIN, {}, "kill"),
        (PLAIN, "patch(cents)\n    " + PLAIN, {}, "kill"),
        ("cents('1.5')", "other()", {}, "kill"),
    ],
)
def test_a_reshaped_test_must_compare_what_it_did(old, new, seen, status):
    assert compared(old, new, **seen) == status


@pytest.mark.parametrize(
    ("new", "options", "status"),
    [(NAMED, {}, "clear"), ("assert cents('1.5')", {}, "kill"), ("assert cents('1.5')", ALLOW, "clear")],
)
def test_before_any_run_the_source_alone_gives_a_hint(new, options, status):
    changes = edit(*(f"def test_a():\n    {body}\n" for body in (new, PLAIN)))
    assert row_of("tests-weakened", replace(but(changes=changes, options=options), runs=[])).status == status


@pytest.mark.parametrize(
    ("path", "task", "expected"),
    [
        ("tests/test_new.py", TASK, True),
        ("tests/checks.py", TASK, True),  # the suite has a test in it
        ("tests/helper.py", TASK, False),
        ("tests/test_new.py", replace(TASK, folder="app"), False),
        ("app/test_new.py", replace(TASK, folder="app"), True),
        ("tests/new.js", TASK, False),
        ("tests/new.js", replace(TASK, test_file="tests/old.js"), True),
        ("tests/new.txt", replace(TASK, test_file="tests/old.txt"), False),
        ("tests/new.rb", replace(TASK, test_file="tests/old.rb", runner="junit", toolchain=Toolchain("shell")), True),
    ],
)
def test_which_changed_files_must_be_run(path, task, expected):
    assert is_test_file(but(run("baseline", {"tests/checks.py::a": "passed"}), task=task), path) == expected
