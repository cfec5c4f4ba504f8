"""The supervisor's part in calls on files.

It makes a call itself where the rules allow it and no grant covers it, as for a new file in a split folder. Each
other call goes on to the kernel, where Landlock judges it. So a process gains nothing by changing a path after the
supervisor has read it.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spike.system.access import Access
from spike.system.landlock.calls import AT_FDCWD, Call, fields_of
from spike.system.landlock.grants import Grants

_AT_REMOVEDIR = 0x200
_RENAME_NOREPLACE = 1
_CREAT = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

Handler = Callable[..., None]  # takes the call, and then its six arguments


class LeftToTheKernel(Exception):
    """The supervisor does not make this call."""


class _Entry(NamedTuple):
    folder: int  # a descriptor, so that the folder cannot be swapped once it has been checked
    name: str
    path: str


class Files:
    def __init__(self, grants: Grants) -> None:
        self._grants = grants
        self._filters = int(fields_of("/proc/self/status")["Seccomp_filters"]) + 1  # those of the command

    def handlers(self) -> dict[str, Handler]:
        """Map the calls that open, make, move and remove files to what answers them."""
        return {
            "openat": self._open,
            "open": lambda call, *rest: self._open(call, AT_FDCWD, *rest),
            "creat": lambda call, path, mode, *_: self._open(call, AT_FDCWD, path, _CREAT, mode),
            "mkdirat": self._make_folder,
            "mkdir": lambda call, *rest: self._make_folder(call, AT_FDCWD, *rest),
            "unlinkat": self._remove,
            "unlink": lambda call, path, *_: self._remove(call, AT_FDCWD, path, 0),
            "rmdir": lambda call, path, *_: self._remove(call, AT_FDCWD, path, _AT_REMOVEDIR),
            "symlinkat": self._symlink,
            "symlink": lambda call, target, path, *_: self._symlink(call, target, AT_FDCWD, path),
            "renameat2": self._rename,
            "renameat": lambda call, *rest: self._rename(call, *rest[:4], 0),
            "rename": lambda call, old, new, *_: self._rename(call, AT_FDCWD, old, AT_FDCWD, new, 0),
            "linkat": self._link,
            "link": lambda call, old, new, *_: self._link(call, AT_FDCWD, old, AT_FDCWD, new),
        }

    def mode_handlers(self) -> dict[str, Handler]:
        """Map the calls that change a file's mode, which Landlock does not judge at all, to what answers them."""

        def by_path(call: Call, folder: int, address: int, *_: int) -> None:
            self._change_mode(call, call.path(folder, call.text(address)))

        return {
            "fchmodat": by_path,
            "fchmodat2": by_path,
            "chmod": lambda call, address, *_: by_path(call, AT_FDCWD, address),
            "fchmod": lambda call, descriptor, *_: self._change_mode(call, call.path(descriptor, "")),
        }

    def _change_mode(self, call: Call, path: str) -> None:
        if path.startswith("/proc/self/fd/"):  # how glibc changes a mode without following a link
            path = call.path(int(os.path.basename(path)), "")
        if self._grants.permit(os.path.realpath(path), Access.WRITE):
            call.leave_to_the_kernel()
        else:
            call.fail(errno.EACCES if os.path.lexists(path) else errno.ENOENT)

    def _open(self, call: Call, folder: int, address: int, flags: int, mode: int, *_: int) -> None:
        if flags & os.O_PATH:
            raise LeftToTheKernel
        access = Access.WRITE if flags & _WRITING else Access.READ
        follows = not flags & (os.O_NOFOLLOW | os.O_EXCL)
        with self._entry(call, folder, address, access, follows) as entry:
            umask = self._take_on(call, access, entry)
            with suppress(FileNotFoundError):
                kind = os.lstat(entry.name, dir_fd=entry.folder).st_mode
                if not (stat.S_ISREG(kind) or stat.S_ISDIR(kind)):
                    raise LeftToTheKernel  # opening a pipe would block the supervisor
            flags &= 0x7FFFFFFF
            opened = os.open(entry.name, flags | os.O_NOFOLLOW, mode & 0o7777 & ~umask, dir_fd=entry.folder)
        try:
            call.return_descriptor(opened, flags)
        finally:
            os.close(opened)

    def _make_folder(self, call: Call, folder: int, address: int, mode: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            umask = self._take_on(call, Access.WRITE, entry)
            os.mkdir(entry.name, mode & 0o7777 & ~umask, dir_fd=entry.folder)
        call.succeed()

    def _symlink(self, call: Call, target: int, folder: int, address: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            self._take_on(call, Access.WRITE, entry)
            os.symlink(call.text(target), entry.name, dir_fd=entry.folder)
        call.succeed()

    def _remove(self, call: Call, folder: int, address: int, flags: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            self._take_on(call, Access.WRITE, entry)
            self._release(entry)
            remove = os.rmdir if flags & _AT_REMOVEDIR else os.unlink
            remove(entry.name, dir_fd=entry.folder)
        call.succeed()

    def _rename(self, call: Call, old_folder: int, old: int, new_folder: int, new: int, flags: int, *_: int) -> None:
        with self._entry(call, old_folder, old) as source, self._entry(call, new_folder, new) as target:
            self._take_on(call, Access.WRITE, source, target)
            if flags not in (0, _RENAME_NOREPLACE):
                raise LeftToTheKernel
            if flags and os.path.lexists(target.path):
                raise FileExistsError(errno.EEXIST, target.path)
            self._release(source)
            self._release(target)
            os.rename(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder)
        call.succeed()

    def _link(self, call: Call, old_folder: int, old: int, new_folder: int, new: int, *_: int) -> None:
        with self._entry(call, old_folder, old) as source, self._entry(call, new_folder, new) as target:
            self._take_on(call, Access.WRITE, source, target)
            os.link(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder, follow_symlinks=False)
        call.succeed()

    @contextmanager
    def _entry(
        self, call: Call, folder: int, address: int, access: Access = Access.WRITE, follows: bool = False
    ) -> Iterator[_Entry]:
        """Find what a path of the call names. The call is left to the kernel unless the rules give that access."""
        try:
            if not (given := call.text(address)):
                raise LeftToTheKernel
            path = call.path(folder, given)
            parent, name = os.path.split(os.path.realpath(path) if follows else path.rstrip("/"))
            opened = os.open(parent or "/", os.O_PATH | os.O_DIRECTORY)
        except (OSError, OverflowError):
            raise LeftToTheKernel from None
        try:
            real = os.path.normpath(os.path.join(os.readlink(f"/proc/self/fd/{opened}"), name))
            if not self._grants.permit(real, access):
                raise LeftToTheKernel
            yield _Entry(opened, name or ".", real)
        finally:
            os.close(opened)

    def _take_on(self, call: Call, access: Access, *entries: _Entry) -> int:
        """Decide to make a call, and return the caller's umask. The call is left to the kernel if grants cover it."""
        # Making or removing an entry needs a grant on its folder.
        needed = [entry.path if access == Access.READ else os.path.dirname(entry.path) for entry in entries]
        if all(self._grants.cover(path, access) for path in needed):
            raise LeftToTheKernel
        status = call.status()
        if int(status["Seccomp_filters"]) != self._filters:
            raise LeftToTheKernel  # the caller is in a further sandbox, whose rules are not known here
        return int(status["Umask"], 8)

    def _release(self, entry: _Entry) -> None:
        """Prepare for an entry to leave its place. A grant belongs to the folder itself, and not to its name."""
        if self._grants.is_fixed(entry.path):
            raise OSError(errno.EBUSY, entry.path)
        self._grants.folders.pop(entry.path, None)
