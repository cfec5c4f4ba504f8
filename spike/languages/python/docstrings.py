"""Listing the tests in a Python file with their docstrings, by which unittest prints a test that has one."""

import ast
import warnings

from spike.model.test_id import TestId


def docstrings_of_tests(path: str, source: bytes) -> dict[TestId, str]:
    """Give the first line of each test's docstring, or "" if it has none.

    Every top-level function counts. A class has the tests that it inherits from the classes above it in the file.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return {}
    docstrings = {TestId.of(path, name): docstring for name, docstring in _functions_in(module).items()}
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    for class_name, node in classes.items():
        is_mixin = not node.bases and not class_name.startswith("Test")
        if is_mixin:
            continue
        for name, docstring in _methods_of(node, classes).items():
            if name.startswith("test"):
                docstrings[TestId.of(path, class_name, name)] = docstring
    return docstrings


def _methods_of(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> dict[str, str]:
    """Give the docstring's first line for each method of a class, inherited or not."""
    methods: dict[str, str] = {}
    for base in reversed(node.bases):  # so that the first base wins
        parent = classes.get(ast.unparse(base))
        if parent and parent.lineno < node.lineno:
            methods |= _methods_of(parent, classes)
    return methods | _functions_in(node)


def _functions_in(node: ast.Module | ast.ClassDef) -> dict[str, str]:
    """Give the docstring's first line for each function that is defined directly in a module or a class."""
    functions = {}
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            docstring = ast.get_docstring(statement) or ""
            functions[statement.name] = docstring.partition("\n")[0].strip()
    return functions
