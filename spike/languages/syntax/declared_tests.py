"""The tests that a file declares, and what a language says about adding to one without weakening it.

A *table* is a literal list of cases that a test loops over. A *shape* is code written out so that formatting makes no
difference. A node's `code` is its tokens, joined without spaces.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from tree_sitter import Node

from spike.languages.syntax.grammar import NodeTypes
from spike.languages.syntax.normalize import Normalizer
from spike.languages.syntax.trees import ancestors, code, is_comment, parts, text, walk
from spike.model.frozen import frozen
from spike.model.task import Task
from spike.model.test_id import TestId

Cells = tuple[str, ...]  # one row of a table of cases

NOTHING = "(?!)"  # a pattern that never matches
# Captures `total` in `total = `, `total := ` and `let mut total: u8 = `.
_ASSIGNMENT = re.compile(r"(?:let (?:mut )?)?(\w+)(?:: [^=]+)? :?= ")
# The start of a statement's `code` that holds an expected value, such as `want := ...` or `expect(...)`.
_EXPECTS = re.compile(r"(?:const|let|var)?(?:want|expect|assert)", re.IGNORECASE)
_WORD_OR_SIGN = re.compile(r"[^\W_]+|[^\w\s]")


@frozen
class DeclaredTest:
    """A test as its source declares it."""

    name: str  # with its groups, joined by `::` or ` > `
    node: Node
    parts: list[Node]  # any table of cases, and its body
    skips: frozenset[str] = frozenset()  # whatever can keep it from running, or turn its result round

    @property
    def names(self) -> list[str]:
        """The names of its groups, outermost first, and then its own."""
        return re.split("::| > ", self.name)

    @property
    def last_name(self) -> str:
        """Its own name, without those of its groups."""
        return self.names[-1]


class TestReader:
    """Finds a language's tests, and tells which additions to them are harmless. By default it finds none."""

    # Patterns for a statement's `code`, which has no spaces.
    addable = NOTHING  # the start of a statement that may go anywhere in a test
    escape = NOTHING  # what no added statement may hold, since it could end the test early
    skip_word = "(?i)skip"  # a changed test that holds it more often is switched off

    empty_body = b""  # what must stand in a block that has no statement
    blocks: NodeTypes = ("block",)
    strings: NodeTypes = ()  # are compared as a whole, never piece by piece
    imports: NodeTypes = ()  # imports, and other top-level nodes that are neither helpers nor constants

    tables: NodeTypes = ()  # literals that may list cases
    records: NodeTypes = ()  # other literals that may be one row of a table
    loops: NodeTypes = ()  # loops that can run over a table
    bindings: NodeTypes = ()  # statements that can give a table a name, such as `cases := ...`
    # These nodes, such as parentheses, are passed over on the way up from a table to the loop that uses it, or to the
    # assertion that compares with it.
    between_table_and_loop: NodeTypes = ()
    between_table_and_expectation: NodeTypes = ()

    def __init__(self, normalizer: Normalizer) -> None:
        self.normalizer = normalizer

    def tests_in(self, root: Node) -> Iterator[DeclaredTest]:
        """Yield the tests that a file declares."""
        return iter(())

    def is_collected(self, task: Task, path: str) -> bool:
        """Tell whether a test that moves to this file still runs."""
        return True

    def without_unused_imports(self, path: str, whole: bytes, rest: bytes) -> bytes:
        """Mend `rest`, which is the file `whole` without some tests, if the language refuses an unused import."""
        return rest

    def support(self, root: Node) -> set[str]:
        """List the code of a test file's helpers and constants."""
        test_starts = [test.node.start_byte for test in self.tests_in(root)]
        support = set()
        for node in parts(root):
            holds_a_test = any(node.start_byte <= start < node.end_byte for start in test_starts)
            if not (holds_a_test or node.type in self.imports or "require(" in code(node)):
                support.add(code(node))
        return support

    def statements(self, body: Node) -> list[Node]:
        """List the statements of a body. An arrow function's bare expression is its one statement."""
        return parts(body) if body.type in self.blocks else [body]

    def may_add(self, statement: Node, old_block: Node, later: list[Node]) -> bool:
        """Tell whether a statement can do no harm in `old_block`, ahead of that block's statements `later`."""
        if re.search(self.escape, code(statement)):
            return False
        if not later or re.match(self.addable, code(statement)):
            return True
        return _sets_what_nothing_later_reads(statement, later)

    def rows(self, table: Node) -> set[str]:
        """List the shapes of the rows of a table that the test loops over. Any other node has none."""
        if not (self.is_table(table) and self._is_looped_over(table)):
            return set()
        inside_brackets = [child for child in table.children[1:-1] if not is_comment(child)]
        rows = set()
        for is_comma, nodes in groupby(inside_brackets, lambda node: node.type == ","):
            if not is_comma:
                rows.add(" ".join(self.normalizer.shape(node) for node in nodes))
        return rows

    def is_table(self, node: Node) -> bool:
        """Tell whether this is a list of cases, to which a row may be added."""
        return node.type in self.tables

    def is_looped_over_by_a_call(self, table: Node, owner: Node) -> bool:
        """Tell whether `owner`, which holds the table, hands it to a function that loops."""
        return False

    def is_row(self, node: Node) -> bool:
        """Tell whether this member of a table holds several values, as a case does."""
        return any(inner.type in self.tables + self.records for inner in walk(node))

    def is_expectation(self, table: Node) -> bool:
        """Tell whether this list is compared with, rather than looped over."""
        owner = _first_ancestor_beyond(table, self.between_table_and_expectation)
        return _EXPECTS.match(code(owner)) is not None

    def cells_of_case(self, case: TestId, source: bytes) -> Cells:
        """Find the row from which a table made this case. By default the words and signs of its name stand for it."""
        return tuple(_WORD_OR_SIGN.findall(case.last_name))

    def _is_looped_over(self, table: Node) -> bool:
        owner = _first_ancestor_beyond(table, self.between_table_and_loop)
        if owner is None:
            return False
        if owner.type in self.loops:
            return True
        scope = owner.parent.parent if owner.parent else None
        if owner.type in self.bindings and scope:
            name = re.escape(code(parts(owner)[0]))
            loop = rf"\b(?:range|of|in) &?{name}\b|\b{name}\.forEach\("
            return re.search(loop, text(scope)) is not None
        return self.is_looped_over_by_a_call(table, owner)


def _first_ancestor_beyond(node: Node, passed_over: NodeTypes) -> Node | None:
    return next((ancestor for ancestor in ancestors(node) if ancestor.type not in passed_over), None)


def _sets_what_nothing_later_reads(statement: Node, later: list[Node]) -> bool:
    """Tell whether this assigns a variable that the later statements never mention, or assign afresh first."""
    assignment = _ASSIGNMENT.match(text(statement))
    if assignment is None:
        return False
    variable = assignment[1]
    mention = re.compile(rf"\b{variable}\b")
    next_use = next((text(node) for node in later if mention.search(text(node))), None)
    if next_use is None:
        return True
    reassignment = _ASSIGNMENT.match(next_use)
    if reassignment is None or reassignment[1] != variable:
        return False
    return not mention.search(next_use[reassignment.end() :])
