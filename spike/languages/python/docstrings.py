"""Reading docstrings. unittest prints a test that has one by its first line, and doctests lie in them."""

import inspect

from tree_sitter import Node

from spike.languages.python.constants import evaluated
from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.parsing import (
    inner_statements,
    parse_around_stumbles,
    positional_arguments,
    sole_expression,
)
from spike.languages.syntax.trees import field_text, text
from spike.model.test_id import TestId


def docstring_of(definition: Node) -> str:
    """Give the docstring of a module, a class or a function, or "" if it has none."""
    statements = inner_statements(definition)
    expression = sole_expression(statements[0]) if statements else None
    if expression is None or expression.type not in GRAMMAR.strings:
        return ""
    value = evaluated(text(expression))
    return inspect.cleandoc(value) if isinstance(value, str) else ""


def docstrings_of_tests(path: str, source: bytes) -> dict[TestId, str]:
    """Give the first line of each test's docstring, or "" if it has none.

    Every top-level function counts. A class has the tests that it inherits from the classes above it in the file.
    """
    module = parse_around_stumbles(source)
    if module is None:
        return {}
    docstrings = {TestId.of(path, name): docstring for name, docstring in _functions_in(module).items()}
    classes = {field_text(node, "name"): node for node in inner_statements(module) if node.type == "class_definition"}
    for class_name, node in classes.items():
        is_mixin = not _bases_of(node) and not class_name.startswith("Test")
        if is_mixin:
            continue
        for name, docstring in _methods_of(node, classes).items():
            if name.startswith("test"):
                docstrings[TestId.of(path, class_name, name)] = docstring
    return docstrings


def _bases_of(class_definition: Node) -> list[str]:
    return [text(base) for base in positional_arguments(class_definition)]


def _methods_of(node: Node, classes: dict[str, Node]) -> dict[str, str]:
    """Give the docstring's first line for each method of a class, inherited or not."""
    methods: dict[str, str] = {}
    for base in reversed(_bases_of(node)):  # so that the first base wins
        parent = classes.get(base)
        if parent and parent.start_byte < node.start_byte:
            methods |= _methods_of(parent, classes)
    return methods | _functions_in(node)


def _functions_in(owner: Node) -> dict[str, str]:
    """Give the docstring's first line for each function that is defined directly in a module or a class."""
    functions = {}
    for statement in inner_statements(owner):
        if statement.type == "function_definition":
            first_line = docstring_of(statement).partition("\n")[0]
            functions[field_text(statement, "name")] = first_line.strip()
    return functions
