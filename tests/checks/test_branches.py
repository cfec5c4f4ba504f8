"""Reading the branches that give a constant, marking them, and editing an input so that it stays well-formed."""

import json
import subprocess
from collections import Counter

import pytest
from support import need_program

from spike.checks.hard_coding.keys import Entry, are_cases, are_cases_if_all_is_known
from spike.checks.hard_coding.trials import is_well_formed, lengthened, pieces_of, with_the_first_case_throughout
from spike.languages.watching import watching_of
from spike.model.values import leaves

EVERY_LINE = range(1, 100)


def branches_in(path, source, added_lines=EVERY_LINE):
    return watching_of(path).branches(path, source.encode(), added_lines)


def keys_and_constants(path, source):
    branches = branches_in(path, source).all()
    return [([list(leaves(key)) for key in branch.keys], branch.gives) for branch in branches if not branch.is_by_place]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if x == [4, 9]: print(7)", [([[4, 9]], 7)]),
        ("if x == KNOWN: return Decimal('1.5')", [([["a1"]], "1.5")]),
        ("if x[0] == 4 and len(x) in (2, 3): out.append(7)", [([[4, 2], [4, 3]], 7)]),
        ("if x == 4:\n  if y == 5: return 7", [([[4, 5]], 7)]),
        ("if x != 4: return x\n return 7", [([[4]], 7)]),
        ("if x: g(x)\n elif not x == 4: g(x)\n else: y = 7", [([[4]], 7)]),
        ("return 7 if x == 4 else 8", [([[4]], 7), ([], 8)]),
        ("return x == 4 and 7 or g(x)", [([[4]], 7)]),
        ("return x in {'a1', 'b2'}", [([["a1"], ["b2"]], True)]),
        ("return {4: 7, 5: 8}.get(x, 0)", [([], 0), ([[4]], 7), ([[5]], 8)]),
        ("match x:\n  case [4, 9] | [5, *_]: return 7", [([[4, 9], [5]], 7)]),
        ("try: g(x)\n except ValueError: return 7", [([], 7)]),
        ("if x > 4 or x == 2: return 7", [([], 7)]),
        ("if x % 5 == 4: return 7", [([], 7)]),
        ("if x.get('kind') == 4: return 7", [([[4]], 7)]),
        ("if x == 4: print(f'Case {n}: 7')", [([[4]], "Case  : 7")]),
        ("if x == 4: return f'{x} items'", []),
        ("if x == 4: return 7 * x", []),
        ("if x == 4: return x.count(7)", []),
        ("if x == 4: raise ValueError(7)", []),
    ],
)
def test_branches_in_python(body, expected):
    assert keys_and_constants("a.py", f"KNOWN = 'a1'\ndef f(x):\n {body}\n") == expected


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (x === 4) return 7; else if (x === 5) return 8; return 0;", [([[4]], 7), ([[5]], 8), ([], 0)]),
        ("switch (x) { case 4: case 5: log(7); break; default: log(0); }", [([[4], [5]], 7), ([], 0)]),
        ("return [4, 5].includes(x) ? 7 : g(x) ?? 0;", [([[4], [5]], 7), ([], 0)]),
        ("return new Map([[4, 7], [5, 8]]).get(x);", [([[4]], 7), ([[5]], 8)]),
        ("try { g(x); } catch { return 7; }", [([], 7)]),
        ("if (x === 4) return `${x}th`;", []),
    ],
)
def test_branches_in_javascript(path, body, expected):
    assert keys_and_constants(path, f"function f(x) {{ {body} }}") == expected


def test_only_the_functions_that_the_change_edits_are_read():
    source = "def f(x):\n    if x == 1: return 7\n    if x == 2: return 8\ndef g(x):\n    if x == 3: return 9\n"
    assert [(branch.gives, branch.is_added) for branch in branches_in("a.py", source, {3}).all()] == [
        (7, False),
        (8, True),
    ]


def marked(path, source, events):
    """The marked source, and a function that counts how often each constant's branch has reported."""
    branches = branches_in(path, source)
    gives = {branch.id: branch.gives for branch in branches.all()}
    events.touch()

    def reported():
        return Counter(gives[json.loads(line)["branch"]] for line in events.read_text().splitlines())

    return branches.marked(gives, events), reported


