"""The statements with which a copy of a test asserts what the change gave for other inputs."""

from collections.abc import Mapping

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.watching.records import Assertion
from spike.languages.watching.scripts.examples import FAILS, HOLDS, ExampleWriter
from spike.languages.watching.scripts.excerpts import excerpt
from spike.languages.watching.scripts.looked_at import looked_at
from spike.languages.watching.varied_tests import RAISES_NOTHING
from spike.model.values import COLLECTIONS, Value, alike, kind_of, pairs

_LONGEST_VALUE = 1000  # characters; of a longer one, only a member is asserted
_ABSENT = ("opaque", "absent")  # in place of a member that the old result lacks
# These bind more tightly than any operator, so they need no brackets.
_PRIMARY_TYPES = ("call", "identifier", "attribute", "member", "subscript", "parenthesized", "list", "array", "tuple")


def code_under_test(writer: ExampleWriter, assertion: Assertion, edits: Mapping[Node, str]) -> list[str]:
    """Copy what an assertion runs, as statements that assert nothing."""
    if assertion.expects_error:
        return writer.code_that_must_raise(assertion, edits)
    operands = writer.reader.all_observed_operands(assertion)
    return [writer.as_statement(_as_operand(operand, edits)) for operand in operands if value_of(operand) is None]


def claims(writer: ExampleWriter, assertion: Assertion, edits: Mapping[Node, str], old: Value, new: Value) -> list[str]:
    """Assert that the code gives the `new` result. Nothing is returned if that cannot be said in source."""
    if new == ("repr", RAISES_NOTHING):
        return code_under_test(writer, assertion, edits)
    operands = list(map(looked_at, writer.reader.all_observed_operands(assertion)))
    if new in (("repr", HOLDS), ("repr", FAILS)):
        return []

    results = [(old, new)]
    if len(operands) > 1:  # the result is a tuple of theirs
        results = [(_members_of(old).get(index, _ABSENT), member) for index, member in _members_of(new).items()]
    statements = []
    for operand, (before, after) in zip(operands, results, strict=False):
        if value_of(operand) is None:
            statements.append(_claim(writer, _as_operand(operand, edits), before, after, assertion.node))
    return [statement for statement in statements if statement]


def is_literal(value: Value) -> bool:
    """Tell whether a value can be made again from its source, as an object cannot."""
    return not isinstance(value, tuple) or (value[0] in (*COLLECTIONS, "bytes") and all(map(is_literal, value[1:])))


def _claim(writer: ExampleWriter, subject: str, old: Value, new: Value, original: Node) -> str | None:
    """Assert a whole value if it can be spelt, and else the first member in which it differs from the old one."""
    members = _members_of(new)
    if not members or (is_literal(new) and len(writer.notation.write(new)) <= _LONGEST_VALUE):
        return writer.expecting_value(subject, new, original)
    old_members = _members_of(old)
    for key, member in members.items():
        old_member = old_members.get(key, _ABSENT)
        if alike(old_member, member):
            continue
        if claim := _claim(writer, subject + _accessor(writer, new, key), old_member, member, original):
            return claim
    return None


def _members_of(value: Value) -> dict[Value, Value]:
    """Give the members that source can ask for: by index (as text), by key or by public name."""
    kind = kind_of(value)
    if kind in ("list", "tuple"):
        return {str(index): member for index, member in enumerate(value[1:])}
    if kind == "dict":
        return {key: member for key, member in pairs(value) if is_literal(key)}
    if kind == "object":
        return {name: member for name, member in pairs(value) if str(name).isidentifier() and name[0] != "_"}
    return {}


def _accessor(writer: ExampleWriter, value: Value, key: Value) -> str:
    if kind_of(value) == "object":
        return f".{key}"
    return f"[{writer.notation.write(key) if kind_of(value) == 'dict' else key}]"


def _as_operand(node: Node, edits: Mapping[Node, str]) -> str:
    source = excerpt(node, edits)
    return source if node.type.startswith(_PRIMARY_TYPES) else f"({source})"
