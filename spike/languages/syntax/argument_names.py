"""Writing the arguments of a call by name, for people: `fee(100, True)` becomes `fee(total=100, express=True)`."""

import re
from collections.abc import Collection

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.signatures import Signature
from spike.languages.syntax.trees import field_text, parse, parts, text, walk

_CALLS = ("call", "call_expression", "new_expression")
_CALLED = re.compile(r"(?:(?P<receiver>[\w$]*)(?P<dot>\.|::))?(?P<name>[\w$]+)$")
# Texts, lists and dicts have such methods too, so a call of one may not be the project's.
_COMMON_METHODS = """
    add append count decode delete encode extend filter find format get has index insert join map open pop push put
    read remove replace set slice sort split strip update write
"""


def with_argument_names(path: str, source: str, signatures: Collection[Signature]) -> str:
    """Name the arguments of the calls in a line of code, where these signatures say how. `path` gives its language."""
    encoded = source.encode(errors="replace") + b";"
    root = parse(path, encoded)
    if root is None or root.has_error:
        return source
    edits: dict[tuple[int, int], str] = {}
    for call in (node for node in walk(root) if node.type in _CALLS):
        arguments = _unpacked(parts(call.child_by_field_name("arguments")), edits)
        for argument, name in _worth_naming(arguments, _parameters_for(call, signatures)):
            edits[argument.start_byte, argument.start_byte] = f"{name}="
    for (start, end), replacement in sorted(edits.items(), reverse=True):
        encoded = encoded[:start] + replacement.encode() + encoded[end:]
    return encoded.decode(errors="replace").removesuffix(";")


def _unpacked(arguments: list[Node], edits: dict[tuple[int, int], str]) -> list[Node]:
    """List the arguments that are given by position. A list that is only unpacked, as in `*[1, 2]`, loses its marks."""
    positional = []
    for argument in arguments:
        if argument.type in ("list_splat", "spread_element") and value_of(parts(argument)[0]):
            members = parts(parts(argument)[0]) if isinstance(value_of(parts(argument)[0]), tuple) else []
            if not members:
                break
            edits[argument.start_byte, members[0].start_byte] = ""
            edits[members[-1].end_byte, argument.end_byte] = ""
            positional += members
        elif "splat" in argument.type or argument.type in ("spread_element", "keyword_argument"):
            break
        else:
            positional.append(argument)
    return positional


def _parameters_for(call: Node, signatures: Collection[Signature]) -> tuple[str, ...]:
    """Find the parameters of what is called. There are none unless all that it could be agree."""
    called = _CALLED.search(field_text(call, "function") or field_text(call, "constructor"))
    if called is None:
        return ()
    candidates = [signature for signature in signatures if signature.name == called["name"]]
    if not called["dot"]:
        candidates = [signature for signature in candidates if not signature.owner]
    elif of_that_class := [signature for signature in candidates if signature.owner == called["receiver"] != ""]:
        method = of_that_class[0]
        return ("", *method.parameters) if method.takes_its_object_first else method.parameters
    elif called["name"] in _COMMON_METHODS.split():
        receiver = called["receiver"].replace("_", "").lower()
        candidates = [signature for signature in candidates if receiver and receiver in signature.owner.lower()]
    parameters = {signature.parameters for signature in candidates}
    return parameters.pop() if len(parameters) == 1 else ()


def _worth_naming(arguments: list[Node], parameters: tuple[str, ...]) -> list[tuple[Node, str]]:
    """Pair with their names the first literal and all arguments after it. A lone text explains itself."""
    if len(arguments) > len(parameters):
        return []
    named = list(zip(arguments, parameters, strict=False))
    unnamed = [index for index, (_, name) in enumerate(named) if not name]
    named = named[unnamed[-1] + 1 :] if unnamed else named
    if len(arguments) == 1 and named and (isinstance(value_of(arguments[0]), str) or len(parameters[0]) == 1):
        return []
    literals = [index for index, (argument, _) in enumerate(named) if _is_spelt_out(argument)]
    return named[literals[0] :] if literals else []


def _is_spelt_out(argument: Node) -> bool:
    """Tell whether an argument is a literal, or is made from literals alone, as `date(2024, 3, 7)` is."""
    if argument.type in _CALLS:
        given = parts(argument.child_by_field_name("arguments"))
        return bool(given) and all(value_of(part) is not None for part in given)
    return value_of(argument) is not None or text(argument).startswith(("[", "{"))
