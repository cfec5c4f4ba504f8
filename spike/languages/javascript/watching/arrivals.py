"""Making the changed statements of a JavaScript file report when a run comes to them.

`../probes/spike_arrivals.js` hears those reports. The marks add no line and need no declaration, so errors keep their
places and TypeScript has nothing to object to.
"""

from collections.abc import Iterable

from tree_sitter import Node

from spike.languages.watching.rewriting import Insertion, inserted
from spike.languages.watching.scripts.changed_statements import function_around
from spike.languages.watching.scripts.names import parameter_names


def with_arrivals_marked(source: bytes, statements: Iterable[Node]) -> bytes:
    """Put a mark before each of these statements that lies in a function."""
    marks = [_mark_for(statement, function) for statement in statements if (function := function_around(statement))]
    return inserted(source, marks)


def _mark_for(statement: Node, function: Node) -> Insertion:
    mark = f'Reflect.get(globalThis, "_spike_arrive_")?.(() => [{", ".join(parameter_names(function))}])'
    if statement == function.child_by_field_name("body"):
        return Insertion(statement, f"({mark}, ", ")")
    return Insertion(statement, f"{mark}; ")
