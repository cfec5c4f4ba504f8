"""A private git repository that holds trees byte for byte: no filter, line-end conversion or history.

What an object id stands for never changes, so a store remembers git's answers about trees that are given by id.
"""

import hashlib
import os
import posixpath
import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from spike.git import formats
from spike.git.cache import BoundedCache
from spike.git.cat_file import CatFile
from spike.git.command import GitFailed, in_parallel, isolated_variables, names, nul_joined, run_git
from spike.git.tree_editing import EMPTY_TREE, Edits, TreeEditor, Unusual
from spike.model.changes import Delta, Entry
from spike.model.limits import MIB
from spike.model.pin import is_object_id
from spike.model.task import Tag
from spike.system.files import read_if_file, write_atomically

_CONFIG = """[core]
\trepositoryformatversion = 0
\tcompression = 1
\tlogAllRefUpdates = false
\texcludesFile = /dev/null
\tattributesFile = /dev/null
\thooksPath = /dev/null
[gc]
\tauto = 0
\tpruneExpire = never
[spike]
\tformat = 1
"""
_ATTRIBUTES = b"* -text -filter -ident !eol !working-tree-encoding !diff -export-ignore -export-subst\n"
_FILES_WORTH_A_PACK = 200
_OBJECTS_IN_MEMORY = 200
_NO_MATCH = 1  # the exit code of `git grep`
# In a tree object: `MODE NAME<nul>`, and then the 20 bytes of a SHA-1.
_TREE_ENTRY = rb"(?s)(\d+ [^\0]+\0)(.{20})"

_CACHED_OUTPUT_BYTES = 16 * MIB
_CACHED_LISTING_BYTES = 64 * MIB
_BYTES_OF_AN_ENTRY = 500  # in memory, with its path
_MOST_PATHS_TO_PICK = 20  # for more, git is quicker than a search of the whole listing


