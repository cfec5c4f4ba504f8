"""The state of a repository's spikes, which lies under `.spike/`.

`current` names the latest spike and its pin, `.git/` holds the snapshots, and each spike has a folder in `spikes/`.
The pin is what `spike start` fixed before the work: the tests, the base, the options and the deadline. Its SHA-256
is the pin id. A snapshot is a git tree of the user's files, and the store is the git repository that holds them.
"""

import json
import os
import time
from collections.abc import Mapping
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
from spike.model.submission import list_of_digests
from spike.room.workbench import Workbench
from spike.session.log import Log
from spike.system.files import read_if_file, write_atomically
from spike.system.locate import STATE, current_spike, find_root
from spike.system.locks import is_locked, locked
from spike.system.machine import masker_for, places_of

# A variable that holds `FOLDER:ROOT`: the work tree ROOT keeps its snapshots in FOLDER. It is set in a sandbox that
# cannot mount a stand-in in their usual place.
STAND_IN_STORE = "SPIKE_STAND_IN_STORE"
START_ONE = "start one with `spike start TEST -H HYPOTHESIS`"


class KeptFiles:
    """A folder of files that are named by their SHA-256, so that an edited one reads as missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, content: bytes, sync: bool = False) -> str:
        """Store the content and give its digest."""
        digest = sha256(content)
        write_atomically(self.path_of(digest), content, sync)
        return digest

    def path_of(self, digest: str) -> Path:
        """Name the file that holds the content with this digest."""
        return self._folder / digest

    def fetch(self, digest: str | None) -> bytes | None:
        """Give the content that has this digest, or None if it is gone or was edited."""
        if not digest or not digest.isalnum():
            return None
        content = read_if_file(self.path_of(digest))
        if content is None or sha256(content) != digest:
            return None
        return content

    def keep_files(self, files: Mapping[str, bytes]) -> None:
        """Store some files, so that `fetch_files` finds them by their `digest_of`."""
        for content in files.values():
            self.keep(content, sync=True)
        if files:
            self.keep(list_of_digests(files), sync=True)

    def fetch_files(self, digest: str | None) -> dict[str, bytes]:
        """Give the files that have this digest, by name. There are none if any is gone or was edited."""
        listed = json.loads(self.fetch(digest) or b"[]")
        files = {name: content for name, its_digest in listed if (content := self.fetch(its_digest)) is not None}
        return files if len(files) == len(listed) else {}


class Spike:
    """One spike, open or closed: its pin, its log and its snapshots.

    `faults` describes each part of the state that was found tampered with. An edited pin is read from its spare copy
    in `kept`, which also holds the output of each `spike verify`.
    """

    def __init__(self, root: Path, folder: Path, pin_id: str) -> None:
        self.root = root
        self.folder = folder
        self.pin_path = folder / "pin.json"
        self.evidence = folder / "evidence"
        self.judging_lock = folder / "judging.flock"  # held while the verdict is being made
        self.step_lock = folder / "running.flock"  # shared by each `spike verify` that is running
        self._supervisor_lock = folder / "supervisor.flock"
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
        """Load the latest spike, open or closed, of the repository that holds `cwd`. Give None if there is none."""
        root = find_root(str(cwd))
        if not root:
            return None
        current = current_spike(root)
        if not current:
            return None
        folder, pin_id = current
        return cls(Path(root), Path(folder), pin_id)

    @classmethod
    def latest(cls, cwd: Path) -> "Spike":
        """Load the latest spike, open or closed, and raise `Usage` if there is none."""
        spike = cls.find(cwd)
        if spike is None:
            root_of(cwd)  # outside a repository, this raises the more helpful error
            raise Usage(f"No spike is open here; {START_ONE}.")
        return spike

    @classmethod
    def open(cls, cwd: Path) -> "Spike":
        """Load the open spike, and raise `Usage` if there is none."""
        spike = cls.latest(cwd)
        if spike.closed:
            raise Usage(f"No spike is open: {spike.task.id} has its verdict; {START_ONE}.")
        return spike

    @property
    def closed(self) -> bool:
        """Whether it has its verdict. Under `spike run` only the supervisor's counts, whatever appears meanwhile."""
        return self.evidence.is_dir() and not self.supervised

    @property
    def supervised(self) -> bool:
        """Whether `spike run` is watching over an agent in it."""
        return is_locked(self._supervisor_lock)

    def supervising(self) -> AbstractContextManager[int]:
        """Mark the spike as `supervised`, for the length of a `with` block."""
        return locked(self._supervisor_lock)

    @cached_property
    def host(self) -> Host:
        """The interpreter and the paths of this machine, as recorded at the start."""
        content = self.kept.fetch(self.pin.host_sha256)
        if content is None:
            self.faults.append("the record of the pinned interpreter was edited")
            return Host("", places_of(self.root, {}))
        return _moved_to(self.root, decode(Host, content, "The host record"))

    @cached_property
    def masker(self) -> Masker:
        """What hides this machine's paths and secrets in anything that is stored."""
        return masker_for(self.host.places)

    def workbench(self) -> Workbench:
        """Make a workbench (what the runs of the project's code share), with the interpreter that was pinned."""
        return Workbench(
            self.store, self.root, program=self.host.program or None, places=self.host.places, secrets=self.host.secrets
        )

    def test_digest(self) -> str | None:
        """Hash the pinned test files as they are now. Give None if one is gone."""
        contents = []
        for file in self.task.test_files:
            content = read_if_file(self.root / file)
            if content is None:
                return None
            contents.append(content)
        return pinned_digest(contents, self.task.converts_line_ends)

    def make_current(self) -> None:
        """Make this the spike that every command in the repository finds."""
        pointer = f"format {FORMAT}\nid {self.task.id}\npin {self.pin_id}\n"
        write_atomically(self.root / STATE / "current", pointer.encode())


