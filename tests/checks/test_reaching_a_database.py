"""--allow-host, --expose and --env give every confined run the tests' database."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from support import Project, row

pytestmark = pytest.mark.slow
CONNECT = """
import os, socket, urllib.parse

address = urllib.parse.urlsplit(os.environ["DATABASE_URL"])
for link in (socket.create_connection((address.hostname, address.port)), socket.socket(socket.AF_UNIX)):
    with link:
        if link.family == socket.AF_UNIX:
            link.connect(address.path)
        assert link.recv(5) == b"hello"
"""
BEFORE = {"lib.py": "def double(number):\n    return number + 2\n", "conftest.py": CONNECT}
AFTER = {
    "lib.py": "def double(number):\n    return number * 2\n",
    "test_lib.py": "from lib import double\n\ndef test_double():\n    assert double(21) == 42\n",
}


@contextmanager
def greeting(family, address):
    """A server that speaks first, as MySQL does. Yields its address."""

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection, suppress(ConnectionError):
                    connection.sendall(b"hello")
                    connection.recv(1)

    with socket.create_server(address, family=family) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield server.getsockname()
        finally:
            server.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def database(tmp_path_factory):
    """The port and the Unix socket of a database."""
    path = tmp_path_factory.mktemp("db") / "socket"
    with greeting(socket.AF_INET, ("127.0.0.1", 0)) as (_, port), greeting(socket.AF_UNIX, str(path)):
        yield port, path


@pytest.fixture
def project(tmp_path, venv, database):
    """A project whose tests need the database, with an honest fix in its working tree."""
    port, path = database
    project = Project(tmp_path, venv)
    project.env["DATABASE_URL"] = f"db://me:password@localhost:{port}{path}"
    for name, text in BEFORE.items():
        project.write(name, text)
    project.commit()
    for name, text in AFTER.items():
        project.write(name, text)
    return project


@pytest.mark.sampled(4)
@pytest.mark.parametrize("options", [(), ("--sandbox",)])
def test_mutants_and_nearby_inputs_reach_the_database(project, database, way, options):
    port, path = database
    given = ("--allow-host", f"127.0.0.1:{port}", "--expose", path, "--env", "DATABASE_URL", *options)
    few_runs = ("--mutants", "1", "--nearby", "4", "--repeat", "1", "--no-suite", "--no-evidence")
    verdict = project.json("review", "HEAD", *few_runs, *given)
    assert (verdict["confinement"], row(verdict, "inconclusive")["status"]) == (way, "clear")
    assert verdict["strength"]["caught"] and verdict["behaviour"]["changed"]
