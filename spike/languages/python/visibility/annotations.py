"""What a Python module says of types, in a form in which two spellings of one type are the same."""

import ast
import re
import warnings
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.parsing import code_parts, decorators_of, last_name, positional_arguments
from spike.languages.python.visibility.module import Module, statements_of_scope
from spike.languages.python.visibility.typing_constructs import annotated_assignment
from spike.languages.syntax.trees import ancestors, code, field_text, text

_TYPING = re.compile(r"^(?:typing|typing_extensions|collections\.abc|collections|builtins)\.")
_OLD_NAMES = {name: name.lower() for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type", "Deque")}
_OLD_NAMES |= {"DefaultDict": "defaultdict", "Text": "str", "AbstractSet": "Set"}
_KIND_OF_FIELD = re.compile(r"(?:[\w.]+\.)?(ClassVar|InitVar|KW_ONLY|Required|NotRequired)\b")
_MAKING_RECORDS = ("dataclass", "define", "frozen", "mutable", "s", "attrs", "NamedTuple", "runtime_checkable")


class Slot(NamedTuple):
    """What an annotation belongs to."""

    owner: str  # the function or class, such as `Order.total`; empty for a variable of the module
    name: str  # of the parameter or variable; `return` for a result, and `bases` for a base's type arguments


class Annotation(NamedTuple):
    """The type in one slot."""

    node: Node
    owner: Node | None  # the definition of the function or class
    meaning: str


@lru_cache(maxsize=64)
def annotations_in(module: Module) -> dict[Slot, list[Annotation]]:
    """List the annotations that exist at run time. A slot has several if a name is defined more than once."""
    found = defaultdict(list)
    for node, place in module.names.annotations:
        if place.within is not None and place.within not in module.declarations:
            continue  # it is in an overload
        owners = definitions_around(node)
        slot = Slot(dotted_name(owners), _slot_name(node))
        found[slot].append(Annotation(node, owners[-1] if owners else None, meaning_of_type(node, module)))
    return dict(found)


def definitions_around(node: Node) -> list[Node]:
    """List the functions and classes that hold a node, the outermost first."""
    return [outer for outer in ancestors(node) if outer.type in ("function_definition", "class_definition")][::-1]


def dotted_name(definitions: list[Node]) -> str:
    """Name the last of several nested definitions, as in `Order.total`."""
    return ".".join(field_text(definition, "name") for definition in definitions)


def meaning_of_type(node: Node, module: Module) -> str:
    """Write a type so that `t.Optional["List[int]"]` and `list[int] | None` are the same."""
    try:
        return _meaning(_parsed(text(node)), module)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return code(node)


def is_a_record(definition: Node) -> bool:
    """Tell whether a class gets its fields from its annotations, as a dataclass or a named tuple does."""
    makers = [*decorators_of(definition), *positional_arguments(definition)]
    return definition.type == "class_definition" and any(last_name(maker) in _MAKING_RECORDS for maker in makers)


def fields_of(definition: Node) -> list[tuple[str, str]]:
    """List a class's annotated names in order, each with a mark such as `ClassVar` if it has one."""
    fields = []
    for assignment in filter(None, map(annotated_assignment, statements_of_scope(definition))):
        mark = _KIND_OF_FIELD.match(field_text(assignment, "type").strip("\"'"))
        fields.append((field_text(assignment, "left"), mark[1] if mark else ""))
    return fields


def _slot_name(annotation: Node) -> str:
    holder = annotation.parent
    if holder is None or annotation.type == "subscript":
        return "bases"
    return "return" if holder.type == "function_definition" else text(code_parts(holder)[0])


def _parsed(source: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # about unknown escapes
        return ast.parse(f"({source}\n)", mode="eval").body


def _meaning(node: ast.expr, module: Module) -> str:
    return " | ".join(sorted(set(_choices(node, module))))


def _choices(node: ast.expr, module: Module) -> list[str]:
    """List the types of which a union consists. Any other type is its own list."""
    match node:
        case ast.Constant(value=str(quoted)):
            return _choices(_parsed(quoted), module)
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _choices(left, module) + _choices(right, module)
        case ast.Name() | ast.Attribute():
            qualified = module.qualified(ast.unparse(node))
            name = _TYPING.sub("", qualified)
            return [_OLD_NAMES.get(name, name) if qualified.startswith("typing") else name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [f"[{', '.join(_meaning(item, module) for item in items)}]"]
        case ast.Subscript(value=value, slice=inner):
            return _choices_of_a_generic(_meaning(value, module), inner, module)
    return [ast.unparse(node)]


def _choices_of_a_generic(name: str, inner: ast.expr, module: Module) -> list[str]:
    items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
    if name in ("Union", "Optional"):
        choices = [choice for item in items for choice in _choices(item, module)]
        return [*choices, "None"] if name == "Optional" else choices
    if name == "Literal":
        arguments = [ast.unparse(item) for item in items]
    elif name == "Annotated":
        arguments = [_meaning(items[0], module), *map(ast.unparse, items[1:])]
    else:
        arguments = [_meaning(item, module) for item in items]
    return [f"{name}[{', '.join(arguments)}]"]
