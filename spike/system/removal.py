"""Removing folders, whatever a run of tests has left in them."""

import os
import stat
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

_REMOVERS = 4  # some disks make each deletion wait, and the waits can overlap
_ENTRIES_WORTH_A_PROCESS = 300


def remove_tree(path: Path | str) -> None:
    """Remove a file or a folder as far as that is possible, read-only parts too. Links are never followed."""
    with suppress(OSError, RecursionError):
        mode = os.lstat(path).st_mode
        if not stat.S_ISDIR(mode):
            os.unlink(path)
            return
        if mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(path, stat.S_IRWXU)
        with os.scandir(path) as listing:
            entries = list(listing)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                remove_tree(entry.path)
            else:
                with suppress(OSError):
                    os.unlink(entry.path)
        os.rmdir(path)


def remove_large_tree(folder: Path) -> None:
    """Remove a folder as `remove_tree` does, with several `rm` at once if it holds much."""
    if _holds_more_than(folder, _ENTRIES_WORTH_A_PROCESS):
        # Threads would crawl, waiting for the interpreter's lock after every file.
        nowhere = subprocess.DEVNULL
        with suppress(OSError), ExitStack() as removers:
            for _ in range(_REMOVERS):
                remover = subprocess.Popen(["rm", "-rf", "--", folder], stdin=nowhere, stdout=nowhere, stderr=nowhere)
                removers.enter_context(remover)
    remove_tree(folder)


def remove_in_background(folder: Path) -> None:
    """Remove a folder while spike goes on. Only its exit waits for that."""
    threading.Thread(target=remove_large_tree, args=(folder,)).start()


def empty_folder(folder: Path) -> None:
    """Make this an empty folder. One that exists stays the same folder, as a sandbox may have it mounted."""
    if folder.is_symlink() or not folder.is_dir():
        remove_tree(folder)
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for entry in folder.iterdir():
        remove_tree(entry)


def _holds_more_than(folder: Path, most_entries: int) -> bool:
    count = 0
    for _, folders, files in os.walk(folder):
        count += len(folders) + len(files)
        if count > most_entries:
            return True
    return False
