"""The imports that a rewritten function drops, and that it only had for what loading a module does."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.definitions import Definition, only_lists_names
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.trees import BODIES, code, parts, text, walk


def dropped_imports_put_back(old: list[Definition], new: list[Definition], source: bytes) -> Iterator[Edit]:
    """Put each such import before the last statement of its function. The `new` definitions are those of `source`."""
    old_functions = {(each.owner, each.name): each.function for each in old}
    for definition in new:
        before = old_functions.get((definition.owner, definition.name))
        if before is None or definition.function is None:
            continue
        kept = set(map(code, _imports_in(definition.function)))
        dropped = [text(statement) for statement in _unused_imports(before) if code(statement) not in kept]
        for last in parts(definition.function.child_by_field_name("body"))[-1:]:
            indent = source[last.start_byte - last.start_point.column : last.start_byte]
            if dropped and not indent.strip():
                lines = b"".join(line.encode() + b"\n" + indent for line in dropped)
                yield Edit(last.start_byte, last.start_byte, lines)


def _unused_imports(function: Node) -> list[Node]:
    """List the imports whose last name stands nowhere else in the function."""
    words = re.findall(r"\w+", text(function))
    return [each for each in _imports_in(function) if words.count(re.findall(r"\w+", text(each))[-1]) == 1]


def _imports_in(function: Node) -> list[Node]:
    """List a function's imports, those under an `if` or a `try` too."""
    statements = [statement for node in walk(function) if node.type in BODIES for statement in parts(node)]
    return list(filter(only_lists_names, statements))