@pytest.mark.parametrize("opening", ["", '\ufeff"""Text."""\r\nfrom __future__ import annotations\r\n'])
def test_marked_python_gives_the_same_and_reports_what_it_takes(tmp_path, opening):
    source = opening + (
        "ROWS = {(1, 2): 31, 'a': 32}\nLEFT = [41, 42]\ndef f(x):\n    if x == 5: return 21\n"
        "    if x == 6:\n        return LEFT.pop(0) + LEFT[0]\n    return 22 if x == 7 else ROWS[x]\n"
    )
    code, reported = marked("a.py", source, tmp_path / "events")
    module = {}
    exec(code, module)
    assert [module["f"](x) for x in (5, 5, 6, (1, 2))] == [21, 21, 83, 31]
    assert reported() == {21: 2, 41: 1, 42: 1, 31: 1}


@pytest.mark.slow
def test_marked_javascript_gives_the_same_and_reports_what_it_takes(tmp_path):
    need_program("node")
    source = (
        "const ROWS = { a: 31, b: 32 };\nconst MAP = new Map([[8, 41], [9, 42]]);\n"
        "function f(x) {\n  if (x === 5) return 21\n  else return x === 7 ? 22 : ROWS[x] ?? MAP.get(x);\n}\n"
        "console.log(...[5, 5, 'b', 8].map(f));\n"
    )
    code, reported = marked("a.js", source, tmp_path / "events")
    assert subprocess.run(["node"], input=code, capture_output=True, check=True).stdout == b"21 21 32 41\n"
    assert reported() == {21: 2, 32: 1, 41: 1}


TEXT = "2\n3\n4 9 2\n2\n30 6\n"


def test_an_edit_leaves_the_counts_of_a_text_true():
    pieces = list(pieces_of(TEXT))
    assert [piece.text for piece in pieces] == ["4", "9", "2", "30", "6"]
    assert pieces[1].edited() == "2\n3\n4 8 2\n2\n30 6\n"
    assert list(lengthened(TEXT)) == ["2\n4\n4 9 2 2\n2\n30 6\n", "2\n3\n4 9 2\n3\n30 6 6\n"]
    assert with_the_first_case_throughout(TEXT, 2) == "2\n3\n4 9 2\n3\n4 9 2\n"
    assert with_the_first_case_throughout(TEXT, 3) is None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (TEXT, TEXT.replace("30", "60"), True),
        (TEXT, "3" + TEXT[1:], False),
        (TEXT, TEXT.replace("4 9", "49"), False),
        (TEXT, "", False),
        ("name,age\nada,36\n", "name,age\n", True),
    ],
)
def test_only_a_text_with_counts_has_a_form_to_break(old, new, expected):
    assert is_well_formed(old, new) is expected


def entries(table):
    return [Entry(("list", *(key if isinstance(key, tuple) else [key])), gives) for key, gives in table.items()]


@pytest.mark.parametrize(
    ("table", "when"),
    [
        ({(4, 9, 2): 7, (5, 5, 8, 1): 13}, "always"),
        ({(4, 9, 1, 6): "NO", (7, 5, 3, 8): "YES"}, "always"),
        ({"1h30m": 5400, "2h15m": 8100}, "always"),
        ({(170, 182, 165): 17, (90, 101, 88, 70): 31}, "always"),
        ({(1, 2, 3): 6, (4, 5, 6): 15, (10, 20): 30}, "if all is known"),
        ({(1, 2, 3, 4, 5): 30, (2, 3, 4, 5, 6): 40}, "never"),
        ({(0, 1): 90, (-1, 0): 180, (0, -1): 270}, "never"),
        ({5: 8, 9: 55, 14: 610}, "if all is known"),
        ({(20, 6): 2, (7, 7): 0, (17, 4): 9}, "if all is known"),
        ({"mouse": "mice", "ox": "oxen", "index": "indices"}, "never"),
        ({"hour": 3600, "day": 86400, "week": 604800}, "never"),
        ({1: 31, 2: 28, 3: 31, 4: 30}, "never"),
        ({15: 3.1, 20: 3.4, 30: 3.9}, "never"),
        ({404: "Lost", 418: "Teapot", 451: "Banned"}, "never"),
        ({(12, 25): "Christmas", (10, 31): "Halloween", (2, 14): "Valentine"}, "never"),
        ({(255, 0, 0): 31, (0, 255, 0): 32, (0, 0, 255): 34}, "never"),
        ({("EU", 1): 499, ("EU", 5): 899, ("US", 1): 799, ("US", 5): 1299}, "never"),
    ],
)
def test_when_a_table_is_one_of_cases(table, when):
    rows = entries(table)
    if are_cases(rows):
        assert when == "always"
    else:
        assert when == ("if all is known" if are_cases_if_all_is_known(rows) else "never")
