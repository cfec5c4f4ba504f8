"""The process that starts a command under Landlock, answers the calls that seccomp sends it, and ends what is left.

In that role it is called the supervisor. The rules say what may be read or written at each path, and the grants are as
much of them as Landlock can enforce. With `only_hides`, all but the hidden paths stays as it is, the network too.
"""

import ctypes
import errno
import os
import signal
import socket
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import ExitStack, suppress
from typing import NoReturn

from seccompy import Filter, FilterFlag, syscall_nr
from seccompy.notify import Listener

from spike.system.access import Access, Rules, access_at
from spike.system.descendants import adopt_orphans, end_descendants, new_mark, own_children
from spike.system.landlock.calls import Call
from spike.system.landlock.files import Files, Handler, LeftToTheKernel
from spike.system.landlock.grants import Grants
from spike.system.landlock.sockets import Sockets, close_other_ways_out

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_SHARED_MEMORY = "/dev/shm"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_CAPABILITIES_VERSION_3 = 0x20080522
# A shell's exit codes.
_NOT_STARTED = 126
_KILLED_BY_SIGNAL = 128  # plus the signal's number


class Orders:
    """The launcher's arguments: any number of `NAME=VALUE`, then `--` and the command."""

    def __init__(self, arguments: list[str]) -> None:
        separator = arguments.index("--")
        values: defaultdict[str, list[str]] = defaultdict(list)
        for order in arguments[:separator]:
            name, _, value = order.partition("=")
            values[name].append(value)
        self.command = arguments[separator + 1 :]
        self.rules: Rules = {}
        for access in Access:
            self.rules |= dict.fromkeys(values[access.name], access)
        self.only_hides = "only-hides" in values
        self.home = next(iter(values["home"]), "")  # stands in for the home folder; if empty, a temporary one does
        self.linked_paths = values["link"]  # in the real home folder, to be found in the stand-in too
        self.listable_folders = values["list"]
        self.ports = [int(port) for port in values["port"]]
        self.sockets = values["socket"]  # Unix sockets that it may connect to, or folders with some


def main(arguments: list[str]) -> NoReturn:
    """Run the command that follows `--`, under the orders before it, and exit as it does."""
    orders = Orders(arguments)
    rules = orders.rules
    variables = _variables_as_given()
    links: dict[str, str] = {}
    with ExitStack() as cleanup:
        if not orders.only_hides:
            home = orders.home or cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            links = {_in_place_of_home(path, home): path for path in orders.linked_paths}
            rules = _common_rules() | rules | {os.path.realpath(home): Access.WRITE}
            variables = _with_home(variables, home, rules)
            _drop_capabilities()
        grants = Grants(rules, orders.only_hides)
        for folder in orders.listable_folders:
            grants.allow_listing(folder)
        handlers = _handlers(grants, orders.only_hides, orders.ports, orders.sockets)
        adopt_orphans(True)
        to_child, to_supervisor = socket.socketpair()
        child = os.fork()
        if child == 0:
            _confine_and_exec(
                orders, variables=variables, grants=grants, handlers=handlers, links=links, to_supervisor=to_supervisor
            )
        to_supervisor.close()
        exit_code = _supervise(child, to_child, handlers)
    os._exit(exit_code)


def _variables_as_given() -> dict[str, str]:
    """Read this process's environment as it was before Python added to it."""
    with open("/proc/self/environ", "rb") as file:
        entries = file.read().split(b"\0")
    variables = {}
    for entry in filter(None, entries):
        name, _, value = os.fsdecode(entry).partition("=")
        variables[name] = value
    return variables


def _common_rules() -> Rules:
    """Return the rules for what any program needs."""
    rules = {"/proc": Access.READ} | dict.fromkeys(_DEVICES, Access.WRITE)
    # Locks between processes need this folder. It is shared with the machine, so only while it holds no data.
    with suppress(OSError):
        if all(name.startswith("sem.") for name in os.listdir(_SHARED_MEMORY)):
            rules[os.path.realpath(_SHARED_MEMORY)] = Access.WRITE
    return rules


def _in_place_of_home(path: str, home: str) -> str:
    return os.path.join(home, os.path.relpath(path, os.path.expanduser("~")))


def _with_home(variables: dict[str, str], home: str, rules: Rules) -> dict[str, str]:
    """Point the variables that name the user's own folders at the stand-in."""
    kept = {name: value for name, value in variables.items() if not name.startswith("XDG_")}
    if access_at(os.path.realpath(kept.get("TMPDIR", "/tmp")), rules) != Access.WRITE:
        kept["TMPDIR"] = home
    return kept | {"HOME": home}


