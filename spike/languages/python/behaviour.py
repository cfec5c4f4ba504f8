"""Whether an edit of a Python file can change what it does. Docstrings, annotations and unused imports cannot.

Both versions are reduced to their *meaning*, a text that is the same for code which Python compiles alike.
"""

from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.constants import evaluated, is_constant_statement, is_formatted, pieces_of
from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.meaning import Meaning, joined, meaning_of
from spike.languages.python.newer_syntax import LAZY_IMPORT
from spike.languages.python.parsing import (
    code_parts,
    decorators_of,
    is_for_type_checkers,
    last_name,
    parse_around_stumbles,
    positional_arguments,
    sole_expression,
    undecorated,
)
from spike.languages.syntax.trees import code, field_text, has_parent, text, walk

IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_MODULES_FOR_TYPES = ("typing", "typing_extensions", "__future__")
_CASTS = ("cast", "t.cast", "typing.cast")
# An identifier directly within one of these is being declared, or names something other than a variable.
_DECLARING = (
    "function_definition",
    "class_definition",
    "parameters",
    "lambda_parameters",
    "typed_parameter",
    "global_statement",
    "nonlocal_statement",
    "keyword_pattern",
    "splat_pattern",
)
_STARTING_WITH_A_LABEL = ("keyword_argument", "default_parameter", "typed_default_parameter")


class Import(NamedTuple):
    """One name that an import statement binds."""

    name: str
    module: str  # what stands after `from`; empty for a plain `import`
    imported: str  # what stands after `import`


def does_the_same(path: str, old: bytes, new: bytes) -> bool:
    """Tell whether two versions of a module have the same code at run time, and import alike what that code needs."""
    old_module = parse_around_stumbles(old)
    new_module = parse_around_stumbles(new)
    if old_module is None or new_module is None:
        return False
    before = _AtRunTime()
    after = _AtRunTime()
    if before.written(old_module) != after.written(new_module) or _lazy_imports(old) != _lazy_imports(new):
        return False

    differing = {entry.name for entry in before.imports ^ after.imports}
    if path.endswith("__init__.py"):
        return not differing  # a package's own imports are what it offers
    if differing & after.names:
        return False
    # A new import that nothing mentions must be there for its side effects.
    arrived = {entry.name for entry in after.imports - before.imports}
    return not arrived or arrived <= _names_anywhere_in(new_module)


def imports_of(statement: Node) -> list[Import]:
    """List the names that an import statement binds."""
    if any(part.type == "wildcard_import" for part in code_parts(statement)):
        return [Import("*", _module_of(statement), "*")]
    imports = []
    for entry in statement.children_by_field_name("name"):
        imported = code(entry.child_by_field_name("name") or entry)
        name = field_text(entry, "alias") or imported.partition(".")[0]
        imports.append(Import(name, _module_of(statement), imported))
    return imports


class _AtRunTime(Meaning):
    """The meaning of a module without docstrings, types and imports. It notes the imports, and the names in use."""

    def __init__(self) -> None:
        super().__init__()
        self.imports: set[Import] = set()
        self.names: set[str] = set()

    def of(self, node: Node) -> str:
        kind = node.type
        if kind in IMPORTS:
            self.imports.update(entry for entry in imports_of(node) if not _is_for_types(entry))
            return ""
        if _does_nothing(node):
            return ""
        if is_for_type_checkers(node):
            self._note_imports_for_type_checkers(node)
            return self.otherwise(node)
        if kind == "call" and (value := _value_of_a_cast(node)):
            return self.of(value)
        if kind == "typed_parameter":
            return self.of(code_parts(node)[0])
        if kind in ("else_clause", "finally_clause") and not self.statements(code_parts(node)[0]):
            return ""
        if kind == "class_definition":
            return super().of(node) + joined("fields", _fields_of(node))
        self.names.update(_names_used_by(node))
        return super().of(node)

    def children(self, node: Node) -> list[Node]:
        """Leave out an annotation, and the `:` or `->` before it."""
        children = super().children(node)
        annotation = node.child_by_field_name("type") or node.child_by_field_name("return_type")
        if annotation:
            index = children.index(annotation)
            del children[index - 1 : index + 1]
        return children

    def _note_imports_for_type_checkers(self, branch: Node) -> None:
        inside = _AtRunTime()
        for statement in code_parts(branch.child_by_field_name("consequence")):
            inside.written(statement)
        self.imports |= inside.imports


def _lazy_imports(source: bytes) -> list[list[bytes]]:
    """List the words of each lazy import, since the syntax tree shows it as a plain one."""
    return [match[0].partition(b"#")[0].split() for match in LAZY_IMPORT.finditer(source)]


def _module_of(statement: Node) -> str:
    if statement.type == "future_import_statement":
        return "__future__"
    return code(statement.child_by_field_name("module_name"))


def _is_for_types(entry: Import) -> bool:
    return (entry.module or entry.imported) in _MODULES_FOR_TYPES


def _does_nothing(node: Node) -> bool:
    """Tell whether this is a `pass`, a docstring, a declaration such as `a: int`, or an overload's signature."""
    if node.type == "expression_statement":
        assignment = _annotated_assignment(node)
        return not field_text(assignment, "right") if assignment else is_constant_statement(node)
    if node.type == "decorated_definition":
        function = undecorated(node)
        return text(function.child(0)) == "def" and "overload" in map(last_name, decorators_of(function))
    return node.type == "pass_statement"


def _annotated_assignment(statement: Node) -> Node | None:
    expression = sole_expression(statement)
    if expression and expression.type == "assignment" and expression.child_by_field_name("type"):
        return expression
    return None


def _value_of_a_cast(call: Node) -> Node | None:
    if field_text(call, "function") not in _CASTS:
        return None
    arguments = positional_arguments(call)
    return arguments[1] if len(arguments) == 2 else None


def _fields_of(definition: Node) -> list[str]:
    """List the annotated names of a class that has a base or a decorator, since they may be its fields."""
    if not (positional_arguments(definition) or decorators_of(definition)):
        return []
    assignments = map(_annotated_assignment, code_parts(definition.child_by_field_name("body")))
    return [meaning_of(code_parts(assignment)[0]) for assignment in assignments if assignment]


def _names_anywhere_in(module: Node) -> set[str]:
    """Collect the names that a module mentions, in its types and docstrings too."""
    names = set()
    for node in walk(module, lambda node: node.type not in IMPORTS):
        names.update(_names_used_by(node))
    return names


def _names_used_by(node: Node) -> list[str]:
    """List the name of a variable, or the text of a string, which may name one as in `__all__`."""
    if node.type == "identifier":
        return [text(node)] if _is_a_variable(node) else []
    if node.type not in GRAMMAR.strings:
        return []
    values = pieces_of(node) if is_formatted(node) else [evaluated(text(node))]
    return [value for value in values if isinstance(value, str)]


def _is_a_variable(identifier: Node) -> bool:
    owner = identifier.parent
    if owner is None:
        return False
    is_first = identifier.start_byte == owner.start_byte
    if owner.type == "dotted_name":  # outside imports, it is in a `case`, where a lone name only captures
        return is_first and (owner.named_child_count > 1 or has_parent(owner, "class_pattern"))
    if owner.type == "attribute":
        return is_first
    if owner.type in _STARTING_WITH_A_LABEL:
        return not is_first
    return owner.type not in _DECLARING
