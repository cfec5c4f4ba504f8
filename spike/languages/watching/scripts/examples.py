"""Showing a script's test with other inputs as one line, and the words with which each language writes a whole test.

A *script* is a file in Python or JavaScript. A *site* is an expression that gives an input, such as the 7 of `f(7)`,
and a `Given` is the value to put there. An *excerpt* is source without its indentation; see `excerpts.py`.
"""

from collections.abc import Mapping

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, parts
from spike.languages.watching.notation import Notation
from spike.languages.watching.records import Assertion, Site
from spike.languages.watching.rewriting import spliced
from spike.languages.watching.scripts.excerpts import contains
from spike.languages.watching.scripts.looked_at import looked_at
from spike.languages.watching.scripts.reader import ScriptReader
from spike.languages.watching.scripts.tables import Table
from spike.languages.watching.varied_tests import LONGEST_CALL
from spike.model.text import one_line
from spike.model.traces import Given
from spike.model.values import Value, from_json

# What is said of an assertion whose operands cannot be compared.
HOLDS = "holds"
FAILS = "fails"


class ExampleWriter:
    """What both languages share. An assertion's *subject* is what it looks at: an operand, or code that must raise."""

    notation: Notation
    empty_statement: str

    def __init__(self, reader: ScriptReader, sites: Mapping[str, Site]) -> None:
        self.reader = reader
        self.sites = sites

    def call(self, assertion: Assertion | None, inputs: list[Given]) -> str:
        """Write the subject with these inputs. If the last input is given before it, that call comes first."""
        subject = self.subject_of(assertion) if assertion else None
        site = self.sites.get(inputs[-1].site) if inputs else None
        if site is None or (subject and contains(subject, site.node)):
            return one_line(self._source_with_inputs(subject, inputs), LONGEST_CALL) if subject else ""
        owners = (node for node in ancestors(site.node) if self.reader.is_call(node) or is_statement(node))
        call_with_input = one_line(self._source_with_inputs(next(owners, site.node), inputs), LONGEST_CALL)
        if subject is None:
            return call_with_input
        return call_with_input + one_line(f", then {self._source_with_inputs(subject, inputs)}", LONGEST_CALL // 2)

    def subject_of(self, assertion: Assertion) -> Node:
        """Find the code whose result an assertion is about. Without one such operand, it is the assertion."""
        operands = self.reader.all_observed_operands(assertion)
        if len(operands) != 1:
            return assertion.node
        body = operands[0].child_by_field_name("body")
        if not (assertion.expects_error and body):
            return looked_at(operands[0])
        # It is a function that must raise.
        return parts(body)[-1] if "block" in body.type and parts(body) else body

    # Declaring a test

    def name_of_copy(self, test: Node, number: int) -> str:
        """Name a copy of this test, so that it can stand beside the original and its other copies."""
        raise NotImplementedError

    def renaming(self, test: Node, test_id: str, number: int) -> dict[Node, str]:
        """Make the edits that give a copy its name, and keep any group around it from hiding the original's."""
        raise NotImplementedError

    def tables_of(self, statement: Node) -> list[Table]:
        """List the tables for whose rows this statement runs its body."""
        raise NotImplementedError

    def removing(self, tables: list[Table]) -> dict[Node, str] | None:
        """Make the edits that take these tables off their statement. Returns None if only its body would be left."""
        raise NotImplementedError

    def narrowing(self, table: Table, row: str) -> dict[Node, str]:
        """Make the edits that leave a table with one row."""
        return {table.rows: f"[{row}]"}

    def block(self, statements: list[str], step: str) -> str:
        """Write a body. `step` is one level of indentation."""
        raise NotImplementedError

    def binding(self, name: str, value: str) -> str:
        """Write a statement that gives a new variable its value."""
        raise NotImplementedError

    def with_imports(self, test: str, file: Node) -> str:
        """Put before a test whatever it needs and the file lacks."""
        return test

    def counts_assertions(self, statement: Node) -> bool:
        """Tell whether this statement demands some number of assertions, which a copy will not have."""
        return False

    def ends_the_test(self, statement: Node) -> bool:
        """Tell whether the runner waits for this statement."""
        return False

    # Asserting, in the style of the `original` assertion

    def as_statement(self, expression: str) -> str:
        """Write an expression that is evaluated only for its effect."""
        return expression

    def code_that_must_raise(self, assertion: Assertion, edits: Mapping[Node, str]) -> list[str]:
        """Copy the statements from which an assertion expects an error."""
        raise NotImplementedError

    def expecting_error(self, statements: list[str], error: str, original: Node, step: str) -> list[str]:
        """Assert that these statements raise the error with this name."""
        raise NotImplementedError

    def expecting_value(self, subject: str, value: Value, original: Node) -> str | None:
        """Assert that the subject gives a value. Returns None if the value cannot be spelt."""
        raise NotImplementedError

    def _source_with_inputs(self, node: Node, inputs: list[Given]) -> str:
        """Give a node's source, with these inputs' values in place of their sites."""
        texts = {}
        for given in {given.site: given for given in inputs}.values():  # of a site's turns, the last counts
            site = self.sites[given.site].node
            if contains(node, site):
                texts[site] = self.notation.write(from_json(given.value))
        source = b" " * node.start_byte + (node.text or b"")  # padded, so that each node's offsets hold
        return spliced(source, node.byte_range, texts).removesuffix(";")


def statement_of(node: Node) -> Node:
    """Find the statement in which a node lies, or the expression that is the whole body of a function."""
    for owner in (node, *ancestors(node)):
        is_a_body = owner.parent is not None and owner.parent.child_by_field_name("body") == owner
        if is_statement(owner) or is_a_body:
            return owner
    return node


def is_statement(node: Node) -> bool:
    """Tell whether this is a statement or a declaration."""
    return node.type.endswith(("statement", "declaration"))
