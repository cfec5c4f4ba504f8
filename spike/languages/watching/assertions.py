"""The assertions in a Python or JavaScript test file. A watched run knows each by its position in this list."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import ancestors, field, parse, parts, text, walk
from spike.model.frozen import frozen

EQUALITIES = ("loose", "like", "==", "is")  # weakest first
RAISES = "raises"
# An assertion's name -> its operator, and how many of its arguments are no message.
_KNOWN = {
    **dict.fromkeys(("assertEqual", "assertEquals", "deepStrictEqual", "toStrictEqual", "assertCountEqual"), ("==", 2)),
    **{f"assert{kind}Equal": ("==", 2) for kind in ("List", "Tuple", "Dict", "Set", "Sequence", "MultiLine")},
    **dict.fromkeys(("assertIs", "strictEqual", "toBe"), ("is", 2)),
    **dict.fromkeys(("assertTrue", "ok", "assert", "toBeTruthy"), ("true", 1)),
    **dict.fromkeys(("assertFalse", "toBeFalsy"), ("not", 1)),
    **dict.fromkeys(("equal", "deepEqual"), ("loose", 2)),
    **dict.fromkeys(("assertNotEqual", "notStrictEqual"), ("!=", 2)),
    "toEqual": ("like", 2),
    "assertCountEqual": ("loose", 2),
    "assertIn": ("in", 2),
    "assertNotIn": ("not in", 2),
    "assertLess": ("<", 2),
    "assertLessEqual": ("<=", 2),
    "assertGreater": (">", 2),
    "match": ("match", 2),
    "assertGreaterEqual": (">=", 2),
    "assertIsNot": ("is not", 2),
    "assertIsInstance": ("isinstance", 2),
    "assertIsNone": ("is None", 1),
    "assertIsNotNone": ("is not None", 1),
}
_EXPECTS_ERROR = r"(?i)raises|warns|throw|rejects"
_JS_OPERATORS = {"===": "is", "==": "loose", "!==": "!="}
_LOGIC = ("and", "or", "not", "&&", "||", "!", "if", "?", "==", "!=", "===", "!==", "<", ">", "<=", ">=", "in", "is")


@frozen
class Check:
    """One comparison. `nested`: it lies inside another, so its result need not be the assertion's."""

    operator: str
    operands: list[Node]
    nested: bool = False

    @property
    def expected(self) -> Node | None:
        if len(self.operands) < 2:
            return None
        return self.operands[0 if value_of(self.operands[0]) is not None or self.operator == "in" else 1]


@frozen
class Assertion:
    node: Node  # an `assert`, a call, or the item of a `with` that expects an error
    checks: list[Check]
    test: Node | None  # None in a helper

    @property
    def expects_error(self) -> bool:
        return any(check.operator.startswith(RAISES) for check in self.checks)


def can_watch(path: str) -> bool:
    return re.search(r"\.(?:py|[cm]?[jt]s|[jt]sx)$", path) is not None


def assertions_in(path: str, source: bytes | None) -> list[Assertion]:
    return _assertions_under(parse(path, source) if can_watch(path) else None)


@lru_cache(maxsize=64)  # by tree, not by text: nodes of two parses of one text are not equal
def _assertions_under(root: Node | None) -> list[Assertion]:
    found = ((node, list(_checks_of(node))) for node in (walk(root) if root else ()))
    return [Assertion(node, checks, test_around(node)) for node, checks in found if checks]


def name_of_test(node: Node) -> str | None:
    """None if the node is no test."""
    if node.type == "function_definition":
        return name if (name := field(node, "name")).startswith("test") else None
    if node.type == "call_expression" and re.match(
        r"(?:[xf]?(?:test|it)|t\.test)\b(?!\.\w*(?:ore|ter|end))", text(node)
    ):
        given = parts(node.child_by_field_name("arguments"))
        return str(value_of(given[0]) or text(given[0]).strip("`")) if len(given) > 1 else None
    return None


