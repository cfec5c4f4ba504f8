"""Writing the raw records of an evidence folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from spike.bundle.evidence import ChangeList
from spike.bundle.sources import read_sources
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model import limits
from spike.model.changes import Delta
from spike.model.loop import Step
from spike.model.masking import Masker
from spike.model.pin import Pin
from spike.model.runs import pinned_failure
from spike.model.shape import encode
from spike.room.room import Recorded
from spike.session.state import KeptFiles
from spike.system.files import files_under

_STEPS_WITH_DIFFS = 100  # the latest; the report shows no more
_STEP_OUTPUT_BYTES = 256 * limits.MIB


def put(folder: Path, name: str, content: bytes) -> None:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_changes(folder: Path, store: ObjectStore, pin: Pin, judged: str) -> tuple[list[Delta], dict[str, bytes]]:
    deltas = store.deltas(pin.base, judged)
    entry = store.entries(pin.base, pin.test_file).get(pin.test_file)
    pinned_test = entry.blob if entry else ""
    sources = read_sources(store, pin, deltas, pinned_test)
    put(folder, "changes.json", encode(ChangeList(pinned_test, deltas)))
    for blob, content in sources.items():
        put(folder, f"sources/{blob}", content)
    with open(folder / "code.diff", "wb") as diff:
        store.patch(pin.base, judged, out=diff)
    return deltas, sources


def write_runs(folder: Path, pin: Pin, records: Sequence[Recorded]) -> None:
    for number, record in enumerate(records, 1):
        put(folder, f"runs/{number:04}-{record.run.role}.json", encode(record.run))
        put(folder, f"runs/{number:04}-{record.run.role}.out", record.output)
    judged = [record for record in records if record.run.role == "pinned"]
    failed = [record for record in judged if pinned_failure(pin, record.run)]
    shown = failed or judged or [record for record in records if record.run.role == "build"]
    put(folder, "pytest.out", shown[0].output if shown else b"The pinned test was not run.\n")


def write_steps(
    folder: Path, steps: Sequence[Step], base: str, kept: KeptFiles, store: ObjectStore, masker: Masker
) -> None:
    """Each step's kept output, newest first up to a limit, and what changed since the step before."""
    outputs = (output for step in reversed(steps) if step.end for output in (step.end.stdout, step.end.stderr))
    room = _STEP_OUTPUT_BYTES
    for digest in dict.fromkeys(output.kept for output in outputs if output and output.kept):
        if room > 0 and (content := kept.fetch(digest)):
            put(folder, step_output_name(digest), content)
            room -= len(content)
    trees = [base, *(step.tree for step in steps)]
    for before, step in list(zip(trees, steps, strict=False))[-_STEPS_WITH_DIFFS:]:
        if before != step.tree:
            try:
                patch = masker.content(store.patch(before, step.tree, binary=False))
            except GitFailed:
                continue  # a tampered log may name trees that never were
            put(folder, step_diff_name(step.number), patch[: limits.KEPT_OUTPUT_BYTES])


def step_output_name(digest: str) -> str:
    return f"steps/{re.sub(r'[^0-9a-f]', '', digest)[:16]}.out"


def step_diff_name(number: int) -> str:
    return f"steps/{number:04}.diff"


def write_artifacts(folder: Path, source: Path, masker: Masker) -> list[str]:
    """Regular files only, under names that any archive or file system takes. Returns those left out."""
    left_out, taken, room = [], set[str](), limits.ARTIFACT_BYTES
    for name in [] if source.is_symlink() else files_under(source):
        path = source / name
        safe = "/".join(re.sub(r"^[.]|[^A-Za-z0-9_.+ =@,()-]", "_", part) for part in name.split("/"))
        fits = path.is_file() and not path.is_symlink() and os.access(path, os.R_OK) and path.stat().st_size <= room
        if not fits or safe.lower() in taken or len(taken) >= limits.ARTIFACT_FILES:
            left_out.append(name)
            continue
        content = path.read_bytes()
        is_text = b"\0" not in content[:8000] and not content.startswith(b"%PDF")
        if not is_text and masker.holds_secret(content):
            left_out.append(name)
            continue
        put(folder, f"artifacts/{safe}", masker.content(content) if is_text else content)
        taken.add(safe.lower())
        room -= len(content)
    return left_out
