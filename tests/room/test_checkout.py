"""What one run does to a room's files must never reach the next, however quickly it is done."""

import os
import time

import pytest

from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.room.checkout import Checkout
from spike.room.contents import with_files

FILES = {"a/data": b"one", "b/data": b"two", "code": b"old"}


def same_size_and_time(root):
    before = (root / "a/data").stat()
    (root / "a/data").write_bytes(b"ONE")
    os.utime(root / "a/data", ns=(before.st_atime_ns, before.st_mtime_ns))


def swapped_folders(root):
    for old, new in ("ac", "ba", "cb"):
        (root / old).rename(root / new)


@pytest.mark.parametrize("mutated", [False, True])
@pytest.mark.parametrize("undo", ["tidy", "fill"])
@pytest.mark.parametrize("disturb", [same_size_and_time, swapped_folders, lambda root: (root / "a/data").unlink()])
def test_an_edit_in_the_second_of_the_checkout_is_undone(tmp_path, disturb, undo, mutated):
    store = ObjectStore(tmp_path / "store")
    store.create()
    base = with_files(store, EMPTY_TREE, FILES)
    judged = with_files(store, base, {"code": b"new"})
    checkout = Checkout(tmp_path / "room", store, [])
    time.sleep(1 - time.time() % 1 + 0.02)
    checkout.fill(base, [], afresh=False)
    if mutated:
        checkout.overwrite("a/data", b"mutant")
        checkout.put_back()
    disturb(checkout.root)
    checkout.tidy() if undo == "tidy" else checkout.fill(judged, [], afresh=False)
    assert [(checkout.root / name).read_bytes() for name in ("a/data", "b/data")] == [b"one", b"two"]


@pytest.mark.parametrize("left", ["out", "a/out/deeper", "logs/old/today"])
def test_an_empty_folder_that_a_run_made_is_removed_and_the_projects_own_stays(tmp_path, left):
    store = ObjectStore(tmp_path / "store")
    store.create()
    checkout = Checkout(tmp_path / "room", store, ["logs/old"])
    checkout.fill(with_files(store, EMPTY_TREE, FILES), [], afresh=False)
    assert not checkout.tidy()
    (checkout.root / left).mkdir(parents=True)
    assert checkout.tidy()
    assert not (checkout.root / left).exists()
    assert (checkout.root / "logs/old").is_dir()
