"""Users' text inside Markdown. In a code span or fence nothing is a mention, a link or markup."""

import re

from spike.model.text import one_line, plain


def code(text: str, width: int = 900) -> str:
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
