"""The run in which tests that must fail are added to the task's test."""

from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run


@frozen
class CanaryRuns(Runs):
    """The run of the task's test together with the canaries, which are added tests that must fail."""

    on_change: list[Run] = labelled("canary")
