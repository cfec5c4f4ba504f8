"""The stop hook, which keeps an agent working until the spike would ship.

It never closes the spike, so letting the agent stop does not make the verdict a ship. A block is a refusal to let the
agent stop. A step is one `spike verify`, a preview is a verdict that leaves the spike open, and a tree is a git
snapshot of the user's files.
"""

from collections.abc import Collection
from dataclasses import field
from pathlib import Path

from spike.hooks.agents.base import Session
from spike.judge.table import RULES
from spike.judge.verdict import Verdict
from spike.judge.wording import kills_on_evidence, missing_evidence
from spike.model.errors import BadData, OutOfTime
from spike.model.frozen import frozen
from spike.model.records import End
from spike.model.runs import RED
from spike.model.serialization import decode, encode
from spike.model.text import counted, format_duration, listing, one_line
from spike.session.early_verdict import would_kill
from spike.session.state import Spike
from spike.session.status import Status, status_of
from spike.session.verify import Streams, verify
from spike.system.files import read_if_file, write_atomically
from spike.system.launchers import own_command

MOST_BLOCKS = 3  # in a row, while the files stay the same
_MOST_RULES = 5  # that a block's message explains; any others are only named
# The rules that kill only because no step has run the pinned test yet.
_CURED_BY_A_STEP = {"no-verify", "selector-changed"}


@frozen
class StopDecision:
    """Whether the agent is kept working. The message of a block is for the agent; any other is for the user."""

    blocks: bool
    message: str


@frozen
class BlockCount:
    """`blocks.json`: how many times in a row each session was kept from stopping on one tree."""

    tree: str = ""
    blocks: dict[str, int] = field(default_factory=dict)


@frozen
class _Obstacles:
    """What stands in the way of a ship."""

    to_mend: list[str]  # the reasons to kill that the agent can act on, a line each
    missing_evidence: str | None = None  # if that kills too: the cause, and the way out for the machine's owner


def on_stop(root: Path, session: Session) -> StopDecision:
    """Decide whether the agent may stop: it may if it has nothing to mend, is out of time or was blocked too often."""
    spike = Spike.open(root)
    status = status_of(spike)
    if status.state != "open":
        return _allow_stop_as_over(status)
    tree = spike.snapshots.take()
    count_path = spike.folder / "blocks.json"
    blocks = _blocks_on(tree, count_path)
    earlier_blocks = blocks.get(session.name, 0)
    if earlier_blocks >= MOST_BLOCKS:
        return _allow_stop(
            status, f"let the agent stop after {MOST_BLOCKS} blocks on an unchanged tree; this is not a ship"
        )
    try:
        obstacles = _obstacles(status, tree)
    except OutOfTime:
        return _allow_stop_as_over(status_of(spike))
    status = status_of(spike)
    # The count is kept for a new snapshot, so that files which the tests have just written do not pass for progress.
    count = BlockCount(spike.snapshots.take(), blocks | {session.name: earlier_blocks + 1})
    write_atomically(count_path, encode(count if obstacles.to_mend else BlockCount()), sync=False)
    if not obstacles.to_mend and obstacles.missing_evidence:
        why = f"this would be killed, but only for lack of evidence: {obstacles.missing_evidence}"
        return _allow_stop(status, why.rstrip("."))
    if not obstacles.to_mend:
        caveat = ", unless the holdout fails" if spike.task.holdout else ""
        return _allow_stop(status, f"this would ship{caveat}")
    if status.state != "open":
        return _allow_stop_as_over(status)
    return StopDecision(blocks=True, message=_block_message(status, obstacles.to_mend))


def _obstacles(status: Status, tree: str) -> _Obstacles:
    """Find why the verdict would be a kill. This may run the pinned test, which uses up a step."""
    spike = status.spike
    steps_left = _steps_left(status)
    last = status.steps[-1] if status.steps else None
    if steps_left is not None and last and last.end and last.counts and tree == last.tree:
        end = last.end  # the number of steps is limited, and the last one already tested these very files
    elif steps_left == 1:
        # No edit counts after the last step, so it is spent only if nothing else stands in the way of a ship.
        verdict = _preview(spike)
        reasons = {row.id for row in kills_on_evidence(verdict)}
        if not reasons or reasons - _CURED_BY_A_STEP:
            return _obstacles_in(verdict, ignoring=_CURED_BY_A_STEP)
        end = _run_step(spike)
    else:
        end = _run_step(spike)
    return _obstacles_in(_preview(spike)) if end.result == "green" else _Obstacles(_describe_failing_step(spike, end))


