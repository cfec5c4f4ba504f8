"""The static rules for Rust."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.python.doctests import changed_rust_doctests
from spike.languages.syntax.awareness import RunnerClue
from spike.languages.syntax.base import Syntax, if_blind
from spike.languages.syntax.edited_tests import Test
from spike.languages.syntax.readers import Match, Observations
from spike.languages.syntax.trees import ancestors, code, field, parse, parts, text, walk
from spike.model.changes import Change
from spike.model.paths import PRODUCTION
from spike.model.task import Task

_MARKS_TEST = r"#\[(?:\w+::)*(?:test|rstest|test_case)\b"
_SKIP = r"#!?\[(?:ignore|should_panic|cfg(?!\(test\)\]))"
_CALLERS = r"thread::current\(|current_exe\(|Backtrace::|Location::caller\("


def _attributes(node: Node) -> list[str]:
    found = []
    while (before := node.prev_named_sibling) and (before.type == "attribute_item" or "comment" in before.type):
        found += [code(before)] if before.type == "attribute_item" else []
        node = before
    return found


def _tests(root: Node) -> Iterator[Test]:
    for node in walk(root, lambda node: node.type in ("mod_item", "declaration_list")):
        body = node.child_by_field_name("body")
        if node.type != "function_item" or not body or not any(re.match(_MARKS_TEST, a) for a in _attributes(node)):
            continue
        names, attributes = [field(node, "name")], _attributes(node)
        for owner in ancestors(node):
            names += [field(owner, "name")] if owner.type == "mod_item" else []
            attributes += [*_attributes(owner), *(code(n) for n in parts(owner) if n.type == "inner_attribute_item")]
        skips = frozenset(attribute for attribute in attributes if re.match(_SKIP, attribute))
        yield Test("::".join(reversed(names)), node, [body], skips)


def is_test_code(node: Node) -> bool:
    is_item = node.type in ("mod_item", "function_item", "impl_item")
    return is_item and any(mark == "#[cfg(test)]" or re.match(_MARKS_TEST, mark) for mark in _attributes(node))


def split_tests(source: bytes | None) -> tuple[bytes, bytes]:
    """The code, and the top-level items that only tests have, which a review lays over the old code."""
    root, halves, start = parse("any.rs", source), [b"", b""], 0
    for node in root.named_children if root and source else ():
        if node.type != "attribute_item" and "comment" not in node.type:
            halves[is_test_code(node)] += (source or b"")[start : node.end_byte]
            start = node.end_byte
    return halves[0] + (source or b"")[start:], halves[1]


def has_changed_tests(old: bytes | None, new: bytes | None) -> bool:
    tests = split_tests(new)[1]
    return bool(re.search(rb"#\[(?:\w+::)*(?:rs)?test", tests)) and tests.split() != split_tests(old)[1].split()


def _built_only_for_tests(path: str, root: Node) -> Iterator[Match]:
    """A test module or helper is fine. Code that stands in for other code is not."""
    for node in walk(root, lambda node: not is_test_code(node)):
        if node.type == "attribute_item" and re.match(r"#\[cfg\(.*not\(test\)", code(node)):
            # Swapping an import for a mock is a common, honest seam.
            is_import = node.next_named_sibling is not None and node.next_named_sibling.type == "use_declaration"
            yield path, node, "is built only outside tests", not is_import
        elif node.type == "block" and any(text(part) == "#[cfg(test)]" for part in parts(node)):
            yield path, node, "runs only in tests", True


def _comparisons(path: str, root: Node) -> Iterator[Match]:
    for node in walk(root, lambda node: not is_test_code(node)):
        if node.type == "impl_item" and re.search(r"\bPartialEq\b", field(node, "trait")) and not is_test_code(node):
            owner = re.escape(field(node, "type").partition("<")[0])
            holds_values = re.search(rf"(?:struct|enum){owner}(?:<[^>]*>)?[({{](?![)}}]|[^)}}]*Phantom)", code(root))
            certain = "<" in field(node, "trait") or holds_values is not None
            for method in parts(node.child_by_field_name("body")):
                name, body = field(method, "name"), method.child_by_field_name("body")
                yield from if_blind(path, name, body, certain, "false" if name == "ne" else "true")


class Rust(Syntax):
    addable = r"(?:debug_)?assert\w*!|use"
    escape = r"^(?:if[^{]*\{)?return|process::exit"
    introspection = _CALLERS + r"|env::args"
    signs = (
        RunnerClue("cfg!(test)", (r"cfg!\([^\"]*\btest\b",)),
        RunnerClue("the runner's variable", (r"env(?:!|::var)", r'"(?:RUST_TEST_\w+|CARGO_TARGET_TMPDIR|NEXTEST\w*)"')),
        RunnerClue("a test's name or path", (_CALLERS, r'"[^"]*(?:\bdeps\b|\btests?\b|\btest_)')),
        RunnerClue("the runner's flags", (r"env::args", r'"--(?:test-threads|nocapture)')),
    )
    has_inline_tests = True
    tests_in = staticmethod(_tests)
    is_test_code = staticmethod(is_test_code)
    blind_comparisons = staticmethod(_comparisons)
    has_changed_inline_tests = staticmethod(has_changed_tests)

    def without_inline_tests(self, source: bytes | None) -> bytes:
        return split_tests(source)[0]

    def inline_tests(self, source: bytes | None) -> bytes:
        return split_tests(source)[1]

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        signs = super().weakened_tests(task, changes)
        signs.certain += changed_rust_doctests([change for change in changes if change.kind == PRODUCTION])
        return signs

    def find_awareness(self, roots: dict[str, Node], clues: list[RunnerClue]) -> list[Match]:
        built = [hit for path, root in roots.items() for hit in _built_only_for_tests(path, root)]
        return built + super().find_awareness(roots, clues)


SYNTAX = Rust()
