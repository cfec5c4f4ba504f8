"""A spike's comment, filled in from one template for every tracker, and the marker by which it is found again."""

import json
import os
import re
from collections.abc import Mapping

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.masking import Masker, secrets_in
from spike.model.text import one_line, plain
from spike.publish.trackers.markup import Body, Dialect, Line, LineKind, Span
from spike.system.templates import render

# One to six words of letters and digits, joined by hyphens, as in `20260102-030405-ab12`.
_SPIKE_ID = r"[0-9A-Za-z]{1,40}(?:-[0-9A-Za-z]{1,40}){0,5}"
_PIN_ID = r"[0-9a-f]{64}"

# The widths to which each piece of users' text is cut, tried in turn until the comment fits. The last is a SHA-256's.
_WIDTHS = (4000, 2000, 1000, 500, 250, 125, 64)
_LINE_PREFIXES: dict[str, LineKind] = {"# ": "heading", "- ": "item", "> ": "block"}  # in a template
_SLOT = "\ue000"  # a private character, on both sides of the number that stands in for a piece of users' text
_ELLIPSIS = "..."


@frozen
class Marker:
    """The last line of a spike's comment or tag, by which it is found again."""

    spike: str  # the spike's id
    pin: str  # the SHA-256 of what `spike start` fixed before the work

    def __post_init__(self) -> None:
        if not re.fullmatch(_SPIKE_ID, self.spike):
            raise BadData("pin.json holds an id that spike never writes; ask for an intact copy.")

    def __str__(self) -> str:
        return f"spike {self.spike} pin {self.pin}"

    @classmethod
    def ending(cls, text: str) -> "Marker | None":
        """Read the marker with which a comment or a tag's message ends, if it has one."""
        last_line = text.rstrip().rpartition("\n")[2]
        last_line = last_line.removeprefix("<!-- ").removesuffix(" -->")
        match = re.fullmatch(rf"spike ({_SPIKE_ID}) pin ({_PIN_ID})", last_line)
        return cls(match[1], match[2]) if match else None


@frozen
class Message:
    """A template in `templates/tracker/`, and the values with which to fill it in."""

    template: str
    marker: Marker
    values: Mapping[str, object]

    def body(self, dialect: Dialect, limit: int) -> Body:
        """Write the comment in a tracker's markup, cutting users' text until it fits in `limit` characters.

        The characters are counted in the comment's JSON form, which is at least as long as any tracker would find it.
        """
        for width in _WIDTHS:
            body = dialect(self.lines(width))
            if len(json.dumps(body)) <= limit:
                break
        return body

    def lines(self, width: int = _WIDTHS[0]) -> list[Line]:
        """Fill the template in, with each piece of users' text cut to `width`, and end it with the marker."""
        users_text = _UsersText(width)
        filled = render(f"tracker/{self.template}.txt", quote=users_text.quote, block=users_text.block, **self.values)
        lines = [_read_line(row, users_text) for row in filled.splitlines() if row.strip()]
        lines.append(Line("marker", [Span(str(self.marker))]))
        return lines


class _UsersText:
    """The pieces of users' text in a message, with secrets masked.

    The template gets only a numbered slot for each piece, so that none can pass for the template's own markup.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._masker = Masker({}, secrets_in(os.environ))
        self._pieces: list[str] = []

    def quote(self, text: object, most_width: int = _WIDTHS[0]) -> str:
        """Give the slot for text within a line."""
        line = one_line(self._masker.text(str(text)), min(self._width, most_width))
        return self._slot_for(line) if line else ""

    def block(self, text: str) -> str:
        """Give the template's line for a block of output. Of a long one, the end is kept."""
        output = plain(self._masker.text(text)).strip("\n")
        if not output.strip():
            return ""
        if len(output) > self._width:
            kept_length = self._width - len(_ELLIPSIS)
            output = _ELLIPSIS + output[-kept_length:]
        return "> " + self._slot_for(output)

    def spans_of(self, text: str) -> list[Span]:
        """Split text of the filled template at its slots, and put the pieces in their places."""
        spans = []
        for index, part in enumerate(text.split(_SLOT)):
            if not part:
                continue
            is_slot = index % 2 == 1
            spans.append(Span(self._pieces[int(part)], quoted=True) if is_slot else Span(part))
        return spans

    def _slot_for(self, piece: str) -> str:
        number = len(self._pieces)
        self._pieces.append(piece)
        return f"{_SLOT}{number}{_SLOT}"


def _read_line(row: str, users_text: _UsersText) -> Line:
    for prefix, kind in _LINE_PREFIXES.items():
        if row.startswith(prefix):
            return Line(kind, users_text.spans_of(row.removeprefix(prefix).strip()))
    return Line("text", users_text.spans_of(row.strip()))
