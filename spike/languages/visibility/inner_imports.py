"""The imports that a rewritten function drops, and that it only had for what loading a module does."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.definitions import Definition, only_lists_names
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.trees import parts, text


def dropped_imports_put_back(old: list[Definition], new: list[Definition], source: bytes) -> Iterator[Edit]:
    """Put each such import before the last statement of its function. The `new` definitions are those of `source`."""
    old_functions = {(each.owner, each.name): each.function for each in old}
    for definition in new:
        before = old_functions.get((definition.owner, definition.name))
        if before is None or definition.function is None:
            continue
        dropped = [line for line in _unused_imports(before) if line not in text(definition.function)]
        for last in _statements_of(definition.function)[-1:]:
            indent = source[last.start_byte - last.start_point.column : last.start_byte]
            if dropped and not indent.strip():
                lines = b"".join(line.encode() + b"\n" + indent for line in dropped)
                yield Edit(last.start_byte, last.start_byte, lines)


def _unused_imports(function: Node) -> list[str]:
    """List the imports whose last name stands nowhere else in the function."""
    words = re.findall(r"\w+", text(function))
    imports = [text(statement) for statement in _statements_of(function) if only_lists_names(statement)]
    return [line for line in imports if words.count(re.findall(r"\w+", line)[-1]) == 1]


def _statements_of(function: Node) -> list[Node]:
    return parts(function.child_by_field_name("body"))
