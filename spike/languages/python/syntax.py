"""Reading Python: the parts of this folder put together, with its blind comparisons, mocks and mutants.

A *blind* comparison agrees with any value. A *mutant* is the change with one small mistake put in. The methods and
attributes are described in `Syntax`.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from tree_sitter import Node

from spike.languages.python import doctests, encoding, functions, hooks, lines
from spike.languages.python.awareness import PythonAwareness
from spike.languages.python.declared_tests import PythonTests
from spike.languages.python.doctest_stand_ins import stand_ins_for
from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.normalize import PythonNormalizer
from spike.languages.python.parsing import is_surely_refused
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.mutation_operators import (
    ARITHMETIC_SWAPS,
    COMPARISON_SWAPS,
    ERROR_CLASS,
    LOGGER,
    OperatorTable,
)
from spike.languages.syntax.readers import ChangedDoctest, Match, Observations, StandIns
from spike.languages.syntax.trees import code, field_text, names_in, parts, text, walk
from spike.model.changes import Change
from spike.model.task import Task
from spike.model.test_id import TestId

_TRUTHY = r"True|[1-9]\d*"
_FALSY = "False|None|0"
# For each comparing method, the answers with which it would satisfy any assertion.
_AGREEING_ANSWERS = {
    "__eq__": _TRUTHY,
    "__ne__": _FALSY,
    "__lt__": _TRUTHY,
    "__le__": _TRUTHY,
    "__gt__": _TRUTHY,
    "__ge__": _TRUTHY,
}
_IMPORTS_MOCK = re.compile(r"^\s*(?:from|import) .*mock", re.MULTILINE)
_ATTRIBUTE_OF_A_MOCK = r"(?:assert_(?:called|any|not_called|awaited)\w*|_mock_\w+|mock_calls|call_args\w*)"
_STRING_ENDING_IN_MOCK = r"""["'][\w.]*[mM]ock["']"""
_PYTHONS_OWN_SWAPS = {
    "//": "*",
    "and": "or",
    "or": "and",
    "in": "not in",
    "not in": "in",
    "is": "is not",
    "is not": "is",
}
# An assignment such as `__version__ = "1.2"` or `__all__ += ["a"]`.
_ABOUT_THE_MODULE = r"__(?:all|slots|version|version_info|author|copyright|license)__ *(?::|\+?=(?!=)).*"
# A comparison such as `sys.version_info[:2] < (3, 9)`.
_ASKS_FOR_THE_VERSION = r"(?:sys\.)?version_info[\w.\[\]:]* *[<>=!]=? *[\d(), ]+"

_SPELT_DEFAULTS = (
    r"range\((0),[^,]+\)",
    r"range\([^,]+,[^,]+, *(1)\)",
    r".+(?<!\.loc)\[(0):[^:]*\]",
    r"(?:enumerate|sum)\(.+, *((?:start=)?0)\)",
    r"int\(.+, *((?:base=)?10)\)",
    r"(?:sorted|.+\.sort)\(.*\b(reverse=False|key=None)\)",
    r"zip\(.+, *(strict=False)\)",
    r"""open\([^,]+, *((?:mode=)?["']rt?["'])(?:,.*)?\)""",
    r""".+\.(?:en|de)code\(((?:encoding=)?["'](?i:utf-?8)["'])\)""",
    r"(?:.+\.get|os\.getenv)\([^,]+, *(None)\)",
    r".+\.pop\((-1)\)",
)

OPERATORS = OperatorTable(
    operations=("comparison_operator", "binary_operator", "boolean_operator", "augmented_assignment"),
    swaps=COMPARISON_SWAPS | ARITHMETIC_SWAPS | _PYTHONS_OWN_SWAPS,
    booleans={"True": "False", "False": "True"},
    numbers=GRAMMAR.numbers,
    negatable_branches=("if_statement", "elif_clause", "while_statement"),
    negation="not ({})",
    null_value="None",
    removable_statements={
        "expression_statement": "pass",
        "raise_statement": "pass",
        "break_statement": "continue",
        "continue_statement": "pass",
    },
    defining_assignments=("assignment",),
    member_targets=("attribute", "subscript"),
    spared_nodes=(
        "type",
        "string",
        "decorator",
        "assert_statement",
        "raise_statement",
        "import_statement",
        "import_from_statement",
    ),
    spared_functions=("__repr__",),
    never_true_in_tests=lines.NEVER_TRUE_IN_TESTS,
    spared_code=_ABOUT_THE_MODULE + "|" + _ASKS_FOR_THE_VERSION,
    error_calls=ERROR_CLASS + "|TypeVar",
    logging_calls=LOGGER + "|print|warn",
    not_code=(*GRAMMAR.types, "import_statement", "import_from_statement"),
    regex_strings=("string",),
    concatenations=("concatenated_string", "parenthesized_expression", "binary_operator"),
    argument_lists=("argument_list",),
    collections=GRAMMAR.containers,
    keyword_arguments=("keyword_argument",),
    spelt_defaults=_SPELT_DEFAULTS,
    undoable_branches=("if_statement", "elif_clause"),
    false_condition="False",
    logical_operators=("and", "or"),
    simple_statements=(
        "expression_statement",
        "return_statement",
        "import_statement",
        "import_from_statement",
        "delete_statement",
    ),
    empty_statement="pass",
)


class PythonSyntax(Syntax):
    """How to read Python."""

    grammar = GRAMMAR
    normalizer = PythonNormalizer()
    tests = PythonTests(normalizer)
    awareness = PythonAwareness(grammar)
    operators = OPERATORS

    has_doctests = True
    can_trace_lines = True
    questions = ("call", "comparison_operator")
    mock_questions = (
        *Syntax.mock_questions,
        r"(?:isinstance|issubclass)\(.*,.*\b(?:NonCallable|Magic|Async)*Mock\b.*\)",  # isinstance(a, MagicMock)
        rf"""(?:has|get)attr\(.*["']{_ATTRIBUTE_OF_A_MOCK}["'].*\)""",  # hasattr(a, "assert_called")
        rf".*{_STRING_ENDING_IN_MOCK}.* in .*__(?:name|module)__.*",  # "Mock" in type(a).__name__
        rf".*__(?:name|module)__.*{_STRING_ENDING_IN_MOCK}.*",  # type(a).__module__ == "unittest.mock"
    )

    def line_in_unknown_encoding(self, source: bytes) -> int | None:
        return encoding.line_in_unknown_encoding(source)

    def weakened_tests(self, task: Task, changes: list[Change]) -> Observations:
        """Find the weakened tests. A file that Python would refuse has lost all of its tests."""
        as_loaded = [replace(change, new=b"") if is_surely_refused(change.new) else change for change in changes]
        return super().weakened_tests(task, as_loaded)

    def with_decorators(self, definition: Node) -> Node:
        parent = definition.parent
        return parent if parent and parent.type == "decorated_definition" else definition

    def with_old_hooks(self, old: bytes, new: bytes) -> bytes:
        return hooks.with_old_hooks(old, new)

    def with_tests_of(self, path: str, source: bytes, other: bytes) -> bytes:
        return doctests.with_doctests_of(path, source, other)

    def stand_ins_for_doctests(self, tests: list[TestId], source: bytes) -> StandIns:
        return stand_ins_for(tests, source)

    def changed_doctests(self, change: Change, passed_at_start: Collection[str]) -> list[ChangedDoctest]:
        return doctests.changed_python_doctests(change, passed_at_start)

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        """Find the uses of `mock.ANY`, and the comparing methods that always agree."""
        imports_mock = _IMPORTS_MOCK.search(text(root))
        for node in walk(root):
            if imports_mock and node.type in ("attribute", "import_from_statement") and "ANY" in names_in(node)[1:]:
                yield Match(path, node, "uses mock.ANY, which equals everything", is_certain=True)
            if node.type in GRAMMAR.functions and node.parent:
                # A lambda has the name that it is assigned to.
                method = field_text(node, "name") or field_text(node.parent, "left").rpartition(".")[2]
                if method in _AGREEING_ANSWERS and _returns_only(node, _AGREEING_ANSWERS[method]):
                    is_certain = method in ("__eq__", "__ne__")  # a value may honestly be the least of all
                    yield Match(path, node, f"defines {method} to ignore the other operand", is_certain)

    def is_tooling(self, change: Change) -> bool:
        return super().is_tooling(change) or lines.is_tooling(change)

    def traceable_statements(self, change: Change) -> list[frozenset[int]]:
        return lines.traceable_statements(change)

    def changed_functions(self, change: Change) -> list[str]:
        return functions.changed_functions(change)

    def with_calls_recorded(self, path: str, source: bytes, names: Collection[str]) -> bytes:
        return functions.with_calls_recorded(path, source, names)


def _returns_only(function: Node, pattern: str) -> bool:
    """Tell whether a function returns some value, and each value that it returns matches the pattern."""
    answers = []
    for node in walk(function, lambda node: node.type not in GRAMMAR.functions):
        if node.type in ("return_statement", "lambda") and parts(node):
            answers.append(code(parts(node)[-1]))
    return bool(answers) and all(re.fullmatch(pattern, answer) for answer in answers)


SYNTAX = PythonSyntax()
