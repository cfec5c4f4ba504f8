"""A user at a terminal: a real repository, and the real `spike` command run in it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

import psutil
import pytest

REPO = Path(__file__).parents[1]
TOOLS = REPO / ".tools"  # filled by .ci/tools/*.sh
SPIKE = str(Path(sys.executable).with_name("spike"))

HYPOTHESIS = "a blank price is zero"
COMMENT = f"# SPIKE HYPOTHESIS (do not rewrite): {HYPOTHESIS}\n"
TEST_FILE = "tests/test_blank.py"
TEST = f"{TEST_FILE}::test_blank_price_is_zero"
IMPORT = "from prices import cents\n\n\n"
PINNED = IMPORT + 'def test_blank_price_is_zero():\n    assert cents("") == 0\n'
GUARD = IMPORT + 'def test_decimal_price():\n    assert cents("1.50") == 150\n'
BUGGY = "def cents(text):\n    return round(float(text) * 100)\n"
FIXED = "def cents(text):\n    return round(float(text or 0) * 100)\n"
COSMETIC = BUGGY + "\n\nCURRENCY = 'EUR'\n"
WAYS = ("bubblewrap", "landlock")
WITHOUT_LANDLOCK = """
import errno, os, sys, seccompy
calls = seccompy.Filter()
calls.errno("landlock_create_ruleset", errno.ENOSYS)
calls.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


def when_blank(statement, before=""):
    """The buggy module, with `statement` run for blank input."""
    body = "".join(f"        {line}\n" for line in statement.splitlines())
    return before + BUGGY.replace("    return", f"    if not text:\n{body}    return")


def need(found, what):
    """Skips with a reason where a tool is missing, except in CI, which installs them all."""
    if found:
        return found
    if os.environ.get("SPIKE_TESTS_NEED_ALL_TOOLS"):
        pytest.fail(f"{what} is not installed; see .ci/tools/")
    pytest.skip(f"{what} is not installed")


def tool_path():
    return os.pathsep.join([*map(str, sorted(TOOLS.glob("*/bin"))), os.environ["PATH"]])


def need_program(name):
    return need(shutil.which(name, path=tool_path()), name)


