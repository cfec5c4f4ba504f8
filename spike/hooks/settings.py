"""spike's hooks in an agent's JSON settings, beside whatever else the user keeps there.

The functions take a file's content, or None if there is no file. Content that they cannot edit raises ValueError.
The settings look like `{"hooks": {EVENT: [ENTRY, ...]}}`. An entry is one hook, `{"command": ...}`, or a group of
them, `{"hooks": [ENTRY, ...]}`.
"""

import json
import re
from typing import Any

from spike.hooks.agents.base import Json
from spike.hooks.command import is_hook_command

_INDENTED_KEY = re.compile(r'^([ \t]+)"', re.MULTILINE)
_DEFAULT_INDENT = 2
_BOM = "\ufeff"


def parsed(content: bytes | None) -> dict[str, Any]:
    """Read the settings. A file that is missing or blank holds none."""
    text = (content or b"").decode("utf-8-sig")
    if not text.strip():
        return {}
    document = json.loads(text, object_pairs_hook=_refusing_repeated_keys)
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    if not isinstance(document.get("hooks", {}), dict):
        raise ValueError('"hooks" is not an object')
    return document


def has_hooks(content: bytes | None) -> bool:
    """Tell whether any of spike's hooks is in the settings."""
    return _users_settings(parsed(content)) != parsed(content)


def with_hooks(content: bytes | None, spike_settings: Json) -> bytes | None:
    """Merge spike's settings into the user's, in place of any older hooks of spike's.

    Content that has them already is given back byte for byte.
    """
    document = parsed(content)
    wanted: dict[str, Any] = dict(spike_settings)
    hooks = dict(document.get("hooks", {}))
    for event, wanted_entries in wanted.pop("hooks").items():
        entries = hooks.get(event, [])
        if not isinstance(entries, list):
            raise ValueError(f'"hooks.{event}" is not a list')
        users_entries = _users_entries(entries)
        spike_entries = [entry for entry in entries if entry not in users_entries]
        if spike_entries != wanted_entries:
            hooks[event] = users_entries + wanted_entries

    missing_keys = {key: value for key, value in wanted.items() if key not in document}
    # The user's own top-level keys win over spike's, such as Cursor's "version".
    merged = missing_keys | document | {"hooks": hooks}
    if merged == document:
        return content
    return _written_like(content, merged)


def without_hooks(content: bytes | None) -> bytes | None:
    """Take spike's hooks out. Give None if nothing else was in the file, apart from the version of its format."""
    if not has_hooks(content):
        return content
    rest = _users_settings(parsed(content))
    if rest.keys() <= {"version"}:
        return None
    return _written_like(content, rest)


def _users_settings(document: dict[str, Any]) -> dict[str, Any]:
    """Copy the settings without spike's hooks, and without any list or object that only those hooks filled."""
    users_settings = dict(document)
    if not document.get("hooks"):
        return users_settings
    users_hooks = {}
    for event, entries in document["hooks"].items():
        if not isinstance(entries, list) or not entries:
            users_hooks[event] = entries
        elif users_entries := _users_entries(entries):
            users_hooks[event] = users_entries
    if users_hooks:
        users_settings["hooks"] = users_hooks
    else:
        del users_settings["hooks"]
    return users_settings


def _users_entries(entries: list[Any]) -> list[Any]:
    """List the entries that are not spike's. A hook of the user's stays even where it shares a group with spike's."""
    kept = []
    for entry in entries:
        if _is_group(entry):
            users_hooks = _users_entries(entry["hooks"])
            if users_hooks:
                kept.append(entry | {"hooks": users_hooks})
        elif not _is_spike_hook(entry):
            kept.append(entry)
    return kept


def _is_group(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("hooks"), list) and len(entry["hooks"]) > 0


def _is_spike_hook(entry: object) -> bool:
    return isinstance(entry, dict) and is_hook_command(str(entry.get("command")))


def _refusing_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. A key that appears twice is refused, since writing the file again would lose a value."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {json.dumps(key)} appears twice")
        table[key] = value
    return table


def _written_like(original: bytes | None, document: dict[str, Any]) -> bytes:
    """Write the settings as JSON, with the indentation, line ends and byte order mark of the original."""
    original_text = (original or b"").decode()
    first_key = _INDENTED_KEY.search(original_text)
    indent = first_key[1] if first_key else _DEFAULT_INDENT
    text = json.dumps(document, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"
    if "\r\n" in original_text:
        text = text.replace("\n", "\r\n")
    if original_text.startswith(_BOM):
        text = _BOM + text
    return text.encode(errors="backslashreplace")  # half a surrogate pair stays an escape