def has_computed_tests(path: str, source: bytes) -> bool:
    """Whether a JavaScript file declares a test from a table, in a loop or under a condition, or cannot be read."""
    root = parse(path, source)
    tests = [node for node in (walk(root) if root else ()) if name_of_test(node)]
    around = (owner for test in tests for owner in (test, *ancestors(test)))
    plain = r"[xf]?(?:describe|suite|test|it|t\.test)(?:\.(?:only|skip|todo|concurrent|sequential))*"
    return not tests or any(
        not re.fullmatch(plain, field(owner, "function"))
        if owner.type == "call_expression"
        else re.match(r"for_|if_|while_|switch_|try_|ternary|binary|function_decl|variable_decl", owner.type)
        for owner in around
    )


def source_of_test(path: str, source: bytes | None, name: str) -> bytes:
    node = node_of_test(path, source, name)
    return (node.text if node else None) or b""


def node_of_test(path: str, source: bytes | None, name: str) -> Node | None:
    root = parse(path, source) if is_readable(path) else None
    found = (node for node in (walk(root) if root else ()) if name in (name_of_test(node), field(node, "name")))
    return next(found, None)


def test_around(node: Node) -> Node | None:
    return next((owner for owner in reversed(list(ancestors(node))) if name_of_test(owner)), None)


def _checks_of(node: Node) -> Iterator[Check]:
    if node.type == "assert_statement" and parts(node):
        yield from _of_condition(parts(node)[0])
    elif node.type in ("call", "call_expression") and node.parent:
        callee, given = field(node, "function"), node.child_by_field_name("arguments")
        arguments = parts(given) if given and given.type in ("argument_list", "arguments") else []
        name = callee.rpartition(".")[2].strip()
        if node.type == "call":
            in_with = any(owner.type == "with_item" for owner in (node.parent, node.parent.parent) if owner)
            stands_alone = node.parent.type in ("expression_statement", "lambda")
            if (in_with and re.search(_EXPECTS_ERROR, name)) or (stands_alone and name.startswith("assert")):
                yield from _of_call(name, arguments)
        elif re.fullmatch(r"(?:t\.)?assert(?:\.\w+)*", callee):
            yield from _of_call(name, arguments)
        elif re.match(r"expect\s*\(", callee) and node.parent.type != "member_expression":
            opening = next((each for each in walk(node) if field(each, "function") == "expect"), node)
            chain = re.sub(r"\s", "", callee[opening.end_byte - node.start_byte :]).strip(".")
            yield from _of_call(chain, [*parts(opening.child_by_field_name("arguments"))[:1], *arguments])


def _of_call(name: str, arguments: list[Node]) -> Iterator[Check]:
    given = (each for each in arguments if field(each, "name") != "msg" and not re.search("splat|spread", each.type))
    operands = [each.child_by_field_name("value") or each if "keyword" in each.type else each for each in given]
    operator, count = _KNOWN.get(name, (RAISES if re.search(_EXPECTS_ERROR, name) else name, len(operands)))
    if operator == "true" and operands:
        yield from _of_condition(operands[0])
    elif operator == RAISES and re.search("(?i)not", name):
        yield Check(name, [])
    else:
        yield Check(operator, [] if "Inline" in name else operands[:count])


def _of_condition(node: Node) -> Iterator[Check]:
    operator, sides = _operator(node), parts(node)
    if node.type == "parenthesized_expression" or operator in ("and", "&&"):
        for side in sides:
            yield from _of_condition(side)
    elif len(sides) == 2 and node.type in ("comparison_operator", "binary_expression") and operator != "||":
        if sides[1].type == "none" and operator.startswith("is"):
            yield Check(f"{operator} None", sides[:1])
        else:
            yield Check(_JS_OPERATORS.get(operator, operator) if "binary" in node.type else operator, sides)
    elif field(node, "function") == "isinstance" and len(given := parts(node.child_by_field_name("arguments"))) == 2:
        yield Check("isinstance", given)
    else:
        subject = sides[0] if sides and operator in ("not", "!") else node
        logic = [each.type for each in walk(subject) if not each.is_named and each.type in _LOGIC]
        yield Check(" ".join(["true" if subject is node else "not", *logic]), [subject])
        inner = (each for each in walk(subject) if each.type == "comparison_operator" and _operator(each) in "== !=")
        yield from (Check("==", parts(each), nested=True) for each in inner if len(parts(each)) == 2)


def _operator(node: Node) -> str:
    return " ".join(child.type for child in node.children if not child.is_named)
