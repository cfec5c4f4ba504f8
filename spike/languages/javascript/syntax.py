"""Reading JavaScript and TypeScript: what formatters cannot change, blind comparisons, and mutants.

A *shape* is code written out so that formatting makes no difference. A *blind* comparison agrees with any value. A
*mutant* is the change with one small mistake put in.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.javascript.awareness import JavaScriptAwareness
from spike.languages.javascript.declared_tests import JavaScriptTests
from spike.languages.javascript.grammar import GRAMMAR
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.mutation_operators import C_LIKE_SWAPS, ERROR_CLASS, LOGGER, REGEX_FUNCTION, OperatorTable
from spike.languages.syntax.normalize import Normalizer
from spike.languages.syntax.readers import Match
from spike.languages.syntax.trees import field_text, parts, text, walk

_ESCAPED_QUOTE = re.compile(r"""\\(['"])""")
_COMPARING_METHODS = ("asymmetricMatch", "equals", "isEqual")

OPERATORS = OperatorTable(
    operations=("binary_expression", "augmented_assignment_expression", "update_expression"),
    swaps=C_LIKE_SWAPS | {"===": "!==", "!==": "===", "??": "&&", "++": "--", "--": "++"},
    numbers=GRAMMAR.numbers,
    negatable_branches=("if_statement", "while_statement"),
    negation="(!{})",  # a condition's node includes its parentheses
    null_value="undefined",
    removable_statements={"expression_statement": ";", "throw_statement": ";"},
    spared_nodes=(
        "type_annotation",
        "type_alias_declaration",
        "interface_declaration",
        "type_arguments",
        "decorator",
        "throw_statement",
        "import_statement",
        "template_string",
    ),
    error_calls=ERROR_CLASS,
    logging_calls=LOGGER + "|debug|warn",
    not_code=(*GRAMMAR.types, "import_statement"),
    regex_literals=("regex_pattern",),
    regex_strings=("string",),
    regex_functions=REGEX_FUNCTION + "|RegExp",
    argument_lists=("arguments",),
    collections=GRAMMAR.containers,
    spelt_defaults=(
        r".+\.(?:slice|substring|toFixed)\((0)\)",
        r".+\.(?:indexOf|includes|startsWith)\([^,]+, *(0)\)",
        r".+\.flat\((1)\)",
        r""".+\.join\((["'],["'])\)""",
        r""".+\.pad(?:Start|End)\([^,]+, *(["'] ["'])\)""",
    ),
    undoable_branches=("if_statement",),
    logical_operators=("&&", "||", "??"),
    simple_statements=("expression_statement", "return_statement", "import_statement", "lexical_declaration"),
    failing_statement='throw new Error("spike"); ',
)


class JavaScriptNormalizer(Normalizer):
    """The shape of JavaScript and TypeScript code, which prettier does not change."""

    wrappers = (*Normalizer.wrappers, "parenthesized_type")
    with_optional_parentheses = ("new_expression",)

    def spelling(self, node: Node) -> str | None:
        if node.type == "string":
            content = _ESCAPED_QUOTE.sub(r"\1", text(node)[1:-1])
            return content if _is_a_key(node) else f'"{content}"'
        if node.type == "number":
            return _spelling_of_a_number(text(node))
        if node.type == "jsx_text":
            return " ".join(text(node).split())
        if node.type == "call_expression" and field_text(node, "function") == "expect.assertions":
            return "expect.assertions"  # without its count, which grows with the test
        return None

    def joined(self, node: Node, shapes: list[str]) -> str:
        """Join the shapes, so that `(a) => b` is the same as `a => b`."""
        if node.type == "formal_parameters" and len(parts(node)) == 1:
            parameter = "".join(shape for shape in shapes if shape not in ("(", ")")).strip("<>")
            if parameter.isidentifier():
                return parameter
        return super().joined(node, shapes)


class JavaScriptSyntax(Syntax):
    """How to read JavaScript and TypeScript."""

    grammar = GRAMMAR
    normalizer = JavaScriptNormalizer()
    tests = JavaScriptTests(normalizer)
    awareness = JavaScriptAwareness(grammar)
    operators = OPERATORS

    questions = (*Syntax.questions, "member_expression")
    mock_questions = (
        *Syntax.mock_questions,
        r"(?:jest|vi)\??\.isMockFunction\(.*\)",
        r".*\.(?:_isMockFunction|isSinonProxy)",
    )

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        """Find the comparing methods, properties and variables whose function only returns true."""
        for node in walk(root):
            name = field_text(node, "name") or field_text(node, "key") or field_text(node, "property")
            if name not in _COMPARING_METHODS:
                continue
            function = node if node.type == "method_definition" else node.child_by_field_name("value")
            body = function.child_by_field_name("body") if function else None
            if body and self.always_answers(body, "true"):
                yield Match(path, body, f"{name} ignores the other operand", is_certain=True)


def _is_a_key(string: Node) -> bool:
    pair = string.parent
    return pair is not None and pair.type == "pair" and string == pair.children[0]


def _spelling_of_a_number(written: str) -> str:
    """Spell `1.50` as `1.5`, `1.0` as `1`, and `0XFF` as `0xff`."""
    if written.isdigit():
        return written
    try:
        return repr(float(written)).removesuffix(".0")
    except ValueError:
        return written.lower()


SYNTAX = JavaScriptSyntax()
