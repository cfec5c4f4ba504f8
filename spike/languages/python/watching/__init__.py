"""How Python's tests are watched and varied. The probes start in every Python process of a clean room.

To *watch* a test is to record what its assertions compare, and to *vary* it is to run it with other inputs. The
*probes* are the scripts in `../probes/` that do so. A *clean room* is a fresh copy of the project.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from spike.languages.python import LANGUAGE
from spike.languages.python.watching.branches import PythonBranches
from spike.languages.python.watching.examples import PythonExampleWriter
from spike.languages.python.watching.inputs import PythonOutline, PythonSiteFinder
from spike.languages.python.watching.reader import PythonReader
from spike.languages.python.watching.reporting import PythonRewriter
from spike.languages.python.watching.values import PythonNotation, stored_operand
from spike.languages.syntax.trees import ancestors, field_text, line_of
from spike.languages.toolchains import toolchains_of
from spike.languages.watching.orders import Preparation, RunContext, VaryOrders, WatchOrders
from spike.languages.watching.scripts.varied_scripts import VariedScripts
from spike.languages.watching.scripts.watching import ScriptWatching
from spike.model.task import Task
from spike.model.test_id import TestId

_READER = PythonReader()
_REWRITER = PythonRewriter(_READER)


class VariedPythonTests(VariedScripts):
    """Tests that the probe runs in forks of pytest or unittest."""

    reader_class = PythonReader
    site_finder_class = PythonSiteFinder
    rewriter = _REWRITER
    example_writer = PythonExampleWriter

    def prepare(self, context: RunContext, orders: VaryOrders) -> Preparation:
        # A statement reports its first line. That may come last, if the statement goes on over further ones.
        lines = {
            f"{context.root}/{path}": sorted({*map(line_of, statements), *orders.changed_lines[path]})
            for path, statements in self.changed_statements(context, orders).items()
        }
        return _preparation_for("spike_nearby", self.probe_orders(context, orders) | {"lines": lines}, self.rewritten)

    def has_runners_ids(self) -> bool:
        return True


class PythonWatching(ScriptWatching):
    """Hears assertions, varies inputs, traces lines and records calls."""

    suffixes = LANGUAGE.suffixes
    row_types = ("identifier", "subscript")
    notation = PythonNotation()
    branches = PythonBranches
    reports_its_start = True
    notes_questions = True
    reader = _READER
    rewriter = _REWRITER
    outline_class = PythonOutline
    varied_class = VariedPythonTests

    def declared_names(self, path: str, source: bytes, ids: Collection[str]) -> list[str]:
        """Take the names from the ids, since a test may be inherited from another file."""
        tests = [test for test in map(TestId, ids) if test.file == path]
        return list(dict.fromkeys(test.without_case.last_name for test in tests))

    def whole_name_pattern(self, test: Node) -> str:
        name = super().whole_name_pattern(test)
        for owner in ancestors(test):
            if owner.type == "class_definition":
                return f"{field_text(owner, 'name')}(?:::|[.]){name}"
        return name

    def computes_tests(self, node: Node) -> bool:
        return node.type in ("for_statement", "if_statement", "while_statement", "try_statement")

    def can_watch(self, task: Task) -> bool:
        return toolchains_of(task.runner).starts_probes

    def prepare_watching(self, context: RunContext, orders: WatchOrders) -> Preparation:
        probe_orders = {
            "events": str(orders.events),
            "root": str(context.root),
            "tests": [f"{context.root}/{path}" for path in orders.test_files],
            "added": {f"{context.root}/{path}": sorted(lines) for path, lines in orders.added_lines.items()},
            "words": sorted(set(_added_words(context, orders.added_lines))),
            "hide": orders.hide,
        }
        return _preparation_for("spike_watch", probe_orders, self.watched_files(context, orders))

    def stored_operand(self, encoded: str) -> str:
        return stored_operand(encoded)

    def prepare_tracing(self, hits: Path, lines: Mapping[str, list[int]], by_test: bool) -> Preparation:
        return _preparation_for("spike_tracer", {"hits": str(hits), "lines": lines, "by_test": by_test}, {})

    def prepare_recording(self, events: Path) -> Preparation:
        return _preparation_for("spike_calls", {"events": str(events)}, {})


def _preparation_for(probe: str, orders: Mapping[str, object], files: Mapping[str, bytes]) -> Preparation:
    return Preparation({probe: orders}, files, [LANGUAGE.probes])


def _added_words(context: RunContext, added_lines: Mapping[str, frozenset[int]]) -> Iterator[str]:
    for path, numbers in added_lines.items():
        for number, line in enumerate(context.read(path).splitlines(), 1):
            if number in numbers:
                yield from re.findall(r"\w+", line.decode(errors="replace"))


WATCHING = PythonWatching()
