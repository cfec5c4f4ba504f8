"""What the runs with marked branches saw: which of the tests' inputs take each added branch that gives a constant.

A mark reports that its branch was taken, and names it as `Branch.id` does. This is stored as a part of `nearby.json`.
"""

from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen

# value: one number or word is another. length: one list or line has a member more. copy: every case is the first.
TrialEdit = Literal["value", "length", "copy"]


@frozen
class Trial:
    """A run of a test with one edit to its inputs, to see whether it still takes its branches."""

    edit: TrialEdit
    piece: str  # the number or word that was replaced, if one was
    input: str  # the call, for people
    result: str  # what the change gives for it, for people
    passes: bool  # every assertion still held
    lost: list[str]  # the branches that it took less often than the test does as it is written


@frozen
class FollowedInput:
    """What a test gives the code between two assertions. It may hold several cases, as a text on stdin does."""

    test: str
    input: str  # the call, for people
    inputs: list[str]  # each value, as JSON
    answers: list[str]  # as JSON, what the assertions after it expect, if the change turned them green
    taken: dict[str, int]  # how often it takes each branch
    trials: list[Trial] = field(default_factory=list)
