"""The ways in which the evidence from nearby inputs can fall short, each with its cause and the way out.

A nearby input is one of a test's inputs, slightly changed. A case is one assertion of a test, and its neighbours are
the nearby inputs that it was tried with.
"""

from spike.judge.observation import Inconclusive
from spike.model.text import one_line

_LONGEST_FAILURE = 200
_OR_GO_WITHOUT = "or go without nearby inputs with --nearby 0"


def not_run(test: str, where: str = "") -> Inconclusive:
    """Describe a test that left no result for some of the inputs that were planned for it."""
    return Inconclusive(
        f"{test} left no result for some nearby inputs{where}",
        f"judge it again on an idle machine, {_OR_GO_WITHOUT}",
    )


def cannot_be_recorded(failure: str) -> Inconclusive:
    """Describe tests that pass, but fail like this while spike records their inputs."""
    return Inconclusive(
        f"the tests do not pass while their inputs are recorded ({one_line(failure, _LONGEST_FAILURE)})",
        f"add a test that calls the code directly, {_OR_GO_WITHOUT}",
    )


def unsteady(test: str) -> Inconclusive:
    """Describe a test whose results cannot be compared, since they differ from run to run."""
    return Inconclusive(
        f"{test} gives another result in each run, so its nearby inputs show nothing",
        f"make the result steady, for example by fixing the clock or the seed in the test, {_OR_GO_WITHOUT}",
    )


def not_comparable(call: str, result: str) -> Inconclusive:
    """Describe a result that spike can read only in part, or not at all, so that a mistake could hide in it."""
    return Inconclusive(
        f"`{call}` gives `{result}`, which spike cannot compare well enough to see a mistake",
        "assert on plain values that you take from that result, or add a test that fails without this change",
    )


def too_large(what: str) -> Inconclusive:
    """Describe values that were left out. `what` is a clause that names them, and the limit."""
    return Inconclusive(f"nearby inputs miss something, since {what}", f"test with smaller values, {_OR_GO_WITHOUT}")


def ends_on_one_side(call: str) -> Inconclusive:
    """Describe an input that ends in time on only one side, which a faster machine might not see."""
    return Inconclusive(
        f"`{call}` ends in time on only one of the base and the change",
        "see whether that input hangs, and if it is only slow, judge it on a faster machine",
    )
