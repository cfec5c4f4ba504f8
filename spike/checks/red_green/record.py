"""The runs of the task's own test, which most other checks build on."""

from spike.judge.facts import Facts, once
from spike.judge.rule import Condition
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run, pinned_failure


@frozen
class RedGreenRuns(Runs):
    """Runs of the task's test on each side, and of the builds that they needed."""

    on_base: list[Run] = labelled("base")  # in the first, the assertions report what they compare, if they can
    builds: list[Run] = labelled("build", is_shell_command=True)  # the --build command, on the change
    on_change: list[Run] = labelled("pinned")  # one for each repeat


@once
def has_passed(facts: Facts) -> bool:
    """Tell whether the task's test passed on the change at least once."""
    return any(pinned_failure(facts.task, run) is None for run in RedGreenRuns.of(facts).on_change)


def has_built(facts: Facts) -> bool:
    """Tell whether the change was built, or needs no building."""
    return all(run.succeeded for run in RedGreenRuns.of(facts).builds)


# A review may find no test that goes from red to green. If the build failed, that is why, and must be reported.
WITH_A_RED_TEST = Condition(
    lambda facts: bool(facts.task.selectors) or not has_built(facts), "the change makes no failing test pass"
)
