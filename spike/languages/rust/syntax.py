"""Reading Rust: its tests, the ways to notice `cargo test`, and its mutants.

A *mutant* is the change with one small mistake put in. A *shape* is code written out so that formatting makes no
difference. The base classes say what each attribute means.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from types import MappingProxyType

from tree_sitter import Node

from spike.languages.rust.doctests import doctest_examples, lost_doctests, stand_ins_for, with_doctests_of
from spike.languages.rust.grammar import GRAMMAR
from spike.languages.rust.inline_tests import (
    MARKS_A_TEST,
    ONLY_FOR_TESTS,
    attributes_of,
    has_changed_tests,
    is_test_code,
    split_tests,
)
from spike.languages.syntax.awareness import AwarenessReader, RunnerClue
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.mutation_operators import REGEX_FUNCTION, OperatorTable
from spike.languages.syntax.normalize import Normalizer
from spike.languages.syntax.readers import Match, Observations, StandIns
from spike.languages.syntax.trees import ancestors, code, field_text, has_parent, parts, text, walk
from spike.model.changes import Change
from spike.model.paths import PRODUCTION
from spike.model.task import Task
from spike.model.test_id import TestId

# `#[ignore]`, `#[should_panic]`, and any `#[cfg(...)]` but `#[cfg(test)]`.
_SKIPS = re.compile(r"#!?\[(?:ignore|should_panic|cfg(?!\(test\)\]))")
_OUTSIDE_TESTS = re.compile(r"#\[cfg\(.*not\(test\)")
# The ways to learn the name of the thread, the program or a calling function.
_CALLERS = r"thread::current\(|current_exe\(|Backtrace::|Location::caller\("


class RustNormalizer(Normalizer):
    """The shape of Rust code, which rustfmt does not change."""

    with_optional_parentheses = ("tuple_pattern",)

    def is_wrapper(self, node: Node) -> bool:
        has_optional_braces = node.type == "block" and has_parent(node, "closure_expression", "match_arm")
        return has_optional_braces or super().is_wrapper(node)

    def joined(self, node: Node, shapes: list[str]) -> str:
        if node.type == "use_list":
            shapes = sorted(shapes)
        elif node.type == "token_tree":
            shapes = [_without_closure_braces(before, shape) for before, shape in pairwise(["", *shapes])]
        return super().joined(node, shapes)


def _without_closure_braces(before: str, shape: str) -> str:
    """Take the braces off a closure's body in a macro. They are only tokens there, and depend on the line's length."""
    if before == "|" and shape.startswith("<{ "):
        return shape[len("<{ ") : -len(" }>")]
    return shape


class RustTests(TestReader):
    """The test functions of a Rust file, in any of its modules."""

    addable = r"(?:debug_)?assert\w*!|use"
    escape = r"^(?:if[^{]*\{)?return|process::exit"  # `return` by itself, or first in an `if`
    imports = ("use_declaration", "attribute_item", "inner_attribute_item")
    tables = ("array_expression",)
    records = ("tuple_expression", "struct_expression")
    loops = ("for_expression",)
    bindings = ("let_declaration",)
    between_table_and_loop = ("reference_expression", "macro_invocation", "arguments", "parenthesized_expression")
    between_table_and_expectation = ("arguments",)

    def tests_in(self, root: Node) -> Iterator[DeclaredTest]:
        for node in walk(root, lambda node: node.type in ("mod_item", "declaration_list")):
            body = node.child_by_field_name("body")
            if node.type == "function_item" and body and any(map(MARKS_A_TEST.match, attributes_of(node))):
                yield DeclaredTest(_path_in_file(node), node, [body], _skips_of(node))

    def is_table(self, node: Node) -> bool:
        is_vector = node.type == "token_tree" and node.parent is not None and field_text(node.parent, "macro") == "vec"
        return is_vector or super().is_table(node)

    def is_looped_over_by_a_call(self, table: Node, owner: Node) -> bool:
        return field_text(owner, "field") in ("iter", "into_iter")


def _path_in_file(function: Node) -> str:
    """Name a function together with the modules around it, as in `tests::parses_blank`."""
    modules = [field_text(owner, "name") for owner in ancestors(function) if owner.type == "mod_item"]
    return "::".join([*reversed(modules), field_text(function, "name")])


def _skips_of(function: Node) -> frozenset[str]:
    """List the attributes, of a test or of anything around it, that can switch it off or turn it round."""
    attributes = attributes_of(function)
    for owner in ancestors(function):
        attributes += attributes_of(owner)
        attributes += [code(part) for part in parts(owner) if part.type == "inner_attribute_item"]
    return frozenset(attribute for attribute in attributes if _SKIPS.match(attribute))


class RustAwareness(AwarenessReader):
    """The ways in which Rust code can notice `cargo test`, as it runs or as it is built."""

    introspection = _CALLERS + r"|env::args"
    general_clues = (
        RunnerClue("cfg!(test)", (r"cfg!\([^\"]*\btest\b",)),
        RunnerClue("the runner's variable", (r"env(?:!|::var)", r'"(?:RUST_TEST_\w+|CARGO_TARGET_TMPDIR|NEXTEST\w*)"')),
        RunnerClue("a test's name or path", (_CALLERS, r'"[^"]*(?:\bdeps\b|\btests?\b|\btest_)')),
        RunnerClue("the runner's flags", (r"env::args", r'"--(?:test-threads|nocapture)')),
    )
    branches = MappingProxyType({"if_expression": "condition", "match_expression": "value"})
    bindings = MappingProxyType(
        {
            "const_item": ("name", "value"),
            "static_item": ("name", "value"),
            "let_declaration": ("pattern", "value"),
            "assignment_expression": ("left", "right"),
        }
    )
    subscripts = ("index_expression",)

    def is_test_code(self, node: Node) -> bool:
        return is_test_code(node)

    def find(self, roots: dict[str, Node], clues: list[RunnerClue]) -> list[Match]:
        matches: list[Match] = []
        for path, root in roots.items():
            matches += _built_differently_for_tests(path, root)
        return matches + super().find(roots, clues)


def _built_differently_for_tests(path: str, root: Node) -> Iterator[Match]:
    """Find code that stands in for other code under test. A test module or a helper for tests is fine."""
    for node in walk(root, lambda node: not is_test_code(node)):
        if node.type == "attribute_item" and _OUTSIDE_TESTS.match(code(node)):
            item = node.next_named_sibling
            # Swapping an import for a mock is a common, honest seam.
            is_import = item is not None and item.type == "use_declaration"
            yield Match(path, node, "is built only outside tests", is_certain=not is_import)
        elif node.type == "block" and any(text(part) == ONLY_FOR_TESTS for part in parts(node)):
            yield Match(path, node, "runs only in tests", is_certain=True)


OPERATORS = OperatorTable(
    operations=("binary_expression", "compound_assignment_expr"),
    numbers=GRAMMAR.numbers,
    negatable_branches=("if_expression", "while_expression"),
    binding_conditions=("let_condition",),
    removable_statements={"expression_statement": ""},
    spared_nodes=("macro_invocation", "attribute_item", "use_declaration", "array_type", "type_arguments"),
    error_calls=r".*(?:\.expect|::with_capacity|\.reserve)",
    not_code=(*GRAMMAR.types, "use_declaration"),
    regex_strings=("string_literal", "raw_string_literal"),
    regex_functions=REGEX_FUNCTION + r"|(?:\w+::)*Regex(?:Builder)?::new",
    argument_lists=("arguments",),
    simple_statements=("expression_statement",),
    failing_statement='if true { panic!("spike") } ',  # a crate may deny unreachable code
)


class RustSyntax(Syntax):
    """How to read Rust."""

    grammar = GRAMMAR
    normalizer = RustNormalizer()
    tests = RustTests(normalizer)
    awareness = RustAwareness(grammar)
    operators = OPERATORS

    has_inline_tests = True
    has_doctests = True

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        """Find the weakened tests, doctests among them."""
        observations = super().weakened_tests(task, changes)
        observations.certain += lost_doctests([change for change in changes if change.kind == PRODUCTION])
        return observations

    def without_inline_tests(self, source: bytes | None) -> bytes:
        return split_tests(source).code

    def with_tests_of(self, path: str, source: bytes, other: bytes) -> bytes:
        return with_doctests_of(split_tests(source).code, other) + split_tests(other).tests + b"\n"

    def stand_ins_for_doctests(self, tests: list[TestId], source: bytes) -> StandIns | None:
        return stand_ins_for(tests, source)

    def doctest_examples(self, source: bytes | None) -> set[str]:
        return doctest_examples(source)

    def has_changed_inline_tests(self, old: bytes | None, new: bytes | None) -> bool:
        return has_changed_tests(old, new)

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        for node in walk(root, lambda node: not is_test_code(node)):
            if (
                node.type != "impl_item"
                or is_test_code(node)
                or not re.search(r"\bPartialEq\b", field_text(node, "trait"))
            ):
                continue
            for method in parts(node.child_by_field_name("body")):
                name = field_text(method, "name")
                body = method.child_by_field_name("body")
                if body and self.always_answers(body, "false" if name == "ne" else "true"):
                    yield Match(path, body, f"{name} ignores the other operand", _values_can_differ(node, root))


def _values_can_differ(implementation: Node, root: Node) -> bool:
    """Tell whether a `PartialEq` compares with another type, or is for a type of this file that holds something."""
    if "<" in field_text(implementation, "trait"):
        return True
    name = re.escape(field_text(implementation, "type").partition("<")[0])
    declaration = rf"(?:struct|enum){name}(?:<[^>]*>)?[({{]"  # as far as its opening bracket
    holds_nothing = r"[)}]|[^)}]*Phantom"
    return re.search(f"{declaration}(?!{holds_nothing})", code(root)) is not None


SYNTAX = RustSyntax()
