"""Python's tree-sitter grammar, which also reads versions of Python that are newer than spike's own."""

from spike.languages.python.newer_syntax import unknown_spans
from spike.languages.syntax.grammar import Grammar


def _load(suffix: str) -> object:
    import tree_sitter_python

    return tree_sitter_python.language()


GRAMMAR = Grammar(
    load=_load,
    unknown_spans=unknown_spans,
    bodies=("module", "block"),
    functions=("function_definition", "lambda"),
    named_functions=("function_definition",),
    classes=("class_definition",),
    types=("type",),
    constants=("true", "false", "none"),
    numbers=("integer", "float"),
    signed=("unary_operator",),
    strings=("string", "concatenated_string"),
    containers=("list", "tuple", "set", "dictionary"),
    pairs=("pair",),
    value_wrappers=("parenthesized_expression",),
)
