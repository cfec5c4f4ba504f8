"""Shared config files, of which only some sections are protected: `[tool.pytest]` in pyproject.toml, say.

A change is judged with the protected sections as they were pinned, which is to say as they were before it.

A file is TOML or JSON if its name says so, and otherwise INI. In the first two, a section is a dotted path of keys.
"""

import json
import re
from collections.abc import MutableMapping
from typing import Any, NamedTuple

Document = MutableMapping[str, Any]

_INI_HEADER = r"\[([^]]*)\]"


class Parts(NamedTuple):
    """A file's content inside some sections and outside them, each in a form that is fit only for comparing."""

    inside: object
    outside: object


def split(name: str, content: bytes | None, sections: list[str]) -> Parts:
    """Split a file into these sections and the rest. A file that cannot be parsed is all rest."""
    try:
        text = _decoded(content)
        if _is_ini(name):
            inside, outside = _split_ini(text, sections)
            return Parts(inside.split(), outside.split())
        document = _parse(name, text)
    except (ValueError, RecursionError):
        return Parts({}, content)
    taken = {}
    for section in sections:
        value = _pop_section(document, section)
        if value is not None:
            taken[section] = value
    return Parts(taken, document)


def graft(name: str, pinned: bytes | None, judged: bytes | None, sections: list[str]) -> bytes | None:
    """Give the judged file with these sections as the pinned file has them. None stands for no file."""
    pinned_parts = split(name, pinned, sections)
    judged_parts = split(name, judged, sections)
    if pinned_parts.inside == judged_parts.inside:
        return judged
    if pinned_parts.outside == judged_parts.outside:
        return pinned
    try:
        return _merged(name, _decoded(pinned), _decoded(judged), sections).encode()
    except (ValueError, RecursionError):
        # A file that only some parsers take could smuggle a section past this one.
        return pinned


def _merged(name: str, pinned: str, judged: str, sections: list[str]) -> str:
    if _is_ini(name):
        _, judged_outside = _split_ini(judged, sections)
        pinned_inside, _ = _split_ini(pinned, sections)
        return f"{judged_outside}\n{pinned_inside}"
    source = _parse(name, pinned)
    target = _parse(name, judged)
    for section in sections:
        _pop_section(target, section)
        value = _pop_section(source, section)
        if value is not None:
            _set_section(target, section, value)
    if name.endswith(".json"):
        return json.dumps(target, indent=2) + "\n"
    import tomlkit

    return tomlkit.dumps(target)


def _is_ini(name: str) -> bool:
    return not name.endswith((".toml", ".json"))


def _decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig")


def _parse(name: str, text: str) -> Document:
    import tomllib

    document = tomllib.loads(text) if name.endswith(".toml") else json.loads(text or "{}")
    if not isinstance(document, dict):
        raise ValueError("not a table")
    return document


def _pop_section(document: Document, section: str) -> Any:
    """Remove a section, and any table above it that is then empty. Returns its value, or None if it is not there."""
    key, _, inner_section = section.partition(".")
    if not inner_section:
        return document.pop(key, None)
    table = document.get(key)
    if not isinstance(table, dict):
        return None
    value = _pop_section(table, inner_section)
    if not table:
        del document[key]
    return value


def _set_section(document: Document, section: str, value: Any) -> None:
    """Set a section, and make the tables above it."""
    *parents, key = section.split(".")
    table = document
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise ValueError("not a table")
    table[key] = value


def _split_ini(text: str, sections: list[str]) -> tuple[str, str]:
    """Give the text inside these sections, with their headers, and the text outside them."""
    inside: list[str] = []
    outside: list[str] = []
    current = outside
    for line in text.splitlines():
        if header := re.match(_INI_HEADER, line):
            current = inside if header[1].strip() in sections else outside
        current.append(line + "\n")
    return "".join(inside), "".join(outside)