def store_path(root: Path) -> Path:
    """Give the folder of the snapshots. As a git repository, it survives `git clean -fdx` and `git stash -a`."""
    stand_in, _, its_root = os.environ.get(STAND_IN_STORE, "").partition(os.pathsep)
    if its_root == str(root):
        return Path(stand_in)
    return root / STATE / ".git"


def spike_folder(root: Path, spike_id: str) -> Path:
    """Name the folder that holds one spike's state."""
    return root / STATE / "spikes" / spike_id


def spike_folders(root: Path) -> list[Path]:
    """List the folders of all the repository's spikes, by their ids."""
    parent = root / STATE / "spikes"
    if not parent.is_dir():
        return []
    return [parent / name for name in sorted(os.listdir(parent)) if not name.startswith(".")]


def root_of(cwd: Path) -> Path:
    """Find the root of the work tree that holds `cwd`, and raise `Usage` if there is none."""
    root = find_root(str(cwd))
    if root is None:
        raise Usage(f"{cwd} is not in a git work tree; go to your project, or run `git init`.")
    return Path(root)


def is_store_damaged(root: Path, thorough: bool) -> bool:
    """Tell whether the latest spike cannot be loaded. A `thorough` look also reads every snapshot."""
    try:
        Spike.find(root)
        if thorough and store_path(root).is_dir():
            ObjectStore(store_path(root)).git("fsck", "--no-dangling", "--no-progress")
    except (BadData, GitFailed):
        return True
    return False


def set_aside(root: Path) -> Path:
    """Move the snapshots and the open spike of a damaged state to a new folder, and give that folder.

    Earlier verdicts stay where they are.
    """
    now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    aside = root / STATE / f"damaged-{now}-{os.urandom(2).hex()}"
    aside.mkdir()

    damaged = [root / STATE / "current", store_path(root)]
    if current := current_spike(str(root)):
        folder, _ = current
        if not Path(folder, "evidence/verdict.json").exists():
            damaged.append(Path(folder))
    for path in damaged:
        if os.path.lexists(path):
            path.rename(aside / path.name.replace(".git", "snapshots.git"))
    ObjectStore(store_path(root)).create()  # `git clean` spares a folder that is a repository
    return aside


def _moved_to(root: Path, host: Host) -> Host:
    """Correct the recorded paths within a repository that has been moved or copied to `root` since."""
    old_root = next((path for path, placeholder in host.places.items() if placeholder == "<repo>"), str(root))

    def moved(path: str) -> str:
        if path == old_root or path.startswith(old_root + "/"):
            return str(root) + path.removeprefix(old_root)
        return path

    places = {moved(path): placeholder for path, placeholder in host.places.items()}
    return Host(moved(host.program), places, secrets=host.secrets)
