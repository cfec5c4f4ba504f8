"""The runs of a base and its reference, kept for all the changes that are judged on that base."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike import __version__
from spike.languages.python.bytecode import BytecodeCache
from spike.model.pin import sha256
from spike.model.runs import Run
from spike.model.serialization import FORMAT, encode
from spike.model.task import Task
from spike.room.request import RunRequest
from spike.system.files import locked, read_if_file, write_atomically


class SharedRuns:
    def __init__(self, folder: Path) -> None:
        self._folder, self._asked = folder, Counter[str]()
        folder.mkdir(exist_ok=True)

    def once(self, request: RunRequest, selectors: list[str], run: Callable[[], Run], ignored_read: set[str]) -> Run:
        """Make the run, or give the one that was kept. The ignored files that it read are added to `ignored_read`.

        A request that a trial repeats, to see whether it is steady, gets the repeat that was kept.
        """
        asked = (request.label, request.tree, request.tests, selectors, request.instruments, request.confined)
        key = sha256(ascii(asked).encode())
        self._asked[key] += 1
        path = self._folder / f"{key}-{self._asked[key]}"
        with locked(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, pickle.dumps((run(), ignored_read)), sync=False)
            kept: tuple[Run, set[str]] = pickle.loads(path.read_bytes())
        ignored_read.update(kept[1])
        return kept[0]

    @contextmanager
    def sharing(self, bytecode: BytecodeCache) -> Iterator[None]:
        """Fills it with what earlier trials compiled on the base, and keeps what this one adds."""
        path = self._folder / "bytecode"
        bytecode.files |= pickle.loads(content) if (content := read_if_file(path)) else {}
        count = len(bytecode.files)
        yield
        if len(bytecode.files) > count:
            write_atomically(path, pickle.dumps(bytecode.files), sync=False)


def cached_runs(cache: Path, task: Task) -> SharedRuns:
    """For `--cache`. Another base, option, package or version of spike has a folder of its own."""
    lasting = replace(task, id="", started=0, hypothesis="", review=None)
    cache.mkdir(parents=True, exist_ok=True)
    # The tag keeps the folder out of snapshots and backups.
    write_atomically(cache / "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55\n", sync=False)
    return SharedRuns(cache.resolve() / f"format-{FORMAT}-{sha256(__version__.encode() + encode(lasting))[:24]}")
