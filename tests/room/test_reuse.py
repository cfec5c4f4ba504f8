"""A room may take over the last one's folder and processes, but nothing that judged code could have touched."""

import os
import sys
from pathlib import Path

import pytest
from support import BUGGY, Project, make_venv

from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.languages.runners.base import PINNED
from spike.languages.toolchains import ecosystem_of
from spike.model.submission import Holdout
from spike.model.task import Task
from spike.room.contents import with_files
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.workbench import Workbench

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs are forked only on Linux")

TEST = b"""import os
import prices

def test_it():
    assert os.path.exists("prices.py")
    raise ValueError(f"parent {os.getppid()}")
"""
LITTERING = b'open("../left", "w").close()\n'


@pytest.fixture
def bench(tmp_path):
    variables = {"PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return Workbench(ObjectStore(tmp_path / "store").create(), None, sys.executable, variables=variables)


@pytest.fixture
def task(bench):
    return Task(
        id="task",
        hypothesis="It works",
        test="test_it.py::test_it",
        test_file="test_it.py",
        test_sha256="",
        runner="pytest",
        started=0,
        base=with_files(bench.store, EMPTY_TREE, {"test_it.py": TEST, "prices.py": b""}),
        ignored_files=EMPTY_TREE,
        toolchain=ecosystem_of(bench, "pytest", ".").toolchain,
    )


def parent_of_a_run(room, tree):
    [message] = room.run_tests(RunRequest("pinned", tree, PINNED)).results.messages.values()
    return int(message.rpartition("parent ")[2])


def is_running(pid):
    return Path("/proc", str(pid)).exists()


def test_each_repeat_has_its_own_parent_and_the_next_room_has_the_same_ones(bench, task):
    change = with_files(bench.store, task.base, {"prices.py": b"N = 1\n"})
    with bench.reusing_rooms():
        with open_room(bench, task) as first:
            on_base = {parent_of_a_run(first, task.base) for _ in range(2)}
        with open_room(bench, task) as second:
            on_change = {parent_of_a_run(second, change) for _ in range(3)}
    assert (len(on_base), len(on_change)) == (2, 3)
    assert on_base < on_change
    assert first.root == second.root
    assert not first.root.parent.exists()
    assert not any(map(is_running, on_change))


def test_nothing_of_the_judged_code_is_left_for_the_next_room(bench, task):
    change = with_files(bench.store, task.base, {"prices.py": LITTERING})
    with bench.reusing_rooms():
        with open_room(bench, task) as room:
            started_on_base = parent_of_a_run(room, task.base)
            parent_of_a_run(room, change)
            started_on_change = parent_of_a_run(room, change)
            assert (room.root.parent / "left").exists()
        with open_room(bench, task) as room:
            assert not (room.root.parent / "left").exists()
            assert not is_running(started_on_change)
            assert parent_of_a_run(room, task.base) == started_on_base


def test_the_next_room_cannot_read_the_holdout(bench, task):
    hidden = b"def test_hidden():\n    pass\n"
    with bench.reusing_rooms():
        with open_room(bench, task) as room:
            assert room.run_holdout(task.base, Holdout({"test_hidden.py": hidden})).succeeded
            blob = room.store.write_blob(hidden)
        with open_room(bench, task) as room:
            assert not room.store.read_blobs([blob])
            assert not (room.root / "test_hidden.py").exists()


def test_a_bench_that_was_not_asked_to_reuse_rooms_keeps_nothing(bench, task):
    with open_room(bench, task) as room:
        parent = parent_of_a_run(room, task.base)
    assert not room.root.parent.exists()
    assert not is_running(parent)


def test_a_forked_run_cleans_up_what_its_modules_hold(tmp_path):
    make_venv(tmp_path / "venv")  # the usual one collects no garbage at exit
    project = Project(tmp_path, tmp_path / "venv").with_example()
    held = project.folder / "held"
    held.mkdir()
    project.write("prices.py", f"import tempfile\nKEPT = tempfile.NamedTemporaryFile(dir='{held}')\n{BUGGY}")
    project.start()
    assert list(held.iterdir()) == []
