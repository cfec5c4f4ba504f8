"""The process that starts a command under Landlock, answers the calls that seccomp sends it, and ends what is left."""

import ctypes
import errno
import os
import signal
import socket
import sys
import tempfile
import threading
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
_NOT_STARTED = 126


def main(arguments: list[str]) -> NoReturn:
    """Run the command that follows `--`, under the orders before it, and exit as it does."""
    orders: dict[str, list[str]] = {}
    for order in arguments[: arguments.index("--")]:
        name, _, value = order.partition("=")
        orders.setdefault(name, []).append(value)
    command = arguments[arguments.index("--") + 1 :]
    rules = {path: access for access in Access for path in orders.get(access.name, ())}
    only_hides = "only-hides" in orders
    with open("/proc/self/environ", "rb") as block:  # as it was given, before Python added to it
        variables = dict(os.fsdecode(entry).partition("=")[::2] for entry in block.read().split(b"\0") if entry)
    links: dict[str, str] = {}
    with ExitStack() as cleanup:
        if not only_hides:
            home = orders["home"][0] or cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            links = {_in_place_of_home(path, home): path for path in orders.get("link", ())}
            rules = _common_rules() | rules | {os.path.realpath(home): Access.WRITE}
            variables = _with_home(variables, home, rules)
            _drop_capabilities()
        grants = Grants(rules, only_hides)
        for folder in orders.get("list", ()):
            grants.allow_listing(folder)
        handlers = _handlers(grants, only_hides, [*map(int, orders.get("port", ()))])
        adopt_orphans(True)
        ours, theirs = socket.socketpair()
        if (child := os.fork()) == 0:
            _become(command, variables, grants, handlers, only_hides, links, theirs)
        theirs.close()
        code = _supervise(child, ours, handlers)
    os._exit(code)


def _common_rules() -> Rules:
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
    header = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION_3, 0)
    if ctypes.CDLL(None, use_errno=True).capset(header, (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "capset failed")


def _handlers(grants: Grants, only_hides: bool, ports: list[int]) -> dict[int, Handler]:
    """Choose the calls that the supervisor answers, by their numbers on this processor."""
    files = Files(grants)
    named: dict[str, Handler] = {}
    if not only_hides:
        named |= files.mode_handlers() | {"connect": Sockets(grants, ports).connect}
    # /etc is always split. It is not worth slowing every open down to hide the names of its secrets.
    if any(folder != "/etc" and not folder.startswith("/etc/") for folder in grants.split):
        named |= files.handlers()
    elif "/etc" in grants.split:
        grants.allow_listing("/etc")
    numbered = {}
    for name, handler in named.items():
        with suppress(ValueError):  # newer processors lack the older calls
            numbered[syscall_nr(name)] = handler
    return numbered


def _become(
    command: list[str],
    variables: dict[str, str],
    grants: Grants,
    handlers: dict[int, Handler],
    only_hides: bool,
    links: dict[str, str],
    line: socket.socket,
) -> NoReturn:
    """Confine this process, hand the supervisor its listener, and turn into the command."""
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        listener = _load_filter(grants, handlers, only_hides)
        grants.ruleset.restrict()
        if listener:
            socket.send_fds(line, [b"+"], [listener.fileno()])
            listener.close()
        line.close()
        # Only now, since an earlier run may have left links in the stand-in that lead out of it.
        for link, target in sorted(links.items()):
            with suppress(OSError):
                if os.path.exists(target):
                    os.makedirs(os.path.dirname(link), exist_ok=True)
                    os.symlink(target, link)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(command[0], command, variables)
    except BaseException as error:
        print(f"spike: cannot confine {command[-1]}: {error}", file=sys.stderr, flush=True)
    os._exit(_NOT_STARTED)


def _load_filter(grants: Grants, handlers: dict[int, Handler], only_hides: bool) -> Listener | None:
    """Load the seccomp filter. A process has only one supervisor, so inside another's sandbox there is no listener."""
    supervised = Filter(flags=FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV)
    alone = Filter()
    for number in handlers:
        supervised.notify(number)
    for calls in (supervised, alone):
        calls.errno("openat2", errno.ENOSYS)  # callers then use openat
        if not only_hides:
            close_other_ways_out(calls)
    try:
        return supervised.load()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    if not only_hides:
        alone.errno("connect", errno.ENETUNREACH)
    alone.load()
    for folder in grants.split:
        grants.allow_listing(folder)
    return None


def _supervise(child: int, line: socket.socket, handlers: dict[int, Handler]) -> int:
    """Answer calls until the command ends, then end what it left running. Returns its exit code."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # the command gets them too, and needs answers until it has ended
    # A path through /proc/self leads to this process's files when it is followed here, so those must be harmless.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir("/proc")
    os.umask(0)
    for descriptor in socket.recv_fds(line, 1, 1)[1]:
        threading.Thread(target=_answer_calls, args=(Listener(descriptor), handlers), daemon=True).start()
    while (ended := os.wait())[0] != child:
        pass
    if own_children():
        end_descendants(new_mark(), spared=(), stages=())
    code = os.waitstatus_to_exitcode(ended[1])
    return 128 - code if code < 0 else code


def _answer_calls(listener: Listener, handlers: dict[int, Handler]) -> None:
    while True:
        with suppress(OSError):  # the caller has gone
            call = Call(listener, listener.recv())
            try:
                handlers[call.number](call, *call.arguments)
            except LeftToTheKernel:
                call.leave_to_the_kernel()
            except (OSError, ValueError, OverflowError) as error:
                call.fail(getattr(error, "errno", None) or errno.EINVAL)
