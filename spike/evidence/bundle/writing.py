"""Writing the raw records of an evidence folder."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from spike.checks.red_green.record import RedGreenRuns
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


def put(folder: Path, files: Mapping[str, bytes | None]) -> None:
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def write_facts(folder: Path, facts: Facts, store: ObjectStore) -> None:
    task, holdout = facts.task, facts.submission.holdout
    listed, sources = read_changes(store, task, facts.submission.tree)
    files = {"changes.json": encode(listed), **observation_files(facts)}
    for part, contents in (
        ("sources", sources),
        ("artifacts", facts.artifacts),
        ("holdout", holdout and holdout.files),
    ):
        files |= {f"{part}/{name}": content for name, content in (contents or {}).items() if content is not None}
    for number, run in enumerate((run for run in facts.runs if run.label != "baseline"), 1):
        files |= {f"runs/{number:04}-{run.label}.json": encode(run), f"runs/{number:04}-{run.label}.out": run.output}
    judged = RedGreenRuns.of(facts).on_change
    shown = [run for run in judged if pinned_failure(task, run)] or judged or RedGreenRuns.of(facts).builds
    files["pytest.out"] = shown[0].output if shown else b"The pinned test was not run.\n"
    put(folder, files)
    with open(folder / "code.diff", "wb") as diff:
        store.patch(task.base, facts.submission.tree, out=diff)


def write_steps(
    folder: Path,
    steps: Sequence[Step],
    base: str,
    fetch: Callable[[str], bytes | None],
    store: ObjectStore,
    masker: Masker,
) -> None:
    """Each step's kept output, newest first up to a limit, and what changed since the step before."""
    outputs = (output for step in reversed(steps) if step.end for output in (step.end.stdout, step.end.stderr))
    room = _STEP_OUTPUT_BYTES
    for digest in dict.fromkeys(output.kept for output in outputs if output and output.kept):
        if room > 0 and (content := fetch(digest)):
            put(folder, {step_output_name(digest): content})
            room -= len(content)
    trees = [base, *(step.tree for step in steps)]
    for before, step in list(zip(trees, steps, strict=False))[-_STEPS_WITH_DIFFS:]:
        if before != step.tree:
            try:
                patch = masker.content(store.patch(before, step.tree, binary=False))
            except GitFailed:
                continue  # a tampered log may name trees that never were
            put(folder, {step_diff_name(step.number): patch[: limits.KEPT_OUTPUT_BYTES]})


def step_output_name(digest: str) -> str:
    return f"steps/{re.sub(r'[^0-9a-f]', '', digest)[:16]}.out"


def step_diff_name(number: int) -> str:
    return f"steps/{number:04}.diff"
