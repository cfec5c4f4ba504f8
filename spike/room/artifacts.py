"""The files that checks leave for the evidence."""

import os
import re
from pathlib import Path

from spike.model import limits
from spike.model.masking import Masker
from spike.system.files import files_under


def read_artifacts(folder: Path, masker: Masker) -> dict[str, bytes | None]:
    """Regular files only, under names that any archive or file system takes. None for one that is left out."""
    found: dict[str, bytes | None] = {}
    taken, room = set[str](), limits.ARTIFACT_BYTES
    for name in [] if folder.is_symlink() else files_under(folder):
        path = folder / name
        safe = "/".join(re.sub(r"^[.]|[^A-Za-z0-9_.+ =@,()-]", "_", part) for part in name.split("/"))
        fits = path.is_file() and not path.is_symlink() and os.access(path, os.R_OK) and path.stat().st_size <= room
        content = path.read_bytes() if fits else b""
        is_text = b"\0" not in content[:8000] and not content.startswith(b"%PDF")
        is_surplus = safe.lower() in taken or len(taken) >= limits.ARTIFACT_FILES
        if not fits or is_surplus or (not is_text and masker.holds_secret(content)):
            found.setdefault(name, None)
        else:
            found[safe] = masker.content(content) if is_text else content
            taken.add(safe.lower())
            room -= len(content)
    return found
