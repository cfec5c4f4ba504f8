"""How JavaScript's assertions, tests and handlers are made to report, and how the probes get into a file.

The *probes* are the scripts in `../probes/`, which pass those reports on to spike. A *handler* is a `catch` clause or a
`.catch(...)` call.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tree_sitter import Node

from spike.languages.javascript import LANGUAGE
from spike.languages.javascript.watching.responses import hearing_of
from spike.languages.syntax.trees import field_text, parse, parts, text, walk
from spike.languages.watching.rewriting import Insertion
from spike.languages.watching.scripts.reporting import Rewriter
from spike.model.test_id import TestId

_DIRECTIVES = (b"#!", b'"use ', b"'use ")
_CONCURRENT = re.compile(r"(?:describe|suite|test|it)(?:\.\w+)*\.concurrent")


class JavaScriptRewriter(Rewriter):
    """Puts each assertion in an arrow function, which the probe calls."""

    handler_type = "catch_clause"

    def wrap_assertion(self, assertion: Node, probe_call: str, name: str) -> Insertion | None:
        types_within = {node.type for node in walk(assertion)}
        if "yield_expression" in types_within:  # no arrow function can yield
            return None
        if "await_expression" in types_within:
            return Insertion(assertion, f"await {probe_call}(async ({name}) => ", ")")
        return Insertion(assertion, f"{probe_call}(({name}) => ", ")")

    def wrap_tests(self, path: str, source: bytes) -> list[Insertion]:
        root = parse(path, source)
        if root is None:
            return []
        insertions = _without_concurrency(root)
        # These are numbered on from the file's own assertions.
        checks = enumerate(self.reader.checks_by_libraries(root), len(self.reader.assertions_under(root)))
        insertions += [hearing_of(check, path, number) for number, check in checks]
        for test in self.reader.tests_in(path, source):
            key = TestId.of(path, self.reader.name_of_test(test) or "")
            insertions.append(Insertion(test, f"_spike_runs_({json.dumps(key)}, (_spike_run_) => ", ")"))
            if body := _function_of(test):
                insertions.append(Insertion(body, "_spike_run_(", ")"))
        return insertions

    def wrap_handler(self, handler: Node, open_call: str) -> list[Insertion]:
        if handler.type == self.handler_type:
            return _wrap_catch_clause(handler, open_call)
        callbacks = parts(handler.child_by_field_name("arguments") or handler)
        if not callbacks:
            return []
        return [Insertion(callbacks[0], f"((handle) => (error) => ({open_call}error), handle(error)))(", ")")]


def with_probes(path: str, source: bytes, probes: Sequence[str], file: Path, opening: str = "") -> bytes:
    """Append these probes' functions to a source, and one more that tells them which file to use.

    `opening` is code to run before the source's own.
    """
    scripts = [(LANGUAGE.probes / probe).read_text() for probe in probes]
    scripts.append(f"function _spike_file_() {{\n  return {json.dumps(str(file))};\n}}\n")
    return with_opening(path, source, opening) + b"\n" + "\n".join(scripts).encode()


def with_opening(path: str, source: bytes, code: str) -> bytes:
    """Put code first, and switch off the checking of types. Comments and directives that tools look for stay above."""
    statements = [node for node in parts(parse(path, source)) if not (node.text or b"").startswith(_DIRECTIVES)]
    start = statements[0].start_byte if statements else len(source)
    return source[:start] + f"// @ts-nocheck\n{code}".encode() + source[start:]


def _without_concurrency(root: Node) -> list[Insertion]:
    """Turn the `.concurrent` of each suite and test into a comment. Variants must not share a hook's state."""
    insertions = []
    for node in walk(root):
        if node.type == "member_expression" and _CONCURRENT.fullmatch(text(node)):
            *_, dot, name = node.children
            insertions += [Insertion(dot, before="/*"), Insertion(name, after="*/")]
    return insertions


def _function_of(test: Node) -> Node | None:
    """Find the argument that is a test's body. After the title there may also be options and a time limit."""
    arguments = parts(test.child_by_field_name("arguments"))[1:]
    return next((argument for argument in arguments if argument.type not in ("object", "number")), None)


def _wrap_catch_clause(clause: Node, open_call: str) -> list[Insertion]:
    keyword = clause.children[0]
    opening_brace = parts(clause)[-1].children[0]
    error = field_text(clause, "parameter") or "_spike_error_"
    insertions = [Insertion(opening_brace, after=f"{open_call}{error});")]
    if len(parts(clause)) == 1:  # `catch {` has no name for the error
        insertions.append(Insertion(keyword, after=f" ({error})"))
    return insertions
