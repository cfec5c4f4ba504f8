"""Runs inside a sandbox, before its command: offers the proxy's socket on a loopback port."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

_LOOPBACK = ("localhost", "127.0.0.1")


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _join(client: socket.socket, proxy_socket: str, target: str | None) -> None:
    with client, socket.socket(socket.AF_UNIX) as proxy, suppress(OSError):
        proxy.connect(proxy_socket)
        if target:
            proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
            with proxy.makefile("rb", buffering=0) as reply:
                while reply.readline().strip():
                    pass
        threading.Thread(target=_pass_on, args=(client, proxy)).start()
        _pass_on(proxy, client)


def _serve(listener: socket.socket, proxy_socket: str, target: str | None) -> None:
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0], proxy_socket, target)).start()


def loopback_ports(hosts: Sequence[str]) -> dict[int, str]:
    """Map each port of this machine that is among the hosts to its `HOST:PORT`."""
    parts = (host.partition(":") for host in hosts)
    return {int(port): f"{name}:{port}" for name, _, port in parts if port and name in _LOOPBACK}


def main(proxy_socket: str, has_own_loopback: bool, hosts: list[str], command: list[str]) -> None:
    # Many programs send nothing for a loopback address to a proxy, so such a port is offered as itself.
    local = loopback_ports(hosts) if has_own_loopback else {}
    listeners = {socket.create_server(("127.0.0.1", port)): local.get(port) for port in (*local, 0)}
    address = f"http://127.0.0.1:{[*listeners][-1].getsockname()[1]}"
    if os.fork() == 0:
        os.closerange(0, 3)
        os.chdir(os.path.dirname(proxy_socket))  # its whole path may be too long to connect to
        for listener, target in listeners.items():
            threading.Thread(target=_serve, args=(listener, os.path.basename(proxy_socket), target)).start()
        return
    direct = ",".join(host for host in _LOOPBACK if host not in hosts)
    variables = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": direct}
    variables |= {name.lower(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(command[0], command, os.environ | variables)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "own", sys.argv[3].split(), sys.argv[4:])
