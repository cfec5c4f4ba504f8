"""The name of the folder or file that is kept for a case or an agent."""

import re

from spike.model.pin import sha256

_SAFE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}"  # at most 80 characters, of which the first is no dot or hyphen
_KEPT_CHARACTERS = 60
_DIGEST_CHARACTERS = 8


def folder_name(name: str) -> str:
    """Turn any name into one safe part of a path or URL. A digest keeps the names that had to change apart."""
    if re.fullmatch(_SAFE_NAME, name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")
    return f"{readable[:_KEPT_CHARACTERS]}_{sha256(name.encode())[:_DIGEST_CHARACTERS]}"
