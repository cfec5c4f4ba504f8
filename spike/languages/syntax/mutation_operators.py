"""What a mutant may do to each language. Node types are tree-sitter's."""

from spike.model.frozen import frozen

_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
_SUMS = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "+=": "-=", "-=": "+=", "|": "&", "&": "|"}
_C_LIKE = _BOUNDS | _SUMS | {"&&": "||", "||": "&&"}
_C_TRUTHS = {"true": "false", "false": "true"}


@frozen
class Operators:
    operations: tuple[str, ...]  # nodes whose operator is swapped
    swaps: dict[str, str]
    truths: dict[str, str]
    numbers: tuple[str, ...]
    negation: str  # of a condition, with {} for it
    statements: dict[str, str]  # a statement that may be left out -> what stands in its place
    spared: tuple[str, ...]  # nodes in which nothing is worth a test: types, messages, imports
    error_calls: str  # a pattern for calls that only word an error
    logging_calls: str  # the same for those that only log, if they stand alone
    nothing: str | None = None  # to return in place of a value
    conditions: tuple[str, ...] = ()


_ERRORS = r"(?:.*\.)?_*(?:[A-Z]\w*)?(?:Error|Exception|Warning)"
_LOGGING = (
    r"(?is:(?:.*\.)?_*(?:\w+_)?(?:s?log|logger|logging|console|warnings)"
    r"(?:\b.*\.(?:debug|info|warn|error|exception|critical|log|trace|print|fatal)\w*)?)"
)
PYTHON = Operators(
    operations=("comparison_operator", "binary_operator", "boolean_operator", "augmented_assignment"),
    swaps=_BOUNDS
    | _SUMS
    | {"//": "*", "and": "or", "or": "and", "in": "not in", "not in": "in", "is": "is not", "is not": "is"},
    truths={"True": "False", "False": "True"},
    numbers=("integer", "float"),
    negation="not ({})",
    statements={
        "expression_statement": "pass",
        "raise_statement": "pass",
        "break_statement": "continue",
        "continue_statement": "pass",
    },
    spared=(
        "type",
        "string",
        "decorator",
        "assert_statement",
        "raise_statement",
        "import_statement",
        "import_from_statement",
    ),
    error_calls=_ERRORS + "|TypeVar",
    logging_calls=_LOGGING + "|print|warn",
    nothing="None",
    conditions=("if_statement", "elif_clause", "while_statement"),
)
JAVASCRIPT = Operators(
    operations=("binary_expression", "augmented_assignment_expression", "update_expression"),
    swaps=_C_LIKE | {"===": "!==", "!==": "===", "??": "&&", "++": "--", "--": "++"},
    truths=_C_TRUTHS,
    numbers=("number",),
    negation="(!{})",
    statements={"expression_statement": ";", "throw_statement": ";"},
    spared=(
        *("type_annotation", "type_alias_declaration", "interface_declaration", "type_arguments", "decorator"),
        *("throw_statement", "import_statement", "template_string"),
    ),
    error_calls=_ERRORS,
    logging_calls=_LOGGING + "|debug|warn",
    nothing="undefined",
    conditions=("if_statement", "while_statement"),
)
GO = Operators(
    operations=("binary_expression", "assignment_statement"),
    swaps=_C_LIKE,
    truths=_C_TRUTHS,
    numbers=("int_literal", "float_literal"),
    negation="!({})",
    statements={"expression_statement": "", "inc_statement": "", "assignment_statement": ""},
    spared=("import_declaration", "type_declaration", "array_type"),
    error_calls=r"fmt\.Errorf|errors\.New|panic|make",
    logging_calls=_LOGGING + r"|fmt\.F?[Pp]rint\w*",
    conditions=("if_statement",),
)
RUST = Operators(
    operations=("binary_expression", "compound_assignment_expr"),
    swaps=_C_LIKE,
    truths=_C_TRUTHS,
    numbers=("integer_literal", "float_literal"),
    negation="!({})",
    statements={"expression_statement": ""},
    spared=("macro_invocation", "attribute_item", "use_declaration", "array_type", "type_arguments"),
    error_calls=r".*(?:\.expect|::with_capacity|\.reserve)",
    logging_calls="(?!)",
    conditions=("if_expression", "while_expression"),
)
BY_SUFFIX = {"py": PYTHON, "go": GO, "rs": RUST} | dict.fromkeys(
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), JAVASCRIPT
)
