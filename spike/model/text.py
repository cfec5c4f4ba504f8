"""Making outside text safe and short enough to show."""

import re
from collections.abc import Collection

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def plain(text: str) -> str:
    """Drop terminal escapes, control and direction characters; show bytes that were not UTF-8 as `?`."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, "", re.sub(_ESCAPE_SEQUENCE, "", text)).encode(errors="replace").decode()


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def last_lines(output: bytes, count: int = 15) -> str:
    return "\n".join(plain(output[-8000:].decode(errors="replace")).strip().splitlines()[-count:])


def listing(items: Collection[str], most: int = 3, separator: str = ", ") -> str:
    shown = separator.join(list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def suggestion(word: str, choices: Collection[str]) -> str:
    """The tail of an error about an unknown word."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(choices)}."
