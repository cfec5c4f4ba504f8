"""Parsing a Python module as Python would accept it, and getting around among its statements.

The nodes are those of tree-sitter, which also reads newer versions of Python than spike's own. A node's *parts* are its
children without punctuation, keywords and comments. A *clause* is an `elif`, `else`, `except`, `finally` or `case`,
with its block.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from spike.languages.python.encoding import as_utf8
from spike.languages.syntax.stumbles import stumbles_in
from spike.languages.syntax.trees import field_text, parse_at_any_size, parts

_ANY_PATH = "any.py"  # only the suffix matters: it chooses the grammar
_CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause")
# The statements and clauses that have a block.
_COMPOUND = frozenset(
    (
        *_CLAUSES,
        "case_clause",
        "class_definition",
        "for_statement",
        "function_definition",
        "if_statement",
        "match_statement",
        "try_statement",
        "while_statement",
        "with_statement",
    )
)


@lru_cache(maxsize=64)
def parse_module(source: bytes | None) -> Node | None:
    """Parse a module, or return None if Python would refuse it, or the grammar does not know all of its syntax.

    The source is first converted to UTF-8 with plain line ends. So the nodes' line numbers fit `source`, but their
    byte offsets may not.
    """
    plain = None if source is None else as_utf8(source)
    return None if plain is None else _parse_strictly(plain)


@lru_cache(maxsize=64)
def parse_around_stumbles(source: bytes | None) -> Node | None:
    """Parse a module as `parse_module` does, with a stand-in for each piece that the grammar could not parse.

    A stand-in is a call that holds the piece's text and each of its words. So it changes whenever the piece does, and
    it mentions every name that the piece may use.
    """
    plain = None if source is None else as_utf8(source)
    if plain is None:
        return None
    module = parse_module(source)
    root = None if module else parse_at_any_size(_ANY_PATH, plain)
    if root is None:
        return module
    for stumble in reversed(stumbles_in(root)):
        start, end = stumble.node.byte_range
        piece = plain[start:end]
        words = re.findall(r"\w+", piece.decode(errors="replace"))
        stand_in = f"unread({piece!r}, {words!r})".encode() + b"\n" * piece.count(b"\n")
        plain = plain[:start] + stand_in + plain[end:]
    return _parse_strictly(plain)


def is_surely_refused(source: bytes | None) -> bool:
    """Tell whether the grammar knows all of a module's syntax, and Python would refuse it."""
    plain = None if source is None else as_utf8(source)
    if plain is None or parse_module(source):
        return False
    root = parse_at_any_size(_ANY_PATH, plain)
    return root is not None and not root.has_error


def code_parts(node: Node | None) -> list[Node]:
    """List a node's parts, without the backslashes that continue a line."""
    return [part for part in parts(node) if part.type != "line_continuation"]


def inner_statements(owner: Node) -> list[Node]:
    """List the statements directly within a module, a statement or a clause, without their decorators.

    As in Python's own syntax tree, an `except` or a `case` counts as a statement that holds others, and an `elif`
    as an `if` that holds all the later branches.
    """
    if owner.type == "module":
        return [undecorated(statement) for statement in code_parts(owner)]
    if owner.type not in _COMPOUND:
        return []
    members = code_parts(owner)
    if owner.type == "elif_clause" and (following := next_branch(owner)):
        members.append(following)

    statements = []
    for member in members:
        if member.type == "block":
            statements += [undecorated(statement) for statement in code_parts(member)]
        elif member.type in ("else_clause", "finally_clause"):
            statements += inner_statements(member)
        elif member.type == "except_clause":
            statements.append(member)
        elif member.type == "elif_clause":
            statements.append(member)
            break  # the later branches count as lying within this one
    return statements


def all_statements(module: Node) -> Iterator[Node]:
    """Visit the statements at every depth, the outer ones first."""
    waiting = deque(inner_statements(module))
    while waiting:
        statement = waiting.popleft()
        yield statement
        waiting.extend(inner_statements(statement))


def next_branch(branch: Node) -> Node | None:
    """Find the `elif` or `else` that follows an `if` or an `elif`."""
    if branch.type == "if_statement":
        return branch.child_by_field_name("alternative")
    following = branch.next_named_sibling
    while following and following.type not in _CLAUSES:
        following = following.next_named_sibling
    return following


def undecorated(statement: Node) -> Node:
    """Find the function or class under a statement's decorators. Any other statement is returned as it is."""
    return statement.child_by_field_name("definition") or statement


def decorators_of(definition: Node) -> list[Node]:
    """List the expressions that follow the `@` signs of a function or a class."""
    owner = definition.parent
    if owner is None or owner.type != "decorated_definition":
        return []
    return [code_parts(part)[0] for part in code_parts(owner) if part.type == "decorator"]


