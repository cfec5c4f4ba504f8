"""Text for people: outside text made safe and short, counts, durations, and code spans for Markdown."""

import re
from collections.abc import Collection

from spike.model.errors import Usage

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"
_LONGEST = 366 * 24 * 3600


def plain(text: str) -> str:
    """Drop terminal escapes, control and direction characters; show bytes that were not UTF-8 as `?`."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, "", re.sub(_ESCAPE_SEQUENCE, "", text)).encode(errors="replace").decode()


def unbroken(text: str) -> str:
    """Plain, and with each line break spelt out, so that no name can begin a line of its own."""
    return re.sub("[\n\u2028\u2029]", r"\\n", plain(text))


def one_line(text: str, width: int = 200) -> str:
    return code_line(" ".join(plain(text).split()), width)


def code_line(source: str, width: int = 200) -> str:
    """Spaces within a line are kept, since they may stand in a string."""
    line = " ".join(map(str.strip, plain(source).splitlines()))
    return line if len(line) <= width else line[: width - 3] + "..."


def last_lines(output: bytes, count: int = 15) -> str:
    return "\n".join(plain(output[-8000:].decode(errors="replace")).strip().splitlines()[-count:])


def with_short_rulers(output: str) -> str:
    """A runner draws them for the full width of a terminal."""
    return re.sub(r"([=_!-])\1{9,}", r"\1\1\1", output)


def listing(items: Collection[str], most: int = 3, separator: str = ", ") -> str:
    shown = separator.join(list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def agreeing(number: int, singular: str, plural: str) -> str:
    """Choose the form of a word that goes with a count, as in `agreeing(2, "gives", "give")`."""
    return singular if number == 1 else plural


def suggestion(word: str, choices: Collection[str]) -> str:
    """The tail of an error about an unknown word."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(choices)}."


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
    if seconds < 10:
        return f"{round(max(seconds, 0), 2):.2g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{rest}s"


def code(text: str, width: int = 900) -> str:
    """In a Markdown code span or fence nothing is a mention, a link or markup."""
    line = one_line(text, width)
    if not line:
        return ""
    ticks, pad = "`" * (_longest_backticks(line) + 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def cell(text: str) -> str:
    """For a table, where a bar ends the cell even inside a code span, and renderers disagree on escaping it."""
    return code(text.replace("|", "\N{BROKEN BAR}"))


def fenced(text: str, language: str = "text") -> str:
    """Every line is indented along with the fence, so none can start with a tracker's `/command`."""
    fence = "`" * max(3, _longest_backticks(text := plain(text)) + 1)
    return "\n".join(" " + line for line in (fence + language, *text.rstrip("\n").split("\n"), fence))


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
