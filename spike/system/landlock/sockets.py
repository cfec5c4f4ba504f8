"""The network of a confined command: it reaches the servers that it started itself, and the ports that it was given.

No `connect` of its own ever reaches the kernel. The supervisor connects, and puts that socket in the place of the
command's.
"""

import errno
import ipaddress
import os
import socket
import sys
import threading
from collections.abc import Collection
from contextlib import suppress

from seccompy import ArgCmp, CmpOp, Filter

from spike.system.access import Access
from spike.system.landlock.calls import AT_FDCWD, Call
from spike.system.landlock.grants import Grants

_TYPE_BITS = 0xF  # the rest are flags
_LONGEST_ADDRESS = 128
_LISTENING = "0A"


def close_other_ways_out(calls: Filter) -> None:
    """Refuse whatever could send data without a `connect`."""
    is_stream = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, _TYPE_BITS)
    for family in (socket.AF_INET, socket.AF_INET6):
        for protocol in (0, socket.IPPROTO_TCP):
            calls.allow("socket", args=[ArgCmp(0, CmpOp.EQ, family), is_stream, ArgCmp(2, CmpOp.EQ, protocol)])
    calls.allow("socket", args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX), is_stream])
    calls.allow("socket", args={0: socket.AF_NETLINK, 2: socket.NETLINK_ROUTE})  # for listing the interfaces
    calls.errno("socket", errno.EACCES)
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        calls.allow("socketpair", args=[ArgCmp(1, CmpOp.MASKED_EQ, kind, _TYPE_BITS)])
    calls.errno("socketpair", errno.EACCES)
    for name, flags_at in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        connects = ArgCmp(flags_at, CmpOp.MASKED_EQ, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)
        calls.errno(name, errno.EACCES, args=[connects])
    calls.errno("io_uring_setup", errno.ENOSYS)


class Sockets:
    def __init__(self, grants: Grants, ports: Collection[int]) -> None:
        self._grants = grants
        self._ports = ports
        self._own: set[str] = set()  # the command's sockets, as /proc names them

    def connect(self, call: Call, descriptor: int, pointer: int, size: int, *_: int) -> None:
        """Answer in a thread of its own, since a busy server keeps a connection waiting."""
        threading.Thread(target=self._answer, args=(call, descriptor, pointer, size), daemon=True).start()

    def _answer(self, call: Call, descriptor: int, pointer: int, size: int) -> None:
        try:
            flags = call.flags_of(descriptor)
            with self._connected(call, call.memory(pointer, min(size, _LONGEST_ADDRESS))) as connection:
                connection.setblocking(not flags & os.O_NONBLOCK)
                call.replace_descriptor(descriptor, connection.fileno(), flags)
            call.succeed()
        except (OSError, ValueError, OverflowError) as error:
            with suppress(OSError):  # the caller has gone
                call.fail(getattr(error, "errno", None) or errno.EINVAL)

    def _connected(self, call: Call, address: bytes) -> socket.socket:
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == socket.AF_UNIX:
            return self._connected_to_file(call.path(AT_FDCWD, os.fsdecode(address[2:].partition(b"\0")[0])))
        if family not in (socket.AF_INET, socket.AF_INET6):
            raise OSError(errno.EAFNOSUPPORT, "")
        host = ipaddress.ip_address(address[4:8] if family == socket.AF_INET else address[8:24])
        port = int.from_bytes(address[2:4], "big")
        plain = getattr(host, "ipv4_mapped", None) or host
        if not (plain.is_loopback or plain.is_unspecified):
            raise OSError(errno.ENETUNREACH, "")
        if port not in self._ports and not self._is_served_by_the_command(port):
            raise OSError(errno.ECONNREFUSED, "")
        return _connection(family, (str(host), port))

    def _connected_to_file(self, path: str) -> socket.socket:
        opened = os.open(path, os.O_PATH)
        try:
            if not self._grants.permit(os.readlink(f"/proc/self/fd/{opened}"), Access.WRITE):
                raise OSError(errno.EACCES, "")
            return _connection(socket.AF_UNIX, f"/proc/self/fd/{opened}")
        finally:
            os.close(opened)

    def _is_served_by_the_command(self, port: int) -> bool:
        """Tell whether the command listens on the port, and nothing else does at any address."""
        listeners = _listeners_on(port)
        if not listeners <= self._own:
            self._own = _files_of_descendants()
        return bool(listeners) and listeners <= self._own


def _connection(family: int, address: str | tuple[str, int]) -> socket.socket:
    connection = socket.socket(family)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def _listeners_on(port: int) -> set[str]:
    found = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table) as rows:
            for _, local, _, state, *rest in map(str.split, rows):
                if state == _LISTENING and local.endswith(f":{port:04X}"):
                    found.add(f"socket:[{rest[5]}]")
    return found


def _files_of_descendants() -> set[str]:
    import psutil

    found = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError):
            for entry in [*os.scandir(f"/proc/{process.pid}/fd")]:
                with suppress(OSError):
                    found.add(os.readlink(entry.path))
    return found
