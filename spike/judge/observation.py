"""What a check can come back with when it has no record to give.

A bundle is the folder that holds a verdict and its evidence.
"""

from spike.model.frozen import frozen


@frozen
class NotApplicable:
    """The check was turned off, or had nothing to look at. A bundle stores this by having no file for the check."""


@frozen
class Inconclusive:
    """The check applies, but could not get its evidence. A bundle stores `why` in the check's file."""

    why: str


NOT_APPLICABLE = NotApplicable()
