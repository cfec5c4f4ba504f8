"""A sandbox's one way out: a proxy that admits only some hosts, reached through a socket in a folder."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.text import last_lines
from spike.system.descendants import end_descendants, new_mark
from spike.system.files import scratch_folder
from spike.system.relay import loopback_ports
from spike.system.sandbox import Sandbox, confinement

_SOCKET = "proxy.sock"
_START_SECONDS = 30
_OPTIONS = (
    *("--unix-socket-path", _SOCKET, "--plugins", "spike.system.allowed_hosts.AllowedHosts", "--threaded"),
    *("--num-acceptors", "1", "--timeout", "86400", "--log-level", "ERROR", "--pid-file", "ready"),
    *("--data-dir", "data", "--cache-dir", "data", "--ca-cert-dir", "data"),
)


@frozen
class Gateway:
    hosts: Sequence[str] = ()
    folder: Path | None = None

    def wrap(self, sandbox: Sandbox, argv: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> list[str]:
        if self.folder is None:
            return sandbox.wrap(argv, cwd, variables)
        proxy = self.folder / _SOCKET
        sandbox = replace(sandbox.writing(proxy), ports=tuple(loopback_ports(self.hosts)))
        loopback = "own" if confinement() == "bubblewrap" else "shared"
        relay = [sys.executable, "-IS", str(Path(__file__).with_name("relay.py"))]
        relay += [str(proxy), loopback, " ".join(self.hosts)]
        return sandbox.wrap(argv, cwd, variables, through=relay)

    def refused(self) -> list[str]:
        return sorted({*(self.folder / "refused").read_text(errors="replace").split()}) if self.folder else []


@contextmanager
def gateway(hosts: Sequence[str]) -> Iterator[Gateway]:
    """With no hosts there is no proxy, and no way out."""
    if not hosts:
        yield Gateway()
        return
    mark = new_mark()
    with scratch_folder() as folder, open(folder / "output", "wb") as output:
        (folder / "refused").touch()
        proxy = subprocess.Popen(
            [sys.executable, "-P", "-m", "proxy", *_OPTIONS],
            cwd=folder,  # a socket's whole path may be too long to bind
            env=os.environ | {mark: "1", "SPIKE_HOSTS": " ".join(hosts), "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            until = time.monotonic() + _START_SECONDS
            while not (folder / _SOCKET).exists():
                if proxy.poll() is not None or time.monotonic() > until:
                    said = last_lines((folder / "output").read_bytes())
                    raise CannotRun("The proxy for --allow-host did not start; install spike again.", said)
                time.sleep(0.01)
            yield Gateway(hosts, folder)
        finally:
            end_descendants(mark, proxy.pid, stages=())
            proxy.wait()
