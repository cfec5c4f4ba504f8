"""Running git on spike's own repositories.

This uses a plain subprocess, because `spike verify` cannot afford to import GitPython.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, TypeVar

from spike.model.errors import CannotRun, SpikeError, WriteFailed
from spike.model.limits import MIB
from spike.model.text import one_line

NO_GIT = "git is not on PATH; install it and run this again."
# Git sets these for its hooks, among others. Each would point our commands at somebody else's repository.
REDIRECTING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
)
_NO_USER_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "LC_ALL": "C",
}
# Otherwise glibc hands zlib's buffers back to the kernel after every object, and packing takes eight times as long.
_KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(16 * MIB), "MALLOC_MMAP_THRESHOLD_": str(4 * MIB)}
_SIGNS_OF_A_FAILED_WRITE = (
    "No space left",
    "Read-only file system",
    "File too large",
    "quota exceeded",
    "insufficient permission",
    "unable to write",
    "nable to create",  # git writes both "Unable" and "unable"
    "write error",
    "could not lock",
    "failed to write",
)
_LONGEST_REASON = 300  # characters

First = TypeVar("First")
Second = TypeVar("Second")


class GitFailed(CannotRun):
    """Git exited with an error, other than being unable to write."""


def run_git(
    cwd: Path,
    arguments: Iterable[str],
    variables: Mapping[str, str],
    stdin: bytes = b"",
    stdout: IO[bytes] | None = None,
    keep_open: tuple[int, ...] = (),
    allowed_exit: int = 0,
) -> bytes:
    """Run git and return its output, which is empty if it went to the file `stdout`.

    `keep_open` are locks that git should go on holding if spike dies first. `allowed_exit` is an exit code besides 0
    that is no failure.
    """
    arguments = list(arguments)
    try:
        completed = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=variables,
            input=stdin,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=keep_open,
            restore_signals=False,  # so that a file size limit is an error message, not a signal
        )
    except FileNotFoundError:
        if cwd.is_dir():
            raise CannotRun(NO_GIT) from None
        raise CannotRun(f"{cwd} is gone; run this from the repository.") from None
    if completed.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if completed.returncode not in (0, allowed_exit):
        raise failure(_subcommand(arguments), completed.stderr.decode(errors="replace"))
    return completed.stdout or b""


def failure(subcommand: str, stderr: str) -> SpikeError:
    """Make the error for a git command that failed."""
    reason = one_line(stderr, _LONGEST_REASON).removeprefix("fatal: ").rstrip(".")
    if any(sign in stderr for sign in _SIGNS_OF_A_FAILED_WRITE):
        return WriteFailed(f"git {subcommand} could not write ({reason}); free some space or fix that, and try again.")
    return GitFailed(f"git {subcommand} failed ({reason}); fix that and try again.")


def names(output: bytes) -> list[str]:
    """Split the output of a command that was given `-z`."""
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def nul_joined(items: Iterable[str]) -> bytes:
    """Join the input for a command that is given `-z`."""
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def user_variables() -> dict[str, str]:
    """Return the environment in which git uses the user's settings, and the repository of its working directory."""
    return {name: value for name, value in os.environ.items() if name not in REDIRECTING}


def isolated_variables(git_dir: Path, work_tree: Path | None = None) -> dict[str, str]:
    """Return the environment for a repository of ours, which no config, attribute or identity of the user's reaches."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= _NO_USER_SETTINGS | _KEEP_HEAP
    variables["GIT_DIR"] = str(git_dir)
    if work_tree:
        variables["GIT_WORK_TREE"] = str(work_tree)
    return variables


def in_parallel(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Call two functions at once and return both results. Verify cannot afford to import concurrent.futures."""
    second_results: list[Second] = []
    second_errors: list[BaseException] = []

    def run_second() -> None:
        try:
            second_results.append(second())
        except BaseException as error:
            second_errors.append(error)

    thread = threading.Thread(target=run_second)
    thread.start()
    try:
        first_result = first()
    finally:
        thread.join()
    if second_errors:
        raise second_errors[0]
    return first_result, second_results[0]


def _subcommand(arguments: list[str]) -> str:
    """Find the `read-tree` in `-c checkout.workers=0 read-tree -u`."""
    return next(word for word in arguments if not word.startswith("-") and "=" not in word)
