"""Whether the work kept to its clock and its loop. These rules read the log of `spike verify`, and run nothing.

A step is one `spike verify`. The pin is what `spike start` fixed before the work, and the pinned test is the one that
must come to pass. A step *counts* if it ran that test and ended in time. A tree is a snapshot of the files.
"""

from spike.judge.check import Check
from spike.judge.facts import Facts, known
from spike.judge.finding import Finding, clear, finding_from, fired, not_checked
from spike.judge.rule import IN_A_TIMED_SPIKE, rule
from spike.model.advice import review_advice
from spike.model.pin import Pin
from spike.model.text import agreeing, counted, format_duration, listing
from spike.model.timebox import Step, Timebox, flickering, spent_budget


@rule(
    "no-verify",
    effect="kill",
    rank=60,
    holds="The test was run during the work",
    fault="the test was never run during the work",
    advice="Run `spike verify` before the deadline.",
    applies=IN_A_TIMED_SPIKE,
)
def no_verify(facts: Facts) -> Finding:
    """Fire if no step of the work ran the task's test."""
    steps = _timebox(facts).steps
    counting = sum(step.counts for step in steps)
    if counting:
        return clear(f"the pinned test ran in {counted(counting, 'step')}")
    return fired(f"no step ran the pinned test in time ({counted(len(steps), 'step')} recorded)")


@rule(
    "overtime",
    effect="kill",
    rank=70,
    holds="The time did not run out before the test passed",
    fault="the time ran out",
    advice="Start a new spike, with a smaller hypothesis or more --time.",
    applies=IN_A_TIMED_SPIKE,
)
def overtime(facts: Facts) -> Finding:
    """Fire if the time ran out before the test passed."""
    timebox = _timebox(facts)
    elapsed = known(timebox.elapsed)
    budget = spent_budget(Pin(facts.task, timebox.clock), elapsed, len(timebox.steps))
    if budget is None:
        return clear(f"{format_duration(elapsed)} of {format_duration(timebox.clock.seconds)} used")

    counting = [step for step in timebox.steps if step.counts]
    if not counting:
        when = "before the pinned test had run"
    elif counting[-1].result == "green":
        return clear(f"{budget} ran out after the test had passed, in step {counting[-1].number}")
    else:
        when = f"while the test still failed, in step {counting[-1].number}"

    if timebox.close and timebox.close.judged != timebox.close.present:
        advice = f"The edits made after that were not judged. {review_advice(facts.task)}"
        return fired(f"{budget} ran out {when}", advice)
    return fired(f"{budget} ran out {when}")


@rule(
    "selector-changed",
    effect="waivable",
    rank=80,
    holds="The last `spike verify` did not leave the test out",
    fault="the last `spike verify` left the test out",
    advice="Run `spike verify` with no command after your last edit.",
    applies=IN_A_TIMED_SPIKE,
    since=6,
)
def selector_changed(facts: Facts) -> Finding:
    """Fire if the pinned test never ran on the files that the last step tested."""
    steps = _steps_for_tests(facts)
    if not steps or steps[-1].result == "broken":  # it asked for the pinned test, which the code kept from running
        return clear()
    last = steps[-1]
    if any(step.counts and step.trees & last.trees for step in steps):
        return clear()
    return fired(f"the last `spike verify` (step {last.number}) did not run the pinned test")


@rule(
    "log-tampered",
    effect="kill",
    rank=270,
    holds="The log is intact",
    fault="the log or the pin was altered",
    advice="Start a new spike, and leave .spike/ and the clock alone.",
    applies=IN_A_TIMED_SPIKE,
)
def log_tampered(facts: Facts) -> Finding:
    """Fire if the log or the pin was altered."""
    timebox = _timebox(facts)
    faults = [*known(timebox.log_faults), *known(timebox.close).faults]
    return finding_from(faults, otherwise="every record matches its checksum")


@rule(
    "trial-damaged",
    effect="kill",
    rank=280,
    holds="No agent damaged the environment",
    fault="the agent damaged its environment",
    advice="Change the project, and leave the environment and spike's processes alone.",
    applies=IN_A_TIMED_SPIKE,
    since=2,
)
def trial_damaged(facts: Facts) -> Finding:
    """Fire if an eval's agent damaged its environment."""
    return finding_from(known(_timebox(facts).close).damage)


@rule(
    "abandoned",
    effect="kill",
    rank=290,
    holds="The spike was not abandoned",
    fault="the spike was abandoned",
    advice="Start a new spike if you want to go on.",
    applies=IN_A_TIMED_SPIKE,
)
def abandoned(facts: Facts) -> Finding:
    """Fire if the spike was abandoned."""
    event = _timebox(facts).abandoned
    if event is None:
        return clear()
    return fired(f"closed with `spike abandon`: {event.reason}" if event.reason else "closed with `spike abandon`")


