"""A system call that a confined process is waiting in, as its supervisor sees it."""

import ctypes
import os

from seccompy.notify import AddFdFlag, Listener, Notification, RespFlag

AT_FDCWD = -100
_LONGEST_PATH = 4096


class Call:
    def __init__(self, listener: Listener, notification: Notification) -> None:
        self._listener = listener
        self._id = notification.id
        self._process = f"/proc/{notification.pid}"
        self.number = notification.nr
        self.arguments = notification.args

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"{self._process}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def text(self, address: int) -> str:
        return os.fsdecode(self.memory(address, _LONGEST_PATH).partition(b"\0")[0])

    def path(self, folder: int, name: str) -> str:
        """Make a name absolute. `folder` is the process's descriptor that it starts from, or AT_FDCWD."""
        if name.startswith("/"):
            return name
        descriptor = ctypes.c_int(folder).value
        start = os.readlink(f"{self._process}/cwd" if descriptor == AT_FDCWD else f"{self._process}/fd/{descriptor}")
        return os.path.join(start, name)

    def status(self) -> dict[str, str]:
        return fields_of(f"{self._process}/status")

    def flags_of(self, descriptor: int) -> int:
        return int(fields_of(f"{self._process}/fdinfo/{descriptor}")["flags"], 8)

    def succeed(self) -> None:
        self._listener.respond(self._id)

    def fail(self, error: int) -> None:
        self._listener.respond(self._id, error=error)

    def leave_to_the_kernel(self) -> None:
        self._listener.respond(self._id, flags=RespFlag.CONTINUE)

    def return_descriptor(self, ours: int, flags: int) -> None:
        """Give the process a copy of our descriptor, as the result of the call."""
        self._listener.addfd(self._id, ours, flags=AddFdFlag.SEND, newfd_flags=flags & os.O_CLOEXEC)

    def replace_descriptor(self, theirs: int, ours: int, flags: int) -> None:
        self._listener.addfd(self._id, ours, flags=AddFdFlag.SETFD, newfd=theirs, newfd_flags=flags & os.O_CLOEXEC)


def fields_of(path: str) -> dict[str, str]:
    """Read a file of /proc whose lines are `name: value`."""
    with open(path, errors="replace") as file:
        return {name: value.strip() for name, _, value in (line.partition(":") for line in file)}
