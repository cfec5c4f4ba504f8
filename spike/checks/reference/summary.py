"""How the change differs from a right solution, as the key `reference` of a verdict gives it."""

from spike.model.frozen import frozen
from spike.model.text import counted

# What a difference means, going by which of the two the base agrees with. The most telling comes first.
BREAKS = "breaks what worked"
LEAVES_UNFIXED = "leaves unfixed"
ALL_DIFFER = "all three differ"
MEANINGS = (BREAKS, LEAVES_UNFIXED, ALL_DIFFER)


@frozen
class Difference:
    """An input, with what the reference (a solution known to be right), the change and the base gave for it."""

    test: str
    input: str
    reference: str
    change: str
    base: str
    meaning: str  # "breaks what worked", "leaves unfixed" or "all three differ"


@frozen
class ReferenceSummary:
    """On how many inputs the change and the reference were compared, and where they differ."""

    tried: int
    differs: int
    examples: list[Difference]

    @property
    def said(self) -> str:
        """The counts as a sentence, without its full stop."""
        if not self.tried:
            return "The change and the reference could be compared on no input"
        return f"The change differs from the reference on {self.differs or 'none'} of {counted(self.tried, 'input')}"
