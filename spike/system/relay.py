"""A launcher that offers the proxy's socket on a loopback port, and then turns into the command.

It runs inside a sandbox, as a script with only the standard library:

    relay.py PROXY_SOCKET own|shared "HOST ..." COMMAND...

The second argument says whether the sandbox has a loopback of its own.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

_LOOPBACK = ("localhost", "127.0.0.1")
_ANY_PORT = 0
_CHUNK_BYTES = 64 * 1024


def main(proxy_socket: str, has_own_loopback: bool, hosts: list[str], command: list[str]) -> None:
    """Run the command, and pass its connections on to the proxy."""
    # Many programs send nothing for a loopback address to a proxy, so such a port is offered as itself.
    forwarded = loopback_ports(hosts) if has_own_loopback else {}
    targets: dict[socket.socket, str | None] = {_listen(port): target for port, target in forwarded.items()}
    proxy_listener = _listen(_ANY_PORT)
    targets[proxy_listener] = None
    if os.fork() == 0:
        _start_serving(targets, proxy_socket)
        return
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    _, proxy_port = proxy_listener.getsockname()
    os.execve(command[0], command, os.environ | _proxy_variables(proxy_port, hosts))


def loopback_ports(hosts: Sequence[str]) -> dict[int, str]:
    """Map each port of this machine that is among the hosts to its `HOST:PORT`."""
    ports = {}
    for host in hosts:
        name, _, port = host.partition(":")
        if port and name in _LOOPBACK:
            ports[int(port)] = host
    return ports


def _listen(port: int) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))


def _proxy_variables(port: int, hosts: list[str]) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    not_proxied = ",".join(host for host in _LOOPBACK if host not in hosts)
    variables = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": not_proxied}
    in_lower_case = {name.lower(): value for name, value in variables.items()}
    return variables | in_lower_case | {"NODE_USE_ENV_PROXY": "1"}


def _start_serving(targets: Mapping[socket.socket, str | None], proxy_socket: str) -> None:
    """Serve each listener in a thread. Its target is a `HOST:PORT`, or None if its clients speak to the proxy."""
    os.closerange(0, 3)  # or whoever reads the command's output would wait for this process too
    os.chdir(os.path.dirname(proxy_socket))  # its whole path may be too long to connect to
    for listener, target in targets.items():
        threading.Thread(target=_serve, args=(listener, os.path.basename(proxy_socket), target)).start()


def _serve(listener: socket.socket, proxy_socket: str, target: str | None) -> None:
    while True:
        client, _ = listener.accept()
        threading.Thread(target=_join_to_proxy, args=(client, proxy_socket, target)).start()


def _join_to_proxy(client: socket.socket, proxy_socket: str, target: str | None) -> None:
    with client, socket.socket(socket.AF_UNIX) as proxy, suppress(OSError):
        proxy.connect(proxy_socket)
        if target:
            _open_tunnel(proxy, target)
        threading.Thread(target=_pass_on, args=(client, proxy)).start()
        _pass_on(proxy, client)


def _open_tunnel(proxy: socket.socket, target: str) -> None:
    proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    with proxy.makefile("rb", buffering=0) as reply:
        while reply.readline().strip():
            pass  # the proxy's reply ends with an empty line


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "own", sys.argv[3].split(), sys.argv[4:])
