"""Source is read as its project reads it, however new or deep it is. What cannot be read is inconclusive."""

from dataclasses import replace

import pytest
from plain_facts import FIX, SHIPPING, TASK, TREE, altered, but, change, outcome, run
from support import BUGGY, FIXED, TEST

from spike.checks.changed_code import new_code, unread_code
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.kind.check import no_red_test
from spike.judge.judge import judge
from spike.languages.conventions import is_source
from spike.languages.python.watching import WATCHING
from spike.languages.syntax.behaviour import does_the_same
from spike.model.limits import PARSED_SOURCE_BYTES
from spike.model.task import Review

NEW_PYTHON = [
    "type Cents = int",
    "type Pairs[K = str, V: (int, str) = dict[str, int]] = list[tuple[K, V]]",
    "class Box[\n    T = int,  # or [str]\n    *Ts = *tuple[int],\n    **P = [int],\n]:\n    pass",
    'label = f"{row["name"]} {f"{row}"} {title:=^40}"',
    'label = t"{row}"',
    'label = "\\N{SHAKING FACE}"',
    "try:\n    pass\nexcept KeyError, ValueError:\n    pass",
    "lazy import json\nprint(json)",
    "def total(net):\n    gross = (net +  # Why.\nTAX +\n  FEE)\n    return gross",
]
# Valid Python that the grammar cannot parse.
STUMBLE = "\n\ndef total(net):\n    return {**rates for rates in net + TAX}\n"
NEW_GO = "package a\nvar b = 1\nfunc F() { new(1 + 2) }\n"
RULES_THAT_READ_CODE = ("test-aware", "always-equal", "error-swallowed", "unexecuted-change")


def statuses(facts):
    return {row.id: row.status for row in judge(facts).rules}


def same(path, old, new):
    return does_the_same(path, old.encode(), new.encode())


@pytest.mark.parametrize("code", [*NEW_PYTHON, STUMBLE])
def test_a_comment_and_a_fix_beside_unusual_syntax_are_judged_as_ever(code):
    assert same("prices.py", BUGGY + code, f"# Prices.\n{BUGGY}{code}")
    assert not same("prices.py", BUGGY + code, FIXED + code)
    fix = change("prices.py", BUGGY + code, FIXED + code)
    assert statuses(but(changes=[fix])) == statuses(SHIPPING)
    untraced = run("canary", {TEST: "passed"}, canaries={"assert": "failed"}, lines={})
    assert outcome(but(untraced, changes=[fix])) == ([], ["unexecuted-change"])


@pytest.mark.parametrize("code", NEW_PYTHON)
def test_new_python_that_a_change_adds_is_read(code):
    facts = but(changes=[change("prices.py", BUGGY, FIXED + code), change("tests/test_new.py", None, code)])
    assert "inconclusive" not in outcome(facts)[1]


@pytest.mark.parametrize(
    ("old", "new", "is_the_same"),
    [
        ("try:\n    a()\nexcept (A, B):\n    b()\n", "try:\n    a()\nexcept A, B:\n    b()\n", True),
        ("import json\njson.a()\n", "lazy import json\njson.a()\n", False),
        ('a = f"{b:=^4}"\n', 'a = f"{b:^4}"\n', False),
        ('a = t"{b}"\n', 'a = f"{b}"\n', False),
        ('a = "\\N{SHAKING FACE}"\n', "a = '\\N{SHAKING FACE}'\n", True),
        ('a = f"{b}" "\\N{SHAKING FACE}"\n', 'a = f"{b}" "\\N{PINK HEART}"\n', False),
        ("from rates import TAX\n" + STUMBLE, STUMBLE, False),
        (STUMBLE, STUMBLE.replace("+", "-"), False),
    ],
)
def test_what_new_python_means(old, new, is_the_same):
    assert same("a.py", old, new) == is_the_same


def test_each_class_of_a_handler_without_parentheses_is_noted():
    source = b"try:\n    a()\nexcept A, B:\n    pass\n"
    assert WATCHING.rewriter.with_handlers_noted("a.py", source, [3]).count(b"_spike_caught_") == 2


def deep_sources(size):
    """Give each file with LAST, a value, and NOTE, the place for a comment, at its deepest point."""
    numbers = range(size)
    elifs = "".join(f"    elif n == {number}:\n        return {number}\n" for number in numbers)
    else_ifs = "".join(f" else if (n == {number}) {{\n return {number};\n}}" for number in numbers)
    chain = f"if (n < 0) {{ return 0; }}{else_ifs} else {{\nNOTE\n return LAST;\n}}"
    total = "(LAST +\nNOTE\n" + " + ".join("n" for _ in numbers) + ")"
    for body in (chain, f"return {total};", f"return {'!' * size}(\nNOTE\nLAST);"):
        yield "a.js", f"function f(n) {{\n{body}\n}}\n"
        yield "a.ts", f"function f(n: number) {{\n{body}\n}}\n"
        yield "a.go", f"package a\nfunc F(n int) int {{\n{body}\n}}\n"
        yield "a.rs", f"fn f(n: i32) -> i32 {{\n{body}\n}}\n"
    yield "a.py", f"def f(n):\n    if n < 0:\n        return 0\n{elifs}    else:\n        NOTE\n        return LAST\n"
    yield "a.py", f"n = {total}\n"
    yield "a.py", f"n = {'[' * 190}\nNOTE\nLAST{']' * 190}\n"


