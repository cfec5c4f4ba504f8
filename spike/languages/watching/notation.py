"""Writing a value as source."""

import json

from spike.model.values import CONTAINERS, LEFT_OUT, Value, kind_of, pairs


class Notation:
    """A way to spell values. This one is like JSON, whose numbers and texts every language here can read."""

    def write(self, value: Value) -> str:
        """Write any value."""
        kind = kind_of(value)
        if kind == "text":
            return self.write_text(value)
        if not isinstance(value, tuple):
            return self.write_number_or_word(value)
        if kind == "bytes":
            return repr(value[1].encode("latin-1", "replace"))
        if kind == "opaque":
            return f"<{value[1]}>"
        if kind == "decimal":
            return f"Decimal({self.write_text(value[1])})"
        if kind not in CONTAINERS:
            return str(value[1])
        if kind == "object":
            return f"{value[1]}({', '.join(self._write_pair(f'{name}=', member) for name, member in pairs(value))})"
        if kind == "dict":
            items = ", ".join(self._write_pair(f"{self.write(key)}: ", member) for key, member in pairs(value))
            return "{" + items + "}"
        return self.write_collection(kind, [self.write(member) for member in value[1:]])

    def write_text(self, text: str) -> str:
        """Write a text in double quotes, with an escape for each character that cannot be printed."""
        quoted = json.dumps(text, ensure_ascii=False)
        if quoted.isprintable():
            return quoted
        return "".join(character if character.isprintable() else self.escape(character) for character in quoted)

    def escape(self, character: str) -> str:
        """Write one character as an escape. Beyond U+FFFF that is a surrogate pair."""
        return json.dumps(character).strip('"')

    def write_number_or_word(self, value: float | bool | None) -> str:
        """Write a number, a bool or None."""
        return json.dumps(value)

    def write_collection(self, kind: str, members: list[str]) -> str:
        """Write a list, a tuple or a set, whose members are written already."""
        return f"[{', '.join(members)}]"

    def _write_pair(self, label: str, member: Value) -> str:
        return self.write(member) if member == LEFT_OUT else label + self.write(member)
