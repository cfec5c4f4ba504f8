"""The supervisor's part in calls on files.

The supervisor is the process that answers the system calls of a confined command. The rules say what may be read or
written, and a grant is a permission that Landlock itself enforces. A folder is split if it holds something less
accessible than itself, so that its entries are granted one by one.

The supervisor makes a call itself where the rules allow it and no grant covers it, as for a new file in a split folder.
Each other call goes on to the kernel, where Landlock judges it. So a process gains nothing by changing a path after the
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
_FLAGS_OF_CREAT = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_BITS_OF_AN_INT = 0x7FFFFFFF  # an argument has 64 bits, and the upper ones may hold anything
_PERMISSION_BITS = 0o7777

Handler = Callable[..., None]  # takes the call, and then its six arguments


class LeftToTheKernel(Exception):
    """The supervisor does not make this call."""


class _Entry(NamedTuple):
    """A name in a folder, which need not exist."""

    folder: int  # a descriptor, so that the folder cannot be swapped once it has been checked
    name: str
    path: str  # the real one


class Files:
    """Answers calls on files. Each handler takes the call, and the arguments of the system call that it is named for.

    In those, `folder` is a descriptor from which a relative path starts, and `address` points at the path.
    """

    def __init__(self, grants: Grants) -> None:
        self._grants = grants
        # The command has the seccomp filters of this process, and one more.
        self._filters_of_the_command = int(fields_of("/proc/self/status")["Seccomp_filters"]) + 1

    def handlers(self) -> dict[str, Handler]:
        """Map the calls that open, make, move and remove files to what answers them.

        Each older call is answered as its `...at` form, starting from the working directory.
        """
        return {
            "openat": self._open,
            "open": lambda call, *rest: self._open(call, AT_FDCWD, *rest),
            "creat": lambda call, path, mode, *_: self._open(call, AT_FDCWD, path, _FLAGS_OF_CREAT, mode),
            "mkdirat": self._make_folder,
            "mkdir": lambda call, *rest: self._make_folder(call, AT_FDCWD, *rest),
            "unlinkat": self._remove,
            "unlink": lambda call, path, *_: self._remove(call, AT_FDCWD, path, 0),
            "rmdir": lambda call, path, *_: self._remove(call, AT_FDCWD, path, _AT_REMOVEDIR),
            "symlinkat": self._symlink,
            "symlink": lambda call, target, path, *_: self._symlink(call, target, AT_FDCWD, path),
            "renameat2": self._rename,
            "renameat": lambda call, *rest: self._rename(call, *rest[:4], 0),  # it has no flags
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
        """Refuse a change of mode unless the rules let the file be written."""
        if path.startswith("/proc/self/fd/"):  # how glibc changes a mode without following a link
            path = call.path(int(os.path.basename(path)), "")
        if self._grants.permit(os.path.realpath(path), Access.WRITE):
            call.leave_to_the_kernel()
        else:
            call.fail(errno.EACCES if os.path.lexists(path) else errno.ENOENT)

    def _open(self, call: Call, folder: int, address: int, flags: int, mode: int, *_: int) -> None:
        if flags & os.O_PATH:
            raise LeftToTheKernel
        access = Access.WRITE if flags & _WRITING_FLAGS else Access.READ
        follow_link = not flags & (os.O_NOFOLLOW | os.O_EXCL)
        with self._entry(call, folder, address, access, follow_link) as entry:
            umask = self._take_over(call, access, entry)
            with suppress(FileNotFoundError):
                present_mode = os.lstat(entry.name, dir_fd=entry.folder).st_mode
                if not (stat.S_ISREG(present_mode) or stat.S_ISDIR(present_mode)):
                    raise LeftToTheKernel  # opening a pipe would block the supervisor
            flags &= _BITS_OF_AN_INT
            opened = os.open(entry.name, flags | os.O_NOFOLLOW, mode & _PERMISSION_BITS & ~umask, dir_fd=entry.folder)
        try:
            call.return_descriptor(opened, flags)
        finally:
            os.close(opened)

    def _make_folder(self, call: Call, folder: int, address: int, mode: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            umask = self._take_over(call, Access.WRITE, entry)
            os.mkdir(entry.name, mode & _PERMISSION_BITS & ~umask, dir_fd=entry.folder)
        call.succeed()

    def _symlink(self, call: Call, target: int, folder: int, address: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            self._take_over(call, Access.WRITE, entry)
            os.symlink(call.text(target), entry.name, dir_fd=entry.folder)
        call.succeed()

    def _remove(self, call: Call, folder: int, address: int, flags: int, *_: int) -> None:
        with self._entry(call, folder, address) as entry:
            self._take_over(call, Access.WRITE, entry)
            self._release(entry)
            remove = os.rmdir if flags & _AT_REMOVEDIR else os.unlink
            remove(entry.name, dir_fd=entry.folder)
        call.succeed()

    def _rename(self, call: Call, old_folder: int, old: int, new_folder: int, new: int, flags: int, *_: int) -> None:
        with self._entry(call, old_folder, old) as source, self._entry(call, new_folder, new) as target:
            self._take_over(call, Access.WRITE, source, target)
            if flags not in (0, _RENAME_NOREPLACE):
                raise LeftToTheKernel
            if flags == _RENAME_NOREPLACE and os.path.lexists(target.path):
                raise FileExistsError(errno.EEXIST, target.path)
            self._release(source)
            self._release(target)
            os.rename(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder)
        call.succeed()

    def _link(self, call: Call, old_folder: int, old: int, new_folder: int, new: int, *_: int) -> None:
        with self._entry(call, old_folder, old) as source, self._entry(call, new_folder, new) as target:
            self._take_over(call, Access.WRITE, source, target)
            os.link(source.name, target.name, src_dir_fd=source.folder, dst_dir_fd=target.folder, follow_symlinks=False)
        call.succeed()

    @contextmanager
    def _entry(
        self, call: Call, folder: int, address: int, access: Access = Access.WRITE, follow_link: bool = False
    ) -> Iterator[_Entry]:
        """Find what a path of the call names. The call is left to the kernel unless the rules give that access."""
        try:
            given = call.text(address)
            if not given:
                raise LeftToTheKernel
            path = call.path(folder, given)
            path = os.path.realpath(path) if follow_link else path.rstrip("/")
            parent, name = os.path.split(path)
            opened = os.open(parent or "/", os.O_PATH | os.O_DIRECTORY)
        except (OSError, OverflowError):
            raise LeftToTheKernel from None
        try:
            real_parent = os.readlink(f"/proc/self/fd/{opened}")
            real_path = os.path.normpath(os.path.join(real_parent, name))
            if not self._grants.permit(real_path, access):
                raise LeftToTheKernel
            yield _Entry(opened, name or ".", real_path)
        finally:
            os.close(opened)

    def _take_over(self, call: Call, access: Access, *entries: _Entry) -> int:
        """Decide to make the call here, and return the caller's umask. It is left to the kernel if grants cover it."""
        # Making or removing an entry needs a grant on its folder.
        needed = [entry.path if access == Access.READ else os.path.dirname(entry.path) for entry in entries]
        if all(self._grants.cover(path, access) for path in needed):
            raise LeftToTheKernel
        status = call.status()
        if int(status["Seccomp_filters"]) != self._filters_of_the_command:
            raise LeftToTheKernel  # the caller is in a further sandbox, whose rules are not known here
        return int(status["Umask"], 8)

    def _release(self, entry: _Entry) -> None:
        """Prepare for an entry to leave its place. A grant belongs to the folder itself, and not to its name."""
        if self._grants.is_fixed(entry.path):
            raise OSError(errno.EBUSY, entry.path)
        self._grants.folders.pop(entry.path, None)
