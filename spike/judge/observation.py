"""What a check can come back with when it has no record to give.

A bundle is the folder that holds a verdict and its evidence.
"""

from spike.model.frozen import frozen


@frozen
class NotApplicable:
    """The check was turned off, or had nothing to look at. A bundle stores this by having no file for the check."""


@frozen
class Inconclusive:
    """A gap in the evidence: the check applies, but could not get all or some of what its rules need.

    A check returns one in place of its record, or keeps it in the record if only a part is missing.
    """

    why: str  # the cause, as a clause: "the tests do not pass in a sandbox"
    way_out: str = ""  # what the user can do about it, as a clause: "give --allow-host HOST for their database"


class CannotTell(Exception):
    """A check cannot make its runs fairly here. `gap` gives the cause and the way out."""

    def __init__(self, gap: Inconclusive) -> None:
        super().__init__(gap.why)
        self.gap = gap


NOT_APPLICABLE = NotApplicable()
