"""Finding the Rust doctests that a change has weakened.

Other tests are put back as they were before the change. Doctests live in production files, so they cannot be.
"""

import re
from collections.abc import Iterator

from spike.model.changes import Change
from spike.model.frozen import frozen

# A line of `///` or `//!` documentation, which may open or close an example.
_DOC_COMMENT = re.compile(r"\s*//[/!](?P<fence>\s*```+)?(?P<rest>.*)")
_TRAILING_COMMENT = re.compile(r"(?:^|\s)//.*")
# The marks with which an example is still run. `ignore`, `no_run` and `text` are not among them.
_STILL_RUNS = re.compile(r"(?:[\s,]|rust|should_panic|edition\d+)*")


@frozen
class _Example:
    """One block of code in a doc comment."""

    line: int
    marks: str  # what follows the opening fence
    statements: list[str]  # its lines, without comments and white space


def lost_doctests(changes: list[Change]) -> list[str]:
    """Describe each example that ran, and that is in none of the new files with the same marks and all its lines."""
    new_examples: list[_Example] = []
    for change in changes:
        new_examples += _examples_that_run(change.new)

    descriptions = []
    for change in changes:
        for old in _examples_that_run(change.old):
            if not any(_keeps(new, old) for new in new_examples):
                descriptions.append(f"{change.path}:{old.line} a doctest was changed, removed or switched off")
    return descriptions


def _examples_that_run(source: bytes | None) -> Iterator[_Example]:
    open_example = None
    for number, line in enumerate((source or b"").decode(errors="replace").splitlines(), 1):
        comment = _DOC_COMMENT.match(line)
        if comment is None:
            open_example = None
        elif open_example is None:
            if comment["fence"]:
                marks = _without_spaces(comment["rest"].replace("rust", "").replace(",", " "))
                open_example = _Example(number, marks, [])
        elif comment["fence"]:
            if _STILL_RUNS.fullmatch(open_example.marks):
                yield open_example
            open_example = None
        elif statement := _without_spaces(_TRAILING_COMMENT.sub("", comment["rest"])):
            open_example.statements.append(statement)


def _keeps(new: _Example, old: _Example) -> bool:
    """Tell whether `new` has the marks of `old`, and all its statements in their order."""
    remaining = iter(new.statements)  # each `in` uses it up as far as the statement that it finds
    return new.marks == old.marks and all(statement in remaining for statement in old.statements)


def _without_spaces(text: str) -> str:
    return "".join(text.split())
