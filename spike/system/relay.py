"""Runs inside a sandbox, before its command: offers the proxy's socket on the sandbox's own loopback."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

SOCKET = Path("/run/spike/proxy.sock")
_LOOPBACK = ("localhost", "127.0.0.1")


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _join(client: socket.socket, target: str | None) -> None:
    with client, socket.socket(socket.AF_UNIX) as proxy, suppress(OSError):
        proxy.connect(str(SOCKET))
        if target:
            proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
            with proxy.makefile("rb", buffering=0) as reply:
                while reply.readline().strip():
                    pass
        threading.Thread(target=_pass_on, args=(client, proxy)).start()
        _pass_on(proxy, client)


def _serve(listener: socket.socket, target: str | None) -> None:
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0], target)).start()


def main(hosts: list[str], command: list[str]) -> None:
    # Many programs send nothing for a loopback address to a proxy, so such a port is offered as itself.
    local = {
        int(port): f"{host}:{port}" for host, _, port in (h.partition(":") for h in hosts) if port and host in _LOOPBACK
    }
    listeners = {socket.create_server(("127.0.0.1", port)): local.get(port) for port in (*local, 0)}
    address = f"http://127.0.0.1:{[*listeners][-1].getsockname()[1]}"
    if os.fork() == 0:
        os.closerange(0, 3)
        for served in listeners.items():
            threading.Thread(target=_serve, args=served).start()
        return
    direct = ",".join(host for host in _LOOPBACK if host not in hosts)
    variables = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": direct}
    variables |= {name.lower(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(command[0], command, os.environ | variables)


if __name__ == "__main__":
    main(sys.argv[1].split(), sys.argv[2:])
