"""Reading the files that checks leave for the evidence.

A check here is a user's command, given with --check. What it writes to $SPIKE_ARTIFACTS is kept with the verdict.
"""

import os
import re
from pathlib import Path

from spike.model import limits
from spike.model.masking import Masker
from spike.system.files import files_under

# A leading dot, or a character that some archive or file system refuses.
_UNSAFE_IN_A_NAME = re.compile(r"^[.]|[^A-Za-z0-9_.+ =@,()-]")
_SNIFFED_BYTES = 8000  # as many as git looks at to tell text from binary


def read_artifacts(folder: Path, masker: Masker) -> dict[str, bytes | None]:
    """Read the regular files in a folder, under safe names, and with the secrets in their text replaced.

    A file that is left out has None: a link, one that is over a limit, or a binary one that holds a secret.
    """
    if folder.is_symlink():
        return {}
    artifacts: dict[str, bytes | None] = {}
    taken_names: set[str] = set()  # in lower case, since some file systems ignore case
    bytes_left = limits.ARTIFACT_BYTES
    for name in files_under(folder):
        safe_name = "/".join(_UNSAFE_IN_A_NAME.sub("_", part) for part in name.split("/"))
        has_a_place = safe_name.lower() not in taken_names and len(taken_names) < limits.ARTIFACT_FILES
        content = _read_regular_file(folder / name, bytes_left) if has_a_place else None
        # A secret can be masked only in text.
        if content is None or (not _is_text(content) and masker.holds_secret(content)):
            artifacts.setdefault(name, None)
            continue
        artifacts[safe_name] = masker.content(content) if _is_text(content) else content
        taken_names.add(safe_name.lower())
        bytes_left -= len(content)
    return artifacts


def _read_regular_file(path: Path, most_bytes: int) -> bytes | None:
    is_readable = path.is_file() and not path.is_symlink() and os.access(path, os.R_OK)
    if is_readable and path.stat().st_size <= most_bytes:
        return path.read_bytes()
    return None


def _is_text(content: bytes) -> bool:
    return b"\0" not in content[:_SNIFFED_BYTES] and not content.startswith(b"%PDF")
