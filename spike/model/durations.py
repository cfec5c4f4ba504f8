"""Durations as people write and read them."""

import re

from spike.model.errors import Usage

_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"
_LONGEST = 366 * 24 * 3600


def parse_duration(text: str) -> float:
    """Seconds in `45s`, `1h30m` or `1.5h`; a bare number is minutes."""
    written = text.strip().lower()
    if re.fullmatch(_NUMBER, written):
        written += "m"
    match = re.fullmatch(rf"(?:{_NUMBER}h)? *(?:{_NUMBER}m)? *(?:{_NUMBER}s)?", written)
    parts = match.groups("0") if match else ()
    seconds = sum(float(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=False))
    if not 0 < seconds <= _LONGEST:
        raise Usage(f"{text!r} is not a duration; write it like 90m, 45s or 1h30m, above zero and within a year.")
    return seconds


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{rest}s"
