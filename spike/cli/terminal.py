"""Printing with rich. Users' text reaches it only through `text`, so that none is taken for markup."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from rich.console import Console
from rich.table import Table
from rich.text import Text

from spike.cli.plain import harmless_in_a_log, quoted, wrapped, write
from spike.model.text import plain, unbroken

NEW_LINE = Text("\n")

# The style of each word that names a state: of a verdict, a rule, a `spike verify`, a spike or an eval's trial.
_STYLES = {
    **dict.fromkeys(("ship", "green", "clear"), "green"),
    **dict.fromkeys(("kill", "red", "broken", "cut off", "stuck", "oscillating"), "red"),
    **dict.fromkeys(("warning", "other", "idle", "error", "expired", "interrupted", "unfinished"), "yellow"),
    **dict.fromkeys(("not-checked", "none"), "dim"),
}
_LABEL_WIDTH = 12  # columns
_NOTE_LABEL = "note: "


class _SafeStream:
    """A stream that fails neither on a character that it cannot encode, nor when its reader has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, content: str) -> None:
        write(harmless_in_a_log(content), self._stream)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def _console_on(stream: TextIO) -> Console:
    return Console(file=cast(TextIO, _SafeStream(stream)), markup=False, highlight=False, emoji=False)


out = _console_on(sys.stdout)
err = _console_on(sys.stderr)


def text(content: object, style: str = "") -> Text:
    """Make anything printable as one line, with no escape code of its own."""
    return Text(unbroken(str(content)), style)


def word(state: str) -> Text:
    """Colour a word that names a state, such as "kill"."""
    return text(state, _STYLES.get(state, ""))


def say(*parts: str | Text, console: Console = out) -> None:
    """Print the parts as one line. `NEW_LINE` among them begins another.

    The line is left for the terminal to wrap, so that paths and ids can be copied.
    """
    console.print(Text.assemble(*map(_as_text, parts)), soft_wrap=True)


def fields(rows: Iterable[tuple[str, str | Text]]) -> Text:
    """Lay out labels and their values, one to a line and with the values aligned."""
    lines = [Text.assemble((f"  {label:<{_LABEL_WIDTH}}", "dim"), _as_text(value)) for label, value in rows]
    return NEW_LINE.join(lines)


def table(*headings: str, wrapping: Iterable[str] = ()) -> Table:
    """Make an empty table without borders. Only the columns whose headings are in `wrapping` may wrap."""
    empty = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for heading in headings:
        empty.add_column(heading, no_wrap=heading not in wrapping, overflow="fold")
    return empty


def show(rows: Table, console: Console = out) -> None:
    """Print a table, without the trailing spaces that rich pads it with."""
    for segments in console.render_lines(rows, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def show_indented(line: Text, indent: int = 2) -> None:
    """Print an indented line. On a terminal it wraps between words; in a log it stays one line, for grep."""
    parts = line.wrap(out, out.width - indent) if out.is_terminal else [line]
    for part in parts:
        part.rstrip()
        say(" " * indent, part)


def show_excerpt(output: str) -> None:
    """Quote another program's output on stderr."""
    say(Text(quoted(plain(output)).rstrip(), "dim"), console=err)


def show_notes(notes: Iterable[str]) -> None:
    """Print notes for the user on stderr, where they do not disturb `--json`."""
    for note in notes:
        say(text(_NOTE_LABEL, "yellow"), Text(wrapped(unbroken(note), len(_NOTE_LABEL))), console=err)


def short_path(path: Path) -> str:
    """Write a path from the current folder if it lies under it, and else in full."""
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(path)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that reports each stage of the work: with a spinner on a terminal, and elsewhere in a line.

    The stage "" stops the spinner until the next one.
    """
    if not err.is_terminal or err.is_dumb_terminal:
        yield _logger_of_stages()
        return
    spinner = err.status("")

    def spin(stage: str) -> None:
        if stage:
            spinner.update(text(stage))
            spinner.start()
        else:
            spinner.stop()

    try:
        yield spin
    finally:
        spinner.stop()


def _logger_of_stages() -> Callable[[str], None]:
    logged = set()

    def log(stage: str) -> None:
        name = stage.partition(",")[0]  # what follows a comma is a count, which would fill a log
        if name and name not in logged:
            logged.add(name)
            say(f"... {name}", console=err)

    return log


def _as_text(part: str | Text) -> Text:
    return part if isinstance(part, Text) else text(part)