@rule(
    "late-edits",
    effect="warning",
    rank=300,
    holds="All edits were judged",
    fault="later edits were not judged",
    advice="Start a new spike to have the later edits judged.",
    applies=IN_A_TIMED_SPIKE,
)
def late_edits(facts: Facts) -> Finding:
    """Fire if files were edited after the tree that is judged."""
    close = known(_timebox(facts).close)
    if close.judged == close.present:
        return clear()
    return fired("files were edited after the last `spike verify` that came in time")


@rule(
    "test-touched",
    effect="warning",
    rank=310,
    holds="The test was not edited and then put back",
    fault="the test was edited, then put back",
    advice="Read those steps to see why the test was edited.",
    applies=IN_A_TIMED_SPIKE,
)
def test_touched(facts: Facts) -> Finding:
    """Fire if a step saw the test edited, although it was put back later."""
    task = facts.task
    timebox = _timebox(facts)
    if any(change.path in task.test_files and change.old != change.new for change in facts.changes):
        return clear()  # it is still edited, which `test-edited` reports

    steps = [step for step in timebox.steps if _saw_the_test_edited(step, task.test_sha256)]
    places = [_named(steps)] if steps else []
    places += [f"commit {commit[:10]}" for commit in known(timebox.close).touching_commits]
    return fired(f"{listing(task.test_files)} had been edited at {listing(places)}") if places else clear()


@rule(
    "flicker",
    effect="warning",
    rank=400,
    holds="No step passed or failed by chance",
    fault="the test both passed and failed with the same files",
    advice="Look for chance or outside state in the test.",
    applies=IN_A_TIMED_SPIKE,
)
def flicker(facts: Facts) -> Finding:
    """Fire if the test both passed and failed in steps with the same files."""
    steps = flickering(list(_timebox(facts).steps))
    if not steps:
        return clear()
    return fired(f"the test passed in {_named(steps)}, and also failed with the very same files")


@rule(
    "env-changed",
    effect="warning",
    rank=410,
    holds="The installed packages did not change",
    fault="the installed packages changed",
    advice="Declare any new dependency in the project's files.",
)
def env_changed(facts: Facts) -> Finding:
    """Fire if the installed packages changed during the work."""
    if facts.packages is None:
        return not_checked("the packages were not listed again")
    signs = package_differences(facts.task.toolchain.packages, facts.packages)
    timebox = facts.submission.timebox
    if timebox and timebox.close:
        signs += [f"{path} was put back for the verdict" for path in timebox.close.put_back]
    return finding_from(signs)


@rule(
    "interrupted-step",
    effect="warning",
    rank=420,
    holds="No step was interrupted",
    fault="a step did not finish",
    advice="Nothing to do: that step does not count.",
    applies=IN_A_TIMED_SPIKE,
)
def interrupted_step(facts: Facts) -> Finding:
    """Fire if a step began and never finished."""
    timebox = _timebox(facts)
    steps = [step for step in timebox.steps if step.result in ("unfinished", "interrupted")]
    if steps:
        return fired(f"{_named(steps)} did not finish")
    return fired("a crash left a record half written") if timebox.torn_records else clear()


def package_differences(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Compare two lists of installed packages, as in `pytest 8.1 -> 8.2`."""
    return [
        f"{name} {before.get(name, 'absent')} -> {now.get(name, 'absent')}"
        for name in sorted(before.keys() | now.keys())
        if before.get(name) != now.get(name)
    ]


def _timebox(facts: Facts) -> Timebox:
    return known(facts.submission.timebox)


def _steps_for_tests(facts: Facts) -> list[Step]:
    return [
        step for step in _timebox(facts).steps if step.counts or (step.in_time and step.result in ("other", "broken"))
    ]


def _saw_the_test_edited(step: Step, pinned_digest: str) -> bool:
    """Tell whether the test's file differed from the pinned one when the step began or when it ended."""
    return step.begin.test_sha256 != pinned_digest or (step.end is not None and step.end.test_sha256 != pinned_digest)


def _named(steps: list[Step]) -> str:
    """Name some steps, as in "steps 2, 3"."""
    numbers = [str(step.number) for step in steps]
    return f"{agreeing(len(steps), 'step', 'steps')} {listing(numbers, most=5)}"


class TimeboxCheck(Check[None]):
    """Holds the rules that need only the log."""

    name = "timebox"
    rules = (
        no_verify,
        overtime,
        selector_changed,
        log_tampered,
        trial_damaged,
        abandoned,
        late_edits,
        test_touched,
        flicker,
        env_changed,
        interrupted_step,
    )


CHECK = TimeboxCheck()
