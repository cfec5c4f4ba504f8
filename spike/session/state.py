"""A spike's state under `.spike/`."""

import os
import time
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.snapshots import Snapshots
from spike.model.errors import BadData, Usage
from spike.model.masking import Masker
from spike.model.pin import Host, Pin, pinned_digest, read_pin, sha256
from spike.model.serialization import FORMAT, decode
from spike.room.workbench import Workbench
from spike.session.log import Log
from spike.system.files import is_locked, locked, read_if_file, write_atomically
from spike.system.locate import STATE, current_spike, find_root
from spike.system.machine import masker_for, places_of

STAND_IN_STORE = "SPIKE_STAND_IN_STORE"  # `FOLDER:ROOT`, in a sandbox that cannot mount one in its place
START_ONE = "start one with `spike start TEST -H HYPOTHESIS`"


class KeptFiles:
    """Files named by their SHA-256, so that an edited one reads as missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, content: bytes, sync: bool = False) -> str:
        digest = sha256(content)
        write_atomically(self._folder / digest, content, sync)
        return digest

    def fetch(self, digest: str | None) -> bytes | None:
        content = read_if_file(self._folder / digest) if digest and digest.isalnum() else None
        return content if content is not None and sha256(content) == digest else None


class Spike:
    """`faults` lists what was found edited. The pin itself is then read from its spare copy."""

    def __init__(self, root: Path, folder: Path, pin_id: str) -> None:
        self.root, self.folder = root, folder
        self.pin_path, self.evidence = folder / "pin.json", folder / "evidence"
        self.judging_lock, self.step_lock = folder / "judging.flock", folder / "running.flock"
        self.kept = KeptFiles(folder / "kept")
        self.faults: list[str] = []
        self.pin_bytes = read_if_file(self.pin_path) or b""
        if sha256(self.pin_bytes) != pin_id:
            self.faults.append("pin.json was edited")
            self.pin_bytes = self.kept.fetch(pin_id) or self.pin_bytes
        if not self.pin_bytes:
            raise BadData(f"The pin of spike {folder.name} is gone; `spike abandon` sets it aside.")
        self.pin_id = sha256(self.pin_bytes)
        self.pin: Pin = read_pin(self.pin_bytes)
        self.task = self.pin.task
        self.log = Log(folder, self.task.started)
        self.snapshots = Snapshots(store_path(root), root)
        self.store = self.snapshots.store
        self.store.mend()

    @classmethod
    def find(cls, cwd: Path) -> "Spike | None":
        """The repository's latest spike, open or closed."""
        root = find_root(str(cwd))
        current = current_spike(root) if root else None
        return cls(Path(root), Path(current[0]), current[1]) if root and current else None

    @classmethod
    def latest(cls, cwd: Path) -> "Spike":
        spike = cls.find(cwd)
        if spike is None:
            root_of(cwd)
            raise Usage(f"No spike is open here; {START_ONE}.")
        return spike

    @classmethod
    def open(cls, cwd: Path) -> "Spike":
        spike = cls.latest(cwd)
        if spike.closed:
            raise Usage(f"No spike is open: {spike.task.id} has its verdict; {START_ONE}.")
        return spike

    @property
    def closed(self) -> bool:
        # Under `spike run` only the supervisor's verdict counts, whatever appears here meanwhile.
        return self.evidence.is_dir() and not self.supervised

    @property
    def supervised(self) -> bool:
        return is_locked(self.folder / "supervisor.flock")

    def supervising(self) -> AbstractContextManager[int]:
        return locked(self.folder / "supervisor.flock")

    @cached_property
    def host(self) -> Host:
        content = self.kept.fetch(self.pin.host_sha256)
        if content is None:
            self.faults.append("the record of the pinned interpreter was edited")
            return Host("", places_of(self.root, {}))
        host = decode(Host, content, "The host record")
        old_root = next((path for path, mark in host.places.items() if mark == "<repo>"), str(self.root))

        def moved(path: str) -> str:
            # The repository may have been moved or copied since.
            return str(self.root) + path[len(old_root) :] if (path + "/").startswith(old_root + "/") else path

        return Host(moved(host.program), {moved(path): mark for path, mark in host.places.items()}, "", host.secrets)

    @cached_property
    def masker(self) -> Masker:
        return masker_for(self.host.places)

    def workbench(self) -> Workbench:
        return Workbench(self.store, self.root, self.host.program or None, self.host.places, secrets=self.host.secrets)

    def test_digest(self) -> str | None:
        """Of the pinned files as they are now."""
        contents = [content for file in self.task.test_files if (content := read_if_file(self.root / file)) is not None]
        is_whole = len(contents) == len(self.task.test_files)
        return pinned_digest(contents, self.task.converts_line_ends) if is_whole else None

    def make_current(self) -> None:
        write_atomically(
            self.root / STATE / "current", f"format {FORMAT}\nid {self.task.id}\npin {self.pin_id}\n".encode()
        )


def store_path(root: Path) -> Path:
    """Give the folder of the snapshots. As a git repository, it survives `git clean -fdx` and `git stash -a`."""
    stand_in, _, of_root = os.environ.get(STAND_IN_STORE, "").partition(os.pathsep)
    return Path(stand_in) if of_root == str(root) else root / STATE / ".git"


def spike_folder(root: Path, spike_id: str) -> Path:
    return root / STATE / "spikes" / spike_id


def spike_folders(root: Path) -> list[Path]:
    parent = root / STATE / "spikes"
    return [parent / name for name in sorted(os.listdir(parent)) if name[0] != "."] if parent.is_dir() else []


def root_of(cwd: Path) -> Path:
    root = find_root(str(cwd))
    if root is None:
        raise Usage(f"{cwd} is not in a git work tree; go to your project, or run `git init`.")
    return Path(root)


def is_store_damaged(root: Path, thorough: bool) -> bool:
    """`thorough` also reads every snapshot."""
    try:
        Spike.find(root)
        if thorough and store_path(root).is_dir():
            ObjectStore(store_path(root)).git("fsck", "--no-dangling", "--no-progress")
    except (BadData, GitFailed):
        return True
    return False


def set_aside(root: Path) -> Path:
    """Moves the snapshots and the open spike of a damaged state away. Earlier verdicts stay where they are."""
    aside = root / STATE / time.strftime("damaged-%Y%m%d-%H%M%S-" + os.urandom(2).hex(), time.gmtime())
    aside.mkdir()
    folder = Path(current[0]) if (current := current_spike(str(root))) else None
    unfinished = [folder] if folder and not (folder / "evidence/verdict.json").exists() else []
    for path in (root / STATE / "current", store_path(root), *unfinished):
        if os.path.lexists(path):
            path.rename(aside / path.name.replace(".git", "snapshots.git"))
    ObjectStore(store_path(root)).create()  # which keeps `git clean` away
    return aside
