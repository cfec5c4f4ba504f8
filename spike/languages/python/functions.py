"""The functions of a Python file whose calls can be recorded and compared between two versions of the project."""

import json
from collections.abc import Collection, Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import FUNCTIONS, ancestors, field_text, parse, walk
from spike.model.changes import Change


def changed_functions(change: Change) -> list[str]:
    """Name the functions whose text changed. A new helper is not among them, since it has no promise to keep."""
    old_functions = dict(_plain_functions(change.path, change.old))
    names = []
    for name, function in _plain_functions(change.path, change.new):
        is_changed = name in old_functions and old_functions[name].text != function.text
        if is_changed and not name.endswith("__hash__"):  # any number will do for a hash
            names.append(name)
    return names


def with_calls_recorded(path: str, source: bytes, names: Collection[str]) -> bytes:
    """Put the decorator of the `spike_calls` probe on each of these functions."""
    # From the end, so that an insertion does not move the places of those that are still to come.
    for name, function in reversed(list(_plain_functions(path, source))):
        if name in names:
            start = function.start_byte
            indent = source[start - function.start_point[1] : start].decode(errors="replace")
            decorator = f"@_spike_recorded_({json.dumps(name)})\n{indent}"
            source = source[:start] + decorator.encode() + source[start:]
    return source


def _plain_functions(path: str, source: bytes | None) -> Iterator[tuple[str, Node]]:
    """List each function with its dotted name. Generators and coroutines are left out: their results come later."""
    root = parse(path, source)
    if root is None:
        return
    for node in walk(root):
        if node.type == "function_definition" and not _answers_later(node):
            yield _dotted_name(node), node


def _answers_later(function: Node) -> bool:
    inside = walk(function, lambda node: node.type not in FUNCTIONS)
    return any(node.type in ("yield", "async") for node in inside)


def _dotted_name(function: Node) -> str:
    definitions = [node for node in (function, *ancestors(function)) if node.type.endswith("_definition")]
    names = [field_text(definition, "name") for definition in reversed(definitions)]
    return ".".join(name for name in names if name)
