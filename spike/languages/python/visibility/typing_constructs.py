"""The statements and expressions of Python that are there for type checkers.

A *declaration* is a statement that only defines a type: an alias, a `TypeVar`, a `Protocol` or a `TypedDict`.
"""

import re
from collections.abc import Callable

from tree_sitter import Node

from spike.languages.python.constants import is_constant_statement
from spike.languages.python.parsing import (
    code_parts,
    decorators_of,
    inner_statements,
    is_keyword_argument,
    last_name,
    positional_arguments,
    sole_expression,
    undecorated,
    without_parentheses,
)
from spike.languages.syntax.trees import field_text, text, walk

# Gives the name in `typing` or `collections.abc` that an expression stands for, such as `List` for `t.List`, or "".
TypingName = Callable[[Node | None], str]

_MAKING_A_TYPE = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType", "TypedDict")
_BUILT_IN_TYPES = {kind.__name__ for kind in (bool, bytes, dict, float, frozenset, int, list, set, str, tuple, type)}
# The conditions that type checkers understand.
_TESTS_THE_PLATFORM = re.compile(
    r"""(?:sys\.)?version_info[\d\[\]:]* *[<>]=? *\([\d, ]+\)|sys\.platform *[=!]= *["']\w+["']"""
)
_MARKS_FOR_CHECKERS = ("final", "override", "no_type_check", "dataclass_transform", "type_check_only")
_DECORATORS_OF_STUBS = ("property", "setter", "staticmethod", "classmethod", "abstractmethod", "overload")


def annotated_assignment(statement: Node) -> Node | None:
    """Find the assignment of a statement such as `a: int` or `a: int = 1`."""
    expression = sole_expression(statement)
    if expression and expression.type == "assignment" and expression.child_by_field_name("type"):
        return expression
    return None


def annotation_of(node: Node) -> Node | None:
    """Find the annotation of a parameter or an assignment, or that of a function's result."""
    return node.child_by_field_name("type") or node.child_by_field_name("return_type")


def asks_for_the_platform(statement: Node) -> bool:
    """Tell whether this is an `if` on Python's version or platform, such as `if sys.version_info >= (3, 11)`."""
    condition = statement.child_by_field_name("condition") if statement.type == "if_statement" else None
    return condition is not None and _TESTS_THE_PLATFORM.fullmatch(text(condition)) is not None


def is_mark_for_checkers(decorator: Node, typing_name: TypingName) -> bool:
    """Tell whether this is a decorator such as `@final`, which hands back what it is given."""
    expression = code_parts(decorator)[0]
    return typing_name(expression.child_by_field_name("function") or expression) in _MARKS_FOR_CHECKERS


def is_replaced_overload(statement: Node) -> bool:
    """Tell whether this is an `@overload`, whose name a later definition takes over."""
    if not _is_an_overload(statement):
        return False
    name = field_text(undecorated(statement), "name")
    following = statement.next_named_sibling
    while following:
        if field_text(undecorated(following), "name") == name and not _is_an_overload(following):
            return True
        following = following.next_named_sibling
    return False


def type_of_a_cast(call: Node, typing_name: TypingName) -> Node | None:
    """Find `int` in `cast(int, value)`."""
    if call.type != "call" or typing_name(call.child_by_field_name("function")) != "cast":
        return None
    arguments = positional_arguments(call)
    return arguments[0] if len(arguments) == 2 else None


def declared_name(statement: Node, typing_name: TypingName, known: set[str]) -> str | None:
    """Name the type that a declaration defines, or return None. `known` are the types declared above it."""
    if statement.type == "type_alias_statement":
        # The grammar also takes `type(a).b = 1` for one.
        match = re.match(r"type\s+(\w+)", text(statement))
        return match[1] if match else None
    if statement.type == "class_definition":
        return field_text(statement, "name") if _is_an_interface(statement, typing_name, known) else None
    assignment = sole_expression(statement)
    if assignment is None or assignment.type != "assignment":
        return None
    target = code_parts(assignment)[0]
    value = assignment.child_by_field_name("right")
    if target.type != "identifier" or value is None:
        return None
    is_marked = field_text(assignment, "type").strip("\"'").endswith("TypeAlias")
    return text(target) if is_marked or _is_a_type(value, typing_name, known) else None


def _is_an_overload(statement: Node) -> bool:
    return "overload" in map(last_name, decorators_of(undecorated(statement)))


def _is_a_type(expression: Node, typing_name: TypingName, known: set[str]) -> bool:
    """Tell whether an expression is plainly a type, such as `list[Row]`, `Row | None` or `TypeVar("T")`."""
    expression = without_parentheses(expression)
    if expression.type == "call":
        return typing_name(expression.child_by_field_name("function")) in _MAKING_A_TYPE
    if any(node.type in ("call", "assignment") for node in walk(expression)):
        return False
    sides = [expression]
    for side in sides:  # the list grows
        if side.type == "binary_operator" and field_text(side, "operator") == "|":
            sides += map(without_parentheses, code_parts(side))
            continue
        head = side.child_by_field_name("value") if side.type == "subscript" else side
        is_optional = side.type == "none" and side != expression
        if is_optional or typing_name(head) not in ("", "TYPE_CHECKING") or text(head) in _BUILT_IN_TYPES | known:
            return True
    return False


def _is_an_interface(definition: Node, typing_name: TypingName, known: set[str]) -> bool:
    """Tell whether this is a `Protocol` or a `TypedDict` that holds no code."""
    bases = [base.child_by_field_name("value") or base for base in positional_arguments(definition)]
    kinds = {typing_name(base) for base in bases}
    extends_only_types = all(typing_name(base) or text(base) in known for base in bases)
    # Python lets a protocol extend only protocols, and a typed dictionary only its like.
    if not (kinds & {"Protocol", "TypedDict"} or (bases and extends_only_types and "" in kinds)):
        return False
    options = filter(is_keyword_argument, code_parts(definition.child_by_field_name("superclasses")))
    if any(field_text(option, "name") == "metaclass" for option in options):
        return False
    if not all(typing_name(decorator) for decorator in decorators_of(definition)):
        return False
    return all(map(_is_a_stub, inner_statements(definition)))


def _is_a_stub(statement: Node) -> bool:
    if statement.type == "function_definition":
        is_plain = all(last_name(decorator) in _DECORATORS_OF_STUBS for decorator in decorators_of(statement))
        return is_plain and all(map(_is_a_stub, inner_statements(statement)))
    if statement.type == "raise_statement":
        return text(statement).startswith("raise NotImplementedError")
    if assignment := annotated_assignment(statement):
        return not field_text(assignment, "right")
    return statement.type == "pass_statement" or is_constant_statement(statement)
