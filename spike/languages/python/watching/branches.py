"""How the branches of Python code are marked, so that a run reports which of them it takes."""

import json
from pathlib import Path

from tree_sitter import Node

from spike.languages.python import LANGUAGE
from spike.languages.syntax.trees import is_docstring, parse, parts
from spike.languages.watching.rewriting import Insertion, inserted
from spike.languages.watching.scripts.branches import Row, ScriptBranches


class PythonBranches(ScriptBranches):
    """The marks call the functions of `spike_branches.py`, whose source the file runs first."""

    def with_probe(self, source: bytes, events: Path) -> bytes:
        statements = parts(parse(self.path, source))
        first = next(node for node in statements if not (is_docstring(node) or node.type == "future_import_statement"))
        probe = (LANGUAGE.probes / "spike_branches.py").read_text() + f"EVENTS = {str(events)!a}\n"
        opening = f"_spike_marks_ = {{}}; __import__('builtins').exec({probe!a}, _spike_marks_)\n"
        return inserted(source, [Insertion(first, opening)])

    def mark_statement(self, id: str, statement: Node) -> Insertion:
        return Insertion(statement, f"_spike_marks_['took']({_as_argument(id)}); ")

    def mark_value(self, id: str, expression: Node) -> Insertion:
        return Insertion(expression, f"(_spike_marks_['took']({_as_argument(id)}) and (", "))")

    def mark_if_true(self, id: str, condition: Node) -> Insertion:
        return Insertion(condition, f" _spike_marks_['took']({_as_argument(id)}, (", "))")

    def mark_rows(self, table: Node, rows: list[Row]) -> list[Insertion]:
        keyed = [Insertion(row.key, f"_spike_marks_['key']({_as_argument(row.id)}, ", ")") for row in rows if row.key]
        ids = ", ".join(_as_argument(row.id) for row in rows)
        return keyed or [Insertion(table, f" _spike_marks_['members']([{ids}], ", ")")]


def _as_argument(id: str) -> str:
    """Write an id as a text that holds its JSON, which the probe can report as it is."""
    return ascii(json.dumps(id))
