"""The network of a confined command: it reaches the servers that it started itself, and the ports that it was given.

No `connect` of its own ever reaches the kernel. The supervisor, the process that answers its system calls, connects and
puts that socket in the place of the command's.
"""

import errno
import ipaddress
import os
import socket
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePath

from seccompy import ArgCmp, CmpOp, Filter

from spike.system.access import Access
from spike.system.landlock.calls import AT_FDCWD, Call
from spike.system.landlock.grants import Grants

_TYPE_BITS = 0xF  # of a socket's type; the rest are flags
_PLACE_OF_FLAGS = {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}  # among each call's arguments
_LISTENING = "0A"  # a state in /proc/net/tcp

# The parts of a `struct sockaddr`.
_LONGEST_ADDRESS = 128
_FAMILY = slice(0, 2)
_UNIX_PATH = slice(2, None)
_PORT = slice(2, 4)
_HOST_BY_FAMILY: dict[int, slice] = {socket.AF_INET: slice(4, 8), socket.AF_INET6: slice(8, 24)}


def close_other_ways_out(calls: Filter) -> None:
    """Refuse whatever could send data without a `connect`. The first rule that fits a call decides."""
    # The arguments are: 0 the family, 1 the type, 2 the protocol.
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
    for name, place in _PLACE_OF_FLAGS.items():
        connects = ArgCmp(place, CmpOp.MASKED_EQ, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)
        calls.errno(name, errno.EACCES, args=[connects])
    calls.errno("io_uring_setup", errno.ENOSYS)


class Sockets:
    """Answers `connect`. Besides its own, the command may reach these ports, and the sockets at or in these paths."""

    def __init__(self, grants: Grants, ports: Collection[int], exposed: Collection[str]) -> None:
        self._grants = grants
        self._ports = ports
        self._exposed = exposed
        self._files_of_the_command: set[str] = set()  # as /proc names them: `socket:[INODE]`

    def connect(self, call: Call, descriptor: int, pointer: int, size: int, *_: int) -> None:
        """Answer in a thread of its own, since a busy server keeps a connection waiting."""
        threading.Thread(target=self._answer, args=(call, descriptor, pointer, size), daemon=True).start()

    def _answer(self, call: Call, descriptor: int, pointer: int, size: int) -> None:
        try:
            flags = call.flags_of(descriptor)
            address = call.memory(pointer, min(size, _LONGEST_ADDRESS))
            with self._connected(call, address) as connection:
                connection.setblocking(not flags & os.O_NONBLOCK)
                call.replace_descriptor(descriptor, connection.fileno(), flags)
            call.succeed()
        except (OSError, ValueError, OverflowError) as error:
            with suppress(OSError):  # the caller has gone
                call.fail_as(error)

    def _connected(self, call: Call, address: bytes) -> socket.socket:
        """Connect to a `struct sockaddr` if that is allowed, or raise the error that the caller is to get."""
        family = int.from_bytes(address[_FAMILY], sys.byteorder)
        if family == socket.AF_UNIX:
            name = os.fsdecode(address[_UNIX_PATH].partition(b"\0")[0])
            return self._connected_to_file(call.path(AT_FDCWD, name))
        if family not in _HOST_BY_FAMILY:
            raise OSError(errno.EAFNOSUPPORT, "")
        host = ipaddress.ip_address(address[_HOST_BY_FAMILY[family]])
        port = int.from_bytes(address[_PORT], "big")
        unmapped_host = getattr(host, "ipv4_mapped", None) or host
        if not (unmapped_host.is_loopback or unmapped_host.is_unspecified):
            raise OSError(errno.ENETUNREACH, "")
        if port not in self._ports and not self._is_served_by_the_command(port):
            raise OSError(errno.ECONNREFUSED, "")
        return _connection(family, (str(host), port))

    def _connected_to_file(self, path: str) -> socket.socket:
        # Through a descriptor, so that the path cannot be swapped once it has been checked.
        opened = os.open(path, os.O_PATH)
        try:
            if not self._may_connect_to(os.readlink(f"/proc/self/fd/{opened}")):
                raise OSError(errno.EACCES, "")
            return _connection(socket.AF_UNIX, f"/proc/self/fd/{opened}")
        finally:
            os.close(opened)

    def _may_connect_to(self, real_path: str) -> bool:
        is_exposed = any(PurePath(real_path).is_relative_to(exposed) for exposed in self._exposed)
        return self._grants.permit(real_path, Access.READ if is_exposed else Access.WRITE)

    def _is_served_by_the_command(self, port: int) -> bool:
        """Tell whether the command listens on the port, and nothing else does at any address."""
        listeners = _listeners_on(port)
        if not listeners <= self._files_of_the_command:
            self._files_of_the_command = _files_of_descendants()
        return bool(listeners) and listeners <= self._files_of_the_command


def _connection(family: int, address: str | tuple[str, int]) -> socket.socket:
    connection = socket.socket(family)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def _listeners_on(port: int) -> set[str]:
    """List the sockets of any process that listen on a TCP port."""
    listeners = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table) as rows:
            for row in rows:
                _slot, local, _remote, state, _queues, _timer, _retries, _uid, _timeout, inode, *_ = row.split()
                if state == _LISTENING and local.endswith(f":{port:04X}"):
                    listeners.add(f"socket:[{inode}]")
    return listeners


def _files_of_descendants() -> set[str]:
    """List all that the processes below this one have open."""
    import psutil

    files = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError):
            for descriptor in list(os.scandir(f"/proc/{process.pid}/fd")):
                with suppress(OSError):
                    files.add(os.readlink(descriptor.path))
    return files
