"""Shared config files, of which only some sections are protected: `[tool.pytest]` in pyproject.toml, say."""

import json
import re
from collections.abc import MutableMapping
from typing import Any

Document = MutableMapping[str, Any]


def split(name: str, content: bytes | None, sections: list[str]) -> tuple[object, object]:
    """The protected part and the rest, in a form fit for comparing. A file that cannot be parsed is all rest."""
    try:
        text = (content or b"").decode("utf-8-sig")
        if not name.endswith((".toml", ".json")):
            inside, outside = _split_ini(text, sections)
            return inside.split(), outside.split()
        document = _parse(name, text)
    except (ValueError, RecursionError):
        return {}, content
    taken = {section: _take(document, section) for section in sections}
    return {section: value for section, value in taken.items() if value is not None}, document


def graft(name: str, pinned: bytes | None, judged: bytes | None, sections: list[str]) -> bytes | None:
    """The judged file with its protected sections as pinned."""
    (pinned_part, pinned_rest), (judged_part, judged_rest) = (split(name, c, sections) for c in (pinned, judged))
    if pinned_part == judged_part:
        return judged
    if pinned_rest == judged_rest:
        return pinned
    try:
        old, new = ((content or b"").decode("utf-8-sig") for content in (pinned, judged))
        if name.endswith(".json"):
            return json.dumps(_move(_parse(name, old), _parse(name, new), sections), indent=2).encode() + b"\n"
        if name.endswith(".toml"):
            import tomlkit

            return tomlkit.dumps(_move(_parse(name, old), _parse(name, new), sections)).encode()
        return f"{_split_ini(new, sections)[1]}\n{_split_ini(old, sections)[0]}".encode()
    except (ValueError, RecursionError):
        # A file that only some parsers take could smuggle a section past this one.
        return pinned


def _parse(name: str, text: str) -> Document:
    import tomllib

    document = tomllib.loads(text) if name.endswith(".toml") else json.loads(text or "{}")
    if not isinstance(document, dict):
        raise ValueError("not a table")
    return document


def _take(document: Document, dotted: str) -> Any:
    key, _, rest = dotted.partition(".")
    if not rest:
        return document.pop(key, None)
    inner = document.get(key)
    if not isinstance(inner, dict):
        return None
    value = _take(inner, rest)
    if not inner:
        del document[key]
    return value


def _move(source: Document, target: Document, sections: list[str]) -> Document:
    for section in sections:
        _take(target, section)
        value = _take(source, section)
        if value is not None:
            *parents, key = section.split(".")
            table = target
            for parent in parents:
                table = table.setdefault(parent, {})
                if not isinstance(table, dict):
                    raise ValueError("not a table")
            table[key] = value
    return target


def _split_ini(text: str, sections: list[str]) -> tuple[str, str]:
    inside: list[str] = []
    outside: list[str] = []
    current = outside
    for line in text.splitlines():
        if header := re.match(r"\[([^]]*)\]", line):
            current = inside if header[1].strip() in sections else outside
        current.append(line + "\n")
    return "".join(inside), "".join(outside)