class ObjectStore:
    """A repository in `git_dir`. Only the commands that read or write files need a `work_tree`."""

    def __init__(self, git_dir: Path, work_tree: Path | None = None) -> None:
        self.git_dir = git_dir.absolute()
        self.held_locks: tuple[int, ...] = ()  # git goes on holding them if spike dies first
        if work_tree:
            work_tree = work_tree.absolute()
        self._cwd = work_tree or self.git_dir
        self._variables = isolated_variables(self.git_dir, work_tree)
        self._start_afresh()

    def create(self, borrowing: "ObjectStore | None" = None, settings: str = "") -> "ObjectStore":
        """Make the repository, or what is missing of it. The objects of `borrowing` can be read through it too."""
        self._start_afresh()  # the repository may have been removed, with all that is remembered of it
        for folder in ("objects/info", "refs/heads", "info"):
            (self.git_dir / folder).mkdir(parents=True, exist_ok=True)
        files = {
            "HEAD": b"ref: refs/heads/main\n",
            "config": (_CONFIG + settings).encode(),
            "info/attributes": _ATTRIBUTES,
        }
        if borrowing:
            files["objects/info/alternates"] = os.fsencode(borrowing.git_dir / "objects") + b"\n"
        for name, content in files.items():
            write_atomically(self.git_dir / name, content, sync=False)
        return self

    def mend(self) -> None:
        """Write the repository's settings again if they are empty, as they may be after a power cut."""
        is_whole = all(read_if_file(self.git_dir / name) for name in ("HEAD", "config", "info/attributes"))
        if not is_whole and (self.git_dir / "objects").is_dir():
            self.create()

    def git(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, out: IO[bytes] | None = None
    ) -> bytes:
        """Run git on this repository, with another index file if one is given. The output is returned, or in `out`."""
        variables = self._variables
        if index:
            variables = variables | {"GIT_INDEX_FILE": str(index)}
        return run_git(self._cwd, arguments, variables, stdin=stdin, stdout=out, keep_open=self.held_locks)

    # The work tree and the index

    def differing(self, *ignore_options: str) -> list[str]:
        """List the paths that are new, gone, or touched since the index took them. A new repository ends in a slash."""
        new, touched = in_parallel(
            lambda: self.git("ls-files", "-z", "-o", *ignore_options),
            lambda: self.git("diff-files", "-z", "--name-only"),
        )
        return names(new + touched)

    def add_files(self, paths: list[str], index: Path | None = None) -> None:
        """Stage these paths as they are in the work tree."""
        if not paths:
            return
        if len(paths) > _FILES_WORTH_A_PACK:
            # update-index would write an object file for each, or a pack in quadratic time. It skips those it has.
            for stream in formats.blob_streams(self._cwd, paths):
                self.git("fast-import", "--quiet", "--depth=0", stdin=stream)
        self.git(
            "update-index", "-z", "--add", "--remove", "--replace", "--stdin", stdin=nul_joined(paths), index=index
        )

    def write_tree(self, index: Path | None = None) -> str:
        """Store an index as a tree, and return its id. By default it is the store's own index."""
        return self.git("write-tree", index=index).decode().strip()

    # Reading

    def read_blobs(self, blobs: Iterable[str], largest: int | None = None, most: int | None = None) -> dict[str, bytes]:
        """Read those of the objects that exist, by id.

        With `largest`, leave out any of more bytes than that, and read the smallest first, up to `most` bytes in all.
        """
        wanted = sorted(set(blobs))
        if largest is not None:
            wanted = self._smallest(wanted, largest, most)
        return {blob: stored.content for blob, stored in self._contents.read(wanted).items()}

    def read_file(self, tree: str, path: str) -> bytes | None:
        """Read one file of a tree. Returns None if it is not there."""
        entry = self.entries(tree, path).get(path)
        if entry is None:
            return None
        return self.read_blobs([entry.blob])[entry.blob]

    def entries(self, tree: str, *paths: str) -> dict[str, Entry]:
        """List the tree's files by path: all of them, or those at or under these paths."""
        command = ("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", tree, "--", *paths)
        listing = {} if tree == EMPTY_TREE else self._listings.get(tree)
        if not paths:
            if listing is None:
                listing = formats.entries_in(self.git(*command))
                if is_object_id(tree):
                    self._listings.put(tree, listing, (len(listing) + 1) * _BYTES_OF_AN_ENTRY)
            return dict(listing)
        if listing is not None and len(paths) <= _MOST_PATHS_TO_PICK and all(map(_is_plain_path, paths)):
            return _picked(listing, paths)
        return formats.entries_in(self._ask_about([tree], *command))

    def deltas(self, old: str, new: str) -> list[Delta]:
        """List the paths in which two trees differ. A move is a deletion, and an addition that names its origin."""
        if old == new:
            return []
        return formats.deltas_in(self._ask_about([old, new], "diff-tree", "-r", "-z", "--raw", "-M", old, new))

    def patch(self, old: str, new: str, out: IO[bytes] | None = None, binary: bool = True) -> bytes:
        """Make the diff of two trees. With `binary`, it holds all that `git apply` needs to repeat it."""
        options = ("--binary", "--full-index") if binary else ()
        return self.git("diff-tree", "-r", "-p", "-M", *options, old, new, out=out)

    def grep(self, tree: str, *options: str) -> bytes:
        """Return the output of `git grep` on the tree. It is empty if nothing matches. Raises GitFailed."""
        return self._ask_about([tree], "grep", *options, tree, allowed_exit=_NO_MATCH)

    def files_with_words(self, tree: str, words: Collection[str]) -> list[str]:
        """List the text files in which one of the words stands whole."""
        if not words:
            return []
        options = ["-lzIwF"]  # only names, ended by NULs; no binary files; whole words; no regular expressions
        for word in words:
            options += ["-e", word]
        return [name.removeprefix(f"{tree}:") for name in names(self.grep(tree, *options))]

    # Writing

    def write_blob(self, content: bytes) -> str:
        """Store these exact bytes, and return their id."""
        return self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content).decode().strip()

    def commit(self, tree: str, message: str, time: int = 0) -> str:
        """Commit the tree. The same arguments always give the same commit."""
        body = formats.commit_object(tree, message, time)
        content = b"commit %d\0%b" % (len(body), body)
        commit = hashlib.sha1(content, usedforsecurity=False).hexdigest()
        self._write_loose(commit, content)
        return commit

    def copy_trees(self, trees: Iterable[str], into: "ObjectStore") -> None:
        """Copy these trees with all that they hold, and no other object, into another store."""
        wanted = "".join(f"{tree}\n" for tree in trees if tree != EMPTY_TREE)
        pack = self.git("pack-objects", "--quiet", "--revs", "--window=0", "--stdout", stdin=wanted.encode())
        into.git("index-pack", "--stdin", stdin=pack)

    def edited(self, tree: str, edits: Edits) -> str:
        """Return the tree with these paths replaced or, for None, removed."""
        if not edits:
            return tree
        with suppress(Unusual, OSError):  # where the disk is full, it is git's error that the user should see
            return self._edited_without_git(tree, edits)
        removals_first = sorted(edits.items(), key=lambda edit: edit[1] is not None)
        return self._through_index(tree, ("update-index", "-z", "--index-info"), formats.index_info(removals_first))

    def patched(self, tree: str, patch: bytes, options: Iterable[str] = ()) -> str:
        """Return the tree with the patch applied. `options` are those of `git apply`."""
        if not patch:
            return tree
        return self._through_index(tree, ("apply", "--cached", "--whitespace=nowarn", *options), patch)

    def takes(self, tree: str, patch: bytes) -> bool:
        """Tell whether the patch applies to the tree. Nothing of it is stored."""
        try:
            self.patched(tree, patch, ["--check"])
        except GitFailed:
            return False
        return True

    def _through_index(self, tree: str, command: tuple[str, ...], stdin: bytes) -> str:
        """Load the tree into a temporary index, run the command on that, and return the tree that it then holds."""
        index = self.git_dir / f"index-{os.urandom(6).hex()}"
        try:
            self.git("read-tree", tree, index=index)
            self.git(*command, stdin=stdin, index=index)
            return self.write_tree(index)
        finally:
            index.unlink(missing_ok=True)

    def _smallest(self, blobs: list[str], largest: int, most: int | None) -> list[str]:
        """Choose the blobs of at most `largest` bytes, the smallest first, up to `most` bytes in all."""
        by_size = sorted((stored.size, blob) for blob, stored in self._sizes.read(blobs).items())
        chosen = []
        total = 0
        for size, blob in by_size:
            total += size
            if size > largest or (most and total > most):
                break
            chosen.append(blob)
        return chosen

    # Answering without starting git

    def _start_afresh(self) -> None:
        self._contents = CatFile(self.git_dir, self._variables, "--batch")
        self._sizes = CatFile(self.git_dir, self._variables, "--batch-check")
        self._listings: BoundedCache[dict[str, Entry]] = BoundedCache(_CACHED_LISTING_BYTES)
        self._outputs: BoundedCache[bytes] = BoundedCache(_CACHED_OUTPUT_BYTES)

    def _ask_about(self, trees: list[str], *arguments: str, allowed_exit: int = 0) -> bytes:
        """Run a command whose output depends on these trees alone, unless it has been run before."""
        output = self._outputs.get(arguments)
        if output is None:
            output = run_git(self._cwd, arguments, self._variables, allowed_exit=allowed_exit)
            if all(map(is_object_id, trees)):  # a name such as HEAD can move
                self._outputs.put(arguments, output, len(output) + sum(map(len, arguments)) + _BYTES_OF_AN_ENTRY)
        return output

    def _edited_without_git(self, tree: str, edits: Edits) -> str:
        blobs = {entry.blob for entry in edits.values() if entry}
        if not is_object_id(tree) or not all(map(is_object_id, blobs)):
            raise Unusual
        editor = TreeEditor(lambda folder: self.read_blobs([folder]).get(folder))
        result = editor.edited(tree, edits)
        stored = self._sizes.read([*blobs, *editor.new_objects])
        if not blobs <= stored.keys():
            raise Unusual
        for object_id, content in editor.new_objects.items():
            if object_id not in stored:
                self._write_loose(object_id, content)
        return result

    def _write_loose(self, object_id: str, content: bytes) -> None:
        """Store an object, whose content begins with its type and size, without starting git."""
        path = self.git_dir / "objects" / object_id[:2] / object_id[2:]
        write_atomically(path, zlib.compress(content), sync=False)


