"""Rust's doctests live in production files, so a clean room cannot hold them as pinned."""

import re
from collections.abc import Iterator

from spike.model.changes import Change
from spike.model.frozen import frozen

_STILL_RUNS = r"(?:[\s,]|rust|should_panic|edition\d+)*"


@frozen
class _Example:
    line: int
    marks: str
    lines: list[str]


def changed_doctests(changes: list[Change]) -> list[str]:
    """Those that ran, and are nowhere to be found with the same marks and all their lines."""
    kept = [example for change in changes for example in _examples(change.new)]
    return [
        f"{change.path}:{old.line} a doctest was changed, removed or switched off"
        for change in changes
        for old in _examples(change.old)
        if not any(new.marks == old.marks and _holds_in_order(new.lines, old.lines) for new in kept)
    ]


def _examples(source: bytes | None) -> Iterator[_Example]:
    example = None
    for number, line in enumerate((source or b"").decode(errors="replace").splitlines(), 1):
        comment = re.match(r"\s*//[/!](\s*```+)?(.*)", line)
        if comment is None:
            example = None
        elif comment[1] and example is None:
            example = _Example(number, "".join(comment[2].replace("rust", "").replace(",", " ").split()), [])
        elif comment[1] and example:
            if re.fullmatch(_STILL_RUNS, example.marks):
                yield example
            example = None
        elif example and (statement := "".join(re.sub(r"(?:^|\s)//.*", "", comment[2]).split())):
            example.lines.append(statement)


def _holds_in_order(lines: list[str], wanted: list[str]) -> bool:
    remaining = iter(lines)
    return all(line in remaining for line in wanted)
