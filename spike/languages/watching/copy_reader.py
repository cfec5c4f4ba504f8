"""Reading a test in a compiled language: which literals are its inputs, and which are what it expects.

spike tries other inputs by compiling *copies* of the test. A *trial* is what one copy keeps: one assertion, or one row
of a table. Its *subject* is the code whose result it looks at.
"""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection

from tree_sitter import Node

from spike.languages.syntax.literals import CONTAINERS, as_value, value_of
from spike.languages.syntax.trees import ancestors, field_text, parse, parts, text, walk
from spike.languages.test_names import declared_name
from spike.languages.watching.notation import Notation
from spike.languages.watching.records import Expectation
from spike.languages.watching.variables import mentions_of
from spike.languages.watching.varied_tests import EXPECTED_NAME
from spike.model.frozen import frozen
from spike.model.traces import Error
from spike.model.values import Value

ACTUAL_VALUE = r"^\s*actual *: (.*)"  # a line of a failure's message, as in `actual  : 3`
_MOST_SINGLE_MEMBERS = 4  # a list with more is one input, or else every variant would only add 1 to another member
_ENDS_EARLY = re.compile(r"\b(?:return|goto|Skip\w*)\b|#\[cfg")
_STATEMENT_ENDINGS = ("statement", "declaration")
_LITERAL_TYPE_ENDINGS = ("literal", "true", "false", "unary_expression")


@frozen
class Trial:
    """One assertion of a test, or one row of its table."""

    test: Node
    switched_off: dict[Node, str]  # what stands in its copies in place of the test's other assertions or rows
    inputs: list[Node]
    expected: list[Node]
    subject: tuple[int, int]  # the start and end, in bytes, of the source that shows what is asked of the code
    when_held: str = "passes"  # what to say that the code gave, since an assertion that holds prints nothing


