"""Finding the statements of a script at which a run comes to the changed code.

A *script* is a file in Python or JavaScript. The expression that is the whole body of a function counts as a statement.
"""

from collections.abc import Collection

from tree_sitter import Node

from spike.languages.syntax.trees import FUNCTIONS, ancestors, is_docstring, lines_of, parse, parts, text, walk

_HOLD_STATEMENTS = ("module", "program", "block", "statement_block", "switch_case", "switch_default")
_STATEMENT_ENDINGS = ("statement", "declaration", "definition")
_FIELDS_WITH_A_NEW_NAME = {"assignment": "left", "variable_declarator": "name", "field_definition": "property"}
_CLOSING = (")", "]", "}", ";", ",")


def changed_statements(path: str, source: bytes, lines: Collection[int]) -> list[Node]:
    """List the statements that lie on these lines, and those that stand in for what runs before any test does.

    A changed signature has the first statement of its function. A changed constant has each that names it.
    """
    root = parse(path, source)
    if root is None or root.has_error:
        return []
    wanted = set(lines)

    def is_on_the_lines(node: Node) -> bool:
        return not wanted.isdisjoint(lines_of(node))

    leaves = [node for node in walk(root, is_on_the_lines) if not node.child_count and node.type not in _CLOSING]
    changed = list(filter(is_on_the_lines, leaves))
    constants = {_name_defined_around(token) for token in changed if not function_around(token)} - {""}
    if constants:
        mentions = (node for node in walk(root) if "identifier" in node.type and text(node) in constants)
        changed += filter(function_around, mentions)
    statements = dict.fromkeys(map(_statement_for, changed))
    return [statement for statement in statements if statement and not is_docstring(statement)]


def function_around(node: Node) -> Node | None:
    """Find the innermost function or generator in which a node lies."""
    return next(filter(_is_a_function, ancestors(node)), None)


def _is_a_function(node: Node) -> bool:
    return node.type in FUNCTIONS or node.type.startswith("generator_function")


def _statement_for(token: Node) -> Node | None:
    inner = token
    for owner in ancestors(token):
        function = owner.child_by_field_name("definition") if inner.type == "decorator" else owner
        if function and _is_a_function(function):
            return _first_statement_of(function)
        if owner.type in _HOLD_STATEMENTS and inner.type.endswith(_STATEMENT_ENDINGS):
            return inner
        inner = owner
    return None


def _first_statement_of(function: Node) -> Node | None:
    body = function.child_by_field_name("body")
    if body is None or body.type not in _HOLD_STATEMENTS:
        return body
    return next((statement for statement in parts(body) if not is_docstring(statement)), None)


def _name_defined_around(token: Node) -> str:
    """Name the variable in whose definition a token lies, unless that defines a function."""
    for owner in ancestors(token):
        if owner.type in _FIELDS_WITH_A_NEW_NAME and not _is_a_function(parts(owner)[-1]):
            return text(owner.child_by_field_name(_FIELDS_WITH_A_NEW_NAME[owner.type]))
    return ""
