import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from support import BUGGY, COMMENT, FIXED, PINNED, TEST_FILE, is_running, wait_until, when_blank


def last_step(project):
    return project.json("log")["records"][-1]


@pytest.mark.parametrize("arguments", [["--"], ["--", ""], ["--", "  "]])
def test_a_blank_command_is_refused_and_is_no_step(opened, arguments):
    assert "blank" in opened.spike("verify", *arguments, code=64).stderr
    assert opened.json("status")["steps"] == 0


def test_a_command_keeps_its_streams_folder_stdin_and_exit_code(opened):
    script = "pwd; cat; printf '\\377err' >&2; exit 7"
    done = opened.verify("sh", "-c", script, cwd="tests", stdin="fed\n", code=7)
    assert done.stdout == f"{opened.root}/tests\nfed\n"
    assert done.stderr.startswith("\ufffderr\nspike: step 1: no tests | exit 7 | ")
    assert done.stderr.endswith(" left | would kill: empty-diff, no-verify\n")
    begin, end = opened.json("log")["records"][-2:]
    assert (begin["folder"], end["exit"], end["stderr"]["size"]) == ("tests", 7, 4)
    assert end["peak_bytes"] > 0
    assert opened.verify("no-such-program").returncode == 127
    assert opened.spike("verify", "echo", "--json", code=0).stdout == "--json\n"


def test_output_streams_while_the_command_runs(opened):
    with opened.spawn("verify", "--", "sh", "-c", "echo first; read reply", stdin=subprocess.PIPE) as step:
        assert step.stdout.readline() == b"first\n"
        step.communicate(b"go\n")
    assert step.returncode == 0


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("pytest -x", "green"),
        ("make -s", "green"),
        ("PYTHONPATH=. python -m pytest tests", "green"),
        ("pytest tests/test_prices.py", "other"),
        ("pytest --collect-only", "none"),
        ("echo 2 passed", "none"),
    ],
)
def test_a_step_counts_when_the_pinned_test_really_ran(opened, command, result):
    opened.write("Makefile", "all:\n\tcd tests && python -m pytest\n")
    opened.write("prices.py", FIXED)
    assert opened.json("verify", "--", "sh", "-c", command)["result"] == result


@pytest.mark.parametrize(
    ("source", "command"),
    [
        (BUGGY, ["sh", "-c", "pytest || true"]),
        (when_blank("raise unittest.SkipTest()", "import unittest\n"), []),
        (when_blank("os._exit(0)", "import os\n"), ["pytest"]),
        ("import os\nos._exit(0)\n", []),
    ],
)
def test_exit_0_becomes_1_when_the_pinned_test_did_not_pass(opened, source, command):
    opened.write("prices.py", source)
    assert "test-failing" in opened.verify(*command, code=1).stderr.splitlines()[-1]
    assert last_step(opened)["exit"] == 0


def test_exit_0_becomes_1_while_the_pinned_file_is_edited(opened):
    opened.write(TEST_FILE, COMMENT + PINNED + "\n")
    assert opened.json("verify", "--", "true", code=1)["would_kill"] == ["no-verify", "test-edited", "tests-only"]


def test_a_pytest_inside_a_test_is_neither_recorded_nor_disturbed(opened):
    inner = "subprocess.run([sys.executable, '-m', 'pytest', 'tests/test_blank.py'], capture_output=True).stdout"
    opened.write("test_outer.py", f"import subprocess, sys\ndef test_it():\n    assert b'plugins:' not in {inner}\n")
    assert opened.json("verify", "--", "pytest", "test_outer.py")["tests"] == {"test_outer.py::test_it": "passed"}


