"""The parts of a changed file that are worth mutating, and the small wrong edits that each allows.

A *mutant* is the change with one small mistake put in, to see whether a test notices. Code is *spared*, and gets no
mutant, if no test should be expected to notice: logging, the wording of errors, and lines that the base exempts.
"""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from spike.languages.syntax import syntax_of
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.mutation_operators import Edit, OperatorTable
from spike.languages.syntax.regex_edits import is_a_regex, regex_edits
from spike.languages.syntax.trees import (
    field_text,
    has_parent,
    is_docstring,
    line_of,
    lines_of,
    parse,
    parts,
    text,
    walk,
)
from spike.model.changes import Change

# A line with a comment such as `# pragma: no mutate`, or a branch such as `if sys.version_info < (3, 9):`.
_EXEMPTS_ITS_BLOCK = re.compile(rb"(?i:pragma:? *no *(?:cover|mutate))|^\s*(?:el)?if (?:sys\.)?version_info\b")
_DECIMAL_NUMBER = re.compile(r"(?P<whole>0|[1-9]\d*)(?P<fraction>\.\d*)?")
_STRING_OPERATORS = ("+", "%", "*", "+=")  # with a string for an operand, a swap gives only a type error
_MEANINGLESS_TOKENS = (",", ";", ":", "->")


class MutableFile:
    """A changed source file, parsed so that its added lines can be mutated."""

    def __init__(self, change: Change, root: Node, syntax: Syntax) -> None:
        self.change = change
        self.root = root
        self.syntax = syntax
        self.operators = syntax.operators
        self._lines = (change.new or b"").split(b"\n")

    def edits(self, include_spared: bool = False) -> Iterator[Edit]:
        """List the wrong edits of the nodes that touch an added line. An edit itself may lie on another line."""
        for node in self.mutable_nodes(include_spared):
            yield from _wrong_edits(node, self.operators)
            if is_a_regex(node, self.operators):
                yield from regex_edits(node, self.operators)

    def mutable_nodes(self, include_spared: bool = False) -> Iterator[Node]:
        """List the nodes that touch an added line. Logging, wording and lines under an old pragma are spared."""

        def is_left_alone(node: Node) -> bool:
            return self.syntax.is_test_code(node) or (not include_spared and self._is_spared(node))

        def may_enter(node: Node) -> bool:
            return (
                self._touches_added_line(node)
                and node.type not in self.operators.spared_nodes
                and not is_left_alone(node)
            )

        for node in walk(self.root, may_enter):
            if not self._touches_added_line(node) or is_left_alone(node):
                continue
            # A statement is spared along with the call that it consists of.
            if node.type in self.operators.removable_statements and parts(node) and is_left_alone(parts(node)[0]):
                continue
            # Its condition is not to be negated, though its other branches are code like any other.
            if not include_spared and self._is_never_taken(node):
                continue
            yield node

    def meaningful_tokens(self, root: Node) -> list[str]:
        """List the tokens of a version of this file, without comments, docstrings, types, imports and inline tests."""

        def is_code(node: Node) -> bool:
            return not (is_docstring(node) or node.type in self.operators.not_code or self.syntax.is_test_code(node))

        tokens = []
        for node in walk(root, is_code):
            is_token = not node.child_count or "string" in node.type
            if is_token and is_code(node) and node.type not in _MEANINGLESS_TOKENS:
                tokens.append(text(node))
        return tokens

    def _touches_added_line(self, node: Node) -> bool:
        return not self.change.added_lines.isdisjoint(lines_of(node))

    def _is_spared(self, node: Node) -> bool:
        if field_text(node, "name") in self.operators.spared_functions or self._is_metadata(node):
            return True
        is_wording = only_logs_or_words_an_error(node, self.operators)
        return is_wording or self._is_out_of_reach(node) or self._is_exempt(node)

    def _is_metadata(self, node: Node) -> bool:
        if node is self.root or node.type == "block":
            return False  # it would match by its first statement
        return re.fullmatch(self.operators.spared_code, text(node), re.DOTALL) is not None

    def _is_never_taken(self, branch: Node) -> bool:
        condition = field_text(branch, "condition")
        return bool(condition) and re.fullmatch(self.operators.never_true_in_tests, condition) is not None

    def _is_out_of_reach(self, node: Node) -> bool:
        """Tell whether this is the condition or the body of a branch that no test can take."""
        branch = node.parent
        if branch is None or not self._is_never_taken(branch):
            return False
        return node in (branch.child_by_field_name("condition"), branch.child_by_field_name("consequence"))

    def _is_exempt(self, node: Node) -> bool:
        """Tell whether the line on which a node starts exempts it. Only one from the base can."""
        if node is self.root or node.type == "block":
            return False  # what spares its first statement does not spare the others
        number = line_of(node)
        return bool(_EXEMPTS_ITS_BLOCK.search(self._lines[number - 1])) and self.change.is_line_from_the_base(number)