class CopyReader:
    """What Go and Rust share. Each supplies the attributes, and overrides what it spells in a way of its own."""

    function_type: str  # of the node that declares a test
    character_type: str  # of a literal that looks like a text, but cannot take another
    assertion: re.Pattern[str]  # how the text of an assertion begins
    types_without_inputs: re.Pattern[str]  # of the nodes whose literals are no values of the test's choosing
    failure_message = re.compile(ACTUAL_VALUE, re.MULTILINE)  # one of its groups holds the message

    # The source

    def tests_in(self, path: str, source: bytes, names: Collection[str]) -> list[Node]:
        """List the tests with these names that can be copied."""
        root = parse(path, source)
        functions = [node for node in walk(root) if node.type == self.function_type] if root else []
        return [function for function in functions if field_text(function, "name") in names and self.can_copy(function)]

    def can_copy(self, test: Node) -> bool:
        """Tell whether a copy of this test would run as the test does."""
        return True

    def body_of(self, test: Node) -> Node | None:
        """Find the node whose children are the test's statements."""
        return test.child_by_field_name("body")

    def trials_of(self, test: Node) -> list[Trial]:
        """Make a trial of each statement that asserts. The statements before it that do not are its set-up."""
        statements = parts(self.body_of(test))
        assertions = [statement for statement in statements if self.assertion.search(text(statement))]
        trials = []
        set_up_literals: list[Node] = []
        for statement in statements:
            if statement in assertions:
                others = [other for other in assertions if other != statement]
                trials.append(self._trial(test, statement, others, set_up_literals + self.literals_in(statement)))
            elif len(trials) < len(assertions):
                set_up_literals += self.literals_in(statement)
        return trials

    def expectations_in(self, path: str, source: bytes, ids: Collection[str]) -> list[Expectation]:
        """List the values that the tests with these ids demand, in statements that they always come to."""
        tests = self.tests_in(path, source, {declared_name(test) for test in ids})
        namesakes = Counter(field_text(test, "name") for test in tests)
        expectations = []
        for test in (test for test in tests if namesakes[field_text(test, "name")] == 1):
            for statement in parts(self.body_of(test)):
                operands = self.must_be_equal(statement)
                found = (self._literal_behind(operand, operands, test) for operand in operands)
                literals = [literal for literal in found if literal]
                if len(literals) == 1:
                    expectations.append(Expectation(test, statement, literals[0], is_always_checked=True))
                if _ENDS_EARLY.search(text(statement)):
                    break
        return expectations

    def must_be_equal(self, statement: Node) -> list[list[Node]]:
        """List the two operands, each as its nodes, for whose difference this statement fails its test."""
        raise NotImplementedError

    def literals_in(self, root: Node) -> list[Node]:
        """List the numbers, texts and truth values, but for those of messages."""
        literals = []
        previous = root
        for node in walk(root, self.may_hold_inputs):
            names_a_field = previous.type == "."  # as in `pair.0`
            if self.value_of(node) is not None and not names_a_field:
                literals.append(node)
            previous = node
        return literals

    def by_list(self, test: Node, literals: list[Node], subject: tuple[int, int] | None = None) -> list[list[Node]]:
        """Put together the literals that lie in one long list. Each of the others is alone.

        A list that holds the `subject` is the test's table of cases, and does not count.
        """

        def counts(node: Node) -> bool:
            holds_the_subject = subject is not None and node.start_byte <= subject[0] and subject[1] <= node.end_byte
            return self.is_a_list(node) and not holds_the_subject

        lists = list(filter(counts, walk(test, lambda node: not counts(node))))
        starts = [node.start_byte for node in lists]
        by_owner: dict[Node, list[Node]] = {}
        for literal in literals:
            before = bisect_right(starts, literal.start_byte) - 1
            is_in_a_list = before >= 0 and literal.end_byte <= lists[before].end_byte
            by_owner.setdefault(lists[before] if is_in_a_list else literal, []).append(literal)

        groups = []
        for members in by_owner.values():
            groups += [members] if len(members) > _MOST_SINGLE_MEMBERS else [[member] for member in members]
        return groups

    def is_a_list(self, node: Node) -> bool:
        """Tell whether this node writes out the members of a list or a table."""
        return node.type in CONTAINERS

    def is_a_key(self, literal: Node) -> bool:
        """Tell whether this literal is a key, so that the test would not compile if another had its value."""
        return False

    def may_hold_inputs(self, node: Node) -> bool:
        """Tell whether to look for inputs within this node."""
        return not self.types_without_inputs.search(node.type) and self.value_of(node) is None

    def value_of(self, node: Node) -> Value:
        """Give the value of a number, a text or a truth value, and None for any other node."""
        if not node.type.endswith(_LITERAL_TYPE_ENDINGS) or node.type == self.character_type:
            return None
        literal = value_of(node)
        if literal is None or isinstance(literal, tuple):
            return None
        is_a_float = "float" in node.type or (isinstance(literal, float) and "." in text(node))
        return literal if is_a_float else as_value(literal)

    def is_expected(self, literal: Node) -> bool:
        """Tell whether a literal is an answer that the test expects, and so no input."""
        statement = next(node for node in ancestors(literal) if node.type.endswith(_STATEMENT_ENDINGS))
        if re.search(EXPECTED_NAME, self.assigned_name(statement)):
            return True
        return self.is_compared_with_the_result(literal, statement)

    def assigned_name(self, statement: Node) -> str:
        """Give the variable to which a statement assigns, if any."""
        raise NotImplementedError

    def is_compared_with_the_result(self, literal: Node, statement: Node) -> bool:
        """Tell whether this statement compares the literal with what the code gave."""
        return literal.parent is not None and field_text(literal.parent, "operator") in ("==", "!=")

    def subject_of(self, assertion: Node, expected: list[Node]) -> tuple[int, int]:
        """Find the bytes that show what an assertion asks of the code: its first call that is no assertion."""
        for node in walk(assertion):
            if node.type == "call_expression" and not self.assertion.match(text(node)):
                return node.byte_range
        return assertion.byte_range

    def expected_source(self, assertion: Node, expected: list[Node]) -> str | None:
        """Give the source of the value that an assertion expects, if a failure would print the value likewise."""
        return None

    # The copies

    def heading_of_a_copy(self, test: Node) -> str:
        """Give what must stand before a copy of this test."""
        return ""

    def literal_like(self, original: Node, value: Value) -> str:
        """Write a value as a literal of the same type as the original."""
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else Notation().write(value)

    # Their output

    def panic_in(self, output: str) -> Error | None:
        """Find in a copy's output the panic that ended it, if one did."""
        raise NotImplementedError

    def failure_messages(self, output: str) -> list[str]:
        """List what a copy's failed assertions printed."""
        messages = ["".join(match.groups("")) for match in self.failure_message.finditer(output)]
        return [message for message in messages if message]

    def _literal_behind(self, operand: list[Node], operands: list[list[Node]], test: Node) -> Node | None:
        """Find the literal that an operand is, or that its variable was given and has not been used since."""
        if len(operand) > 1:
            return None
        if self.value_of(operand[0]) is not None:
            return operand[0]
        name = text(operand[0])
        end = operands[-1][-1].end_byte
        mentions = [token for token in mentions_of(name, test) if token.start_byte < end]
        if operand[0].type != "identifier" or len(mentions) != 2:
            return None
        declaration = next(
            node for node in ancestors(mentions[0]) if node.type.endswith(_STATEMENT_ENDINGS) or node == test
        )
        literals = self.literals_in(declaration)
        is_given_just_that = literals and text(declaration).rstrip(";").endswith(f"= {text(literals[0])}")
        return literals[0] if is_given_just_that and self.assigned_name(declaration) == name else None

    def _trial(self, test: Node, assertion: Node, other_assertions: list[Node], literals: list[Node]) -> Trial:
        inputs: list[Node] = []
        expected: list[Node] = []
        for members in self.by_list(test, literals):
            (expected if self.is_expected(members[0]) else inputs).extend(members)
        return Trial(
            test,
            # They stay in the copy, so that every variable and import is still used.
            switched_off={other: f"if false {{ {text(other)} }}" for other in other_assertions},
            inputs=inputs,
            expected=expected,
            subject=self.subject_of(assertion, expected),
            when_held=self.expected_source(assertion, expected) or "passes",
        )
