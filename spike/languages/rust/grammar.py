"""Rust's tree-sitter grammar."""

from spike.languages.syntax.grammar import Grammar


def _load(suffix: str) -> object:
    import tree_sitter_rust

    return tree_sitter_rust.language()


GRAMMAR = Grammar(
    load=_load,
    bodies=("source_file", "block", "declaration_list"),
    functions=("function_item",),
    named_functions=("function_item",),
    types=("type",),
    constants=("boolean_literal", "true", "false"),
    numbers=("integer_literal", "float_literal"),
    number_suffix="[iuf](?:8|16|32|64|size)",
    signed=("unary_expression",),
    strings=("string_literal", "raw_string_literal", "char_literal"),
    containers=("array_expression", "tuple_expression"),
    value_wrappers=("parenthesized_expression",),
)
