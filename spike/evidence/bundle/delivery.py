"""Handing a bundle out: where it may go, and what completes it."""

import os
from dataclasses import field
from pathlib import Path

from spike.evidence.bundle.base_bundle import BASE_BUNDLE, expected_size, write_base_bundle
from spike.evidence.bundle.checksums import SIGNATURE, SUMS, is_os_metadata, write_sums
from spike.git.objects import ObjectStore
from spike.judge.verdict import Verdict
from spike.model import limits
from spike.model.errors import BadData, Usage, WriteFailed
from spike.model.frozen import frozen
from spike.model.ignored import IGNORED, as_bundled
from spike.model.pin import sha256
from spike.model.task import Task
from spike.system.files import files_under, read_if_file
from spike.system.locate import STATE
from spike.system.signing import sign


@frozen
class Delivery:
    """Where and how the bundle is written."""

    out: Path | None = None
    key: Path | None = None
    thin: bool = False

    def require_key_works(self) -> None:
        if self.key:
            sign(b"", self.key)


@frozen
class Judged:
    verdict: Verdict
    evidence: Path | None  # None for a preview, or if none was wanted
    notes: list[str] = field(default_factory=list)
    signed_with: Path | None = None


def require_vacant(path: Path, root: Path | None, pin_id: str | None = None) -> None:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not nearest.is_dir() or (root and path.is_relative_to(root / STATE)):
        raise Usage(f"{path} cannot be a folder for evidence; choose another with --out.")
    occupied = nearest == path and not all(map(is_os_metadata, os.listdir(path)))
    if occupied and sha256(read_if_file(path / "pin.json") or b"") != pin_id:
        raise Usage(f"{path} is not empty, and spike overwrites nothing; choose a new folder with --out.")


def require_writable(path: Path) -> None:
    """Before the work, so that no verdict is lost."""
    nearest = next(folder for folder in path.parents if folder.exists()) if not path.is_dir() else path
    if not os.access(nearest, os.W_OK):
        raise WriteFailed(
            f"{nearest} cannot be written, so the evidence would be lost; name another folder with --out."
        )


def complete(folder: Path, store: ObjectStore, task: Task, thin: bool, key: Path | None) -> None:
    """Adds the base, the checksums and the signature to the records in `folder`."""
    task = as_bundled(task, read_if_file(folder / IGNORED))
    _require_within_limits(folder, task, 0 if thin else expected_size(store, task))
    if not thin:
        write_base_bundle(folder / BASE_BUNDLE, store, task)
    _require_within_limits(folder, task)
    write_sums(folder)
    if key:
        (folder / SIGNATURE).write_bytes(sign((folder / SUMS).read_bytes(), key))


def _require_within_limits(folder: Path, task: Task, still_to_come: int = 0) -> None:
    sizes = [(folder / name).stat().st_size for name in files_under(folder)]
    if len(sizes) > limits.BUNDLE_FILES or sum(sizes) + still_to_come > limits.BUNDLE_BYTES:
        advice = "the verdict is kept, so run `spike verdict --thin`" if task.has_clock else "run `spike review --thin`"
        raise BadData(
            f"The bundle would be over the limit of {limits.BUNDLE_BYTES // limits.MIB} MiB or {limits.BUNDLE_FILES:,} "
            f"files; {advice} to write it without the base."
        )