def write_history(store: ObjectStore, tree: str, tags: list[Tag]) -> None:
    """Make `main` hold the tree, with as many empty commits behind it as the tags need."""
    if not tags:
        commit = store.commit(tree, "", time=1)  # this is done for every tree that is tested, so git is not started
        write_atomically(store.git_dir / "refs/heads/main", f"{commit}\n".encode(), sync=False)
        return
    store.git("fast-import", "--quiet", "--force", stdin=formats.history_stream(tree, tags))


def sha256_tree_id(store: ObjectStore, tree: str) -> str:
    """Work out the id that a tree of the store, which uses SHA-1, has in a SHA-256 repository."""
    objects = [("tree", tree)]
    for row in names(store.git("ls-tree", "-rtz", tree)):
        _, kind, sha1 = row.partition("\t")[0].split()
        objects.append((kind, sha1))
    objects.reverse()  # so that a folder comes after all that it holds
    sha256_of: dict[str, bytes] = {}
    for start in range(0, len(objects), _OBJECTS_IN_MEMORY):
        batch = objects[start : start + _OBJECTS_IN_MEMORY]
        contents = store.read_blobs(sha1 for _, sha1 in batch)
        for kind, sha1 in batch:
            content = contents[sha1]
            if kind == "tree":
                content = re.sub(_TREE_ENTRY, lambda entry: entry[1] + sha256_of[entry[2].hex()], content)
            sha256_of[sha1] = hashlib.sha256(b"%s %d\0%s" % (kind.encode(), len(content), content)).digest()
    return sha256_of[tree].hex()


def _is_plain_path(path: str) -> bool:
    """Tell whether git takes the path as it is written. It tidies `a//b`, and on macOS it recomposes accents."""
    return path.isascii() and posixpath.normpath(path) == path and not path.startswith(("/", ".."))


def _picked(listing: dict[str, Entry], paths: Sequence[str]) -> dict[str, Entry]:
    """Pick the files at or under these paths, as `git ls-tree -r` does."""
    if "." in paths:
        return dict(listing)
    if len(paths) == 1 and paths[0] in listing:
        return {paths[0]: listing[paths[0]]}
    folders = tuple(f"{path}/" for path in paths)
    return {path: entry for path, entry in listing.items() if path in paths or path.startswith(folders)}
