"""Whether a new test still does all that an old one did: it is the same code, with at most harmless additions.

A *shape* is code written out so that formatting makes no difference. A *table* is a literal list of cases.
"""

import re
from collections import Counter
from itertools import pairwise

from tree_sitter import Node

from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.literals import literals_in
from spike.languages.syntax.trees import operators_of, parts, text, walk

_DEEPEST = 150  # levels of a syntax tree; this search recurses, so below them the shapes must be equal
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "!")
_BYPASSES = ("if", "match", "switch", "return", "continue", "break", "&&", "||")
_FAILS_A_TEST = re.compile(r"Errorf?|Fatalf?|Fail(?:Now)?|panic")


def keeps_its_code(reader: TestReader, old: DeclaredTest, new: DeclaredTest) -> bool:
    """Tell whether `new` is the code of `old`, or that with more assertions or with more rows in a table."""
    return _are_all_kept(reader, old.parts, new.parts, depth=0)


def keeps_its_checks(old: DeclaredTest, new: DeclaredTest) -> bool:
    """Tell whether `new` has every value, call and comparison of `old`, and no more ways round an assertion."""
    return _checks_in(old) <= _checks_in(new) and _count_bypasses(new) <= _count_bypasses(old)


def _checks_in(test: DeclaredTest) -> Counter[object]:
    tokens = _tokens_of(test)
    checks: Counter[object] = Counter(token for token in tokens if token in _COMPARISONS)
    checks.update(f"{name}(" for name, following in pairwise(tokens) if following in ("(", "!") and name.isidentifier())
    checks.update(value for part in test.parts for _, value in literals_in(part, containers=False))
    return checks


def _count_bypasses(test: DeclaredTest) -> int:
    """Count a test's branches and early ends. An `if` that fails the test is an assertion."""
    tokens = _tokens_of(test)
    return sum(token in _BYPASSES for token in tokens) - sum(bool(_FAILS_A_TEST.fullmatch(token)) for token in tokens)


def _tokens_of(test: DeclaredTest) -> list[str]:
    return [text(leaf) for part in test.parts for leaf in walk(part) if not leaf.child_count]


def _are_all_kept(reader: TestReader, old_nodes: list[Node], new_nodes: list[Node], depth: int) -> bool:
    if len(old_nodes) != len(new_nodes):
        return False
    return all(_is_kept(reader, old, new, depth + 1) for old, new in zip(old_nodes, new_nodes, strict=True))


def _is_kept(reader: TestReader, old: Node, new: Node, depth: int) -> bool:
    normalizer = reader.normalizer
    if old.text == new.text or normalizer.shape(old) == normalizer.shape(new):
        return True
    old_rows = reader.rows(old)
    if old_rows and old_rows <= reader.rows(new):
        return True
    if depth > _DEEPEST or old.type in reader.strings:
        return False
    if new.type in reader.blocks:
        return _is_block_kept(reader, old, new, depth)

    old = normalizer.unwrapped(old)
    new = normalizer.unwrapped(new)
    if old.type != new.type or not old.child_count:
        return False
    if old.type in reader.tables:
        return _is_table_kept(reader, old, new, depth)
    return operators_of(old) == operators_of(new) and _are_all_kept(reader, parts(old), parts(new), depth)


def _is_block_kept(reader: TestReader, old: Node, new: Node, depth: int) -> bool:
    """Look for the old statements in their order, with only harmless ones among them."""
    not_yet_seen = reader.statements(old)
    for statement in reader.statements(new):
        if not_yet_seen and _is_kept(reader, not_yet_seen[0], statement, depth + 1):
            not_yet_seen.pop(0)
        elif not reader.may_add(statement, old, not_yet_seen):
            return False
    return not not_yet_seen


def _is_table_kept(reader: TestReader, old: Node, new: Node, depth: int) -> bool:
    """Look for the old members in their order, with only further cases among them."""
    not_yet_seen = parts(old)
    for member in parts(new):
        if not_yet_seen and _is_kept(reader, not_yet_seen[0], member, depth + 1):
            not_yet_seen.pop(0)
        elif not reader.is_row(member) or reader.is_expectation(old):
            return False
    return not not_yet_seen