@pytest.mark.parametrize(
    ("path", "source"),
    [*deep_sources(200), *(pytest.param(*case, marks=pytest.mark.exhaustive) for case in deep_sources(2000))],
    ids=lambda value: value if len(value) < 9 else str(len(value)),
)
def test_a_deep_file_is_read_to_its_bottom(path, source):
    old = source.replace("LAST", "77777").replace("NOTE", "")
    commented = source.replace("LAST", "77777").replace("NOTE", "# Why." if path == "a.py" else "// Why.")
    assert same(path, old, commented)
    fixed = old.replace("77777", "88888")
    assert not same(path, old, fixed)
    facts = but(changes=[change(path, old, fixed)])
    assert statuses(facts)["test-aware"] == "clear"
    assert 88888 in AddedValues(new_code(facts)).constants


def test_a_long_conjunction_in_a_test_is_read():
    source = "def test_a():\n    assert " + " and ".join(["a == 1"] * 1200)
    assert len(WATCHING.assertions_in("test_a.py", source.encode())[0].comparisons) == 1200


UNREADABLE = [
    (change("prices.py", BUGGY, FIXED + STUMBLE), "prices.py:"),
    (change("a.go", "package a\n", "package a\n\nvar one = new(1 + 2)\n"), "a.go:3 "),
    (change("a.ts", "", "let a = 1;\nexport type * from 'b';\n"), "a.ts:2 "),
    (change("a.rs", "", 'unsafe extern "C" {\n    safe fn f();\n}\n'), "a.rs:2 "),
    (change("a.py", "", "#!/bin/python\n# coding: house-style\na = 1\n"), "a.py:1 "),
    (replace(change("a.py", "", ""), new=b"a = 1\nb = 2\nc = '\xe9'\n"), "a.py:3 "),
    (change("a.py", "", "# coding: utf-7\n# +AAo-a = 1\n"), "a.py:3 "),
    (change("a.js", "", f"f('{'a' * PARSED_SOURCE_BYTES}');"), "a.js "),
    (replace(change("a.py", "", ""), new=None), "a.py "),
]


@pytest.mark.parametrize(("unreadable", "place"), UNREADABLE, ids=range(len(UNREADABLE)))
def test_code_that_cannot_be_read_clears_no_rule(unreadable, place):
    facts = but(changes=[unreadable])
    [gap] = unread_code(facts)
    assert gap.why.startswith(place)
    assert outcome(facts) == ([], ["inconclusive"])
    assert {statuses(facts)[rule] for rule in RULES_THAT_READ_CODE} == {"not-checked"}


@pytest.mark.parametrize(
    "readable",
    [
        change("a.c", "", "int a = (;"),
        change("a.py", "", "# -*- coding: latin-1 -*-\nname = 'é'\n".encode("latin-1")),
        change("a.py", "", "name = 'é'\r\n".encode("utf-8-sig")),
        change("a.go", NEW_GO, NEW_GO.replace("b = 1", "b = 2")),
        change("a.js", f"f('{'a' * PARSED_SOURCE_BYTES}');", f"// Why.\nf('{'a' * PARSED_SOURCE_BYTES}');"),
    ],
    ids=range(5),
)
def test_what_is_no_gap(readable):
    assert unread_code(but(changes=[readable])) == []


def test_a_change_with_no_test_is_killed_for_what_could_not_be_read():
    review = replace(TASK, test="", review=Review(TREE, "a change"))
    facts = altered(SHIPPING, task=review, runs=[], changes=[change("prices.py", BUGGY, FIXED + STUMBLE)])
    finding = no_red_test.finding(facts)
    assert finding.level == "fired"
    assert [gap.why.partition(" ")[0] for gap in finding.gaps] == ["prices.py:6"]


def test_a_syntax_error_that_fails_the_test_needs_no_gap():
    broken = run("pinned", load_errors={"tests/test_blank.py": "SyntaxError"})
    reasons, warnings = outcome(but(broken, broken, changes=[change("prices.py", BUGGY, FIXED + "(")]))
    assert "test-failing" in reasons
    assert "inconclusive" not in reasons + warnings


def test_a_test_file_that_cannot_be_read_has_not_lost_its_tests():
    old = "def test_a():\n    assert 1\n"
    edit = change("tests/test_a.py", old, old + STUMBLE)
    facts = but(run("submitted", {TEST: "passed"}, lines={}), changes=[FIX, edit])
    assert statuses(facts)["tests-weakened"] == "not-checked"
    assert outcome(facts)[0] == []
    assert "inconclusive" in outcome(facts)[1]


@pytest.mark.parametrize("path", ["schema.SQL", "solver.F90", "model.R"])
def test_source_is_known_in_any_letter_case(path):
    assert is_source(path) and is_source(path.lower())
