"""A trial's own repository. It is copied from a cache, so that each case is set up only once on each host.

A trial is one attempt by one agent at one case (a task with failing tests to make pass). An overlay is an archive of
the files that an agent brings, such as its settings.
"""

import os
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spike.evals.trials.archives import unpack
from spike.evals.trials.case_repository import commit_as_base, make_repository, set_up_environment
from spike.evals.trials.fingerprints import digest_of, fingerprint
from spike.evals.trials.inputs import CaseInputs
from spike.git.repository import Repository
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.pin import sha256
from spike.model.serialization import decode, encode
from spike.system.files import files_under, read_if_file, write_atomically
from spike.system.locks import locked
from spike.system.removal import remove_tree

_CACHE_KEY_LENGTH = 20
_LARGEST_FILE_TO_SEARCH = MIB


@frozen
class _Prepared:
    """`prepared.json`, which is written beside a cached repository once it is set up."""

    self_naming: list[str]  # files and links that hold the cached repository's own path, as a venv's do
    digest: str = ""  # of its files' change times, by which an edit to the cache is noticed


@frozen
class Workspace:
    """The repository at `root`, for a trial of `case`. `cache` is shared by the trials of one run on this host."""

    case: CaseInputs
    cache: Path
    root: Path

    @cached_property
    def case_cache(self) -> Path:
        """The folder that the trials of this case share."""
        digest = replace(self.case, counter_tests=None).digest  # those shape nothing that is kept here
        return self.cache / sha256(f"{self.case.id} {digest}".encode())[:_CACHE_KEY_LENGTH]

    def make(self, overlay: bytes) -> None:
        """Make the repository, with an agent's overlay as a part of its base."""
        self.restore([self.root])
        Repository(self.root).optional("update-index", "-q", "--refresh")  # or git takes each copied file for edited
        overlaid = unpack(overlay, self.root)
        if overlaid:
            commit_as_base(self.root, overlaid, self.case.tags)

    def restore(self, paths: list[Path]) -> None:
        """Make these files or folders of the repository what they were when `setup` had run."""
        self.case_cache.mkdir(parents=True, exist_ok=True)
        with locked(self.case_cache):
            prepared = self._prepare_if_need_be()
            for path in paths:
                _copy_afresh(self._cached_repository / path.relative_to(self.root), path)
        for name in prepared.self_naming:
            file = self.root / name
            if any(file.is_relative_to(path) for path in paths):
                _replace_path_in(file, old=self._cached_repository, new=self.root)

    def fill_cache(self) -> None:
        """Set the case up in the cache, and make no repository at `root`."""
        self.restore([])

    def accept_cache_as_it_is(self) -> None:
        """Record the cache's present file times as the right ones, so that the case is not set up again.

        A cache that came in an image gets new times whenever a container is made, and would otherwise look edited.
        """
        prepared = self._read_record()
        if prepared:
            write_atomically(self._record, encode(replace(prepared, digest=self._digest_of_cache())))

    @property
    def _cached_repository(self) -> Path:
        return self.case_cache / "repo"

    @property
    def _record(self) -> Path:
        return self.case_cache / "prepared.json"

    def _prepare_if_need_be(self) -> _Prepared:
        """Set the case up in the cache, unless it is there and nothing has touched it since."""
        prepared = self._read_record()
        if prepared and prepared.digest == self._digest_of_cache():
            return prepared
        make_repository(self.case, self._cached_repository)
        set_up_environment(self.case, self._cached_repository)
        has_environment = self.case.setup or self.case.packages
        self_naming = _files_that_name(self._cached_repository) if has_environment else []
        prepared = _Prepared(self_naming, self._digest_of_cache())
        write_atomically(self._record, encode(prepared))
        return prepared

    def _read_record(self) -> _Prepared | None:
        content = read_if_file(self._record)
        return decode(_Prepared, content, self._record.name) if content else None

    def _digest_of_cache(self) -> str:
        return digest_of(fingerprint([self._cached_repository]))


def _copy_afresh(source: Path, target: Path) -> None:
    """Make `target` a copy of a folder, file or link. If `source` does not exist, neither will `target`."""
    remove_tree(target)
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    elif os.path.lexists(source):
        shutil.copy2(source, target, follow_symlinks=False)


def _files_that_name(root: Path) -> list[str]:
    """List the links and the small text files in a repository that hold its absolute path."""
    return [name for name in files_under(root) if not name.startswith(".git/") and _holds_path(root / name, root)]


def _holds_path(file: Path, path: Path) -> bool:
    if file.is_symlink():
        return str(path) in os.readlink(file)
    if not file.is_file() or file.stat().st_size >= _LARGEST_FILE_TO_SEARCH:
        return False
    content = file.read_bytes()
    return bytes(path) in content and b"\0" not in content


def _replace_path_in(file: Path, old: Path, new: Path) -> None:
    """Replace one path by another, in a link's target or a file's text."""
    if file.is_symlink():
        target = os.readlink(file).replace(str(old), str(new))
        file.unlink()
        file.symlink_to(target)
    else:
        write_atomically(file, file.read_bytes().replace(bytes(old), bytes(new)), sync=False)
