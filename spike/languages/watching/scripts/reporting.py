"""Rewriting a script so that its assertions, inputs and handlers report to the probe.

A *script* is a file in Python or JavaScript. The *probe* is spike's code inside the test runner, which defines the
`_spike_` functions. A *handler* is a clause or a call that catches errors.
"""

import json
from collections.abc import Collection, Mapping, Sequence

from tree_sitter import Node

from spike.languages.syntax.trees import field_text, line_of, parse, text, walk
from spike.languages.watching.records import Assertion, Site
from spike.languages.watching.rewriting import Insertion, inserted
from spike.languages.watching.scripts.looked_at import looked_at
from spike.languages.watching.scripts.reader import ScriptReader
from spike.languages.watching.scripts.words import HANDLES_ERRORS, RAISES_AGAIN


class Rewriter:
    """What both languages share. Their probes, `spike_assertions` above all, show what the result looks like."""

    handler_type: str  # of the clause that catches an error

    def __init__(self, reader: ScriptReader) -> None:
        self.reader = reader

    def with_assertions_heard(
        self, path: str, source: bytes, more: Sequence[Insertion] = (), looks_behind: bool = False
    ) -> bytes:
        """Make each assertion report whether it held, and its operands. If it `looks_behind`, what those look at."""
        assertions = self.reader.assertions_in(path, source)
        insertions = self.line_breaks_for(assertions, source)
        for number, assertion in enumerate(assertions):
            insertions += self._insertions_to_hear(path, number, assertion, looks_behind)
        return inserted(source, [*insertions, *more])

    def with_inputs_varied(self, path: str, source: bytes, sites: Mapping[str, Site]) -> bytes:
        """Make the assertions report, and pass each input through the probe, which may give another."""
        inputs = [Insertion(site.node, f"_spike_input_({json.dumps(key)}, (", "))") for key, site in sites.items()]
        return self.with_assertions_heard(path, source, inputs + self.wrap_tests(path, source), looks_behind=True)

    def with_handlers_noted(self, path: str, source: bytes, lines: Collection[int]) -> bytes:
        """Make each handler on these lines of production code report what it catches, unless it raises again."""
        root = parse(path, source)
        if root is None:
            return source
        insertions: list[Insertion] = []
        for node in walk(root):
            if not node.is_named:
                continue
            if node.type == self.handler_type or HANDLES_ERRORS.search(field_text(node, "function")):
                handler = node.child_by_field_name("arguments") or node
                line = line_of(handler)
                if line in lines and not RAISES_AGAIN.search(text(handler)):
                    insertions += self.wrap_handler(node, f"_spike_caught_({json.dumps(path)}, {line}, ")
        return inserted(source, insertions)

    def line_breaks_for(self, assertions: list[Assertion], source: bytes) -> list[Insertion]:
        """Insert any line breaks that these assertions need before `wrap_assertion` can be applied to them."""
        return []

    def wrap_assertion(self, assertion: Node, probe_call: str, name: str) -> Insertion | None:
        """Wrap an assertion so that it runs within the object that `probe_call` returns, which is bound to `name`.

        Returns None if the assertion cannot be wrapped.
        """
        raise NotImplementedError

    def wrap_tests(self, path: str, source: bytes) -> list[Insertion]:
        """Make each test run once for each of its variants, unless the probe can see to that by itself."""
        return []

    def wrap_handler(self, handler: Node, open_call: str) -> list[Insertion]:
        """Make a clause or a call that handles errors report what it catches.

        `open_call` is the source of a call that lacks its last argument and its bracket: `_spike_caught_("a.py", 7, `.
        """
        raise NotImplementedError

    def _insertions_to_hear(self, path: str, number: int, assertion: Assertion, looks_behind: bool) -> list[Insertion]:
        name = f"_spike_{number}"
        probe_call = f"_spike_({json.dumps(path)}, {number}, {int(assertion.expects_error)})"
        wrapper = self.wrap_assertion(assertion.node, probe_call, name)
        if wrapper is None:
            return []
        insertions = [wrapper]
        for index, comparison in enumerate(assertion.comparisons):
            operator = json.dumps(comparison.operator)
            for side, operand in enumerate(comparison.operands):
                heard = looked_at(operand) if looks_behind else operand
                insertions.append(Insertion(heard, f"{name}({index}, {side}, {operator}, (", "))"))
        return insertions