def mutable_files(changes: Iterable[Change]) -> Iterator[MutableFile]:
    """Parse those of the changed files that are source, and that tests are expected to run."""
    for change in changes:
        syntax = syntax_of(change.path)
        if syntax is None or syntax.is_tooling(change):
            continue
        if root := parse(change.path, change.new):
            yield MutableFile(change, root, syntax)


def only_logs_or_words_an_error(node: Node, operators: OperatorTable) -> bool:
    """Tell whether this is a call such as `log.info(...)` or `ValueError(...)`."""
    callee = field_text(node, "function") or field_text(node, "constructor")
    if not callee:
        return False
    if re.fullmatch(operators.error_calls, callee):
        return True
    stands_alone = has_parent(node, "expression_statement")  # `y = log(x)` is mathematics
    return stands_alone and re.fullmatch(operators.logging_calls, callee) is not None


def _wrong_edits(node: Node, operators: OperatorTable) -> Iterator[Edit]:
    if node.type in operators.operations and not _builds_a_string(node):
        for sign in node.children:
            if sign.type in operators.swaps:
                yield Edit.replacing(sign, operators.swaps[sign.type])

    if _is_a_keyword_literal(node) and text(node) in operators.booleans:
        yield Edit.replacing(node, operators.booleans[text(node)])

    if node.type in operators.numbers and (number := _DECIMAL_NUMBER.fullmatch(text(node))):
        yield Edit.replacing(node, f"{int(number['whole']) + 1}{number['fraction'] or ''}")

    if condition := _condition_to_negate(node, operators):
        yield Edit.replacing(condition, operators.negation.format(text(condition)))

    if node.type == "return_statement" and operators.null_value and parts(node):
        value = parts(node)[0]
        if value.child_count:  # more than a name or a constant
            yield Edit.replacing(value, operators.null_value)

    if node.type in operators.removable_statements and _is_side_effect(node, operators):
        yield Edit.replacing(node, operators.removable_statements[node.type])


def _builds_a_string(operation: Node) -> bool:
    has_string_operator = any(child.type in _STRING_OPERATORS for child in operation.children)
    return has_string_operator and any("string" in operand.type for operand in parts(operation))


def _is_a_keyword_literal(node: Node) -> bool:
    """Tell whether this is a token such as `true`, and not a name or the content of a string."""
    return node.is_named and not parts(node) and "identifier" not in node.type and "string" not in node.type


def _condition_to_negate(node: Node, operators: OperatorTable) -> Node | None:
    """Find a branch's condition, unless it has an operator, whose swap is the finer mutant."""
    condition = node.child_by_field_name("condition") if node.type in operators.negatable_branches else None
    if condition is None:
        return None
    obstacles = operators.operations + operators.binding_conditions
    return None if any(inner.type in obstacles for inner in walk(condition)) else condition


def _is_side_effect(statement: Node, operators: OperatorTable) -> bool:
    """Tell whether a statement is there for its effect. A docstring, a block and a name's first value are not."""
    if statement.type != "expression_statement":
        return True
    if not parts(statement):
        return False
    expression = parts(statement)[0]
    if expression.type in operators.defining_assignments:
        target = parts(expression)[0]
        return bool(field_text(expression, "right")) and target.type in operators.member_targets
    return re.search("call|await|assignment", expression.type) is not None