def _run_step(spike: Spike) -> End:
    """Run the pinned test as a step, as `spike verify` does."""
    end = verify(None, spike.root, Streams(is_attended=False)).end
    if end.stopped == "interrupt":
        raise KeyboardInterrupt
    if end.stopped:
        raise OutOfTime("The deadline passed.")
    spike.log.freeze()  # brings the head up to date
    return end


def _preview(spike: Spike) -> Verdict:
    from spike.session.verdict import VerdictInputs, preview

    return preview(spike, VerdictInputs(), lambda stage: None).verdict


def _obstacles_in(verdict: Verdict, ignoring: Collection[str] = ()) -> _Obstacles:
    """Sort a verdict's kills. Missing evidence is kept from the agent, which cannot give the machine what it lacks."""
    rows = [row for row in kills_on_evidence(verdict) if row.id not in ignoring]
    to_mend = [f"{row.id}: {one_line(row.detail, 400).rstrip('.')}. {row.next}" for row in rows]
    return _Obstacles(to_mend, None if verdict.ships else missing_evidence(verdict))


def _describe_failing_step(spike: Spike, end: End) -> list[str]:
    """Describe a step that is not green, and any other rule that can be seen to kill without a clean room."""
    others = [test for test, outcome in end.tests.items() if outcome in RED and test not in end.failure]
    also = f" (also failing: {one_line(listing(others), 300)})" if others else ""
    reasons = set(would_kill(spike, end, spike.store.deltas(spike.task.base, end.tree))) - {"test-failing"}
    lines = [f"{rule.id}: {rule.advice}" for rule in RULES if rule.id in reasons]
    return [f"test-failing: {end.failure or spike.task.shown}{also}", *lines]


def _block_message(status: Status, reasons_to_kill: list[str]) -> str:
    budget = format_duration(status.seconds_left)
    steps_left = _steps_left(status)
    if steps_left is not None:
        budget += f" and {counted(steps_left, 'step')}"
    lines = ["spike: not done. The verdict now would be a kill:"]
    lines += [f"- {reason}" for reason in reasons_to_kill[:_MOST_RULES]]
    if rest := [reason.partition(":")[0] for reason in reasons_to_kill[_MOST_RULES:]]:
        lines.append(f"- also: {', '.join(rest)}")
    lines.append(f"Loop: {status.health.state} ({status.health.detail}). {budget} left.")
    lines.append("Keep working, and check with `spike verify`. If it cannot be done, run `spike abandon 'WHY'`.")
    # Always said, since the agent's shell may have another PATH than its hooks.
    lines.append(f"Where `spike` is not on PATH, run it as `{own_command()}`.")
    return "\n".join(lines)


def _allow_stop_as_over(status: Status) -> StopDecision:
    """Let the agent stop, since the spike is closed or its budget is spent."""
    if status.state == "closed" or status.spike.log.head.abandoned:
        return StopDecision(blocks=False, message="spike: this spike takes no more work.")
    budget = "time is up" if status.elapsed >= status.spike.pin.clock.seconds else "all steps are used"
    return _allow_stop(status, f"{budget}, with the loop {status.health.state}")


def _allow_stop(status: Status, why: str) -> StopDecision:
    next_step = "" if status.spike.supervised else " Run `spike verdict`."
    return StopDecision(blocks=False, message=f"spike: {why}.{next_step}")


def _steps_left(status: Status) -> int | None:
    most = status.spike.task.options.max_steps
    return None if most is None else most - len(status.steps)


def _blocks_on(tree: str, path: Path) -> dict[str, int]:
    """Read each session's count of blocks. A changed tree starts afresh."""
    try:
        count = decode(BlockCount, read_if_file(path) or b"", "The stop hook's count")
    except BadData:
        return {}
    return count.blocks if count.tree == tree else {}
