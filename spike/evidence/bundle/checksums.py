"""`SHA256SUMS`: the digest of every file of a bundle, in the form that `sha256sum -c` reads.

A bundle is the folder of evidence that a verdict leaves.
"""

import hashlib
import os
import re
from pathlib import Path

from spike.model import limits
from spike.model.errors import BadData
from spike.model.pin import is_inside, sha256
from spike.model.text import listing
from spike.system.files import files_under

SUMS = "SHA256SUMS"
SIGNATURE = "SHA256SUMS.sig"
# These files keep git from ignoring or converting a bundle's files. `cp bundle/*` drops them, so they may be missing.
GIT_FILES = {".gitignore": b"!*\n", ".gitattributes": b"* -text -filter -ident !eol !working-tree-encoding\n"}

_LINE = r"(?P<digest>[0-9a-f]{64})  (?P<name>.+)"  # as in `9f86...0a08  runs/0001-base.json`
_FILE_MANAGERS_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
_LARGEST_TEXT_FILE = 64 * limits.MIB
_CONVERTED = (
    "The evidence's line ends were converted in transit (to CRLF or from it, by git's autocrlf or a text-mode copy); "
    "ask for it as a zip or tar archive."
)


def file_digest(path: Path) -> str:
    """Compute a file's SHA-256, without holding it in memory."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_sums(folder: Path) -> None:
    """Write `SHA256SUMS` for the files that the folder now holds."""
    lines = [f"{file_digest(folder / name)}  {name}\n" for name in _files_to_sum(folder)]
    (folder / SUMS).write_bytes(os.fsencode("".join(lines)))


def read_sums(folder: Path) -> dict[str, str]:
    """Read the digests by file name. Raises BadData for a name that is there twice, or leads out of the folder."""
    content = (folder / SUMS).read_bytes()
    if content.endswith(b"\r\n"):
        raise BadData(_CONVERTED)
    damaged = BadData(f"{SUMS} is damaged; ask for an intact copy.")
    *lines, unfinished_line = os.fsdecode(content).split("\n")
    if unfinished_line:
        raise damaged
    sums = {}
    for line in lines:
        entry = re.fullmatch(_LINE, line)
        if not entry or not is_inside(entry["name"]) or entry["name"] in sums:
            raise damaged
        sums[entry["name"]] = entry["digest"]
    return sums


def check_sums(folder: Path) -> None:
    """Raise BadData unless every listed file is as it was, and there is no other."""
    sums = read_sums(folder)
    present = {name for name in _files_to_sum(folder) if not is_os_metadata(name)}
    if missing := sorted(sums.keys() - present - GIT_FILES.keys()):
        raise BadData(f"The evidence lacks {listing(missing)}; ask for the whole folder, as an archive if need be.")
    if extra := sorted(present - sums.keys()):
        raise BadData(f"The evidence holds {listing(extra)}, which {SUMS} does not list; ask for an intact copy.")
    changed = [name for name in sorted(present) if file_digest(folder / name) != sums[name]]
    if not changed:
        return
    if all(_only_line_ends_differ(folder / name, sums[name]) for name in changed):
        raise BadData(_CONVERTED)
    raise BadData(f"{listing(changed)} no longer matches {SUMS}; ask for an intact copy.")


def is_os_metadata(path: str) -> bool:
    """Tell whether this is a file that file managers and archivers add of their own accord."""
    parts = path.split("/")
    name = parts[-1]
    return name in _FILE_MANAGERS_FILES or name.startswith("._") or "__MACOSX" in parts


def _files_to_sum(folder: Path) -> list[str]:
    return [name for name in files_under(folder) if name not in (SUMS, SIGNATURE)]


def _only_line_ends_differ(path: Path, digest: str) -> bool:
    if path.stat().st_size > _LARGEST_TEXT_FILE:
        return False
    with_lf = path.read_bytes().replace(b"\r\n", b"\n")
    with_crlf = with_lf.replace(b"\n", b"\r\n")
    return digest in (sha256(with_lf), sha256(with_crlf))
