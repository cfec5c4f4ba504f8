"""Showing a script's test with other inputs: as one line, and as a test that can be pasted beside it.

A *script* is a file in Python or JavaScript. A *site* is an expression that gives an input, such as the 7 of `f(7)`,
and a `Given` is the value to put there.
"""

import re
from collections.abc import Collection, Mapping
from textwrap import dedent

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, parts, text
from spike.languages.watching.notation import Notation
from spike.languages.watching.records import Assertion, Site
from spike.languages.watching.rewriting import spliced
from spike.languages.watching.scripts.reader import ScriptReader
from spike.languages.watching.varied_tests import LONGEST_CALL, RAISES_NOTHING, Expectation
from spike.model.text import code_line
from spike.model.traces import Given
from spike.model.values import Value, from_json, kind_of

# What is said of an assertion whose operands cannot be compared.
HOLDS = "holds"
FAILS = "fails"
_DROPPED = "\0"  # stands for a statement until the space before it has been removed too


class ExampleWriter:
    """What both languages share. An assertion's *subject* is what it looks at: an operand, or code that must raise."""

    notation: Notation

    def __init__(self, reader: ScriptReader, sites: Mapping[str, Site]) -> None:
        self.reader = reader
        self.sites = sites

    def call(self, assertion: Assertion | None, inputs: list[Given]) -> str:
        """Write the subject with these inputs. If the last input is given before it, that call comes first."""
        subject = self.subject_of(assertion) if assertion else None
        site = self.sites.get(inputs[-1].site) if inputs else None
        if site is None or (subject and _contains(subject, site.node)):
            return code_line(self._source_with_inputs(subject, inputs), LONGEST_CALL) if subject else ""
        owners = (node for node in ancestors(site.node) if self.reader.is_call(node) or _is_statement(node))
        call_with_input = code_line(self._source_with_inputs(next(owners, site.node), inputs), LONGEST_CALL)
        if subject is None:
            return call_with_input
        return call_with_input + code_line(f", then {self._source_with_inputs(subject, inputs)}", LONGEST_CALL // 2)

    def example(
        self, assertion: Assertion, neighbours: Collection[Assertion], inputs: list[Given], expectation: Expectation
    ) -> str:
        """Write the test as far as this assertion, with a new expectation. `neighbours` are those of its file."""
        subject = self.subject_of(assertion)
        statement = statement_of(assertion.node)
        new_assertion = self._new_assertion(self._source_with_inputs(subject, inputs), expectation, text(statement))
        test = assertion.test
        if test is None or self.stands_alone(subject, test):
            return self.new_test("".join(f"    {line}\n" for line in new_assertion.splitlines()))

        dropped = _statements_to_drop(test, statement, neighbours)
        replacements = {statement: new_assertion} | dict.fromkeys(dropped, _DROPPED)
        whole = self.reader.with_decorators(test)
        source = " " * whole.start_point[1] + self._source_with_inputs(whole, inputs, replacements)
        return dedent(self.renamed(re.sub(rf"\s*{_DROPPED}", "", source))) + "\n"

    def subject_of(self, assertion: Assertion) -> Node:
        """Find the code whose result an assertion is about. Without one such operand, it is the assertion."""
        operands = self.reader.all_observed_operands(assertion)
        if len(operands) != 1:
            return assertion.node
        body = operands[0].child_by_field_name("body")
        if not (assertion.expects_error and body):
            return operands[0]
        # It is a function that must raise.
        return parts(body)[-1] if "block" in body.type and parts(body) else body

    def stands_alone(self, subject: Node, test: Node) -> bool:
        """Tell whether the subject is better shown in a new test than in a copy of its own."""
        return False

    def new_test(self, body: str) -> str:
        """Declare a test with these indented lines."""
        raise NotImplementedError

    def renamed(self, test: str) -> str:
        """Let a copy of a test stand beside the original."""
        return test

    def expecting_error(self, subject: str, error: str, original: str) -> str:
        """Assert that the subject raises, in the style of the original assertion."""
        raise NotImplementedError

    def expecting_value(self, subject: str, value: Value, original: str) -> str:
        """Assert that the subject gives a value, in the style of the original assertion."""
        raise NotImplementedError

    def with_comment(self, subject: str, comment: str) -> str:
        """Write the subject as a statement, for a result that cannot be asserted."""
        raise NotImplementedError

    def _new_assertion(self, subject: str, expectation: Expectation, original: str) -> str:
        if expectation.error is not None:
            return self.expecting_error(subject, expectation.error, original)
        can_be_spelt = is_literal(expectation.value) or kind_of(expectation.value) == "repr"
        if expectation.text in (HOLDS, FAILS, RAISES_NOTHING) or not can_be_spelt:
            return self.with_comment(subject, code_line(expectation.text))
        return self.expecting_value(subject, expectation.value, original)

    def _source_with_inputs(
        self, node: Node, inputs: list[Given], replacements: Mapping[Node, str] | None = None
    ) -> str:
        """Give a node's source, with these inputs' values in place of their sites."""
        texts = {}
        for given in {given.site: given for given in inputs}.values():  # of a site's turns, the last counts
            site = self.sites[given.site].node
            if _contains(node, site):
                texts[site] = self.notation.write(from_json(given.value))
        texts.update(replacements or {})
        source = b" " * node.start_byte + (node.text or b"")  # padded, so that each node's offsets hold
        return spliced(source, node.byte_range, texts).removesuffix(";")


def is_literal(value: Value) -> bool:
    """Tell whether a value can be made again from its source, as an object cannot."""
    if not isinstance(value, tuple):
        return True
    return value[0] not in ("repr", "object", "opaque", "digest") and all(map(is_literal, value[1:]))


def statement_of(node: Node) -> Node:
    """Find the statement in which a node lies, or the expression that is the whole body of a function."""
    for owner in (node, *ancestors(node)):
        is_a_body = owner.parent is not None and owner.parent.child_by_field_name("body") == owner
        if _is_statement(owner) or is_a_body:
            return owner
    return node


def _statements_to_drop(test: Node, kept: Node, assertions: Collection[Assertion]) -> list[Node]:
    """List the other assertions that stand directly in the test, and all that comes after the one that is kept."""
    body = _body_of(test)
    outermost = next(node for node in (kept, *ancestors(kept)) if node.parent == body or node == test)
    asserting = [statement_of(assertion.node) for assertion in assertions if assertion.test == test]
    others = [statement for statement in asserting if statement != kept and statement.parent == outermost.parent]
    later = [statement for statement in parts(outermost.parent) if statement.start_byte > outermost.start_byte]
    return others + later


def _body_of(test: Node) -> Node | None:
    """Find the body of a test that is a function, or else of the function that it is given."""
    for function in (test, *parts(test.child_by_field_name("arguments"))):
        if body := function.child_by_field_name("body"):
            return body
    return None


def _contains(outer: Node, inner: Node) -> bool:
    return inner == outer or outer in ancestors(inner)


def _is_statement(node: Node) -> bool:
    return node.type.endswith(("statement", "declaration"))
