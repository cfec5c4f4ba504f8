"""The runs of a base and its reference, kept for all the changes that are judged on that base.

The base is the code before a change, and the reference is a solution that is known to be right. Neither depends on the
change, so each trial (the judging of one change) can reuse the runs that an earlier one made. Only the passes in such a
run are taken on trust: a test that did not pass in it is run again, once in each trial.
"""

import hashlib
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spike import __version__
from spike.model.pin import sha256
from spike.model.runs import Run
from spike.model.serialization import FORMAT, encode
from spike.model.task import Task
from spike.room.kept_failures import endings, is_worth_keeping, second_look
from spike.room.request import RunRequest
from spike.room.request_key import key_of
from spike.system.files import write_atomically
from spike.system.locks import locked

_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"  # keeps its folder out of snapshots and backups
_DIGEST_LENGTH = 24
_CHECKSUM_BYTES = hashlib.sha256().digest_size

MakeRun = Callable[[RunRequest], Run]


class SharedRuns:
    """A folder of finished runs, which several processes may fill and read at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._times_asked: Counter[str] = Counter()
        self._seen_endings: dict[tuple[str, str, str, bool], dict[str, str]] = {}  # of the runs that this trial made
        folder.mkdir(exist_ok=True)

    def run_or_reuse(self, request: RunRequest, task: Task, make_run: MakeRun, ignored_read: set[str]) -> Run:
        """Make the run, or give the one that was kept. The ignored files that it read are added to `ignored_read`.

        A request that a trial repeats, to see whether it is steady, gets the repeat that was kept.
        """
        key = key_of(request, [task.runner, task.folder, *task.selectors])
        if key is None:
            return make_run(request)
        self._times_asked[key] += 1
        path = self.folder / f"{key}-{self._times_asked[key]}.run"
        seen = self._seen_endings.setdefault((task.runner, task.folder, request.tree, request.confined), {})

        with locked(path.with_suffix(".lock")):
            kept: tuple[Run, set[str]] | None = _read_entry(path)
            if kept is None:
                return _make_and_keep(path, request, make_run, ignored_read, seen)
        # The lock is not held for the second look, which each of the parallel trials takes for itself.
        run, read_by_then = kept
        if not self._still_fails_alike(run, request, make_run, seen):
            return _make_and_keep(path, request, make_run, ignored_read, seen)
        ignored_read.update(read_by_then)
        return run

    @contextmanager
    def sharing(self, bytecode: dict[str, Any]) -> Iterator[None]:
        """Fill `bytecode` with what earlier trials compiled on the base, and afterwards keep what this one added."""
        path = self.folder / "bytecode"
        bytecode.update(_read_entry(path) or {})
        sources_before = len(bytecode)
        yield
        if len(bytecode) > sources_before:
            _write_entry(path, bytecode)

    def _still_fails_alike(self, kept: Run, request: RunRequest, make_run: MakeRun, seen: dict[str, str]) -> bool:
        """Tell whether all that did not pass in a kept run ends in the same way now. `seen` spares a third look."""
        expected = endings(kept.results)
        unseen = [name for name in expected if name not in seen]
        if unseen:
            look = make_run(second_look(request, unseen))
            if look.results.passed().intersection(expected) and not request.instruments:
                self._forget_all_runs()  # the same accident may have spoilt the others
                return False
            if look.timed_out:
                return False
            seen.update(endings(look.results))
        if request.instruments:
            return expected.keys() <= seen.keys()  # an instrument may reword a failure
        # A test that fails in another way now may only lack its neighbours, and so confirms nothing.
        return expected.items() <= seen.items()

    def _forget_all_runs(self) -> None:
        for path in self.folder.glob("*.run"):
            path.unlink(missing_ok=True)


def _make_and_keep(
    path: Path, request: RunRequest, make_run: MakeRun, ignored_read: set[str], seen: dict[str, str]
) -> Run:
    run = make_run(request)
    if not is_worth_keeping(request, run):
        path.unlink(missing_ok=True)
        return run
    _write_entry(path, (run, ignored_read))
    if not request.instruments:
        seen.update(endings(run.results))
    return run


def _write_entry(path: Path, value: object) -> None:
    content = pickle.dumps(value)
    write_atomically(path, hashlib.sha256(content).digest() + content, sync=False)


def _read_entry(path: Path) -> Any:
    """Read what `_write_entry` wrote. Returns None if the file is missing or damaged, so that it is made again."""
    with suppress(OSError):
        stored = path.read_bytes()
        content = stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() == stored[:_CHECKSUM_BYTES]:
            return pickle.loads(content)
    return None


def cached_runs(cache: Path, task: Task) -> SharedRuns:
    """Open the runs that `--cache` holds for a task. Another base, option, package or version of spike has its own."""
    lasting = replace(task, id="", started=0, hypothesis="", counter_tests_sha256=None, review=None)
    digest = sha256(__version__.encode() + encode(lasting))[:_DIGEST_LENGTH]
    cache.mkdir(parents=True, exist_ok=True)
    write_atomically(cache / "CACHEDIR.TAG", _CACHE_TAG, sync=False)
    return SharedRuns(cache.resolve() / f"format-{FORMAT}-{digest}")
