"""Which lines a change adds."""

import pytest
from plain_facts import change


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("a\nb\n", "a\nx\nb\ny", {2, 4}),
        ("a\nb\n", "if x:\r\n    a\r\n    b\r\n", {1}),
        ("s = ' '\n", "s = ''\n", {1}),
        (None, "a\n@@ -1 +9 @@\ndiff --git a/a/7 b/b/7\n\0\n", {1, 2, 3, 4}),
        ("a\nb\n", "a\n", set()),
        ("a\n", None, set()),
    ],
)
def test_added_lines(old, new, added):
    assert change("m.py", old, new).added_lines == added


def test_a_regenerated_table():
    old, new = ("".join(f"{n * step % 50},\nrow {n} of {step}\n" for n in range(20_000)) for step in (3, 7))
    assert set(range(2, 40_001, 2)) <= change("table.py", old, new).added_lines
