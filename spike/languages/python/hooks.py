"""What a review may take from a changed `conftest.py`: what it offers to tests, but nothing that runs by itself.

A *review* judges a change that already exists. It runs the change's new tests on the old code too, so they need its new
fixtures. A new hook could rig their results.
"""

from tree_sitter import Node

from spike.languages.python.imports import IMPORTS, imports_of
from spike.languages.python.meaning import meaning_of
from spike.languages.python.parsing import (
    code_parts,
    decorators_of,
    parse_module,
    sole_expression,
    targets_and_value,
    undecorated,
)
from spike.languages.syntax.trees import field_text, text

_HARMLESS_HOOKS = ("pytest_addoption", "pytest_generate_tests")
_PREFIXES_OF_SETTINGS = ("pytest_", "collect_")  # as in `pytest_plugins` and `collect_ignore`


def with_old_hooks(old: bytes, new: bytes) -> bytes:
    """Rebuild the new file with its hooks, autouse fixtures and other active statements as the old one had them."""
    old_module = parse_module(old)
    new_module = parse_module(new)
    if old_module is None or new_module is None:
        return old

    old_active = {meaning_of(node): node for node in code_parts(old_module) if _runs_by_itself(node)}
    new_statements = code_parts(new_module)
    kept = [node for node in new_statements if not _runs_by_itself(node) or meaning_of(node) in old_active]
    if len(kept) == len(new_statements):
        return new

    kept_meanings = {meaning_of(node) for node in kept}
    restored = [node for meaning, node in old_active.items() if meaning not in kept_meanings]
    return "\n".join(text(node) for node in kept + restored).encode() + b"\n"


def _runs_by_itself(statement: Node) -> bool:
    """Tell whether a top-level statement can act on a test that does not ask for it."""
    statement = undecorated(statement)
    if statement.type == "function_definition":
        return _is_a_hook_or_autouse(statement)
    if statement.type in IMPORTS:
        return any(entry.module and entry.name.startswith("pytest_") for entry in imports_of(statement))
    expression = sole_expression(statement)
    if expression and expression.type == "assignment":
        targets, _ = targets_and_value(expression)
        return not all(map(_is_an_ordinary_name, targets))
    return statement.type != "class_definition"


def _is_a_hook_or_autouse(function: Node) -> bool:
    name = field_text(function, "name")
    if name.startswith("pytest_") and name not in _HARMLESS_HOOKS:
        return True
    decorators = " ".join(meaning_of(decorator) for decorator in decorators_of(function))
    return "autouse" in decorators or "hookimpl" in decorators


def _is_an_ordinary_name(target: Node) -> bool:
    return target.type == "identifier" and not text(target).startswith(_PREFIXES_OF_SETTINGS)
