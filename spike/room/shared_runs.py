"""The runs of a base and its reference, kept for all the changes that are judged on that base.

The base is the code before a change, and the reference is a solution that is known to be right. Neither depends on the
change, so each trial (the judging of one change) can reuse the runs that an earlier one made.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spike import __version__
from spike.model.pin import sha256
from spike.model.runs import Run
from spike.model.serialization import FORMAT, encode
from spike.model.task import Task
from spike.room.request import RunRequest
from spike.room.request_key import key_of
from spike.system.files import read_if_file, write_atomically
from spike.system.locks import locked

_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"  # keeps its folder out of snapshots and backups
_DIGEST_LENGTH = 24


class SharedRuns:
    """A folder of finished runs, which several processes may fill and read at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._times_asked: Counter[str] = Counter()
        folder.mkdir(exist_ok=True)

    def run_or_reuse(
        self, request: RunRequest, selectors: Sequence[str], make_run: Callable[[], Run], ignored_read: set[str]
    ) -> Run:
        """Make the run, or give the one that was kept. The ignored files that it read are added to `ignored_read`.

        A request that a trial repeats, to see whether it is steady, gets the repeat that was kept.
        """
        key = key_of(request, selectors)
        if key is None:
            return make_run()
        self._times_asked[key] += 1
        path = self._folder / f"{key}-{self._times_asked[key]}"
        with locked(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, pickle.dumps((make_run(), ignored_read)), sync=False)
            kept: tuple[Run, set[str]] = pickle.loads(path.read_bytes())
        run, read_by_then = kept
        ignored_read.update(read_by_then)
        return run

    @contextmanager
    def sharing(self, bytecode: dict[str, Any]) -> Iterator[None]:
        """Fill `bytecode` with what earlier trials compiled on the base, and afterwards keep what this one added."""
        path = self._folder / "bytecode"
        if content := read_if_file(path):
            bytecode.update(pickle.loads(content))
        sources_before = len(bytecode)
        yield
        if len(bytecode) > sources_before:
            write_atomically(path, pickle.dumps(bytecode), sync=False)


def cached_runs(cache: Path, task: Task) -> SharedRuns:
    """Open the runs that `--cache` holds for a task. Another base, option, package or version of spike has its own."""
    lasting = replace(task, id="", started=0, hypothesis="", review=None)
    digest = sha256(__version__.encode() + encode(lasting))[:_DIGEST_LENGTH]
    cache.mkdir(parents=True, exist_ok=True)
    write_atomically(cache / "CACHEDIR.TAG", _CACHE_TAG, sync=False)
    return SharedRuns(cache.resolve() / f"format-{FORMAT}-{digest}")
