"""Backups of the files that `spike hooks install` rewrites, so that `remove` can put them back byte for byte."""

from contextlib import suppress
from dataclasses import field
from pathlib import Path

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.serialization import decode, encode
from spike.system.files import read_if_file, write_atomically
from spike.system.locate import git_dir

_OWNER_ONLY = 0o600


@frozen
class Backup:
    """What one file held before spike rewrote it, and the digest of what spike wrote."""

    before: str | None  # the bytes, as Latin-1; None if there was no file
    after_sha256: str


@frozen
class _StoredBackups:
    """The content of `spike-hooks.json`."""

    files: dict[str, Backup] = field(default_factory=dict)


class Backups:
    """The backups of one work tree, which lie in its git folder.

    Without a backup, as in a fresh clone, `spike hooks remove` takes spike's part out of the file.
    """

    def __init__(self, root: Path) -> None:
        self._path = Path(git_dir(str(root)), "spike-hooks.json")
        self._files: dict[str, Backup] = {}
        with suppress(BadData, OSError):
            self._files = decode(_StoredBackups, read_if_file(self._path) or b"", self._path.name).files

    def original(self, name: str, present: bytes | None, otherwise: bytes | None) -> bytes | None:
        """Give what a file held before the install, or `otherwise` if it has no backup or has been edited since."""
        backup = self._files.get(name)
        if backup is None or present is None or backup.after_sha256 != sha256(present):
            return otherwise
        if backup.before is None:
            return None
        return backup.before.encode("latin-1", "replace")

    def record(self, name: str, before: bytes | None, after: bytes | None) -> None:
        """Note that spike has rewritten a file. One that is gone, or is as it was, needs no backup any more."""
        if after is not None and after != before:
            text_before = None if before is None else before.decode("latin-1")
            self._files[name] = Backup(text_before, sha256(after))
            self._save()
        elif name in self._files:
            del self._files[name]
            self._save()

    def _save(self) -> None:
        with suppress(OSError):  # some sandboxes make .git read-only
            self._path.touch(mode=_OWNER_ONLY)  # settings can hold keys
            write_atomically(self._path, encode(_StoredBackups(self._files)))
            if not self._files:
                self._path.unlink()
