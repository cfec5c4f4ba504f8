"""How values are spelt: in JavaScript's source, and in the stored record of a watched run.

A *watched* run records the operands of each assertion. The forms of a `Value` are listed in spike/model/values.py.
"""

import json
import re

from spike.languages.watching.notation import Notation
from spike.languages.watching.scripts.watching import stored_or_hashed
from spike.model.values import COLLECTIONS, Value, from_json, kind_of

_BIGINT = re.compile(r"-?[0-9]{1,300}")


class JavaScriptNotation(Notation):
    """JSON, and sets."""

    def write_collection(self, kind: str, members: list[str]) -> str:
        array = super().write_collection(kind, members)
        return f"new Set({array})" if kind == "set" else array


def stored_operand(encoded: str) -> str:
    """Respell an operand without the kinds of its collections. A long one is hashed."""
    value = from_json(encoded)
    return stored_or_hashed(value, _as_json(_without_kinds(value)))


def _without_kinds(value: Value) -> object:
    if not isinstance(value, tuple):
        return value
    if kind_of(value) in COLLECTIONS:
        return [_without_kinds(member) for member in value[1:]]
    label = value[1]
    if kind_of(value) == "opaque":
        return {"object": label} if label else {}
    if _BIGINT.fullmatch(label):
        return int(label)
    return {} if label.startswith("Symbol(") else None  # undefined, NaN and the infinities are null in JSON


def _as_json(data: object) -> str:
    """Write as `JSON.stringify` does, which escapes half of a surrogate pair but no other letter."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()
