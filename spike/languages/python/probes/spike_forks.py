"""A parent process that imports pytest and nothing of the project, then forks a copy of itself for each run.

It works on Linux only. Its standard input is a socket, over which it talks with spike:

    it sends   "ready"
    it gets    the size of a run's orders as ten digits, with the pipe for the run's output attached, then the orders
    it sends   "+" as the run begins, and the exit code and a newline once it has ended

It exits without an answer if a new process would load anything differently, and spike then starts one.

Each parent serves one *room*, a fresh copy of the project. The *probe* is the plugin that reports each test to spike.
"""

from __future__ import annotations

import array
import atexit
import contextlib
import gc
import importlib
import inspect
import json
import os
import runpy
import signal
import socket
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_SIZE_DIGITS = 10
_DESCRIPTOR_BYTES = 4
_EXIT_BY_SIGNAL = 128  # plus the signal's number, as in a shell
_NEEDED_BY_EVERY_RUN = (
    "_pytest._argcomplete",
    "email.parser",
    "encodings.idna",
    "faulthandler",
    "importlib.metadata",
    "pdb",
    "readline",
    "unittest",
)
# The parts of the probe that keep nothing of a run, each after those that it imports.
_PARTS_OF_THE_PROBE = (
    Path(__file__).parents[2] / "probes/spike_events.py",
    Path(__file__).with_name("spike_must_fail.py"),
    Path(__file__).with_name("spike_canaries.py"),
    Path(__file__).with_name("spike_recorder.py"),
)


def main(root: str) -> None:
    """Serve the room whose copy of the project is `root`. Only the forked copies get as far as pytest."""
    working_folder = os.getcwd()
    orders = _serve(root)
    with contextlib.suppress(OSError):
        os.chdir(working_folder)  # the room may have been wiped and filled again since the parent started
    _run_pytest(orders)


def _serve(root: str) -> dict[str, Any]:
    """Fork a copy for each run that spike asks for. Returns only in a copy, with its orders."""
    channel = _take_socket_from_stdin()
    prctl = _import_pytest(root)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that a run's orphans become its children
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # so that no run can take this process over
    channel.sendall(b"ready")
    while True:
        size, attachments, _, _ = channel.recvmsg(_SIZE_DIGITS, socket.CMSG_SPACE(_DESCRIPTOR_BYTES))
        if not size or _is_shadowed(root):
            os._exit(0)
        _, _, descriptors = attachments[0]
        output = array.array("i", descriptors)[0]
        orders: dict[str, Any] = json.loads(channel.recv(int(size), socket.MSG_WAITALL))
        channel.sendall(b"+")
        copy = os.fork()
        if copy == 0:
            channel.close()
            prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
            os.setsid()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            return orders
        os.close(output)
        _, status = os.waitpid(copy, 0)
        _end_orphans()
        channel.sendall(b"%d\n" % _exit_code(status))


def _take_socket_from_stdin() -> socket.socket:
    """Move the socket out of the way, so that runs have an empty standard input."""
    channel = socket.socket(fileno=os.dup(0))
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return channel


def _import_pytest(root: str) -> Callable[..., int]:
    """Import pytest with the project's folders off the path. Returns libc's `prctl`, whose import needs the same."""
    path_of_a_run = [os.getcwd(), *sys.path[1:]]  # as `python -m` would have it
    sys.path[:] = [folder for folder in path_of_a_run if not _is_within(folder, root)]
    collects_garbage = gc.isenabled()
    gc.disable()  # all that is imported here stays, so looking for garbage is wasted time
    import ctypes

    import pytest  # noqa: F401
    from _pytest.config import default_plugins

    plugins = [f"_pytest.{name}" for name in default_plugins]
    for name in (*plugins, *_NEEDED_BY_EVERY_RUN):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    _import_the_probe()
    inspect.getmodule(main.__code__)  # fills a table of all the modules, which a traceback needs
    sys.path[:] = path_of_a_run
    _spare_modules_at_exit()
    gc.freeze()
    if collects_garbage:
        gc.enable()
    return ctypes.CDLL(None).prctl


def _import_the_probe() -> None:
    """Load spike's own files, under the paths of the copies that each run is given, so that no run compiles those."""
    folder_of_copies = os.environ.get("PYTHONPATH", "").partition(os.pathsep)[0]
    for original in _PARTS_OF_THE_PROBE:
        module = sys.modules[original.stem] = types.ModuleType(original.stem)
        module.__file__ = os.path.join(folder_of_copies, original.name)
        exec(compile(original.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))


def _spare_modules_at_exit() -> None:
    """Keep a run's exit from taking apart the modules that are loaded now, which would be a fifth of a short run.

    The run's own modules are taken apart as usual, so whatever they hold is cleaned up.
    """
    names = set(sys.modules) - {"__main__", "builtins", "sys"}
    spared: list[object] = []
    spared.append(spared)  # a cycle that is frozen is never freed

    def take_out_of_reach() -> None:
        spared.extend(sys.modules.pop(name, None) for name in names)

    atexit.register(take_out_of_reach)


def _is_shadowed(root: str) -> bool:
    """Tell whether a new process would take from the project something that is loaded here already."""
    taken = {*sys.modules, "sitecustomize", "usercustomize"} - {"__main__"}
    for folder in sys.path:
        if _is_within(folder, root) and os.path.isdir(folder) and taken & _importable_names(folder):
            return True
    origins = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
    return any(origin.startswith(f"{root}/") for origin in origins)


def _is_within(folder: str, root: str) -> bool:
    return f"{folder}/".startswith(f"{root}/")


def _importable_names(folder: str) -> set[str]:
    return {
        name.partition(".")[0]
        for name in os.listdir(folder)
        if name.endswith((".py", ".so", ".pyc")) or os.path.exists(f"{folder}/{name}/__init__.py")
    }


def _end_orphans() -> None:
    """Kill and reap whatever a run has left running, until this process has no child."""
    with contextlib.suppress(ChildProcessError):
        while True:
            reaped, _ = os.waitpid(-1, os.WNOHANG)
            if not reaped:
                _kill_children()


def _kill_children() -> None:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            # The line is "PID (NAME) STATE PARENT ...", and the name may hold anything.
            parent = stat.read().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                os.kill(int(pid), signal.SIGKILL)


def _exit_code(status: int) -> int:
    if os.WIFSIGNALED(status):
        return _EXIT_BY_SIGNAL + os.WTERMSIG(status)
    return os.WEXITSTATUS(status)


def _run_pytest(orders: dict[str, Any]) -> None:
    """Go on as `python -m pytest` would, if it were started now with these arguments and variables."""
    os.environ.update(orders["variables"])
    sys.argv[1:] = orders["arguments"]
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    if "SPIKE_INSTRUMENTS" in os.environ:
        importlib.import_module("spike_instruments").start()
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(sys.argv[1])
