"""What became of each thing that a `spike suite` command considered."""

from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen


@frozen
class Candidate:
    """A commit, a row or a case, and what became of it. `--json` prints these."""

    source: str  # its name
    outcome: Literal["added", "known", "passed over"]
    reason: str
    case: str | None = None  # the id of the case that was added
    excerpt: str = field(default="", metadata={"key": None})  # of the output of what failed; it is not in the JSON
