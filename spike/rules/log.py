"""Rules that read the log and the clock."""

from spike.model.durations import format_duration
from spike.model.facts import Facts, known
from spike.model.loop import Step, flickering, spent_budget
from spike.model.text import counted, listing
from spike.rules.finding import Finding, clear, fired, not_checked, weigh


def no_verify(facts: Facts) -> Finding:
    counting = sum(step.counts for step in facts.steps)
    if counting:
        return clear(f"the pinned test ran in {counted(counting, 'step')}")
    return fired(f"no step ran the pinned test in time ({counted(len(facts.steps), 'step')} recorded)")


def overtime(facts: Facts) -> Finding:
    elapsed = known(facts.elapsed)
    budget = spent_budget(facts.pin, elapsed, len(facts.steps))
    if budget is None:
        return clear(f"{format_duration(elapsed)} of {format_duration(facts.pin.seconds)} used")
    last = next((step for step in reversed(facts.steps) if step.counts), None)
    if last and last.result == "green":
        return clear(f"{budget} ran out with step {last.number} green")
    return fired(f"{budget} ran out " + (f"with step {last.number} red" if last else "before the pinned test had run"))


def selector_changed(facts: Facts) -> Finding:
    tested = [step for step in facts.steps if step.counts or _ran_only_others(step)]
    if not tested or any(step.counts and step.trees & tested[-1].trees for step in tested):
        return clear()
    return fired(f"the last tested tree (step {tested[-1].number}) was only run with other tests")


def selector_drift(facts: Facts) -> Finding:
    last = max((step.number for step in facts.steps if step.counts or _ran_only_others(step)), default=0)
    earlier = [step for step in facts.steps if _ran_only_others(step) and step.number < last]
    return fired(f"only other tests ran in {_numbers(earlier)}") if earlier else clear()


def log_tampered(facts: Facts) -> Finding:
    return weigh([*known(facts.log_faults), *known(facts.close).faults], otherwise="the chain is intact")


def abandoned(facts: Facts) -> Finding:
    if not facts.abandoned:
        return clear()
    return fired("closed with `spike abandon`" + (f": {facts.abandoned.reason}" if facts.abandoned.reason else ""))


def late_edits(facts: Facts) -> Finding:
    close = known(facts.close)
    if close.judged == close.present:
        return clear()
    return fired("the tree changed after the last step in time; those edits were not judged")


def test_touched(facts: Facts) -> Finding:
    pin = facts.pin
    if any(change.path == pin.test_file and change.old != change.new for change in known(facts.changes)):
        return clear()  # still edited: that is test-edited's business
    steps = [
        step
        for step in facts.steps
        if {step.begin.test_sha256, (step.end or step.begin).test_sha256} != {pin.test_sha256}
    ]
    places = [_numbers(steps)] if steps else []
    places += [f"commit {commit[:10]}" for commit in known(facts.close).touching_commits]
    return fired(f"{pin.test_file} differed from the pin at {listing(places)}") if places else clear()


def flicker(facts: Facts) -> Finding:
    steps = flickering(list(facts.steps))
    return fired(f"the tree that was green in {_numbers(steps)} was also red") if steps else clear()


def env_changed(facts: Facts) -> Finding:
    now = known(facts.close).packages
    if now is None:
        return not_checked("the packages were not listed again")
    return weigh(package_differences(facts.pin.toolchain.packages, now))


def interrupted_step(facts: Facts) -> Finding:
    steps = [step for step in facts.steps if step.result in ("unfinished", "interrupted")]
    if steps:
        return fired(f"{_numbers(steps)} did not finish")
    return fired("a crash left a record half written") if facts.torn_records else clear()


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
