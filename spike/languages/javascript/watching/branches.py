"""How the branches of JavaScript and TypeScript are marked, so that a run reports which of them it takes."""

import json
from pathlib import Path

from tree_sitter import Node

from spike.languages.javascript.watching.reporting import with_probes
from spike.languages.syntax.trees import field_text, has_parent, text
from spike.languages.watching.rewriting import Insertion
from spike.languages.watching.scripts.branches import Row, ScriptBranches


class JavaScriptBranches(ScriptBranches):
    """The marks call the functions of `spike_branches.js`, which are appended to the file."""

    def with_probe(self, source: bytes, events: Path) -> bytes:
        return with_probes(self.path, source, ["spike_branches.js"], events)

    def mark_statement(self, id: str, statement: Node) -> Insertion:
        mark = f"_spike_took_({_as_argument(id)}); "
        if has_parent(statement, "if_statement", "else_clause"):
            return Insertion(statement, "{ " + mark, " }")
        return Insertion(statement, mark)

    def mark_value(self, id: str, expression: Node) -> Insertion:
        return Insertion(expression, f"(_spike_took_({_as_argument(id)}), ", ")")

    def mark_if_true(self, id: str, condition: Node) -> Insertion:
        return Insertion(condition, f" _spike_took_({_as_argument(id)}, (", "))")

    def mark_rows(self, table: Node, rows: list[Row]) -> list[Insertion]:
        call = table.parent.parent if table.parent and has_parent(table, "arguments") else None
        if call and field_text(call, "constructor") == "Map":
            ids = ", ".join(_as_argument(row.id) for row in rows)
            return [Insertion(call, f" _spike_map_([{ids}], ", ")")]
        if table.type == "array" and rows[0].key:
            return []  # a loop over pairs reads every one of them
        entries = [f"{text(row.key) if row.key else index}: {_as_argument(row.id)}" for index, row in enumerate(rows)]
        return [Insertion(table, f" _spike_rows_({{ {', '.join(entries)} }}, ", ")")]


def _as_argument(id: str) -> str:
    """Write an id as a text that holds its JSON, which the probe can report as it is."""
    return json.dumps(json.dumps(id))
