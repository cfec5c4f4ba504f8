"""Taking in somebody else's evidence: a folder or an archive, copied into scratch and checked before it is read.

A bundle is the folder of evidence that a verdict leaves.
"""

import os
from pathlib import Path

from spike.evidence.bundle.checksums import SIGNATURE, SUMS, check_sums
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.unpacking import copy_folder, unpack
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.serialization import NewerFormat
from spike.model.text import listing
from spike.system.signing import signer_of

# The files that every bundle has, each with what it is for.
_ESSENTIAL = {
    "pin.json": "which test was pinned",
    "loop.jsonl": "the chained log",
    SUMS: "the checksums",
    "changes.json": "the changed files",
    "code.diff": "the diff",
    "verdict.json": "the recorded verdict",
    "verdict.txt": "the verdict word",
}
# How far a bundle is looked for among the folders that wrap it.
_MOST_LEVELS = 4
_MOST_FOLDERS_IN_A_LEVEL = 1000


@frozen
class Received:
    """A private copy of a bundle, whose files match its checksums."""

    evidence: Evidence
    digest: str  # of SHA256SUMS, and so of every file
    signer: str | None


def receive(source: Path, scratch: Path, signers: Path | None = None) -> Received:
    """Copy a bundle into `scratch`, and check its sums and any signature. With `signers`, one of them must sign it."""
    if not source.exists():
        raise Usage(f"There is nothing at {source}; give an evidence folder, or a zip or tar archive of one.")
    if signers and not signers.is_file():
        raise Usage(f"There is no file {signers}; give --signers an SSH allowed_signers file.")
    folder = scratch / "received"
    if source.is_dir():
        copy_folder(_find_bundle(source, source), folder)
    else:
        unpack(source, folder)
        folder = _find_bundle(folder, source)
    _require_intact(folder)

    sums = (folder / SUMS).read_bytes()
    is_signed = (folder / SIGNATURE).is_file()
    if signers and not is_signed:
        raise BadData("The evidence is not signed; ask for it from `spike verdict --sign KEY`, or drop --signers.")
    evidence = Evidence(folder)
    signer = signer_of(sums, folder / SIGNATURE, signers) if is_signed else None
    return Received(evidence, sha256(sums), signer)


def _find_bundle(folder: Path, source: Path) -> Path:
    """Find the one bundle in a folder, or in the folders that wrap it. `source` is what the user gave."""
    level = [folder]
    for _ in range(_MOST_LEVELS):
        bundles = [path for path in level if _looks_like_a_bundle(path)]
        if len(bundles) > 1:
            named = listing([path.name for path in bundles])
            raise Usage(f"{source} holds {len(bundles)} bundles ({named}); name one.")
        if bundles:
            return bundles[0]
        below = [subfolder for path in level for subfolder in _visible_subfolders(path)]
        level = sorted(below)[:_MOST_FOLDERS_IN_A_LEVEL]
    raise BadData(
        f"{source} holds no evidence (no pin.json, loop.jsonl or code.diff); give what `spike verdict` wrote."
    )


def _looks_like_a_bundle(folder: Path) -> bool:
    return any((folder / name).exists() for name in _ESSENTIAL)


def _visible_subfolders(folder: Path) -> list[Path]:
    subfolders = [Path(entry) for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    return [path for path in subfolders if not path.name.startswith((".", "__MACOSX"))]


def _require_intact(folder: Path) -> None:
    try:
        _require_essentials(folder)
        check_sums(folder)
    except BadData:
        # A later format may lay its files out otherwise; that is no damage.
        _refuse_a_later_format(folder)
        raise


def _require_essentials(folder: Path) -> None:
    missing = [f"{name} ({purpose})" for name, purpose in _ESSENTIAL.items() if not (folder / name).is_file()]
    if missing:
        raise BadData(
            f"This cannot be replayed: it lacks {listing(missing, most=len(_ESSENTIAL))}; "
            "ask for the whole folder that `spike verdict` wrote."
        )


def _refuse_a_later_format(folder: Path) -> None:
    """Raise NewerFormat if a later release wrote this bundle, and pass over anything else that is wrong with it."""
    try:
        Evidence(folder).require_known_rules()
    except NewerFormat:
        raise
    except BadData:
        pass
