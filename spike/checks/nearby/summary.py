"""How the change behaves on other inputs, as the key `behaviour` of a verdict gives it."""

from spike.model.frozen import frozen
from spike.model.text import capitalised, counted

# The kinds of example, in the order in which they are shown.
NOW_DIFFERS = "worked before, and now differs"
NOW_FAILS = "worked before, and now fails"
UNCHANGED = "unchanged, but looks like the bug"
NOW_ANSWERS = "failed before, and now answers"
KINDS = (NOW_DIFFERS, NOW_FAILS, UNCHANGED, NOW_ANSWERS)


@frozen
class Example:
    """An input that is worth a look, with what the base and the change give for it."""

    test: str
    input: str
    before: str
    after: str
    code: str = ""  # a test that shows it, and that passed when it was added to the end of the test's file
    kind: str = ""  # what it shows, such as "worked before, and now differs"; empty before version 6 of the rules


@frozen
class Behaviour:
    """How many other inputs were tried, and how many of them now give another result."""

    tried: int
    changed: int
    unsteady: int  # how many inputs gave different results in two runs on the change
    examples: list[Example]  # at most one of each kind, and none that only restates the fix
    not_tried: int = 0  # how many inputs there was no time for
    unreadable: int = 0  # how many gave results of which too little could be compared

    def said(self, has_a_red_test: bool) -> str:
        """Give the counts as a sentence, without its full stop. A red test's own input differs, and is not counted."""
        share = f"{self.changed or 'none'} of {counted(self.tried, 'nearby input')}"
        clause = f"{share} {'behave' if self.changed > 1 else 'behaves'} differently"
        sentence = f"Besides the test's own input, {clause}" if has_a_red_test else capitalised(clause)
        asides = []
        if self.unsteady:
            asides.append(f"{self.unsteady} gave unsteady results")
        if self.unreadable:
            asides.append(f"{self.unreadable} could not be compared in full")
        if self.not_tried:
            asides.append(f"there was no time for {self.not_tried} more")
        return f"{sentence} ({'; '.join(asides)})" if asides else sentence
