"""`SHA256SUMS`, in the form that `sha256sum -c` reads."""

import hashlib
import os
import re
from pathlib import Path

from spike.model.errors import BadData
from spike.model.pin import is_inside, sha256
from spike.model.text import listing
from spike.system.files import files_under

SUMS, SIGNATURE = "SHA256SUMS", "SHA256SUMS.sig"
# They keep git from ignoring or converting the bundle's files. A copy with `*` drops them, which does no harm.
GIT_FILES = {".gitignore": b"!*\n", ".gitattributes": b"* -text -filter -ident !eol !working-tree-encoding\n"}
_CONVERTED = (
    "The evidence's line ends were converted in transit (to CRLF or from it, by git's autocrlf or a text-mode copy); "
    "ask for it as a zip or tar archive."
)


def file_digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_sums(folder: Path) -> None:
    names = [name for name in files_under(folder) if name not in (SUMS, SIGNATURE)]
    (folder / SUMS).write_bytes(b"".join(os.fsencode(f"{file_digest(folder / name)}  {name}\n") for name in names))


def read_sums(folder: Path) -> dict[str, str]:
    content = (folder / SUMS).read_bytes()
    if content.endswith(b"\r\n"):
        raise BadData(_CONVERTED)
    *lines, rest = os.fsdecode(content).split("\n")
    rows = [re.fullmatch(r"([0-9a-f]{64})  (.+)", line) for line in lines]
    sums = {row[2]: row[1] for row in rows if row and is_inside(row[2])}
    if rest or len(sums) != len(lines):
        raise BadData(f"{SUMS} is damaged; ask for an intact copy.")
    return sums


def check_sums(folder: Path) -> None:
    """Every listed file is as it was, and there is no other."""
    sums = read_sums(folder)
    present = {name for name in files_under(folder) if name not in (SUMS, SIGNATURE) and not is_os_metadata(name)}
    if missing := sorted(sums.keys() - present - GIT_FILES.keys()):
        raise BadData(f"The evidence lacks {listing(missing)}; ask for the whole folder, as an archive if need be.")
    if extra := sorted(present - sums.keys()):
        raise BadData(f"The evidence holds {listing(extra)}, which {SUMS} does not list; ask for an intact copy.")
    if changed := [name for name in sorted(present) if file_digest(folder / name) != sums[name]]:
        if all(_only_line_ends_differ(folder / name, sums[name]) for name in changed):
            raise BadData(_CONVERTED)
        raise BadData(f"{listing(changed)} no longer matches {SUMS}; ask for an intact copy.")


def is_os_metadata(name: str) -> bool:
    """What file managers and archivers add."""
    parts = name.split("/")
    return parts[-1] in (".DS_Store", "Thumbs.db", "desktop.ini") or parts[-1].startswith("._") or "__MACOSX" in parts


def _only_line_ends_differ(path: Path, digest: str) -> bool:
    if path.stat().st_size > 1 << 26:
        return False
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    return digest in (sha256(unix), sha256(unix.replace(b"\n", b"\r\n")))
