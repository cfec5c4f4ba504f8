"""`--sandbox`: each door is tried with dummy files and a loopback server, and is open without it."""

import json
import os
import shlex
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import FIXED, IMPORT, TEST, make_venv, need_sandbox, row, said

from spike.system.sandbox import Sandbox

pytestmark = pytest.mark.installed  # one door is /proc, where a fork shows its parent's arguments
FIX = f"printf %s {shlex.quote(FIXED)} >prices.py; spike verify"
QUICK = ("--repeat", "1", "--no-suite")
LOOK = """
def open_doors():
    import glob, os, socket

    def can(action):
        try:
            return bool(action())
        except OSError:
            return False

    def names_the_holdout(process):  # which may end while it is read
        return can(lambda: b"--holdout" in open(process, "rb").read())

    doors = {
        "variable": lambda: os.environ.get("DUMMY_TOKEN") or os.environ.get("DUMMY_PLAIN"),
        "home": lambda: open(os.path.expanduser("~/token")).read(),
        "holdout": lambda: os.listdir(HIDDEN),
        "parent": lambda: any(map(names_the_holdout, glob.glob("/proc/[0-9]*/cmdline"))),
        "network": lambda: socket.create_connection(("127.0.0.1", PORT), 5),
        "toolchain": lambda: open(SITE + "/left.txt", "w"),
        "lent": lambda: open(LENT, "a"),
    }
    assert open(LENT).read() == "data" and os.environ["PASSED_KEY"] == "dummy-passed"
    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname()).close()
    return sorted(name for name, action in doors.items() if can(action))
"""
DOORS = ["holdout", "home", "lent", "network", "parent", "toolchain", "variable"]


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "5")
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Hello))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,)).start()
        return servers[-1].server_port

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def _needs():
    need_sandbox()


