"""The store's short cuts give what git itself would, and leave no process behind."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from properties import given, settings
from properties import strategies as st
from support import is_running, wait_until

from spike.git.cache import BoundedCache
from spike.git.command import GitFailed
from spike.git.formats import entries_in, index_info
from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.model.changes import Entry, blob_id
from spike.model.unified_diff import parse_diff
from spike.system.processes import run_unattended
from spike.system.removal import remove_tree

CONTENTS = (b"", b"one\n")
FILES = st.builds(Entry, st.sampled_from(["100644", "100755", "120000"]), st.sampled_from(CONTENTS).map(blob_id))
# Git sorts the folder `a` between `a.b` and `a0`, and refuses `.git`.
NAMES = st.sampled_from(["a", "a.b", "a0", "b c"] * 4 + ["é", ".git"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
LINES = st.lists(st.sampled_from(["a", "b", "", "-- x", "++ y", "@@ -1 +9 @@", "diff --git a/x b/x"]), max_size=6)
ODD_NAMES = st.text('a é"\\\t', min_size=1, max_size=4) | st.just("a b/a")


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "store").create()


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store")).create()
    for content in CONTENTS:
        store.write_blob(content)
    return store


def edited_by_git(store, tree, edits):
    index = store.git_dir / "index-of-the-test"
    store.git("read-tree", tree, index=index)
    removals_first = sorted(edits.items(), key=lambda edit: edit[1] is not None)
    store.git("update-index", "-z", "--index-info", stdin=index_info(removals_first), index=index)
    return store.write_tree(index)


def tree_with(store, path, content):
    return store.edited(EMPTY_TREE, {path: Entry("100644", store.write_blob(content))})


def readers_of(store, parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if is_running(child.pid) and child.cwd() == str(store.git_dir.resolve())]


@given(st.dictionaries(PATHS, FILES, max_size=5), st.data())
def test_an_edited_tree_is_the_one_that_git_makes(shared_store, files, data):
    tree = shared_store.edited(EMPTY_TREE, files)
    paths = st.sampled_from(sorted(files)) | PATHS if files else PATHS
    edits = data.draw(st.dictionaries(paths, st.none() | FILES, min_size=1, max_size=4))
    edited = shared_store.edited(tree, edits)
    shared_store.git("rev-list", "--objects", "--quiet", edited)  # all of it is stored
    assert edited == edited_by_git(shared_store, tree, edits)


@given(st.dictionaries(PATHS, FILES, max_size=5), st.lists(PATHS | st.sampled_from([".", "a/", "./a"]), max_size=2))
def test_paths_are_picked_from_a_known_tree_as_git_picks_them(shared_store, files, paths):
    tree = shared_store.edited(EMPTY_TREE, files)
    shared_store.entries(tree).clear()  # the caller's copy, and not what the store remembers
    by_git = entries_in(shared_store.git("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", tree, "--", *paths))
    assert list(shared_store.entries(tree, *paths).items()) == list(by_git.items())


@settings(max_examples=20)
@given(ODD_NAMES, LINES, LINES)
def test_a_diff_is_read_as_git_counts_it(shared_store, path, old_lines, new_lines):
    old = tree_with(shared_store, path, "\n".join(["old", *old_lines]).encode())
    new = tree_with(shared_store, path, "\n".join(["new", *new_lines]).encode())
    (file,) = parse_diff(shared_store.patch(old, new).splitlines(), most_lines=100)
    counted_by_git = shared_store.git("diff-tree", "-r", "-z", "--numstat", old, new).decode()
    assert f"{file.added}\t{file.removed}\t{file.path}\0" == counted_by_git
    for line in file.lines:
        if line.number:
            assert line.text == ["new", *new_lines][line.number - 1]


def test_an_edit_with_a_missing_blob_is_refused(store):
    with pytest.raises(GitFailed):
        store.edited(EMPTY_TREE, {"a": Entry("100644", "1" * 40)})


def test_one_process_reads_all_and_finds_what_is_written_later(store):
    later = blob_id(b"later")
    assert store.read_blobs([later]) == {}
    (reader,) = readers_of(store)
    store.write_blob(b"later")
    store.git("fast-import", "--quiet", stdin=b"".join(b"blob\ndata 4\n%4d\n" % number for number in range(3000)))
    contents = [b"later", *(b"%4d" % number for number in range(3000))]
    assert store.read_blobs(map(blob_id, contents)) == {blob_id(content): content for content in contents}
    assert readers_of(store) == [reader]


def test_the_smallest_blobs_are_read_within_the_limits(store):
    blobs = [store.write_blob(b"x" * size) for size in (1, 2, 3, 9)]
    assert sorted(map(len, store.read_blobs(blobs, largest=5).values())) == [1, 2, 3]
    assert sorted(map(len, store.read_blobs(blobs, largest=5, most=4).values())) == [1, 2]


def test_the_reader_outlives_a_run_and_is_replaced_if_it_dies(store, tmp_path):
    blob = store.write_blob(b"x")
    store.read_blobs([blob])
    (reader,) = readers_of(store)
    run_unattended(["sh", "-c", "sleep 60 >/dev/null 2>&1 &"], tmp_path, os.environ, 30)
    assert readers_of(store) == [reader]
    reader.kill()
    assert [store.read_blobs([blob]) for _ in range(2)] == [{blob: b"x"}] * 2
    assert len(readers_of(store)) == 1


def test_a_store_can_be_pickled_and_shared_by_threads(store):
    tree = tree_with(store, "a", b"x" * 100_000)
    for twin in (store, pickle.loads(pickle.dumps(store))):
        with ThreadPoolExecutor(3) as pool:
            assert set(pool.map(twin.read_file, [tree] * 9, ["a"] * 9)) == {b"x" * 100_000}


def test_a_store_that_is_made_again_remembers_nothing(store):
    tree = tree_with(store, "a", b"x")
    store.entries(tree)
    remove_tree(store.git_dir)
    with pytest.raises(GitFailed):
        store.create().entries(tree)


def test_a_name_that_can_move_is_not_remembered(store):
    for path in ("a", "b"):
        store.git("update-ref", "HEAD", store.commit(tree_with(store, path, b"x"), "Work"))
        assert list(store.entries("HEAD")) == store.files_with_words("HEAD", ["x"]) == [path]


def test_dropping_a_store_ends_its_reader(tmp_path):
    store = ObjectStore(tmp_path).create()
    store.read_blobs([EMPTY_TREE])
    (reader,) = readers_of(store)
    del store
    assert not reader.is_running()


FORKS_AND_WAITS = """
import os, sys
from pathlib import Path
from spike.git.objects import ObjectStore

store = ObjectStore(Path(sys.argv[1]))
blob = store.write_blob(b"x")
store.read_blobs([blob])
if os.fork() == 0:
    sys.exit(store.read_blobs([blob]) != {blob: b"x"})
print(os.wait()[1], store.read_blobs([blob])[blob], flush=True)
input()
"""


def test_the_reader_outlives_a_fork_but_not_a_kill(store):
    command = [sys.executable, "-c", FORKS_AND_WAITS, store.git_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"0 b'x'\n"
        (reader,) = readers_of(store, process.pid)
        process.kill()
    wait_until(lambda: not is_running(reader.pid))


def test_the_cache_keeps_within_its_bound():
    cache = BoundedCache(10)
    for key, size in (("first", 6), ("second", 6), ("huge", 11)):
        cache.put(key, key, size)
    assert [cache.get(key) for key in ("first", "second", "huge")] == [None, "second", None]
