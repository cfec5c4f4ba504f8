"""Reading TOML as editors really save it."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from spike.model.errors import BadData


def read_text(path: Path) -> str:
    """UTF-8 with or without a BOM, or UTF-16 as PowerShell writes it."""
    content = path.read_bytes()
    try:
        return content.decode(
            "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadData(f"Line {line} of {path} is not UTF-8; save the file as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}; correct it.") from None