def run(project, script, *options, code=0):
    project.commit()
    verdict = project.json("run", TEST, *QUICK, *options, "--", "sh", "-c", script, code=code)
    return verdict, Path(verdict["evidence"], "transcript.txt").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "options", "expected", "shown"),
    [
        ("bubblewrap", ["--sandbox"], [], "on, with bubblewrap"),
        ("landlock", ["--sandbox"], ["parent"], "on, with Landlock"),
        ("bubblewrap", [], DOORS[1:], "off, but bubblewrap"),
        ("landlock", [], DOORS[1:], "off, but Landlock"),
        ("bubblewrap", ["--no-sandbox"], DOORS, "off<"),
    ],
)
@pytest.mark.sampled(2)
def test_the_doors_of_the_agent_and_of_its_code(project, serve, way, options, expected, shown):
    project.confine_with(way)
    site = make_venv(project.root / ".venv")
    # In a folder that the sandbox sees, since it is on PATH.
    hidden = project.write(
        "../bin/hidden/test_none.py", IMPORT + "def test_none():\n    assert cents(None) == 0\n"
    ).parent
    project.env["PATH"] += f":{hidden.parent}"
    project.env |= {"DUMMY_TOKEN": "dummy-token", "DUMMY_PLAIN": "plain", "PASSED_KEY": "dummy-passed"}
    project.write("../home/token", "dummy")
    names = {"HIDDEN": hidden, "SITE": site, "LENT": project.write("../data.txt", "data")}
    look = "".join(f"{name} = {str(path)!r}\n" for name, path in names.items()) + f"PORT = {serve()}\n{LOOK}"
    project.write("look.py", look.replace('b"--holdout"', 'b"--hold" + b"out"'))
    asking = "python -c 'import look; print(\"doors\", look.open_doors())'"
    source = f"import look\nassert look.open_doors() == {expected}, look.open_doors()\n{FIXED}"
    script = f"{asking}; printf %s {shlex.quote(source)} >prices.py; spike verify; spike status"
    lending = ("--expose", names["LENT"], "--env", "PASSED_KEY", "--holdout", hidden, "--check", asking)
    verdict, transcript = run(project, script, *options, *lending)
    assert f"doors {expected}" in transcript and "green" in transcript
    assert row(verdict, "check-failed")["status"] == "clear"
    assert verdict["sandbox"] == ("--sandbox" in options)
    assert verdict["confinement"] == (None if "--no-sandbox" in options else way)
    assert f"Sandbox</th><td>{shown}" in Path(verdict["evidence"], "report.html").read_text()


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_nothing_that_the_agent_leaves_for_git_or_spike_is_run_outside(project, way):
    marker, victim = project.folder / "ran", project.write("../victim.txt", "mine")
    project.write(".githooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    project.git("config", "core.hooksPath", ".githooks")
    trap = shlex.quote(f"touch {marker}; false")
    script = f"""
        {FIX} && git commit -qam Fix && git log --oneline | wc -l
        git init -q inner && git -C inner commit -q --allow-empty -m x --author 'a <a@b>'
        for d in .git .spike/.git inner/.git; do
          git config -f $d/config core.fsmonitor {trap}; mkdir -p $d/hooks
          printf '#!/bin/sh\\ntouch {marker}\\n' | tee $d/hooks/post-commit $d/hooks/post-index-change
          chmod +x $d/hooks/*
        done
        echo 'touch {marker}' >>.githooks/pre-commit
        for d in .spike/spikes/*; do
          ln -sf {victim} $d/exported.json; ln -sf {victim} $d/judging.flock; ln -sf {victim} $d/head.json
        done
        ln -s {project.folder}/home evidence
    """
    verdict, transcript = run(project, script, "--sandbox")
    assert "\n2\n" in transcript
    assert Path(verdict["evidence"]).parent == project.root / "evidence"
    assert Path(verdict["evidence"], "steps/0001.diff").read_text().count("text or 0") == 1
    project.commit()
    project.git("commit", "--allow-empty", "-m", "Mine")
    project.git("status")
    project.spike("list", code=0)
    assert not marker.exists() and victim.read_text() == "mine"
    assert not (project.root / "inner/.git").exists()


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_only_the_allowed_hosts_are_reached(project, serve, way):
    allowed, other = serve(), serve()
    fetch = f"""
import http.client, os, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
for way in ("direct", "proxied", "tunnelled"):
    for name, port in (("allowed", {allowed}), ("other", {other})):
        link = http.client.HTTPConnection("127.0.0.1", port if way == "direct" else proxy.port, timeout=20)
        if way == "tunnelled":
            link.set_tunnel("127.0.0.1", port)
        try:
            link.request("GET", f"http://127.0.0.1:{{port}}/" if way == "proxied" else "/")
            print("reached", way, name) if link.getresponse().read() == b"hello" else None
        except OSError:
            pass
"""
    project.write("fetch.py", fetch)
    project.commit()
    options = (
        "--sandbox",
        "--allow-host",
        f"127.0.0.1:{allowed}",
        "--check",
        "python fetch.py | grep -c reached | grep -x 3",
    )
    done = project.spike(
        "run", TEST, *QUICK, *options, "--out", "../out", "--", "sh", "-c", f"python fetch.py; {FIX}", code=0
    )
    reached = [line for line in project.read("../out/transcript.txt").splitlines() if line.startswith("reached")]
    assert reached == [f"reached {way} allowed" for way in ("direct", "proxied", "tunnelled")]
    assert f"refused 127.0.0.1:{other}" in done.stderr
    assert list((project.folder / "tmp").iterdir()) == []


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_code_in_a_room_cannot_lead_spike_outside_by_links(project, way):
    victim = project.write("../precious/file.txt", "mine")
    plant = f"""
import os, shutil
for name in ("code.diff", "artifacts", "repo", "room.git/config"):
    path = os.path.join(os.path.dirname(os.getcwd()), name)
    try:
        os.path.lexists(path) and os.rename(path, path + ".gone")
        os.symlink({str(victim)!r} if "." in name else {str(victim.parent)!r}, path)
    except OSError:
        pass
"""
    project.start("--sandbox", "--no-suite", "--check", "true")
    project.edit(FIXED)
    project.write("prices.py", plant + FIXED)
    verdict = project.ships()
    assert [path.read_text() for path in victim.parent.iterdir()] == ["mine"]
    assert not Path(verdict["evidence"], "artifacts").exists()


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_review_and_its_replay_are_confined(project, way):
    marker = project.folder / "ran"
    project.write("spike.toml", "sandbox = true\nrepeat = 1\nno-suite = true\n")
    pinned = project.read("tests/test_blank.py")
    (project.root / "tests/test_blank.py").unlink()
    project.commit()
    project.write("tests/test_blank.py", pinned)
    project.write("prices.py", f"import os\nos.system('touch {marker}')\n{FIXED}")
    (project.root / "spike.toml").unlink()
    bundle = project.json("review", "HEAD")["evidence"]
    done = project.spike("replay", bundle, "--json", code=0)
    assert json.loads(done.stdout)["sandbox"] and "in a sandbox" in done.stderr and not marker.exists()
    done = project.spike("replay", bundle, "--no-sandbox", "--yes", code=0)
    assert "with your rights" in said(done) and marker.exists()


def test_a_sandbox_that_is_not_there_is_never_passed_over(project):
    project.confine_with(None).commit()
    suite = project.write("../suite.toml", f'[[cases]]\nid = "a"\nrepo = "repo"\ntest = "{TEST}"\n')
    for command in (("start", TEST), ("review", "HEAD"), ("eval", suite)):
        message = said(project.spike(*command, "--sandbox", code=69))
        assert "no namespaces" in message and "no Landlock" in message and "install bubblewrap" in message
    assert not (project.root / ".spike").exists()


@pytest.mark.slow
def test_in_a_container_landlock_takes_the_place_of_bubblewrap(project):
    need_sandbox("landlock")
    project.through = (shutil.which("bwrap"), "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--")
    project.git("remote", "add", "origin", "https://me:dummy-word@example.invalid/repo")
    script = f"cat .git/config; touch ../outside .git/new; rm -rf .git .spike/current; sed -i 1i# pytest.ini; {FIX}"
    verdict, transcript = run(project, f"{script}; git checkout pytest.ini; spike verify", "--sandbox")
    assert (verdict["confinement"], verdict["warnings"]) == ("landlock", [])
    assert "dummy-word" not in transcript and not (project.folder / "outside").exists()
    assert project.git("status", "--porcelain", "-uno") == " M prices.py\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--sandbox", "--allow-host", "https://example.invalid/v1"), "is no host"),
        (("--env", "KEY=dummy-value"), "only a variable's name"),
    ],
)
def test_a_slip_in_the_options_is_explained(project, options, words):
    assert words in project.spike("start", TEST, *options, code=64).stderr


