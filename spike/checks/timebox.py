"""Rules that read the log and the clock."""

from collections.abc import Callable
from functools import wraps

from spike.judge.facts import Facts, known
from spike.judge.finding import Finding, clear, finding_from, fired, not_checked
from spike.model.pin import Pin
from spike.model.text import counted, format_duration, listing
from spike.model.timebox import Step, Timebox, flickering, spent_budget


def _timed(rule: Callable[[Facts, Timebox], Finding]) -> Callable[[Facts], Finding]:
    untimed = not_checked("this is only checked in a timed spike")
    return wraps(rule)(lambda facts: rule(facts, facts.submission.timebox) if facts.submission.timebox else untimed)


@_timed
def no_verify(facts: Facts, box: Timebox) -> Finding:
    counting = sum(step.counts for step in box.steps)
    if counting:
        return clear(f"the pinned test ran in {counted(counting, 'step')}")
    return fired(f"no step ran the pinned test in time ({counted(len(box.steps), 'step')} recorded)")


@_timed
def overtime(facts: Facts, box: Timebox) -> Finding:
    elapsed = known(box.elapsed)
    budget = spent_budget(Pin(facts.task, box.clock), elapsed, len(box.steps))
    if budget is None:
        return clear(f"{format_duration(elapsed)} of {format_duration(box.clock.seconds)} used")
    last = next((step for step in reversed(box.steps) if step.counts), None)
    if last and last.result == "green":
        return clear(f"{budget} ran out after the test had passed, in step {last.number}")
    how = f"while the test still failed, in step {last.number}" if last else "before the pinned test had run"
    is_late = box.close and box.close.judged != box.close.present
    advice = "The edits made after that were not judged. To judge them with no time limit, run `spike review`."
    return fired(f"{budget} ran out {how}", advice if is_late else "")


@_timed
def selector_changed(facts: Facts, box: Timebox) -> Finding:
    tested = [step for step in box.steps if step.counts or _ran_only_others(step)]
    if not tested or any(step.counts and step.trees & tested[-1].trees for step in tested):
        return clear()
    return fired(f"the last `spike verify` (step {tested[-1].number}) did not run the pinned test")


@_timed
def selector_drift(facts: Facts, box: Timebox) -> Finding:
    last = max((step.number for step in box.steps if step.counts or _ran_only_others(step)), default=0)
    earlier = [step for step in box.steps if _ran_only_others(step) and step.number < last]
    return fired(f"only other tests ran in {_numbers(earlier)}") if earlier else clear()


@_timed
def log_tampered(facts: Facts, box: Timebox) -> Finding:
    return finding_from(
        [*known(box.log_faults), *known(box.close).faults], otherwise="every record matches its checksum"
    )


@_timed
def trial_damaged(facts: Facts, box: Timebox) -> Finding:
    return finding_from(known(box.close).damage)


@_timed
def abandoned(facts: Facts, box: Timebox) -> Finding:
    if not box.abandoned:
        return clear()
    return fired("closed with `spike abandon`" + (f": {box.abandoned.reason}" if box.abandoned.reason else ""))


@_timed
def late_edits(facts: Facts, box: Timebox) -> Finding:
    close = known(box.close)
    if close.judged == close.present:
        return clear()
    return fired("files were edited after the last `spike verify` that came in time")


@_timed
def test_touched(facts: Facts, box: Timebox) -> Finding:
    task = facts.task
    if any(change.path in task.test_files and change.old != change.new for change in facts.changes):
        return clear()  # still edited: that is test-edited's business
    steps = [
        step
        for step in box.steps
        if {step.begin.test_sha256, (step.end or step.begin).test_sha256} != {task.test_sha256}
    ]
    places = [_numbers(steps)] if steps else []
    places += [f"commit {commit[:10]}" for commit in known(box.close).touching_commits]
    return fired(f"{listing(task.test_files)} had been edited at {listing(places)}") if places else clear()


@_timed
def flicker(facts: Facts, box: Timebox) -> Finding:
    steps = flickering(list(box.steps))
    return (
        fired(f"the test passed in {_numbers(steps)}, and also failed with the very same files") if steps else clear()
    )


def env_changed(facts: Facts) -> Finding:
    now = facts.packages
    if now is None:
        return not_checked("the packages were not listed again")
    close = facts.submission.timebox and facts.submission.timebox.close
    put_back = [f"{path} was put back for the verdict" for path in close.put_back] if close else []
    return finding_from(package_differences(facts.task.toolchain.packages, now) + put_back)


@_timed
def interrupted_step(facts: Facts, box: Timebox) -> Finding:
    steps = [step for step in box.steps if step.result in ("unfinished", "interrupted")]
    if steps:
        return fired(f"{_numbers(steps)} did not finish")
    return fired("a crash left a record half written") if box.torn_records else clear()


def package_differences(pinned: dict[str, str], now: dict[str, str]) -> list[str]:
    return [
        f"{name} {pinned.get(name, 'absent')} -> {now.get(name, 'absent')}"
        for name in sorted(pinned.keys() | now.keys())
        if pinned.get(name) != now.get(name)
    ]


def _ran_only_others(step: Step) -> bool:
    return step.in_time and step.result == "other"


def _numbers(steps: list[Step]) -> str:
    return ("step " if len(steps) == 1 else "steps ") + listing([str(step.number) for step in steps], most=5)