def test_a_same_size_edit_in_the_same_second_is_seen(opened):
    path = opened.write("prices.py", FIXED.replace("or 0", "or 1"))
    opened.verify(code=1)
    cached = next((opened.root / "__pycache__").glob("prices.*"))
    path.write_text(FIXED)
    # The stale bytecode claims the new file's second, as it does after a quick enough edit.
    stale = bytearray(cached.read_bytes())
    stale[8:12] = int(path.stat().st_mtime).to_bytes(4, "little")
    cached.write_bytes(stale)
    opened.run("touch", "-r", path, cached, code=0)
    opened.verify(code=0)


@pytest.mark.slow
def test_at_the_deadline_every_descendant_is_ended(project):
    project.start("--time", "3s", "--no-suite")
    script = """trap '' TERM; echo $$ >>../pids
        (setsid env -i sh -c 'echo $$ >>../pids; exec sleep 300' &)
        sleep 300 & echo $! >>../pids; wait"""
    assert "cut off at the deadline" in project.verify("sh", "-c", script, code=75).stderr
    pids = project.read("../pids").split()
    assert len(pids) == 3
    assert not any(map(is_running, pids))
    assert last_step(project)["stopped"] == "deadline"


def test_verify_imports_no_heavy_library(opened):
    script = "import sys; from spike.__main__ import main; main(); print(*sys.modules)"
    opened.write("prices.py", FIXED)
    loaded = opened.run(sys.executable, "-c", script, "verify", "--", "true").stdout.split()
    assert "spike.session.log" in loaded
    assert not {"typer", "rich", "git", "jinja2", "psutil"} & set(loaded)


def test_status_and_log_show_the_loop_with_users_text_as_text(opened):
    opened.verify("echo", "[/x] [red]\x1b[2J")
    assert opened.json("status")["health"] == "converging"
    opened.write("prices.py", FIXED)
    assert opened.json("status")["health"] == "idle"
    opened.verify()
    status = opened.json("status", cwd="tests")
    assert (status["health"], status["steps"], status["first_green"] > 0) == ("green", 2, True)
    assert "spike verdict" in opened.spike("status", code=0).stdout
    log = opened.spike("log", code=0).stdout
    assert "[/x] [red]" in log
    assert "\x1b" not in log
    assert all(json.loads(line)["format"] == 1 for line in opened.state("log").read_text().splitlines())


def test_watch_ends_when_the_spike_closes(opened):
    with opened.spawn("status", "--watch") as watcher, ExitStack() as cleanup:
        cleanup.callback(watcher.kill)
        opened.spike("abandon", code=0)
        wait_until(lambda: watcher.poll() is not None)
        assert b"is closed" in watcher.stdout.read()


def test_restore_saves_the_work_and_moves_neither_branch_nor_index(opened):
    opened.write("prices.py", FIXED)
    opened.write("new/helper.py", "x = 1\n")
    opened.write("conftest.py", "")
    opened.write("tests/test_new.py", "")
    opened.git("add", "prices.py")
    before = opened.git("rev-parse", "HEAD"), opened.git("ls-files", "-s")
    assert opened.json("restore", "--tests")["files"] == ["conftest.py"]
    saved = opened.json("restore")
    assert saved["files"] == ["new/helper.py", "prices.py", "tests/test_new.py"]
    assert (opened.read("prices.py"), (opened.root / "new").exists()) == (BUGGY, False)
    assert (opened.git("rev-parse", "HEAD"), opened.git("ls-files", "-s")) == before
    assert opened.json("restore") == {"files": [], "ref": None, "removed": [], "git_dir": None, "closed": False}
    opened.git("gc", "-q", "--prune=now")
    opened.git("restore", "--source", saved["ref"], ":/")
    assert (opened.read("prices.py"), opened.read("new/helper.py")) == (FIXED, "x = 1\n")


def test_restore_saves_ignored_files_that_are_in_its_way(opened):
    (opened.root / "prices.py").unlink()
    opened.write("prices.py/build/data.db", "precious")
    saved = opened.json("restore")["ref"]
    assert (opened.read("prices.py"), opened.git("show", f"{saved}:prices.py/build/data.db")) == (BUGGY, "precious")
