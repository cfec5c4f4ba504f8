"""Imports pytest and nothing of the project, then forks a copy of itself for each run. Linux only."""

from __future__ import annotations

import array
import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
from typing import Any

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_NEEDED_BY_EVERY_RUN = ("pdb", "unittest", "faulthandler", "importlib.metadata", "encodings.idna", "readline")


def _load(root: str) -> Any:
    """With the project's folders off the path. Returns prctl."""
    path = [os.getcwd(), *sys.path[1:]]
    sys.path[:] = [folder for folder in path if not f"{folder}/".startswith(f"{root}/")]
    import ctypes

    import pytest  # noqa: F401
    from _pytest.config import default_plugins

    for name in (*(f"_pytest.{plugin}" for plugin in default_plugins), *_NEEDED_BY_EVERY_RUN):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    sys.path[:] = path
    gc.freeze()
    return ctypes.CDLL(None).prctl


def _is_shadowed(root: str) -> bool:
    """Whether a new process would take from the project something that is loaded here already."""
    folders = (folder for folder in sys.path if f"{folder}/".startswith(f"{root}/") and os.path.isdir(folder))
    offered = {name.partition(".")[0] for folder in folders for name in os.listdir(folder) if _imports(folder, name)}
    origins = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
    taken = {*sys.modules, "sitecustomize", "usercustomize"} - {"__main__"}
    return bool(offered & taken) or any(origin.startswith(f"{root}/") for origin in origins)


def _imports(folder: str, name: str) -> bool:
    return name.endswith((".py", ".so", ".pyc")) or os.path.exists(f"{folder}/{name}/__init__.py")


def _end_orphans() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for pid in filter(str.isdigit, os.listdir("/proc")):
                    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
                        if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                            os.kill(int(pid), signal.SIGKILL)


def _serve(root: str) -> dict[str, Any]:
    """Returns only in a copy, with its orders."""
    line = socket.socket(fileno=os.dup(0))
    os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(nothing)
    prctl = _load(root)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # so that no run can take this process over
    line.sendall(b"ready")
    while True:
        size, attached, _, _ = line.recvmsg(10, socket.CMSG_SPACE(4))
        if not size or _is_shadowed(root):
            os._exit(0)
        output, orders = array.array("i", attached[0][2])[0], json.loads(line.recv(int(size), socket.MSG_WAITALL))
        line.sendall(b"+")
        if (copy := os.fork()) == 0:
            line.close()
            prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
            os.setsid()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            return dict(orders)
        os.close(output)
        status = os.waitpid(copy, 0)[1]
        _end_orphans()
        line.sendall(b"%d\n" % (128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)))


def _become(orders: dict[str, Any]) -> None:
    os.environ.update(orders["variables"])
    sys.argv[1:] = orders["arguments"]
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    if "SPIKE_INSTRUMENTS" in os.environ:
        importlib.import_module("spike_instruments").start()
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(_serve(sys.argv[1]))
