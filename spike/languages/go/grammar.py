"""Go's tree-sitter grammar."""

from spike.languages.syntax.grammar import Grammar


def _load(suffix: str) -> object:
    import tree_sitter_go

    return tree_sitter_go.language()


GRAMMAR = Grammar(
    load=_load,
    bodies=("source_file", "block", "statement_list"),
    functions=("function_declaration", "method_declaration", "func_literal"),
    named_functions=("function_declaration", "method_declaration"),
    types=("type",),
    constants=("true", "false", "nil"),
    numbers=("int_literal", "float_literal"),
    signed=("unary_expression",),
    strings=("interpreted_string_literal", "raw_string_literal", "rune_literal"),
    containers=("literal_value",),
    pairs=("keyed_element",),
    value_wrappers=("parenthesized_expression", "literal_element"),
)
