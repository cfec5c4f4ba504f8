"""A trial's own repository and port, made from a cache of the case on whichever host runs it."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.evals.inputs import CaseInputs
from spike.evals.parcels import unpack
from spike.git.command import nul_joined
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.shape import decode, encode
from spike.model.text import last_lines, one_line
from spike.room.workbench import Workbench
from spike.system.files import files_under, locked, remove_tree, temp_root, write_atomically

_SETUP_SECONDS = 3600


@frozen
class _Prepared:
    self_naming: list[str]  # files and links that hold the cached repository's own path, as a venv's do


def cache_folder(run_id: str) -> Path:
    return temp_root() / f"spike-eval-{run_id}"


def drop_cache(run_id: str) -> None:
    remove_tree(cache_folder(run_id))


def make_repository(case: CaseInputs, overlay: bytes, cache: Path, root: Path) -> None:
    entry = cache / case.digest[:20]
    entry.mkdir(parents=True, exist_ok=True)
    cached, record = entry / "repo", entry / "prepared.json"
    with locked(entry):
        if not record.exists():
            _prepare(case, cached)
            write_atomically(record, encode(_Prepared(_naming_themselves(cached) if case.setup else [])))
    shutil.copytree(cached, root, symlinks=True)
    for name in decode(_Prepared, record.read_bytes(), record.name).self_naming:
        path = root / name
        if path.is_symlink():
            target = os.readlink(path).replace(str(cached), str(root))
            path.unlink()
            path.symlink_to(target)
        else:
            write_atomically(path, path.read_bytes().replace(bytes(cached), bytes(root)), sync=False)
    _commit_as_base(root, unpack(overlay, root))


@contextmanager
def free_port(cache: Path) -> Iterator[int]:
    """Claimed in the cache, so that two trials on a host never get the same one."""
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = listener.getsockname()[1]
        claim = cache / f"port-{port}"
        with suppress(FileExistsError):
            claim.mkdir()
            break
    try:
        yield port
    finally:
        remove_tree(claim)


def _prepare(case: CaseInputs, root: Path) -> None:
    remove_tree(root)
    tracked = unpack(case.tree, root)
    unpack(case.files, root)
    Repository(root).git("init", "-q", "--template=", "-b", "main")
    _commit_as_base(root, [name for name in tracked if os.path.lexists(root / name)])
    bench = Workbench(ObjectStore(root / ".git"), root)
    for command in case.setup:
        finished, output = bench.run(["sh", "-c", command], root, os.environ, _SETUP_SECONDS)
        if finished.exit:
            said = one_line(last_lines(output.kept(), 3), 300)
            raise CannotRun(f"setup exited {finished.exit} ({said}); correct the case's setup.")


def _commit_as_base(root: Path, even_if_ignored: list[str]) -> None:
    """The repository has one commit, always."""
    repository = Repository(root)
    if repository.head() is None:
        repository.git("add", "-A")
    elif not even_if_ignored:
        return
    repository.git("update-index", "-z", "--add", "--replace", "--stdin", stdin=nul_joined(even_if_ignored))
    repository.git("update-ref", "HEAD", repository.commit_tree(repository.text("write-tree"), "Base", None))


def _naming_themselves(root: Path) -> list[str]:
    def names_root(path: Path) -> bool:
        if path.is_symlink():
            return str(root) in os.readlink(path)
        content = path.read_bytes() if path.is_file() and path.stat().st_size < MIB else b""
        return bytes(root) in content and b"\0" not in content

    return [name for name in files_under(root) if not name.startswith(".git/") and names_root(root / name)]
