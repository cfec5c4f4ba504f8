"""Writing the raw records of an evidence folder.

The facts are all that the rules looked at. A step is one `spike verify`, the holdout is the hidden tests, and the
baseline is the run of the suite on the code before the change.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import BASELINE
from spike.evidence.bundle.observations import observation_files
from spike.evidence.bundle.sources import read_changes
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.judge.facts import Facts
from spike.model import limits
from spike.model.masking import Masker
from spike.model.runs import pinned_failure
from spike.model.serialization import encode
from spike.model.timebox import Step

_STEPS_WITH_DIFFS = 100  # the latest; the report shows no more
_STEP_OUTPUT_BYTES = 256 * limits.MIB


def write_files(folder: Path, files: Mapping[str, bytes | None]) -> None:
    """Write files under a folder, by their relative paths. One whose content is None is left out."""
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def write_facts(folder: Path, facts: Facts, store: ObjectStore) -> None:
    """Write the change, the runs and the observations, from which `Evidence` can make the same facts again."""
    submission = facts.submission
    change_list, sources = read_changes(store, facts.task, submission.tree)
    write_files(folder, {"changes.json": encode(change_list), "pytest.out": _output_to_show(facts)})
    write_files(folder, observation_files(facts))
    write_files(folder, facts.attachments)
    write_files(folder / "sources", sources)
    write_files(folder / "artifacts", facts.artifacts)
    if submission.holdout:
        write_files(folder / "holdout", submission.holdout.files)

    # The baseline is copied byte for byte instead, since the pin holds its digest.
    runs = [run for run in facts.runs if run.label != BASELINE]
    for number, run in enumerate(runs, 1):
        stem = f"{number:04}-{run.label}"
        write_files(folder / "runs", {f"{stem}.json": encode(run), f"{stem}.out": run.output})
    with open(folder / "code.diff", "wb") as diff:
        store.patch(facts.task.base, submission.tree, out=diff)


def write_steps(
    folder: Path,
    steps: Sequence[Step],
    base: str,
    fetch: Callable[[str], bytes | None],
    store: ObjectStore,
    masker: Masker,
) -> None:
    """Write what each step printed, and what had changed since the step before. `fetch` gives an output by digest."""
    _write_step_outputs(folder, steps, fetch)
    _write_step_diffs(folder, steps, base=base, store=store, masker=masker)


def step_output_name(digest: str) -> str:
    """Name the file of a step's output. The digest comes from the log, so only its hex digits are trusted."""
    hex_digits = re.sub(r"[^0-9a-f]", "", digest)
    return f"steps/{hex_digits[:16]}.out"


def step_diff_name(number: int) -> str:
    """Name the file of what changed before a step."""
    return f"steps/{number:04}.diff"


def _output_to_show(facts: Facts) -> bytes:
    """Choose the output of the task's test for a reader: a failure if there was one, or else a pass, or the build."""
    runs = RedGreenRuns.of(facts)
    failed = [run for run in runs.on_change if pinned_failure(facts.task, run)]
    candidates = failed or runs.on_change or runs.builds
    return candidates[0].output if candidates else b"The pinned test was not run.\n"


def _write_step_outputs(folder: Path, steps: Sequence[Step], fetch: Callable[[str], bytes | None]) -> None:
    """Write the outputs that were kept, newest first, up to a limit."""
    digests = []
    for step in reversed(steps):
        if step.end:
            digests += [output.kept for output in (step.end.stdout, step.end.stderr) if output and output.kept]
    bytes_left = _STEP_OUTPUT_BYTES
    for digest in dict.fromkeys(digests):
        if bytes_left <= 0:
            break
        if content := fetch(digest):
            write_files(folder, {step_output_name(digest): content})
            bytes_left -= len(content)


def _write_step_diffs(folder: Path, steps: Sequence[Step], base: str, store: ObjectStore, masker: Masker) -> None:
    """Write what changed before each of the latest steps, cut short and with placeholders for any secrets."""
    trees_before = [base, *(step.tree for step in steps)]
    steps_with_trees_before = list(zip(steps, trees_before, strict=False))
    for step, tree_before in steps_with_trees_before[-_STEPS_WITH_DIFFS:]:
        if tree_before == step.tree:
            continue
        try:
            patch = masker.content(store.patch(tree_before, step.tree, binary=False))
        except GitFailed:
            continue  # a tampered log may name trees that never were
        write_files(folder, {step_diff_name(step.number): patch[: limits.KEPT_OUTPUT_BYTES]})
