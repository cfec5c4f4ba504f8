"""A system call that a confined process is waiting in, as the supervisor, which must answer it, sees it."""

import ctypes
import errno
import os

from seccompy.notify import AddFdFlag, Listener, Notification, RespFlag

AT_FDCWD = -100  # in place of a folder's descriptor, it stands for the working directory
_LONGEST_PATH = 4096


class Call:
    """One waiting call. Its arguments are plain numbers, and a pointer among them points into the caller's memory."""

    def __init__(self, listener: Listener, notification: Notification) -> None:
        self._listener = listener
        self._id = notification.id
        self._process = f"/proc/{notification.pid}"
        self.number = notification.nr
        self.arguments = notification.args

    def memory(self, address: int, size: int) -> bytes:
        """Read from the caller's memory."""
        descriptor = os.open(f"{self._process}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def text(self, address: int) -> str:
        """Read a C string from the caller's memory."""
        return os.fsdecode(self.memory(address, _LONGEST_PATH).partition(b"\0")[0])

    def path(self, folder: int, name: str) -> str:
        """Make a name absolute. `folder` is the process's descriptor that it starts from, or AT_FDCWD."""
        if name.startswith("/"):
            return name
        descriptor = ctypes.c_int(folder).value  # the kernel hands it over unsigned
        link = f"{self._process}/cwd" if descriptor == AT_FDCWD else f"{self._process}/fd/{descriptor}"
        return os.path.join(os.readlink(link), name)

    def status(self) -> dict[str, str]:
        """Read the caller's /proc/PID/status."""
        return fields_of(f"{self._process}/status")

    def flags_of(self, descriptor: int) -> int:
        """Return the flags, such as O_NONBLOCK, of one of the caller's descriptors."""
        return int(fields_of(f"{self._process}/fdinfo/{descriptor}")["flags"], 8)

    def succeed(self) -> None:
        """Make the system call return 0 to its caller."""
        self._listener.respond(self._id)

    def fail(self, error: int) -> None:
        """Make the system call fail with this errno."""
        self._listener.respond(self._id, error=error)

    def fail_as(self, error: Exception) -> None:
        """Fail the call with the number of an error that the supervisor met in making it."""
        self.fail(getattr(error, "errno", None) or errno.EINVAL)

    def leave_to_the_kernel(self) -> None:
        """Let the call go on, so that Landlock judges it."""
        self._listener.respond(self._id, flags=RespFlag.CONTINUE)

    def return_descriptor(self, ours: int, flags: int) -> None:
        """Give the process a copy of our descriptor, as the result of the call."""
        self._listener.addfd(self._id, ours, flags=AddFdFlag.SEND, newfd_flags=flags & os.O_CLOEXEC)

    def replace_descriptor(self, theirs: int, ours: int, flags: int) -> None:
        """Put a copy of our descriptor in the place of one of the process's."""
        self._listener.addfd(self._id, ours, flags=AddFdFlag.SETFD, newfd=theirs, newfd_flags=flags & os.O_CLOEXEC)


def fields_of(path: str) -> dict[str, str]:
    """Read a file of /proc whose lines are `name: value`."""
    fields = {}
    with open(path, errors="replace") as file:
        for line in file:
            name, _, value = line.partition(":")
            fields[name] = value.strip()
    return fields
