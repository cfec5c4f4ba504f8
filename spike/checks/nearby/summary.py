"""How the change behaves on other inputs, as the key `behaviour` of a verdict gives it."""

from spike.model.frozen import frozen
from spike.model.text import counted


@frozen
class Example:
    """An input for which the change answers otherwise than the base."""

    test: str
    input: str
    before: str
    after: str
    code: str = ""  # a test that shows it


@frozen
class Behaviour:
    """How many other inputs were tried, and how many of them now give another result."""

    tried: int
    changed: int
    unsteady: int  # how many inputs gave different results in two runs on the change
    examples: list[Example]
    not_tried: int = 0  # how many inputs there was no time for

    @property
    def said(self) -> str:
        """The counts as a sentence, without its full stop."""
        share = f"{self.changed or 'none'} of {counted(self.tried, 'nearby input')}"
        sentence = f"Besides the test's own input, {share} {'behave' if self.changed > 1 else 'behaves'} differently"
        asides = []
        if self.unsteady:
            asides.append(f"{self.unsteady} gave unsteady results")
        if self.not_tried:
            asides.append(f"there was no time for {self.not_tried} more")
        return f"{sentence} ({'; '.join(asides)})" if asides else sentence
