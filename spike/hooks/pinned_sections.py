"""The pre-tool hook's check of a config file, such as pyproject.toml, of which only some sections are pinned.

A pinned section, such as `[tool.pytest]`, is one that the verdict uses as it was at `spike start`.
"""

import json

from spike.hooks.agents.base import Edit
from spike.system.json_values import value_at


def changed_section(path: str, edit: Edit, sections: list[str]) -> str | None:
    """Name the first of these sections that the edit would change. An edit whose outcome cannot be told passes."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        old_text = file.read()
    new_text = "" if edit.removes else edit.applied_to(old_text)
    read_section = _json_section if path.endswith(".json") else _words_under_header
    try:
        for section in sections:
            if read_section(old_text, section) != read_section(new_text, section):
                return section
    except ValueError:
        return None
    return None


def _json_section(text: str, section: str) -> object:
    return value_at(json.loads(text or "{}"), *section.split("."))


def _words_under_header(text: str, section: str) -> object:
    """List the words of `[section]` and its subsections, without comments. A TOML parser is too slow to import."""
    words = []
    is_inside = False
    for line in text.splitlines():
        if _is_header(line):
            header = line.partition("]")[0].strip("[ \t")
            is_inside = header == section or header.startswith(section + ".")
        is_comment = line.lstrip().startswith(("#", ";"))
        if is_inside and not is_comment:
            words += line.split()
    return words


def _is_header(line: str) -> bool:
    """Tell a header, as in `[tool.ruff]`, from a line that begins with a list of strings, as in `["a", "b"],`."""
    return line.lstrip().startswith("[") and not line.lstrip("[ \t").startswith(("'", '"'))