def _drop_capabilities() -> None:
    """Give up the rights that root would have."""
    this_process = 0
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION_3, this_process)
    no_capabilities = (ctypes.c_uint32 * 6)()  # the effective, permitted and inheritable sets, in two halves
    if ctypes.CDLL(None, use_errno=True).capset(header, no_capabilities):
        raise OSError(ctypes.get_errno(), "capset failed")


def _handlers(grants: Grants, only_hides: bool, ports: list[int], sockets: list[str]) -> dict[int, Handler]:
    """Choose the calls that the supervisor answers, by their numbers on this processor."""
    files = Files(grants)
    by_name: dict[str, Handler] = {}
    if not only_hides:
        by_name |= files.mode_handlers() | {"connect": Sockets(grants, ports, sockets).connect}
    # A split folder holds something less accessible than itself, and the supervisor must then answer calls on files.
    # /etc is always split, but it is not worth slowing every open down to hide the names of its secrets.
    if any(folder != "/etc" and not folder.startswith("/etc/") for folder in grants.split):
        by_name |= files.handlers()
    elif "/etc" in grants.split:
        grants.allow_listing("/etc")
    by_number = {}
    for name, handler in by_name.items():
        with suppress(ValueError):  # newer processors lack the older calls
            by_number[syscall_nr(name)] = handler
    return by_number


def _confine_and_exec(
    orders: Orders,
    variables: dict[str, str],
    grants: Grants,
    handlers: dict[int, Handler],
    links: dict[str, str],
    to_supervisor: socket.socket,
) -> NoReturn:
    """Confine this process, hand the supervisor its listener, and turn into the command."""
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        listener = _load_filter(grants, handlers, orders.only_hides)
        grants.ruleset.restrict()
        if listener:
            socket.send_fds(to_supervisor, [b"+"], [listener.fileno()])
            listener.close()
        to_supervisor.close()
        # Only once confined, since an earlier run may have left links in the stand-in that lead out of it.
        _make_links(links)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(orders.command[0], orders.command, variables)
    except BaseException as error:
        print(f"spike: cannot confine {orders.command[-1]}: {error}", file=sys.stderr, flush=True)
    os._exit(_NOT_STARTED)


def _make_links(links: dict[str, str]) -> None:
    for link, target in sorted(links.items()):
        with suppress(OSError):
            if os.path.exists(target):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(target, link)


def _load_filter(grants: Grants, handlers: dict[int, Handler], only_hides: bool) -> Listener | None:
    """Load the seccomp filter. A process has only one supervisor, so inside another's sandbox there is no listener."""
    supervised = Filter(flags=FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV)
    unsupervised = Filter()
    for number in handlers:
        supervised.notify(number)
    for calls in (supervised, unsupervised):
        calls.errno("openat2", errno.ENOSYS)  # callers then use openat
        if not only_hides:
            close_other_ways_out(calls)
    try:
        return supervised.load()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    if not only_hides:
        unsupervised.errno("connect", errno.ENETUNREACH)
    unsupervised.load()
    for folder in grants.split:
        grants.allow_listing(folder)
    return None


def _supervise(child: int, to_child: socket.socket, handlers: dict[int, Handler]) -> int:
    """Answer calls until the command ends, then end what it left running. Returns its exit code."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # the command gets them too, and needs answers until it has ended
    # A path through /proc/self leads to this process's files when it is followed here, so those must be harmless.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir("/proc")
    os.umask(0)
    _, listeners, _, _ = socket.recv_fds(to_child, bufsize=1, maxfds=1)
    if listeners:
        threading.Thread(target=_answer_calls, args=(Listener(listeners[0]), handlers), daemon=True).start()
    exit_code = _wait_for(child)
    if own_children():
        end_descendants(new_mark(), spared=(), stages=())
    return exit_code


def _wait_for(child: int) -> int:
    """Collect the adopted orphans that end before the child does, and return its exit code as a shell gives it."""
    while True:
        pid, status = os.wait()
        if pid == child:
            exit_code = os.waitstatus_to_exitcode(status)
            return _KILLED_BY_SIGNAL - exit_code if exit_code < 0 else exit_code


def _answer_calls(listener: Listener, handlers: dict[int, Handler]) -> None:
    while True:
        with suppress(OSError):  # the caller has gone
            call = Call(listener, listener.recv())
            try:
                handlers[call.number](call, *call.arguments)
            except LeftToTheKernel:
                call.leave_to_the_kernel()
            except (OSError, ValueError, OverflowError) as error:
                call.fail_as(error)
