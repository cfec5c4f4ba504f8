"""The static rules for Go."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.awareness import RunnerClue
from spike.languages.syntax.base import Syntax, if_blind
from spike.languages.syntax.edited_tests import Test
from spike.languages.syntax.readers import Match
from spike.languages.syntax.trees import code, field, parts, text

_CALLERS = r"os\.Args\[0\]|os\.Executable\(|runtime\.(?:Caller|Stack|FuncForPC)|debug\.Stack\("


class Go(Syntax):
    addable = r"if.*\.(?:Error|Fatal|Fail)|(?:assert|require)\.|\w+\.(?:Run|Parallel|Helper|Logf?|Cleanup)\(|\w+:="
    escape = r"\.Skip(?:f|Now)?\(|^(?:if[^{]*\{)?(?:return|continue|break)|os\.Exit|recover\("
    introspection = _CALLERS
    signs = (
        RunnerClue("testing.Testing()", (r"testing\.Testing\(",)),
        RunnerClue("the runner's flags", (r"flag\.|os\.Args", r'"-*test\.')),
        RunnerClue("a test's name or path", (_CALLERS, r'\.test\b|_test\.go|"[^"]*(?:testing\.|\.Test)')),
    )

    def tests_in(self, root: Node) -> Iterator[Test]:
        constraints = frozenset(text(node) for node in root.children if text(node).startswith("//go:build"))
        for node in (node for node in parts(root) if node.type == "function_declaration"):
            body, name = node.child_by_field_name("body"), field(node, "name")
            if body and re.match(r"(?:Test(?!Main$)|Example|Fuzz)(?![a-z])", name):
                yield Test(name, node, [body], constraints)

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        for node in parts(root):
            if node.type == "method_declaration" and field(node, "name") in ("Equal", "Equals", "Is"):
                owner = re.sub(r".*[\s*(]", "", field(node, "receiver").rstrip(")"))
                is_empty = f"type{owner}struct{{}}" in code(root) and field(node, "name") != "Is"
                yield from if_blind(path, field(node, "name"), node.child_by_field_name("body"), not is_empty)


SYNTAX = Go()