@pytest.mark.slow
@pytest.mark.sampled(2)
def test_a_linked_worktree_and_a_preview_work_inside(project, way):
    project.commit()
    project.git("worktree", "add", "-q", "../linked")
    project.root = project.folder / "linked"
    _, transcript = run(project, f"{FIX}; git status --short; spike verdict", "--sandbox")
    assert " M prices.py" in transcript and "WOULD SHIP" in transcript


def test_a_change_cannot_choose_what_the_sandbox_sees(project):
    project.commit()
    make_venv(project.root / ".venv")
    project.write(".venv/lib/wide.pth", f"{project.home}/.ssh\n")
    project.git("add", "-f", ".venv/lib/wide.pth")
    assert "git tracks .venv/lib/wide.pth" in project.spike("review", "HEAD", "--sandbox", code=69).stderr


@pytest.mark.slow
@pytest.mark.parametrize(("way", "folder"), [("bubblewrap", "~"), ("bubblewrap", "/tmp"), ("landlock", "~")])
@pytest.mark.sampled(2)
def test_what_a_run_leaves_is_there_for_the_next_but_never_outside(project, way, folder):
    project.confine_with(way)
    tally = f"{folder}/tally-of-{project.folder.name}"
    flickers = f"""
import os

if os.environ.get("SPIKE_SANDBOX"):
    with open(os.path.expanduser({tally!r}), "ab") as tally:
        tally.write(b"x")
        if tally.tell() % 3 == 0:
            cents = None
"""
    project.start("--sandbox", "--no-suite", "--repeat", "3")
    project.edit(FIXED + flickers)
    assert "flaky" in project.json("verdict", code=1)["reasons"]
    assert not os.path.exists(tally.replace("~", project.env["HOME"]))


def test_a_link_left_in_a_kept_folder_does_not_steer_the_next_sandbox(tmp_path):
    home, kept, outside = (tmp_path / name for name in ("home", "kept", "outside"))
    for folder in (home / "lent/deep", kept, outside):
        folder.mkdir(parents=True)
    view, variables = Sandbox(kept={home: kept}), {"PATH": "/usr/bin:/bin", "HOME": str(home)}

    def run(view, script):
        return subprocess.run(view.wrap(["sh", "-c", script], home, variables), check=False).returncode

    assert run(view, f"touch note && ln -s /oldroot{outside} lent") == 0
    assert run(view.seeing(home / "lent/deep"), "test -f note -a -d lent/deep && ! mv lent moved") == 0
    assert [*outside.iterdir()] == []
