"""The names of the parameters that a file's functions take, read alike in every language."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import CLASSES, FUNCTIONS, ancestors, field_text, parse, parts, text, walk
from spike.model.frozen import frozen

_CONSTRUCTORS = ("__init__", "constructor")
_RECEIVERS = ("self", "cls", "this")
_TAKES_THE_REST = re.compile(r"\*|\.\.\.|\w+ +\.\.\.")  # `*args`, a lone `*`, `...rest` or `rest ...int`
# Any other decorator may turn a function into something that takes other arguments, as a command does.
_KEEPS_THE_PARAMETERS = re.compile(r"@[\w.]*(?:staticmethod|classmethod|cache|override|contextmanager|deprecated)\b")


@frozen
class Signature:
    """How a function, or a class, is called."""

    name: str
    parameters: tuple[str, ...]  # those that take an argument by position; "" for one that cannot be named
    owner: str = ""  # the class or type whose method it is
    takes_its_object_first: bool = False  # so it has one argument more if it is called on its class


def signatures_in(path: str, source: bytes | None) -> Iterator[Signature]:
    """Yield the signature of each function of a file that has a name, and lies in no other function."""
    root = parse(path, source)
    nodes = walk(root, lambda node: node.type not in FUNCTIONS) if root else ()
    for function in (node for node in nodes if node.type in FUNCTIONS):
        name = _name_of(function)
        decorators = [text(node) for node in parts(function.parent) if node.type == "decorator"]
        if not name or any(decorator.endswith("overload") for decorator in decorators):
            continue
        parameters = _parameters_of(function) if all(map(_KEEPS_THE_PARAMETERS.match, decorators)) else []
        has_a_receiver = bool(parameters) and parameters[0] in _RECEIVERS
        own = tuple(parameters[1:] if has_a_receiver else parameters)
        owner = _owner_of(function)
        if name in _CONSTRUCTORS:
            yield Signature(owner, own)
        else:
            yield Signature(name, own, owner, takes_its_object_first=has_a_receiver and parameters[0] == "self")


def _name_of(function: Node) -> str:
    """Give a function's own name, or that of the variable, key or export which holds it."""
    holder = function.parent or function
    held_as = field_text(holder, "name") or field_text(holder, "key") or field_text(holder, "left")
    is_held = function in (holder.child_by_field_name("value"), holder.child_by_field_name("right"))
    return (held_as if is_held else "").rpartition(".")[2] or field_text(function, "name")


def _owner_of(function: Node) -> str:
    for owner in ancestors(function):
        if owner.type in CLASSES or owner.type == "impl_item":
            return field_text(owner, "name") or field_text(owner, "type")
    return field_text(function, "receiver")


def _parameters_of(function: Node) -> list[str]:
    listed = parts(function.child_by_field_name("parameters")) or function.children_by_field_name("parameter")
    names: list[str] = []
    for parameter in listed:
        if _TAKES_THE_REST.match(text(parameter)):
            break
        if text(parameter) == "/":  # those before it can only be given by position
            names = [name if name in _RECEIVERS else "" for name in names]
        elif several := parameter.children_by_field_name("name"):  # `a, b int`
            names += map(text, several)
        else:
            name = re.match(r"(?:&|mut |public |private |protected |readonly )*([\w$]*)", text(parameter))
            names.append(name[1] if name else "")
    return names
