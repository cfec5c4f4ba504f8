"""How values are spelt: in Python's source, and in the stored record of a watched run.

A *watched* run records the operands of each assertion. The forms of a `Value` are listed in spike/model/values.py.
"""

import json

from spike.languages.watching.notation import Notation
from spike.languages.watching.scripts.watching import stored_or_hashed
from spike.model.values import COLLECTIONS, Value, from_json, kind_of


class PythonNotation(Notation):
    """Python's literals."""

    def escape(self, character: str) -> str:
        # Python would take a surrogate pair for two characters.
        return f"\\U{ord(character):08x}" if ord(character) > 0xFFFF else super().escape(character)

    def write_number_or_word(self, value: float | bool | None) -> str:
        return repr(value)

    def write_collection(self, kind: str, members: list[str]) -> str:
        listed = ", ".join(members)
        if kind == "set":
            return "{" + listed + "}" if listed else "set()"
        if kind == "tuple":
            return f"({listed},)" if len(members) == 1 else f"({listed})"
        return f"[{listed}]"


def stored_operand(encoded: str) -> str:
    """Respell an operand without the kinds of its collections, so that a tuple is like a list. A long one is hashed."""
    value = from_json(encoded)
    return stored_or_hashed(value, json.dumps(_without_kinds(value)))


def _without_kinds(value: Value) -> object:
    if not isinstance(value, tuple):
        return value
    kind = kind_of(value)
    if kind in COLLECTIONS:
        members = [_without_kinds(member) for member in value[1:]]
        return sorted(members, key=repr) if kind == "set" else members
    return value[1] if kind == "bytes" else {"object": value[1]}
