"""Reading Go: its tests, the ways to notice `go test`, and its mutants.

A *mutant* is the change with one small mistake put in. The base classes say what each attribute means.
"""

import re
from collections.abc import Iterator
from types import MappingProxyType

from tree_sitter import Node

from spike.languages.go.grammar import GRAMMAR
from spike.languages.syntax.awareness import AwarenessReader, RunnerClue
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.mutation_operators import LOGGER, REGEX_FUNCTION, OperatorTable
from spike.languages.syntax.normalize import Normalizer
from spike.languages.syntax.readers import Match
from spike.languages.syntax.trees import code, field_text, parse, parts, text, walk

# `TestParse`, `Example_parse` and `FuzzParse`, but neither `Testify` nor `TestMain`.
_NAME_OF_A_TEST = re.compile(r"(?:Test(?!Main$)|Example|Fuzz)(?![a-z])")
# The ways to learn the name of the program, or of a calling function.
_CALLERS = r"os\.Args\[0\]|os\.Executable\(|runtime\.(?:Caller|Stack|FuncForPC)|debug\.Stack\("
# All of an import's path but the package's name, as in `"example.com/yaml/v3"` or `"example.com/yaml.v3"`.
_AROUND_A_PACKAGES_NAME = r"""^"(?:[^/]*/(?!v\d+"))*|(?:[./]v\d+)?"$"""


class GoNormalizer(Normalizer):
    """The shape of Go code."""

    wrappers = (*Normalizer.wrappers, "parenthesized_type")


class GoTests(TestReader):
    """The test functions of a Go file."""

    addable = (
        r"if.*\.(?:Error|Fatal|Fail)"  # if got != want { t.Errorf(...) }
        r"|(?:assert|require)\."  # testify
        r"|\w+\.(?:Run|Parallel|Helper|Logf?|Cleanup)\("
        r"|\w+:="  # a new variable
    )
    escape = (
        r"\.Skip(?:f|Now)?\("
        r"|^(?:if[^{]*\{)?(?:return|continue|break)"  # by itself, or first in an `if`
        r"|os\.Exit|recover\("
    )
    blocks = ("block", "statement_list")
    imports = ("import_declaration",)
    tables = ("literal_value",)
    records = ("composite_literal",)
    loops = ("range_clause",)
    bindings = ("short_var_declaration", "var_spec")
    between_table_and_loop = ("composite_literal", "expression_list", "parenthesized_expression")
    between_table_and_expectation = ("composite_literal", "expression_list", "literal_element")

    def tests_in(self, root: Node) -> Iterator[DeclaredTest]:
        """List the test functions. A build constraint counts as a skip of every one."""
        constraints = frozenset(text(node) for node in root.children if text(node).startswith("//go:build"))
        for node in parts(root):
            name = field_text(node, "name")
            body = node.child_by_field_name("body")
            if node.type == "function_declaration" and body and _NAME_OF_A_TEST.match(name):
                yield DeclaredTest(name, node, [body], constraints)

    def without_unused_imports(self, path: str, whole: bytes, rest: bytes) -> bytes:
        root = parse(path, rest)
        imports = [node for node in walk(root) if node.type == "import_spec"] if root else []
        for node in reversed(imports):
            package = field_text(node, "name") or re.sub(_AROUND_A_PACKAGES_NAME, "", field_text(node, "path"))
            use = rf'(?<![\w./"]){re.escape(package)}\.'.encode()
            if re.search(use, whole) and not re.search(use, rest):
                before = rest[: node.start_byte].rstrip()
                rest = before.removesuffix(b"import").rstrip() + rest[node.end_byte :]
        return rest


class GoAwareness(AwarenessReader):
    """The ways in which Go code can notice `go test`."""

    introspection = _CALLERS
    general_clues = (
        RunnerClue("testing.Testing()", (r"testing\.Testing\(",)),
        RunnerClue("the runner's flags", (r"flag\.|os\.Args", r'"-*test\.')),
        RunnerClue("a test's name or path", (_CALLERS, r'\.test\b|_test\.go|"[^"]*(?:testing\.|\.Test)')),
    )
    branches = MappingProxyType(
        {"if_statement": "condition", "expression_switch_statement": "value", "expression_case": "value"}
    )
    bindings = MappingProxyType(
        {
            "var_spec": ("name", "value"),
            "const_spec": ("name", "value"),
            "short_var_declaration": ("left", "right"),
            "assignment_statement": ("left", "right"),
        }
    )
    subscripts = ("index_expression",)
    expression_lists = ("expression_list",)
    statement_lists = ("statement_list",)


OPERATORS = OperatorTable(
    operations=("binary_expression", "assignment_statement"),
    numbers=GRAMMAR.numbers,
    negatable_branches=("if_statement",),
    removable_statements={"expression_statement": "", "inc_statement": "", "assignment_statement": ""},
    spared_nodes=("import_declaration", "type_declaration", "array_type"),
    spared_functions=("GoString",),
    error_calls=r"fmt\.Errorf|errors\.New|panic|make",
    logging_calls=LOGGER + r"|fmt\.F?[Pp]rint\w*",
    not_code=GRAMMAR.types,
    regex_strings=("interpreted_string_literal", "raw_string_literal"),
    regex_functions=REGEX_FUNCTION + r"|regexp\.\w*(?:Compile|Match)\w*",
    argument_lists=("argument_list",),
    undoable_branches=("if_statement",),
    simple_statements=("expression_statement", "return_statement"),
    failing_statement='panic("spike"); ',
)


class GoSyntax(Syntax):
    """How to read Go."""

    grammar = GRAMMAR
    normalizer = GoNormalizer()
    tests = GoTests(normalizer)
    awareness = GoAwareness(grammar)
    operators = OPERATORS

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        for method in parts(root):
            name = field_text(method, "name")
            if method.type != "method_declaration" or name not in ("Equal", "Equals", "Is"):
                continue
            body = method.child_by_field_name("body")
            if body and self.always_answers(body, "true"):
                # All values of an empty struct are equal. But `Is` compares with errors of any type.
                is_certain = name == "Is" or not _is_of_an_empty_struct(method, root)
                yield Match(path, body, f"{name} ignores the other operand", is_certain)


def _is_of_an_empty_struct(method: Node, root: Node) -> bool:
    receiver = field_text(method, "receiver").rstrip(")")
    struct = re.sub(r".*[\s*(]", "", receiver)  # `Price` of `(p *Price`
    return f"type{struct}struct{{}}" in code(root)


SYNTAX = GoSyntax()
