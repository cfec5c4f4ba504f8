"""A run with other inputs reports the value behind a loose condition, where nothing else in it can change."""

import pytest

from spike.languages.syntax.trees import parse, parts, text
from spike.languages.watching.scripts.looked_at import looked_at


@pytest.mark.parametrize(
    ("path", "condition", "value"),
    [
        ("a.py", "1 <= roll <= 6", "roll"),
        ("a.py", "before <= entry.at <= after", "entry.at"),
        ("a.py", "low <= guess <= high", None),
        ("a.py", "span.start <= f(3) <= span.end", None),
        ("a.py", "f(3) < 4", None),
        ("a.py", "entry('ada').endswith('paid')", "entry('ada')"),
        ("a.py", "ROOT.startswith(f(3))", None),
        ("a.py", r"re.fullmatch(r'\d+ paid', entry('ada'))", "entry('ada')"),
        ("a.py", "re.match(pattern(3), 'abc')", None),
        ("a.py", "all(1 <= n <= 6 for n in rolls(9))", "rolls(9)"),
        ("a.py", "all(word in text for word in WORDS)", None),
        ("a.js", "entry('ada').endsWith('paid')", "entry('ada')"),
        ("a.js", "/paid$/.test(entry('ada'))", "entry('ada')"),
        ("a.js", "PATTERN.test('abc')", None),
        ("a.js", "rolls(9).every((n) => n >= 1 && n <= 6)", "rolls(9)"),
        ("a.js", "WORDS.every((word) => isKnown(word))", None),
    ],
)
def test_what_a_condition_looks_at(path, condition, value):
    [statement] = parts(parse(path, condition.encode()))
    node = parts(statement)[0] if statement.type == "expression_statement" else statement
    assert text(looked_at(node)) == (value or condition)
