"""`expected_values.json`: what came of changing the values that the task's tests expect."""

from spike.model.frozen import frozen


@frozen
class ChangedValue:
    """One expected value, and how its test ended on the change while it expected another."""

    place: str  # FILE:LINE of the assertion
    old: str  # as the test spells it
    new: str
    still_passes: bool


@frozen
class ExpectedValues:
    """Each value that was changed."""

    changed: list[ChangedValue]
