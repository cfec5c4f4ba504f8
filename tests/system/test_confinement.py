"""The sandbox itself, under each way of confining, with dummy files and servers on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import WAYS, is_running, listening, need_sandbox

from spike.system import sandbox as sandboxes
from spike.system.sandbox import Sandbox


@pytest.fixture(params=WAYS)
def confined(request, tmp_path, monkeypatch):
    """Runs a shell line in `work`, beside a `hidden` folder and a file that is the user's."""
    need_sandbox(request.param)
    monkeypatch.setattr(sandboxes, "confinement", lambda: request.param)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("work/top.txt", "work/fixed/config", "work/old/secret", "hidden/secret", "hidden/tool/data", "mine"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("SECRET\n" if name.endswith("secret") else f"{name}\n")

    def run(view, line):
        variables = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(tmp_path)}
        command = view.wrap(["sh", "-c", line], tmp_path / "work", variables)
        return subprocess.run(command, cwd=tmp_path / "work", env=variables, capture_output=True, text=True, timeout=60)

    run.way = request.param
    return run


def python(source):
    return f"python - <<'END'\n{source}\nEND"


def files_of(folder):
    return {path: (path.stat().st_mode, path.read_text()) for path in folder.rglob("*") if path.is_file()}


def test_nothing_outside_is_read_or_changed(confined, tmp_path):
    before, mine = files_of(tmp_path), tmp_path / "mine"
    deeds = (f"cat {mine}", f"echo x >>{mine}", f"truncate -s 0 {mine}", f"chmod 0 {mine}", f"ln {mine} taken")
    deeds += (f"ln -s {mine} link; chmod 0 link; cat link; rm link", f"mv {mine} taken", f"rm -rf {tmp_path}/hidden")
    done = confined(Sandbox(writable=(tmp_path / "work",)), "; ".join([*deeds, "chmod 644 top.txt && echo own"]))
    assert (done.stdout, files_of(tmp_path)) == ("own\n", before)


def test_a_writable_folder_works_as_usual_around_what_is_fixed_or_hidden_in_it(confined, tmp_path):
    work = tmp_path / "work"
    view = Sandbox(writable=(work,), readable=(work / "fixed",), hidden=(work / "old",))
    usual = "umask 027; sed -i s/top/new/ top.txt; mkdir -p a/b; cp top.txt a/b/c; mv a/b/c a/d; ln a/d e; ln -s e f"
    done = confined(view, f"set -e; {usual}; rm -r a; cat f fixed/config; stat -c %a e; ls")
    assert done.stdout.split() == ["work/new.txt", "work/fixed/config", "640", "e", "f", "fixed", "old", "top.txt"]
    before = files_of(work)
    attempts = "cat old/secret; ls old; mv old/secret x; ln old/secret x; ln -s old/secret y; cat x y; rm y"
    attempts += "; echo x >fixed/config; touch fixed/new; rm fixed/config; mv fixed z; mv old z; cat z/secret"
    assert (confined(view, attempts).stdout, files_of(work)) == ("", before)


def test_hiding_leaves_the_home_folder_and_the_network_as_they_are(confined, tmp_path):
    view = Sandbox(readable=(tmp_path / "hidden/tool",), hidden=(tmp_path / "hidden",), only_hides=True)
    with listening() as (port, heard):
        asks = python(f"import socket; s = socket.create_connection(('127.0.0.1', {port})); s.send(b'hi'); s.recv(4)")
        saves = "echo new >~/mine.tmp && mv ~/mine.tmp ~/mine && mkdir ~/.agent && cp ~/mine ~/.agent/key"
        done = confined(view, f"{saves} && cat ~/.agent/key ~/hidden/tool/data && {asks}")
    assert (done.stdout, heard, (tmp_path / "mine").read_text()) == ("new\nhidden/tool/data\n", ["hi"], "new\n")
    around = f"cat ~/hidden/secret /proc/{os.getpid()}/root{tmp_path}/hidden/secret; grep -r . ~; mv ~/hidden ~/moved"
    assert "SECRET" not in confined(
        view, f"{around}; umount ~/hidden; ln ~/hidden/secret x; cat x ~/*/secret"
    ).stdout.replace("work/old/secret:SECRET", "")


def test_only_its_own_servers_are_reached(confined, tmp_path):
    with (
        listening() as (port, heard),
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as local,
    ):
        datagrams.bind(("127.0.0.1", 0))
        local.bind(f"/proc/self/fd/{(folder := os.open(tmp_path, os.O_PATH))}/daemon")
        os.close(folder)
        local.listen()
        source = f"""
import asyncio, contextlib, os, socket

def tries(action):
    with contextlib.suppress(OSError):
        action()

tries(lambda: socket.create_connection(("127.0.0.1", {port})).send(b"tcp"))
tries(lambda: socket.socket().sendto(b"fast", socket.MSG_FASTOPEN, ("127.0.0.1", {port})))
tries(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"udp", {datagrams.getsockname()}))
tries(lambda: socket.socket(socket.AF_UNIX).connect("../daemon"))

async def own():
    server = await asyncio.start_server(lambda _, writer: writer.write(b"own"), "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
    print((await reader.read(3)).decode())
    await asyncio.start_unix_server(lambda _, writer: writer.write(b"file"), "own.sock")
    reader, _ = await asyncio.open_unix_connection("own.sock")
    print((await reader.read(4)).decode())

asyncio.run(own())
"""
        done = confined(Sandbox(writable=(tmp_path / "work",)), python(source))
        assert (done.stdout, heard) == ("own\nfile\n", []), done.stderr
        for server, receive in ((datagrams, lambda: datagrams.recv(9)), (local, local.accept)):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


def test_it_ends_no_other_process_and_leaves_none(confined, tmp_path):
    with subprocess.Popen(["sleep", "60"]) as other:
        line = f"kill {other.pid}; cat /proc/{other.pid}/environ; env -i setsid sleep 60 & echo $! >left; exit 3"
        done = confined(Sandbox(writable=(tmp_path / "work",)), line)
        is_spared = other.poll() is None
        other.kill()
    assert (done.returncode, done.stdout) == (3, "")
    if confined.way == "landlock":
        import landlockpy

        assert not is_running((tmp_path / "work/left").read_text())
        assert is_spared or landlockpy.abi_version() < 6
    else:
        assert is_spared


def test_what_is_shown_in_the_home_folder_is_found_there(confined, tmp_path):
    done = confined(
        Sandbox(writable=(tmp_path / "work",), readable=(tmp_path / "hidden/tool",)), "cat ~/hidden/*/* ~/mine"
    )
    assert done.stdout == "hidden/tool/data\n"


def test_a_sandbox_inside_a_hiding_one_is_no_weaker(confined, tmp_path):
    inner = f"""
import os, subprocess
from pathlib import Path
from spike.system import sandbox
sandbox.confinement = lambda: {confined.way!r}
line = "echo ran; rm {tmp_path}/mine; touch {tmp_path}/new; cat {tmp_path}/mine"
subprocess.run(sandbox.Sandbox(writable=(Path.cwd(),)).wrap(["sh", "-c", line], Path.cwd(), os.environ))
"""
    before = files_of(tmp_path)
    done = confined(Sandbox(hidden=(tmp_path / "hidden",), only_hides=True), python(inner))
    assert (done.stdout, files_of(tmp_path)) == ("ran\n", before), done.stderr
