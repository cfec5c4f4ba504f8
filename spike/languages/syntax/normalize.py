"""What is left of a syntax tree once all that formatters alter is taken out."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby, pairwise

from tree_sitter import Node

from spike.languages.python.parsing import parse
from spike.languages.syntax.trees import ancestors, code, field, parts, text

DEEPEST = 150
TABLES = ("array", "literal_value", "array_expression")
_WRAPPERS = ("parenthesized_expression", "expression_statement", "parenthesized_type")
_FILLER = (";", ",", "\n", "empty_statement", "pass_statement", "line_continuation")
_HAS_OPTIONAL_PARENTHESES = ("tuple", "tuple_pattern", "with_clause")
_HAS_OPTIONAL_BRACES = ("closure_expression", "match_arm")
_ON_THE_WAY_TO_A_LOOP = (
    *("composite_literal", "expression_list", "reference_expression", "macro_invocation", "as_expression"),
    *("arguments", "parenthesized_expression"),
)
_LOOPS = ("range_clause", "for_in_statement", "for_expression")
_BINDINGS = ("variable_declarator", "short_var_declaration", "var_spec", "let_declaration")


def unwrapped(node: Node) -> Node:
    while len(inner := parts(node)) == 1 and (
        node.type in _WRAPPERS or (node.type == "block" and node.parent and node.parent.type in _HAS_OPTIONAL_BRACES)
    ):
        node = inner[0]
    return node


def normalized(node: Node, depth: int = 0, omit: Callable[[Node], bool] = lambda _: False) -> str:
    if node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"]:
        return ""  # a docstring
    node = unwrapped(node)
    if (spelling := _spelling(node)) is not None:
        return spelling
    if not node.child_count or depth > DEEPEST:
        return text(node)
    children = [
        child for child in node.children if not ("comment" in child.type or child.type in _FILLER or omit(child))
    ]
    is_alone = node.type == "formal_parameters" and len(parts(node)) == 1
    if is_alone and (name := normalized(parts(node)[0], depth + 1, omit).strip("<>")).isidentifier():
        return name
    if node.type in ("new_expression", *_HAS_OPTIONAL_PARENTHESES):
        children = [child for child in children if child.type not in ("(", ")", "arguments") or parts(child)]
    shapes = [normalized(child, depth + 1, omit) for child in children]
    if node.type == "token_tree":
        # In a macro a closure is only tokens, and its braces come and go with the length of the line.
        pairs = pairwise(["", *shapes])
        shapes = [each[3:-3] if each.startswith("<{ ") and before == "|" else each for before, each in pairs]
    return f"<{' '.join(sorted(shapes) if node.type == 'use_list' else filter(None, shapes))}>"


def rows(table: Node) -> set[str]:
    """Of a literal that is looped over or handed to `each`. Empty for anything else."""
    if table.type == "template_string":
        return set(map(_without_spaces, text(table).strip("`").splitlines())) - {""} if _feeds_each(table) else set()
    is_vector = table.type == "token_tree" and table.parent is not None and field(table.parent, "macro") == "vec"
    if not ((is_vector or table.type in TABLES) and _is_looped(table)):
        return set()
    inside = (child for child in table.children[1:-1] if "comment" not in child.type)
    return {
        " ".join(map(normalized, row)) for is_comma, row in groupby(inside, lambda n: n.type == ",") if not is_comma
    }


def _spelling(node: Node) -> str | None:
    """For the tokens that can be written in several ways."""
    is_key = node.parent is not None and node.parent.type == "pair" and node == node.parent.children[0]
    if node.type == "concatenated_string" or (node.child_count and node.children[0].type == "string_start"):
        module = parse(f"[{text(node)}]".encode())
        return re.sub(r"^\[(?:u|f(?=[^{]*$))", "[", ast.unparse(module)) if module else text(node)
    if node.type == "string":
        content = re.sub(r"""\\(['"])""", r"\1", text(node)[1:-1])
        return content if is_key else f'"{content}"'
    if node.type == "number":
        with suppress(ValueError):
            return text(node) if text(node).isdigit() else repr(float(text(node))).removesuffix(".0")
        return text(node).lower()
    if node.type == "jsx_text":
        return " ".join(text(node).split())
    if node.type == "call_expression" and field(node, "function") == "expect.assertions":
        return "expect.assertions"  # its count grows with the test
    return None


def _is_looped(table: Node) -> bool:
    owner = next((each for each in ancestors(table) if each.type not in _ON_THE_WAY_TO_A_LOOP), None)
    if owner is None or owner.type in _LOOPS:
        return owner is not None
    if owner.type in _BINDINGS and owner.parent and owner.parent.parent:
        name = re.escape(code(parts(owner)[0]))
        return re.search(rf"\b(?:range|of|in) &?{name}\b|\b{name}\.forEach\(", text(owner.parent.parent)) is not None
    return _feeds_each(table) or field(owner, "property") == "forEach" or field(owner, "field") in ("iter", "into_iter")


def _feeds_each(table: Node) -> bool:
    call = table.parent.parent if table.parent and table.parent.type == "arguments" else table.parent
    return call is not None and field(call, "function").endswith((".each", ".for"))


def _without_spaces(line: str) -> str:
    return "".join(line.replace("'", '"').split())
