"""The tree-sitter grammars of JavaScript and TypeScript, which name their nodes alike."""

from spike.languages.syntax.grammar import Grammar

TYPESCRIPT_SUFFIXES = (".ts", ".mts", ".cts", ".tsx")


def _load(suffix: str) -> object:
    if suffix in TYPESCRIPT_SUFFIXES:
        import tree_sitter_typescript

        if suffix == ".tsx":
            return tree_sitter_typescript.language_tsx()
        return tree_sitter_typescript.language_typescript()

    import tree_sitter_javascript

    return tree_sitter_javascript.language()


GRAMMAR = Grammar(
    load=_load,
    reads_unknown_languages=True,
    bodies=("program", "statement_block", "class_body", "module"),
    functions=("function_declaration", "function_expression", "arrow_function", "method_definition"),
    named_functions=("function_declaration", "method_definition"),
    classes=("class_declaration",),
    types=("type", "type_annotation"),
    constants=("true", "false", "null", "undefined"),
    numbers=("number",),
    number_suffix="n",
    signed=("unary_expression",),
    strings=("string", "template_string"),
    containers=("array", "object"),
    pairs=("pair",),
    bare_keys=("property_identifier",),
    value_wrappers=("parenthesized_expression",),
)
