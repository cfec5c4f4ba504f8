"""The last part of `spike start`, and the only one that touches the user's files: committing the test and the pin.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline. The hypothesis
is the user's one sentence about what should become true.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

from spike.git.repository import Repository
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.limits import DEFAULT_TIME
from spike.model.paths import PATTERNS
from spike.model.pin import Clock, Host, Pin, sha256
from spike.model.runs import Run
from spike.model.serialization import FORMAT, encode
from spike.model.task import Task
from spike.model.text import one_line, parse_duration
from spike.session.state import KeptFiles, Spike, spike_folder
from spike.system.clock import stamp
from spike.system.files import write_atomically
from spike.system.removal import remove_tree
from spike.task.base_runs import Prepared
from spike.task.plan import Plan

_HYPOTHESIS_WIDTH = 52  # characters, which keeps the first line of the commit's message within 72


@frozen
class Opened:
    """A new spike, and whether a commit of its test was made."""

    spike: Spike
    committed: bool


def require_committable(repository: Repository, test_files: list[str]) -> None:
    """Raise `Usage` if git could not commit these files now."""
    if operation := repository.operation_in_progress():
        raise Usage(f"A {operation} is in progress, so the test cannot be committed; finish it or pass --no-commit.")
    for file in test_files:
        folders_below_root = Path(file).parents[:-1]
        if any((repository.root / folder / ".git").exists() for folder in folders_below_root):
            raise Usage(f"{file} is in a submodule; start the spike from inside it, or pass --no-commit.")


def pin_test(
    repository: Repository, plan: Plan, prepared: Prepared, host: Host, original: bytes, pinned: bytes
) -> Opened:
    """Change the first test file from `original` to `pinned`, commit the tests, write the pin and start the clock.

    `pinned` is the file's content with any comment that states the hypothesis.
    The pointer to the new spike is written last. On any failure before that, everything is put back.
    """
    task = prepared.task
    test_path = repository.root / plan.test_file
    if test_path.read_bytes() != original:
        raise BadData(f"{plan.test_file} changed while it was being measured; start again.")
    folder = spike_folder(repository.root, task.id)
    seconds = parse_duration(plan.settings.time or DEFAULT_TIME)
    files_to_commit = [] if plan.settings.no_commit else task.test_files

    try:
        if pinned != original:
            write_atomically(test_path, pinned)
        with repository.committing_alone(files_to_commit, _commit_message(task)) as commit:
            now = stamp(time.time())
            task = replace(task, started=now.time, commit=commit or repository.head())
            pin = Pin(
                task, Clock(deadline=now.time + seconds, seconds=seconds), plan.settings.issue, sha256(encode(host))
            )
            pin_id = _write_pin(folder, pin, host, prepared.baseline)
            spike = Spike(repository.root, folder, pin_id)
            spike.log.begin(spike.pin_id, now)
            spike.make_current()
    except BaseException:
        remove_tree(folder)
        if test_path.read_bytes() != original:
            write_atomically(test_path, original)
        raise
    return Opened(spike, committed=commit is not None)


def _commit_message(task: Task) -> str:
    subject = f"Pin a failing test: {one_line(task.hypothesis, _HYPOTHESIS_WIDTH)}"
    lines = [subject, "", f"Hypothesis: {task.hypothesis}"]
    lines += [f"Test: {selector}" for selector in task.selectors]
    return "\n".join(lines)


def _write_pin(folder: Path, pin: Pin, host: Host, baseline: Run | None) -> str:
    """Write the pin, a spare copy of it, and the records that it names by their digests. Give the pin's id."""
    content = encode(pin)
    kept = KeptFiles(folder / "kept")
    pin_id = kept.keep(content, sync=True)
    kept.keep(encode(host), sync=True)
    if baseline:
        kept.keep(encode(baseline), sync=True)
    write_atomically(folder / "pin.json", content)
    # These are for the pre-tool hook, which has no time to turn globs into patterns itself.
    patterns = {"format": FORMAT, "patterns": pin.task.path_patterns}
    write_atomically(folder / PATTERNS, json.dumps(patterns).encode())
    return pin_id