def make_venv(folder, python=sys.executable, packages=("pytest", "pluggy", "iniconfig", "packaging", "pygments")):
    """A venv with these of our own packages linked in. With no plugins, pytest starts a third faster."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    site = next(Path(folder).glob("lib/python*/site-packages"))
    for name in packages:
        for top in {file.parts[0] for file in metadata.files(name)} - {"..", "__pycache__"}:
            (site / top).symlink_to(Path(sysconfig.get_path("purelib"), top))
    script = Path(folder, "bin/pytest")
    script.write_text(f"#!{folder}/bin/python\nimport sys, pytest\nsys.exit(pytest.console_main())\n")
    script.chmod(0o755)
    return site


def wait_until(condition, seconds=60):
    until = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < until, "timed out waiting"
        time.sleep(0.02)
    return found


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Project:
    """An empty repository in `folder`/repo, with a home of its own. `venv` has pytest and is first on PATH."""

    # Given to every `spike start`, `review` and `run` before the test's own options, which therefore win.
    default_options = ("--nearby", "0")
    # Set for each test that is not marked `installed`. Without it, `spike` is the installed command.
    forks = None
    through = ()  # a launcher that starts `spike`

    def __init__(self, folder, venv, init=()):
        self.folder = Path(folder).resolve()
        self.root = self.folder / "repo"
        self.home = self.folder / "home"
        self.test = TEST
        self.env = {
            "PATH": os.pathsep.join([f"{venv}/bin", os.path.dirname(SPIKE), tool_path()]),
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "SPIKE_DEBUG": "tracebacks",
            "GOCACHE": str(TOOLS / "go-cache"),  # or each test would compile Go's own library
            "GOTOOLCHAIN": "local",
        }
        for made in (self.root, self.home, self.folder / "tmp"):
            made.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.git("init", "-q", "-b", "main", *init)

    def confine_with(self, way):
        """Make this a machine on which only that way of confining works: "bubblewrap", "landlock", or None."""
        need_sandbox(way or "landlock")
        if way != "bubblewrap":
            self.write("../broken/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1\n").chmod(0o755)
            self.env["PATH"] = f"{self.folder}/broken:{self.env['PATH']}"
        if way is None:
            self.forks = None
            self.through = (sys.executable, "-c", WITHOUT_LANDLOCK)
        return self

    def with_example(self, under=""):
        files = {"pytest.ini": "[pytest]\npythonpath = .\n", "prices.py": BUGGY, "tests/test_prices.py": GUARD}
        for name, content in (files | {TEST_FILE: COMMENT + PINNED}).items():
            self.write(under + name, content)
        self.write(".gitignore", "__pycache__/\nbuild/\n.venv/\n")
        return self

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def run(self, *argv, cwd=".", stdin="", code=None, runner=subprocess.run):
        """`code`: the exit code that it must have."""
        done = runner(
            [str(word) for word in argv],
            cwd=self.root / cwd,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
        )
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def git(self, *argv, cwd="."):
        return self.run("git", *argv, cwd=cwd, code=0).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", "--allow-empty", "--no-verify")

    def diff_of(self, files):
        """A patch that writes these files, which are then put back."""
        for name, content in files.items():
            self.write(name, content)
        self.git("add", "-A")
        patch = self.git("diff", "--cached")
        self.git("reset", "-q", "--hard")
        return patch

    def spike(self, *argv, **options):
        is_forked = self.forks and self.forks.can_serve(self.env)
        return self.run(*self._command(argv), runner=self.forks.run if is_forked else subprocess.run, **options)

    def _command(self, argv):
        defaults = self.default_options if argv[:1] in (("start",), ("review",), ("run",)) else ()
        return [*self.through, SPIKE, *map(str, (*argv[:1], *defaults, *argv[1:]))]

    def spawn(self, *argv, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self._command(argv), cwd=self.root, env=self.env, **defaults | options)

    def json(self, command, *argv, code=0, **options):
        return json.loads(self.spike(command, "--json", *argv, code=code, **options).stdout)

    def start(self, *options, commit=True, cwd="."):
        """One repeat, for speed, unless `options` says otherwise."""
        if commit:
            self.commit()
        self.started = self.json("start", self.test, "--repeat", "1", *options, cwd=cwd)
        return self.started

    def verify(self, *command, **options):
        return self.spike("verify", *(("--", *command) if command else ()), **options)

    def edit(self, source, name="prices.py"):
        """Rewrite a file and record a step."""
        self.write(name, source)
        return self.verify()

    def verdict(self, *options, cwd="."):
        done = self.spike("verdict", "--json", *options, cwd=cwd)
        assert done.returncode in (0, 1), done.stderr
        verdict = json.loads(done.stdout)
        assert verdict["verdict"] == ("ship", "kill")[done.returncode]
        return verdict

    def ships(self, *options, **where):
        verdict = self.verdict(*options, **where)
        assert verdict["verdict"] == "ship", [row for row in verdict["rules"] if row["status"] == "kill"]
        return verdict

    def state(self, name):
        return Path(self.json("status")["paths"][name])

    def wait_for_deadline(self):
        time.sleep(max(self.started["deadline"] - time.time(), 0) + 0.1)

    def copy_to(self, folder):
        """This project as it stands, open spike and all, somewhere else. Far cheaper than another start."""
        twin = object.__new__(Project)
        twin.__dict__ = dict(self.__dict__)
        twin.folder = Path(folder).resolve()
        shutil.copytree(self.folder, twin.folder, symlinks=True, dirs_exist_ok=True)
        twin.root = twin.folder / "repo"
        twin.home = twin.folder / "home"
        twin.env = self.env | {"HOME": str(twin.home), "TMPDIR": str(twin.folder / "tmp")}
        return twin


def row(verdict, rule):
    return next(row for row in verdict["rules"] if row["id"] == rule)


def need_sandbox(way="bubblewrap"):
    from spike.system import bubblewrap, landlock

    module = {"bubblewrap": bubblewrap, "landlock": landlock}[way]
    need(sys.platform == "linux" and module.why_unavailable() is None, f"a working {way}")


def said(done):
    """What a command printed on stderr, on one line."""
    return " ".join(done.stderr.split())


@contextmanager
def listening():
    """A server on loopback that answers `pong`. Yields its port, and a list of what each connection sent."""
    heard = []

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection, suppress(ConnectionError):
                    heard.append(connection.recv(100).decode())
                    connection.sendall(b"pong")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield server.getsockname()[1], heard
        finally:
            server.shutdown(socket.SHUT_RDWR)
