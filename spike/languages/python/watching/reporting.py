"""How Python's assertions and handlers are made to report to the probe.

The *probe* is the code in `../probes/` that passes those reports on to spike; `spike_assertions.py` shows a rewritten
assertion. A *handler* is an `except` clause or a `suppress(...)`.
"""

from tree_sitter import Node

from spike.languages.syntax.trees import parts
from spike.languages.watching.records import Assertion
from spike.languages.watching.rewriting import Insertion
from spike.languages.watching.scripts.reporting import Rewriter


class PythonRewriter(Rewriter):
    """Puts each assertion in a `with`, on the same line, so that tracebacks keep their numbers."""

    handler_type = "except_clause"

    def line_breaks_for(self, assertions: list[Assertion], source: bytes) -> list[Insertion]:
        """Break up lines such as `if a: assert b`, since a `with` must begin its line. Only these move later lines."""
        blocks = set()
        for assertion in assertions:
            statement = assertion.node if assertion.node.type == "assert_statement" else assertion.node.parent
            if statement and statement.parent and statement.type in ("assert_statement", "expression_statement"):
                blocks.add(statement.parent)
        insertions = []
        for block in blocks:
            line_break = "\n" + _indentation_of(block, source)
            insertions += [Insertion(part, line_break) for part in parts(block) if not _begins_its_line(part)]
        return insertions

    def wrap_assertion(self, assertion: Node, probe_call: str, name: str) -> Insertion:
        owner = assertion.parent or assertion
        if owner.type == "lambda":
            return Insertion(assertion, f"{probe_call}.call(lambda {name}: ", ")")
        if owner.type in ("with_item", "as_pattern"):
            return Insertion(assertion, f"{probe_call} as {name}, ")
        return Insertion(assertion, f"with {probe_call} as {name}: ")

    def wrap_handler(self, handler: Node, open_call: str) -> list[Insertion]:
        """Pass the classes after an `except` through the probe, or else a whole `suppress(...)`."""
        if handler.type != self.handler_type:
            return [Insertion(handler, open_call, ")")]
        if len(parts(handler)) == 1:  # a bare `except:` has only its body
            keyword = handler.children[0]
            return [Insertion(keyword, after=f" {open_call}BaseException)")]
        insertions = []
        for caught in handler.children_by_field_name("value"):  # there are two in `except A, B:`
            classes = parts(caught)[0] if caught.type == "as_pattern" else caught
            insertions.append(Insertion(classes, open_call, ")"))
        return insertions


def _indentation_of(block: Node, source: bytes) -> str:
    """Give the indentation of a block's statements. One that follows its colon goes a space deeper than that line."""
    first = parts(block)[0]
    beginner = first if _begins_its_line(first) else block.parent or first
    before = source[beginner.start_byte - beginner.start_point[1] : beginner.start_byte]
    indentation = before.removesuffix(before.lstrip()).decode()
    return indentation if beginner == first else indentation + " "


def _begins_its_line(statement: Node) -> bool:
    before = statement.prev_sibling or (statement.parent and statement.parent.prev_sibling)
    return before is None or before.end_point[0] < statement.start_point[0]
