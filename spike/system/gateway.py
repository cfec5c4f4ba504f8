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
from spike.system.relay import loopback_ports
from spike.system.sandbox import Sandbox, confinement
from spike.system.scratch import scratch_folder

_SOCKET = "proxy.sock"
_START_SECONDS = 30
_POLL_SECONDS = 0.01
_RELAY = Path(__file__).with_name("relay.py")
_PROXY_OPTIONS = (
    *("--unix-socket-path", _SOCKET, "--plugins", "spike.system.allowed_hosts.AllowedHosts", "--threaded"),
    *("--num-acceptors", "1", "--timeout", "86400", "--log-level", "ERROR", "--pid-file", "ready"),
    *("--data-dir", "data", "--cache-dir", "data", "--ca-cert-dir", "data"),
)


@frozen
class Gateway:
    """A running proxy for these hosts, with its files in `folder`. Without a folder, there is no way out."""

    hosts: Sequence[str] = ()
    folder: Path | None = None

    def wrap(self, sandbox: Sandbox, argv: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> list[str]:
        """Return the command that runs `argv` in the sandbox, with the proxy within its reach."""
        if self.folder is None:
            return sandbox.wrap(argv, cwd, variables)
        proxy_socket = self.folder / _SOCKET
        sandbox = replace(sandbox.writing(proxy_socket), ports=tuple(loopback_ports(self.hosts)))
        loopback = "own" if confinement() == "bubblewrap" else "shared"
        relay = [sys.executable, "-IS", str(_RELAY), str(proxy_socket), loopback, " ".join(self.hosts)]
        return sandbox.wrap(argv, cwd, variables, through=relay)

    def refused(self) -> list[str]:
        """List each `HOST:PORT` that was asked for and not admitted."""
        if self.folder is None:
            return []
        return sorted(set((self.folder / "refused").read_text(errors="replace").split()))


@contextmanager
def gateway(hosts: Sequence[str]) -> Iterator[Gateway]:
    """Run a proxy for these hosts. With no hosts there is no proxy, and no way out."""
    if not hosts:
        yield Gateway()
        return
    mark = new_mark()
    with scratch_folder() as folder, open(folder / "output", "wb") as output:
        (folder / "refused").touch()
        proxy = subprocess.Popen(
            [sys.executable, "-P", "-m", "proxy", *_PROXY_OPTIONS],
            cwd=folder,  # a socket's whole path may be too long to bind
            env=os.environ | {mark: "1", "SPIKE_HOSTS": " ".join(hosts), "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            _wait_until_listening(proxy, folder)
            yield Gateway(hosts, folder)
        finally:
            end_descendants(mark, proxy.pid, stages=())
            proxy.wait()


def _wait_until_listening(proxy: subprocess.Popen[bytes], folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not (folder / _SOCKET).exists():
        if proxy.poll() is not None or time.monotonic() > deadline:
            excerpt = last_lines((folder / "output").read_bytes())
            raise CannotRun("The proxy for --allow-host did not start; install spike again.", excerpt)
        time.sleep(_POLL_SECONDS)
