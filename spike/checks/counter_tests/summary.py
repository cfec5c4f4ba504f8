"""What the counter-tests showed, as the key `counter_tests` of a verdict gives it."""

from typing import Literal

from spike.model.frozen import frozen

Meaning = Literal["broke", "unfixed"]


@frozen
class FailingCounterTest:
    """A counter-test that fails steadily on the change."""

    test: str
    meaning: Meaning  # `broke` if the base passes the test, and `unfixed` if the base fails it too
    message: str  # how it fails
    code: str  # its file, cut down to this one test, just as it was run
    reason: str  # why every right fix must pass it, in its author's words
    passes_on_reference: bool


@frozen
class CounterTestSummary:
    """How many counter-tests the change passed, how many told nothing, and those that it fails."""

    passed: int
    dropped: int
    failing: list[FailingCounterTest]  # the proven ones first, and then what broke before what is unfixed
    cost_usd: float | None = None  # as the challenger reported it
