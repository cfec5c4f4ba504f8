"""Parsing Python."""

import ast
import warnings

Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEEPEST = 150  # the readers recurse; deeper trees are reported as unread


def parse(source: bytes | None) -> ast.Module | None:
    if source is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else module


def span(node: ast.stmt | ast.expr | ast.pattern) -> frozenset[int]:
    return frozenset(range(node.lineno, (node.end_lineno or node.lineno) + 1))


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c`, `c` and `a.c(...)`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
