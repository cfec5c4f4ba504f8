"""Guarding a spike's state against the agent that `spike run` supervises, which has the rights to edit it.

The state is the pin (what `spike start` fixed before the work), the snapshot of the base (the code before the change)
and the log.
"""

from contextlib import suppress
from pathlib import Path

from spike.evidence.bundle.base_bundle import write_base_bundle
from spike.git.command import GitFailed
from spike.model.records import Record, unseal
from spike.model.serialization import NewerFormat
from spike.session.export import EXPORTED
from spike.session.state import Spike
from spike.system.files import files_under, read_if_file, write_atomically
from spike.system.removal import remove_tree

_STORE_SETTINGS = ("HEAD", "config", "info/exclude", "info/attributes")


class StateWatch:
    """A memory of the pin, the base snapshot and the log, by which any edit to them is seen and undone."""

    def __init__(self, spike: Spike, scratch: Path) -> None:
        self._spike = spike
        self._base_bundle = scratch / "base.bundle"
        write_base_bundle(self._base_bundle, spike.store, spike.task)

        kept = spike.folder / "kept"
        pinned_paths = [spike.pin_path]
        pinned_paths += [kept / name for name in files_under(kept)]
        pinned_paths += [spike.store.git_dir / name for name in _STORE_SETTINGS]
        self._pinned_files = {path: path.read_bytes() for path in pinned_paths}

        self._seen_log = bytearray()
        self.new_records()  # takes note of the records that are there already

    def new_records(self) -> list[Record]:
        """Read the whole records that were added to the log since the last look, and remember them as seen."""
        try:
            with open(self._spike.log.path, "rb") as log:
                log.seek(len(self._seen_log))
                added = log.read()
        except OSError:
            return []
        whole_lines = added[: added.rfind(b"\n") + 1]
        self._seen_log += whole_lines
        records = []
        for line in whole_lines.splitlines():
            with suppress(NewerFormat):
                if record := unseal(line):
                    records.append(record)
        return records

    def put_state_back(self) -> list[str]:
        """Put the pinned state back once the agent has ended, and list what had been done to it."""
        spike = self._spike
        faults = []
        if not (read_if_file(spike.log.path) or b"").startswith(self._seen_log):
            faults.append("the log lost or changed records that `spike run` had seen")

        edited = [path for path, content in self._pinned_files.items() if read_if_file(path) != content]
        if edited:
            faults.append(f"{edited[0].relative_to(spike.root)} was edited or removed while the agent ran")
            spike.store.create()
            for path in edited:
                write_atomically(path, self._pinned_files[path])

        if not self._has_base_snapshot():
            faults.append("the snapshots were removed while the agent ran")
            spike.store.create()
            (spike.store.git_dir / "index").unlink(missing_ok=True)
            spike.store.git("bundle", "unbundle", str(self._base_bundle))

        # A verdict that the agent arranged for itself does not replace the supervisor's.
        remove_tree(spike.evidence)
        (spike.folder / EXPORTED).unlink(missing_ok=True)
        spike.make_current()
        return faults

    def _has_base_snapshot(self) -> bool:
        task = self._spike.task
        try:
            self._spike.store.git("rev-list", "--objects", "--quiet", task.base, task.ignored_files)
        except GitFailed:
            return False
        return True
