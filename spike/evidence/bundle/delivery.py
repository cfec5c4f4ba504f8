"""Handing a bundle out: where it may go, and what completes it.

A bundle is the folder of evidence that a verdict leaves. Its pin is the record of what was fixed before the work, and
its base is the code before the change.
"""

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

    out: Path | None = None  # the folder, if the user chose one
    key: Path | None = None  # an SSH key to sign it with
    thin: bool = False  # the base is left out

    def require_key_works(self) -> None:
        """Try the key, so that one that cannot sign is refused before the work."""
        if self.key:
            sign(b"", self.key)


@frozen
class Judged:
    """A verdict, and where its evidence went."""

    verdict: Verdict
    evidence: Path | None  # None if the verdict was only previewed, or no evidence was wanted
    notes: list[str] = field(default_factory=list)
    signed_with: Path | None = None
    is_closed: bool = False  # it is the final verdict of a timed spike


def require_vacant(path: Path, root: Path | None, pin_id: str | None = None) -> None:
    """Raise Usage unless evidence can go to `path` without overwriting anything but the bundle of this very pin.

    `root` is that of the repository, in whose state folder no evidence may go.
    """
    nearest = _nearest_existing(path)
    if not nearest.is_dir() or (root and path.is_relative_to(root / STATE)):
        raise Usage(f"{path} cannot be a folder for evidence; choose another with --out.")
    is_empty = nearest != path or all(is_os_metadata(name) for name in os.listdir(path))
    if not is_empty and sha256(read_if_file(path / "pin.json") or b"") != pin_id:
        raise Usage(f"{path} is not empty, and spike overwrites nothing; choose a new folder with --out.")


def require_writable(path: Path) -> None:
    """Raise WriteFailed if evidence could not be written to `path`. Ask before the work, so that no verdict is lost."""
    nearest = path if path.is_dir() else _nearest_existing(path.parent)
    if not os.access(nearest, os.W_OK):
        raise WriteFailed(
            f"{nearest} cannot be written, so the evidence would be lost; name another folder with --out."
        )


def complete(folder: Path, store: ObjectStore, task: Task, thin: bool, key: Path | None) -> None:
    """Add the base, the checksums and the signature to the records in `folder`."""
    task = as_bundled(task, read_if_file(folder / IGNORED))
    if not thin:
        _require_within_limits(folder, task, bytes_to_come=expected_size(store, task))
        write_base_bundle(folder / BASE_BUNDLE, store, task)
    _require_within_limits(folder, task)
    write_sums(folder)
    if key:
        (folder / SIGNATURE).write_bytes(sign((folder / SUMS).read_bytes(), key))


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())


def _require_within_limits(folder: Path, task: Task, bytes_to_come: int = 0) -> None:
    """Refuse to write a bundle that a replay would refuse to read."""
    sizes = [(folder / name).stat().st_size for name in files_under(folder)]
    if len(sizes) <= limits.BUNDLE_FILES and sum(sizes) + bytes_to_come <= limits.BUNDLE_BYTES:
        return
    advice = "the verdict is kept, so run `spike verdict --thin`" if task.has_clock else "run `spike review --thin`"
    raise BadData(
        f"The bundle would be over the limit of {limits.BUNDLE_BYTES // limits.MIB} MiB or {limits.BUNDLE_FILES:,} "
        f"files; {advice} to write it without the base."
    )
