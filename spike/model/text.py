"""Text for people: outside text made safe and short, counts, durations, and code spans for Markdown."""

import re
from collections.abc import Collection

from spike.model.errors import Usage

_ESCAPE_SEQUENCE = r"""(?x) \x1b (?:
      \[ [0-?]* [ -/]* [@-~]                   # a colour or a move of the cursor: ESC [31m
    | \] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )    # a title or a link: ESC ]0;title BEL
)"""
# The control characters apart from tab and newline, and those that change the direction of writing.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_LINE_BREAK = "[\n\u2028\u2029]"
_RULER = r"([=_!-])\1{9,}"  # ten or more of the same character
_ELLIPSIS = "..."
_BYTES_FOR_LAST_LINES = 8000

_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)"
_DURATION = rf"(?:{_NUMBER}h)? *(?:{_NUMBER}m)? *(?:{_NUMBER}s)?"  # as in `1h 30m`; each part may be left out
_MINUTE = 60
_HOUR = 60 * _MINUTE
_YEAR = 366 * 24 * _HOUR
_SECONDS_SHOWN_WITH_DECIMALS = 10

_LONGEST_SPAN = 900  # characters
_SHORTEST_FENCE = 3  # backticks
_BAR_AFTER_A_BACKSLASH = r"(?<=\\)\|"


# Text from outside


def plain(text: str) -> str:
    """Drop terminal escapes, control and direction characters, and show bytes that were not UTF-8 as `?`."""
    if text.isprintable():
        return text
    text = re.sub(_ESCAPE_SEQUENCE, "", text)
    text = re.sub(_UNPRINTABLE, "", text)
    return text.encode(errors="replace").decode()


def unbroken(text: str) -> str:
    """Make the text plain and spell out each line break, so that no name can begin a line of its own."""
    return re.sub(_LINE_BREAK, r"\\n", plain(text))


def one_line(text: str, width: int = 200) -> str:
    """Join the text's lines into one plain line of at most `width` characters.

    The spaces within a line are kept, since they may be all that tells two strings apart.
    """
    parts = (part.strip() for part in plain(text).splitlines())
    line = " ".join(part for part in parts if part)
    if len(line) <= width:
        return line
    return line[: width - len(_ELLIPSIS)] + _ELLIPSIS


def single_spaced(text: str) -> str:
    """Put one space between the text's words, so that it can be compared however it was laid out."""
    return " ".join(plain(text).split())


def last_lines(output: bytes, count: int = 15) -> str:
    """Return the end of a program's output as plain text."""
    tail = plain(output[-_BYTES_FOR_LAST_LINES:].decode(errors="replace"))
    return "\n".join(tail.strip().splitlines()[-count:])


def with_short_rulers(output: str) -> str:
    """Shorten the lines of `=` and the like, which a runner draws for the full width of a terminal."""
    return re.sub(_RULER, r"\1\1\1", output)


# Wording


def listing(items: Collection[str], most: int = 3, separator: str = ", ") -> str:
    """Name the first few items and count the rest, as in `a, b, c and 2 more`."""
    shown = separator.join(list(items)[:most])
    if len(items) <= most:
        return shown
    return f"{shown} and {len(items) - most} more"


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, as in `1 test` or `1,200 tests`."""
    return f"{number:,} {agreeing(number, noun, noun + 's')}"


def agreeing(number: int, singular: str, plural: str) -> str:
    """Choose the form of a word that goes with a count, as in `agreeing(2, "gives", "give")`."""
    return singular if number == 1 else plural


def capitalised(clause: str) -> str:
    """Begin a clause with a capital. Unlike `str.capitalize`, this leaves the rest as it is."""
    return clause[:1].upper() + clause[1:]


def suggestion(word: str, choices: Collection[str]) -> str:
    """End an error about an unknown word: with the nearest choice, or else with all of them."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=1)
    if nearest:
        return f"did you mean {nearest[0]!r}?"
    return f"use one of {', '.join(choices)}."


# Durations


def parse_duration(text: str) -> float:
    """Read `45s`, `1h30m` or `1.5h` as seconds. A bare number is minutes."""
    written = text.strip().lower()
    if re.fullmatch(_NUMBER, written):
        written += "m"
    if match := re.fullmatch(_DURATION, written):
        hours, minutes, seconds = map(float, match.groups("0"))
        total = hours * _HOUR + minutes * _MINUTE + seconds
        if 0 < total <= _YEAR:
            return total
    raise Usage(f"{text!r} is not a duration; write it like 90m, 45s or 1h30m, above zero and within a year.")


def format_duration(seconds: float) -> str:
    """Write seconds in at most two units, as in `0.25s`, `45s`, `2m05s` or `1h30m`."""
    if seconds < _SECONDS_SHOWN_WITH_DECIMALS:
        return f"{round(max(seconds, 0), 2):.2g}s"
    hours, rest = divmod(round(seconds), _HOUR)
    minutes, whole_seconds = divmod(rest, _MINUTE)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m{whole_seconds:02}s" if whole_seconds else f"{minutes}m"
    return f"{whole_seconds}s"


# Markdown


def code(text: str, width: int = _LONGEST_SPAN) -> str:
    """Put the text into a Markdown code span, in which nothing is a mention, a link or markup."""
    return _code_span(one_line(text, width))


def cell(text: str) -> str:
    """Make code for a table, where a bar ends the cell even in a span unless it is escaped.

    Renderers disagree on an escaped bar that follows a backslash, so such a bar stands between two spans.
    """
    pieces = re.split(_BAR_AFTER_A_BACKSLASH, one_line(text, _LONGEST_SPAN))
    return "|".join(map(_code_span, pieces)).replace("|", "\\|")


def fenced(text: str, language: str = "text") -> str:
    """Put the text into a Markdown code block. It is indented, so that no line can be a tracker's `/command`."""
    text = plain(text)
    fence = "`" * max(_SHORTEST_FENCE, _longest_backticks(text) + 1)
    lines = [fence + language, *text.rstrip("\n").split("\n"), fence]
    return "\n".join(" " + line for line in lines)


def _code_span(line: str) -> str:
    """Wrap the line in more backticks than it has in a row, so that none of its own can end the span."""
    if not line:
        return ""
    ticks = "`" * (_longest_backticks(line) + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
