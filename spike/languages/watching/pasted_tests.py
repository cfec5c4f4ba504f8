"""A test that shows an example, and what it is written from.

An *example* is one of a test's assertions, as it ran with other inputs. A `Given` is one input of that test.
"""

from spike.model.frozen import frozen
from spike.model.traces import Given
from spike.model.values import Value


@frozen
class Occasion:
    """One run of an assertion with other inputs, and what it saw."""

    test: str  # as a trace names it
    assertion: str  # as `Seen` names it
    number: int  # tells this example from the others of its verdict
    earlier: list[Given]  # the test's own inputs before those below
    inputs: list[Given]  # its own latest inputs before the assertion
    varied: list[Given]  # those that took the place of some of its own
    usual_answer: Value  # what the assertion expects as it is written
    before: Value  # what it saw on the base
    after: Value  # what it saw on the change
    error: str | None = None  # the name of what the change raised instead
    held: bool = False  # the assertion still holds as it is written


@frozen
class PastedTest:
    """A test to be added to the end of a file."""

    file: str
    name: str  # as it is declared, without its groups
    original: str  # the name of the test that it is a copy of
    code: str