def without_parentheses(expression: Node) -> Node:
    """Find the expression within any parentheses that only group it."""
    while _is_in_parentheses(expression):
        expression = code_parts(expression)[0]
    return expression


def has_comma(node: Node) -> bool:
    """Tell whether a comma stands directly within this node."""
    return any(child.type == "," for child in node.children)


def sole_expression(statement: Node) -> Node | None:
    """Find the one expression or assignment of which a statement consists."""
    if statement.type != "expression_statement" or has_comma(statement):
        return None
    return without_parentheses(code_parts(statement)[0])


def targets_and_value(assignment: Node) -> tuple[list[Node], Node | None]:
    """Split `a = b = 1` into `[a, b]` and `1`. A declaration such as `a: int` has no value."""
    targets = []
    value: Node | None = assignment
    while value and value.type == "assignment":
        targets.append(without_parentheses(code_parts(value)[0]))
        value = value.child_by_field_name("right")
    return targets, value


def positional_arguments(call: Node) -> list[Node]:
    """List the arguments of a call, or the bases of a class, that have no keyword."""
    arguments = call.child_by_field_name("arguments") or call.child_by_field_name("superclasses")
    if arguments and arguments.type == "generator_expression":
        return [arguments]
    return [argument for argument in code_parts(arguments) if not is_keyword_argument(argument)]


def is_keyword_argument(argument: Node) -> bool:
    """Tell whether an argument is given as `name=value` or `**names`."""
    return argument.type in ("keyword_argument", "dictionary_splat")


def last_name(expression: Node | None) -> str:
    """Find `c` in `c`, `a.b.c` or `a.c(...)`. Any other expression gives ""."""
    while expression:
        expression = without_parentheses(expression)
        if expression.type == "attribute":
            return field_text(expression, "attribute")
        if expression.type == "identifier":
            return (expression.text or b"").decode()
        expression = expression.child_by_field_name("function")
    return ""


def is_for_type_checkers(statement: Node) -> bool:
    """Tell whether this is an `if TYPE_CHECKING`, or such an `elif`."""
    if statement.type not in ("if_statement", "elif_clause"):
        return False
    return last_name(statement.child_by_field_name("condition")) == "TYPE_CHECKING"


def _parse_strictly(plain: bytes) -> Node | None:
    module = parse_at_any_size(_ANY_PATH, plain)
    if module is None or module.has_error or _has_a_mistake_that_parses(module, plain.split(b"\n")):
        return None
    return module


def _is_in_parentheses(expression: Node) -> bool:
    if expression.type == "tuple_pattern":  # the grammar's name for the target of `(a) = 1` as well
        return len(code_parts(expression)) == 1 and not has_comma(expression)
    return expression.type == "parenthesized_expression"


def _has_a_mistake_that_parses(module: Node, lines: list[bytes]) -> bool:
    """Look for what tree-sitter lets pass and Python does not: wrong indentation, and the statements of Python 2."""
    waiting = [module]
    while waiting:
        body = waiting.pop()
        statements = code_parts(body)
        indents = _indents(statements, lines)
        if body.type == "module":
            indents.add(b"")  # top-level statements must not be indented at all
        elif not statements:  # a block may not be empty
            return True
        if len(indents) > 1 or any(map(_is_python_2, statements)):
            return True
        for statement in statements:
            waiting += _blocks_of(undecorated(statement))
    return False


def _indents(statements: list[Node], lines: list[bytes]) -> set[bytes]:
    """Collect the white space before those of the statements that begin a line."""
    indents = set()
    for statement in statements:
        row, column = statement.start_point
        before = lines[row][:column]
        continues_a_line = row > 0 and lines[row - 1].endswith(b"\\")
        if not before.strip() and not continues_a_line:
            # Python counts indentation from the last form feed.
            indents.add(before.rpartition(b"\f")[2])
    return indents


def _is_python_2(statement: Node) -> bool:
    """Tell whether this is `print text` or `exec code`, which only Python 2 accepts."""
    if statement.type == "print_statement":
        return code_parts(statement)[0].type != "chevron"  # `print >>file, text` still parses, as a shift
    return statement.type == "exec_statement"


def _blocks_of(statement: Node) -> list[Node]:
    """List the blocks of a compound statement, including those of its `elif`, `else`, `except` and `finally`."""
    if statement.type not in _COMPOUND:
        return []
    blocks = []
    for part in statement.named_children:
        if part.type == "block":
            blocks.append(part)
        elif part.type in _CLAUSES:
            blocks += _blocks_of(part)
    return blocks
