"""The part of the `Watching` protocol that is the same for every script.

A *script* is a file in Python or JavaScript. To *watch* a test is to record what its assertions compare. The methods
without a docstring are described in `Watching`.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import ancestors, parse
from spike.languages.watching.base import AFTER_A_NAME, Watching
from spike.languages.watching.orders import RunContext, WatchOrders
from spike.languages.watching.outline import Outline
from spike.languages.watching.records import Assertion, Expectation
from spike.languages.watching.scripts.expectations import ExpectationFinder
from spike.languages.watching.scripts.outline import ScriptOutline
from spike.languages.watching.scripts.reader import ScriptReader
from spike.languages.watching.scripts.reporting import Rewriter
from spike.languages.watching.scripts.varied_scripts import VariedScripts
from spike.languages.watching.scripts.words import CATCHES_FAILURES
from spike.model.values import Value, kind_of

_LONGEST_STORED_OPERAND = 2000
_BEFORE_A_WHOLE_NAME = r"(?:::|[.>] ?)"  # as in `::adds`, `Cart.adds` or `cart > adds`


def stored_or_hashed(operand: Value, spelling: str) -> str:
    """Give the spelling in which an operand is stored, or a digest of all of it if that is long."""
    if kind_of(operand) == "digest":  # the probe has hashed it already
        return json.dumps({"digest": operand[1]})
    if len(spelling) > _LONGEST_STORED_OPERAND:
        return json.dumps({"digest": hashlib.sha256(spelling.encode()).hexdigest()})
    return spelling


class ScriptWatching(Watching):
    """Answers from the parts that a language supplies."""

    hears_assertions = True
    reader: ScriptReader
    rewriter: Rewriter
    outline_class: type[ScriptOutline]
    varied_class: type[VariedScripts]
    row_types: tuple[str, ...]  # of a variable, and of a subscript

    def name_of_test(self, node: Node) -> str | None:
        return self.reader.name_of_test(node)

    def test_around(self, node: Node) -> Node | None:
        return self.reader.test_around(node)

    def declarations(self, path: str, source: bytes, ids: Collection[str]) -> dict[str, Node]:
        tests = {self.name_of_test(test) or "": test for test in self.reader.tests_in(path, source)}
        declared = {}
        for name, test in tests.items():
            # The runner picks among those whose title is worked out as they run.
            is_wanted = self.has_computed_title(test) or any(self.is_declared_as(test_id, name) for test_id in ids)
            if name and is_wanted:
                declared[name] = test
        return declared

    def is_among(self, test: Node, names: Collection[str]) -> bool:
        pattern = _BEFORE_A_WHOLE_NAME + self.whole_name_pattern(test) + AFTER_A_NAME
        return any(re.search(pattern, name) for name in names)

    def has_computed_tests(self, path: str, source: bytes) -> bool:
        tests = list(filter(self.name_of_test, self.nodes_in(path, source)))
        if not tests:
            return True
        return any(self.computes_tests(node) for test in tests for node in (test, *ancestors(test)))

    def assertions_in(self, path: str, source: bytes | None) -> list[Assertion]:
        return self.reader.assertions_in(path, source)

    def can_fail_the_test(self, assertion: Assertion) -> bool:
        for owner in ancestors(assertion.node):
            clauses = owner.children if owner.type == "try_statement" else []
            if any(CATCHES_FAILURES.match(clause.text or b"") for clause in clauses):
                return False
        operands = [operand for comparison in assertion.comparisons for operand in comparison.operands]
        if not operands:
            return "fail" not in assertion.comparisons[0].operator
        return any(value_of(operand) is None for operand in operands)

    def may_catch_failures(self, source: bytes) -> bool:
        return CATCHES_FAILURES.search(source) is not None

    def is_read_from_a_row(self, operand: Node) -> bool:
        return operand.type in self.row_types

    def expectations_in(self, path: str, source: bytes, names: Collection[str]) -> list[Expectation]:
        root = parse(path, source)
        if root is None:
            return []
        assertions = self.reader.assertions_under(root)
        finder = ExpectationFinder(self.varied_class.example_writer(self.reader, {}), root, assertions)
        tests = [test for test in self.reader.tests_in(path, source) if self.is_among(test, names)]
        namesakes = Counter(map(self.whole_name_pattern, tests))
        expectations = []
        for number, assertion in enumerate(assertions):
            if assertion.test and assertion.test in tests and self.can_fail_the_test(assertion):
                may_not_run = namesakes[self.whole_name_pattern(assertion.test)] > 1
                for found in finder.expectations_of(number, assertion.test):
                    expectations.append(replace(found, is_always_checked=False) if may_not_run else found)
        return expectations

    def outline(self, path: str, source: bytes | None) -> Outline:
        return self.outline_class(self.reader, path, source)

    def varied_tests(self, sources: Mapping[str, bytes], names: Collection[str]) -> VariedScripts:
        return self.varied_class(sources, names)

    def watched_files(self, context: RunContext, orders: WatchOrders) -> dict[str, bytes]:
        """Rewrite this language's test files, and those of its changed files that have a new handler."""
        files = {}
        for path in filter(self.owns, orders.test_files):
            files[path] = self.rewriter.with_assertions_heard(path, context.read(path))
        for path in filter(self.owns, orders.added_lines):
            source = context.read(path)
            rewritten = self.rewriter.with_handlers_noted(path, source, orders.added_lines[path])
            if rewritten != source:
                files[path] = rewritten
        return files

    def has_computed_title(self, test: Node) -> bool:
        """Tell whether a test's title is worked out as its file runs."""
        return False

    def whole_name_pattern(self, test: Node) -> str:
        """Make a pattern for a test's name, with that of any class around it."""
        return self.name_pattern(self.name_of_test(test) or "")

    def computes_tests(self, node: Node) -> bool:
        """Tell whether it takes running code to know which tests this node declares."""
        raise NotImplementedError
