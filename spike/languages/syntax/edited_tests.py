"""Existing tests that were deleted, changed or switched off. Moving, renaming and adding are fine."""

import re
from collections.abc import Iterator
from itertools import chain

from tree_sitter import Node

from spike.languages.syntax.normalize import DEEPEST, TABLES, normalized, rows, unwrapped
from spike.languages.syntax.readers import EditedTest, Observations
from spike.languages.syntax.trees import ancestors, code, line_of, parse, parts, text, walk
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.task import Task

_BLOCKS = ("statement_block", "block", "statement_list")
_ROWS = (*TABLES, "object", "tuple_expression", "struct_expression", "composite_literal")
_ASSIGNMENT = r"(?:let (?:mut )?)?(\w+)(?:: [^=]+)? :?= "


@frozen
class Test:
    name: str
    node: Node
    parts: list[Node]  # its body, and any table of cases
    skips: frozenset[str] = frozenset()  # whatever can keep it from running, or turn its result round

    @property
    def own_name(self) -> str:
        return re.split("::| > ", self.name)[-1]


class TestReader:
    addable: str  # a statement that may go anywhere in a test
    escape: str  # what no added statement may hold
    skip_word = "(?i)skip"  # a changed test that holds it more often is switched off
    rows = staticmethod(rows)

    def tests_in(self, root: Node) -> Iterator[Test]:
        raise NotImplementedError

    def is_collected(self, task: Task, path: str) -> bool:
        """Whether a test that moves to this file still runs."""
        return True

    def statements(self, body: Node) -> list[Node]:
        """An arrow function's bare expression is its one statement."""
        return parts(body) if body.type in _BLOCKS else [body]

    def may_add(self, statement: Node, old: Node, later: list[Node]) -> bool:
        """To the block `old`, before its statements `later`."""
        is_harmless = re.match(self.addable, code(statement)) or _sets_what_no_later_one_reads(statement, later)
        return not re.search(self.escape, code(statement)) and bool(is_harmless or not later)

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        signs = Observations()
        before: list[tuple[str, Test]] = []
        after: list[tuple[str, Test]] = []
        for change in changes:
            old, new = parse(change.path, change.old), parse(change.path, change.new)
            if (change.existed and old is None) or any(root and root.has_error for root in (old, new)):
                signs.unread.append(change.path)
                continue
            before += ((change.path, test) for test in (self.tests_in(old) if old else ()))
            after += ((change.path, test) for test in (self.tests_in(new) if new else ()))
        lost = [entry for entry in before if not self._claim_match(after, entry[1], entry[0])]
        arrived = [entry for entry in after if self.is_collected(task, entry[0])]
        for path, test in (entry for entry in lost if not self._claim_match(arrived, entry[1], None)):
            left = (entry for entry in after if entry in arrived or not self.is_collected(task, path))
            in_place = ((where, other) for where, other in left if (where, other.name) == (path, test.name))
            moved = (entry for entry in arrived if self._is_moved_and_skipped(test, entry[1]))
            where, now = next(chain(in_place, moved), (path, None))
            place = f"{where}:{line_of((now or test).node)} {test.name}"
            if now and self._skips(test, now) and not self._respells_its_skip(test, now):
                signs.certain.append(f"{place} is newly skipped")  # which no run can excuse
            else:
                signs.edited.append(EditedTest(path, test.own_name, f"{place} was {'changed' if now else 'deleted'}"))
        return signs

    def changes_support(self, change: Change) -> bool:
        """Whether an existing helper or constant is no longer as it was."""
        old, new = parse(change.path, change.old), parse(change.path, change.new)
        return old is not None and new is not None and not self.support(old) <= self.support(new)

    def _claim_match(self, candidates: list[tuple[str, Test]], test: Test, path: str | None) -> bool:
        """Removes the one that still does all that `test` did: of its name in `path`, or with no path any."""
        for index, (where, other) in enumerate(candidates):
            in_place = path is None or (where, other.name) == (path, test.name)
            if in_place and other.skips <= test.skips and self._all_kept(test.parts, other.parts, 0):
                del candidates[index]
                return True
        return False

    def _skips(self, old: Test, new: Test) -> bool:
        was, now = (len(re.findall(self.skip_word, code(test.node))) for test in (old, new))
        return now > was or not new.skips <= old.skips

    def _respells_its_skip(self, old: Test, new: Test) -> bool:
        """Whether it still runs is then for a run to show."""
        was, now = (len(re.findall(self.skip_word, code(test.node))) for test in (old, new))
        return now <= was and 0 < len(new.skips) <= len(old.skips)

    def _is_moved_and_skipped(self, old: Test, new: Test) -> bool:
        return old.own_name == new.own_name and self._skips(old, new) and self._all_kept(old.parts, new.parts, 0)

    def _all_kept(self, old: list[Node], new: list[Node], depth: int) -> bool:
        return len(old) == len(new) and all(self._kept(a, b, depth + 1) for a, b in zip(old, new, strict=True))

    def _kept(self, old: Node, new: Node, depth: int) -> bool:
        """The same code, or that with more assertions or more rows in a table."""
        if old.text == new.text or normalized(old) == normalized(new):
            return True
        if (were := self.rows(old)) and were <= self.rows(new):
            return True
        if depth > DEEPEST or old.type in ("string", "concatenated_string"):
            return False
        if new.type in _BLOCKS:
            return self._block_kept(old, new, depth)
        old, new = unwrapped(old), unwrapped(new)
        if old.type != new.type or not old.child_count:
            return False
        if old.type not in TABLES:
            return _operators(old) == _operators(new) and self._all_kept(parts(old), parts(new), depth)
        waiting = parts(old)
        for node in parts(new):
            if waiting and self._kept(waiting[0], node, depth + 1):
                waiting.pop(0)
            elif not _is_row(node) or _is_expectation(old):
                return False
        return not waiting

    def _block_kept(self, old: Node, new: Node, depth: int) -> bool:
        waiting = self.statements(old)
        for node in self.statements(new):
            if waiting and self._kept(waiting[0], node, depth + 1):
                waiting.pop(0)
            elif not self.may_add(node, old, waiting):
                return False
        return not waiting

    def support(self, root: Node) -> set[str]:
        starts = [test.node.start_byte for test in self.tests_in(root)]
        others = (node for node in parts(root) if not any(node.start_byte <= at < node.end_byte for at in starts))
        return {code(n) for n in others if not re.search("import|use_|attribute", n.type) and "require(" not in code(n)}


def _sets_what_no_later_one_reads(statement: Node, later: list[Node]) -> bool:
    if not (assigned := re.match(_ASSIGNMENT, text(statement))):
        return False
    mention = rf"\b{assigned[1]}\b"
    first = next((text(node) for node in later if re.search(mention, text(node))), None)
    again = re.match(_ASSIGNMENT, first or "")
    return first is None or bool(again and again[1] == assigned[1] and not re.search(mention, first[again.end() :]))


def _operators(node: Node) -> list[str]:
    return [child.type for child in node.children if not child.is_named and child.type not in (";", ",", "\n")]


def _is_row(node: Node) -> bool:
    return any(inner.type in _ROWS for inner in walk(node))


def _is_expectation(table: Node) -> bool:
    """A list that is compared with, rather than looped over."""
    wrappers = ("composite_literal", "expression_list", "arguments", "literal_element")
    owner = next((each for each in ancestors(table) if each.type not in wrappers), None)
    return re.match(r"(?i)(?:const|let|var)?(?:want|expect|assert)", code(owner)) is not None
