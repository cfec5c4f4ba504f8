"""Reading objects through a `git cat-file` that stays open, since starting git costs far more than asking it."""

import io
import os
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple

from spike.git.command import run_git

Mode = Literal["--batch", "--batch-check"]  # with each object's content, or only its size

# So many ids fit into any pipe. Writing more could block while git is itself waiting for its answers to be read.
_IDS_AT_A_TIME = 50


class GitObject(NamedTuple):
    """A blob or tree as `git cat-file` gives it. `content` is empty under `--batch-check`."""

    size: int
    content: bytes


class CatFile:
    """One `git cat-file` for a repository, started at the first question. It finds objects that are written later.

    The process ends when this object is dropped, and by itself when its input closes, however spike ends. It is only
    a short cut: whenever it cannot answer, a git of its own is run for that question, which also reports any error.
    """

    def __init__(self, git_dir: Path, variables: Mapping[str, str], mode: Mode) -> None:
        self._git_dir = git_dir
        self._variables = variables
        self._mode = mode
        self._in_use = threading.Lock()
        self._process: _OpenProcess | None = None

    def __reduce__(self) -> tuple[type["CatFile"], tuple[Path, Mapping[str, str], Mode]]:
        """Pickle it without its process."""
        return CatFile, (self._git_dir, self._variables, self._mode)

    def read(self, ids: Sequence[str]) -> dict[str, GitObject]:
        """Return those of the objects that exist, by id."""
        if not ids:
            return {}
        # It never waits for the lock: after a fork, the thread that holds it is gone.
        if self._in_use.acquire(blocking=False):
            try:
                # Git may have died of a damaged object, or have been ended along with a run of tests.
                with suppress(OSError, EOFError):
                    return self._read_from_open_process(ids)
            finally:
                self._in_use.release()
        output = run_git(self._git_dir, ("cat-file", self._mode), self._variables, _as_lines(ids))
        return _read_answers(io.BytesIO(output), ids, self._mode)

    def _read_from_open_process(self, ids: Sequence[str]) -> dict[str, GitObject]:
        if self._process is None or self._process.parent != os.getpid():
            self._process = _OpenProcess(self._git_dir, self._variables, self._mode)
        objects: dict[str, GitObject] = {}
        try:
            for start in range(0, len(ids), _IDS_AT_A_TIME):
                some_ids = ids[start : start + _IDS_AT_A_TIME]
                self._process.questions.write(_as_lines(some_ids))
                self._process.questions.flush()
                objects |= _read_answers(self._process.answers, some_ids, self._mode)
        except BaseException:
            # Answers that are still on their way would be taken for those of the next question.
            self._process.end()
            self._process = None
            raise
        return objects


class _OpenProcess:
    """A running `git cat-file`. It is ended by `end()`, by dropping this object, or at Python's exit."""

    def __init__(self, git_dir: Path, variables: Mapping[str, str], mode: Mode) -> None:
        process = subprocess.Popen(
            ["git", "cat-file", mode],
            cwd=git_dir,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        self.questions = process.stdin
        self.answers = process.stdout
        self.parent = os.getpid()
        self.end = weakref.finalize(self, _end, process, self.parent)


def _end(process: subprocess.Popen[bytes], parent: int) -> None:
    if os.getpid() != parent:
        return  # this is a fork, and the parent still uses the process
    # Closing its input is not enough while a fork holds a copy of the pipe.
    process.kill()
    with suppress(OSError), process:
        pass  # leaving the block closes the pipes and waits


def _as_lines(ids: Sequence[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in ids).encode()


def _read_answers(answers: IO[bytes], ids: Sequence[str], mode: Mode) -> dict[str, GitObject]:
    """Read one answer for each id: `ID missing`, or `ID TYPE SIZE` and, under `--batch`, the content and a newline."""
    objects = {}
    for object_id in ids:
        header = answers.readline()
        if not header.endswith(b"\n"):
            raise EOFError
        words = header.split()
        if len(words) != 3:
            continue
        size = int(words[2])
        content = b""
        if mode == "--batch":
            content = answers.read(size)
            if answers.read(1) != b"\n":
                raise EOFError
        objects[object_id] = GitObject(size, content)
    return objects
