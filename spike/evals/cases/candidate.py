"""What became of each thing that a `spike suite` command considered."""

from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen


@frozen
class Candidate:
    """A commit, a row or a case, and what became of it. `--json` prints these."""

    source: str  # the name of the commit, row or case
    outcome: Literal["added", "known", "passed over"]  # "known" means that the suite had it already
    reason: str  # why, or a remark on a case that was added
    case: str | None = None  # the id of the case that was added
    excerpt: str = field(default="", metadata={"key": None})  # some output of what failed; it is not in the JSON
