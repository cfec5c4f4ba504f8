"""A trial's own repository and port, made from a cache of the case on whichever host runs it."""

import os
import re
import shutil
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spike.evals.trials.inputs import CaseInputs, unpack
from spike.git.command import GitFailed, nul_joined
from spike.git.objects import ObjectStore, write_history
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch, paths_in, why_patch_failed
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.pin import sha256
from spike.model.serialization import decode, encode
from spike.model.task import Tag, Toolchain
from spike.model.text import last_lines, listing, one_line
from spike.room.installing import set_up_venv
from spike.room.toolchain_paths import toolchain_paths
from spike.room.workbench import Workbench
from spike.session.start import Started
from spike.system.files import files_under, locked, read_if_file, remove_tree, write_atomically
from spike.system.launchers import with_python_first

_SETUP_SECONDS = 3600
_CACHES = {"__pycache__", ".cache", ".vite", ".vite-temp", "target"}  # any run of the tests writes these
_ADVICE = "repair it, then give each trial its own with `setup`, or use --sandbox"


@frozen
class _Prepared:
    self_naming: list[str]  # files and links that hold the cached repository's own path, as a venv's do
    digest: str = ""


@frozen
class Workspace:
    case: CaseInputs
    cache: Path
    root: Path

    @cached_property
    def cached_case(self) -> Path:
        return self.cache / sha256(f"{self.case.id} {self.case.digest}".encode())[:20]

    def make(self, overlay: bytes) -> None:
        self.put_back([self.root])
        Repository(self.root).optional("update-index", "-q", "--refresh")  # or git takes each copied file for edited
        if laid := unpack(overlay, self.root):
            commit_as_base(self.root, laid, self.case.tags)

    def put_back(self, folders: list[Path]) -> None:
        """As `setup` left them. If anything has touched the cache, the case is prepared again."""
        (entry := self.cached_case).mkdir(parents=True, exist_ok=True)
        cached, record = entry / "repo", entry / "prepared.json"
        with locked(entry):
            content = read_if_file(record)
            prepared = content and decode(_Prepared, content, record.name)
            if not prepared or prepared.digest != digest_of(fingerprint([cached])):
                prepare_case(self.case, cached)
                naming = _files_holding_path(cached) if self.case.setup or self.case.packages else []
                write_atomically(record, encode(prepared := _Prepared(naming, digest_of(fingerprint([cached])))))
            for folder in folders:
                remove_tree(folder)
                source = cached / folder.relative_to(self.root)
                if source.is_dir() and not source.is_symlink():
                    shutil.copytree(source, folder, symlinks=True)
                elif os.path.lexists(source):
                    shutil.copy2(source, folder, follow_symlinks=False)
        for path in (self.root / name for name in prepared.self_naming):
            if any(map(path.is_relative_to, folders)):
                _relocate(path, cached, self.root)

    def trust_cache(self) -> None:
        """For a cache that came in an image, whose files get new times whenever a container is made of it."""
        if content := read_if_file(record := self.cached_case / "prepared.json"):
            digest = digest_of(fingerprint([self.cached_case / "repo"]))
            write_atomically(record, encode(replace(decode(_Prepared, content, record.name), digest=digest)))

    def is_alone(self) -> bool:
        return len([*self.cache.glob("port-*")]) < 2


def fingerprint(places: Iterable[Path]) -> dict[str, int]:
    """Each file's ctime, which no program can set back."""
    found = {}
    for place in places:
        names = files_under(place) if place.is_dir() and not place.is_symlink() else [""]
        for path in (f"{place}/{name}".rstrip("/") for name in names):
            with suppress(OSError):
                found[path] = os.lstat(path).st_ctime_ns
    return found


def digest_of(files: dict[str, int]) -> str:
    return sha256(ascii(files).encode())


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


def _relocate(path: Path, cached: Path, root: Path) -> None:
    if path.is_symlink():
        target = os.readlink(path).replace(str(cached), str(root))
        path.unlink()
        path.symlink_to(target)
    else:
        write_atomically(path, path.read_bytes().replace(bytes(cached), bytes(root)), sync=False)


def _files_holding_path(root: Path) -> list[str]:
    def names_root(path: Path) -> bool:
        if path.is_symlink():
            return str(root) in os.readlink(path)
        content = path.read_bytes() if path.is_file() and path.stat().st_size < MIB else b""
        return bytes(root) in content and b"\0" not in content

    return [name for name in files_under(root) if not name.startswith(".git/") and names_root(root / name)]


def prepare_case(case: CaseInputs, root: Path) -> None:
    remove_tree(root)
    tracked = unpack(case.tree, root)
    store = ObjectStore(root / ".git", root)
    Repository(root).git("init", "-q", "--template=", "--object-format=sha1", "-b", "main")
    if case.test_patch:
        patch = normalised_patch(case.test_patch)
        try:
            store.git("apply", "--whitespace=nowarn", stdin=patch)
        except GitFailed as error:
            raise BadData(
                f"The test patch does not apply ({why_patch_failed(error)}); correct it, or the base."
            ) from None
        tracked += paths_in(store, patch)
    unpack(case.files, root)
    Repository(root).git("add", "-A")
    commit_as_base(root, [name for name in tracked if os.path.lexists(root / name)], case.tags)
    bench = Workbench(store, root)
    if case.packages and not (case.setup or case.settings.python):
        _install_packages(case.packages, bench, root)
    variables, python = dict(os.environ), case.settings.python
    if program := python and (shutil.which(f"{python}/bin/python") or shutil.which(python)):
        variables["PATH"] = with_python_first(program, root.with_name("bin"), variables.get("PATH", os.defpath))
    for command in case.setup:
        finished, output = bench.run(["sh", "-c", command], root, variables, _SETUP_SECONDS)
        if finished.exit:
            message = f"setup exited {finished.exit} ({one_line(last_lines(output.kept(), 3), 300)}); correct it."
            raise CannotRun(message, last_lines(output.kept()), output.kept())


def commit_as_base(root: Path, even_if_ignored: list[str], tags: list[Tag]) -> None:
    """One commit holds the files. Empty ones lie behind it as far as the tags do, so that versions come out right."""
    repository = Repository(root)
    repository.git("update-index", "-z", "--add", "--replace", "--stdin", stdin=nul_joined(even_if_ignored))
    write_history(ObjectStore(root / ".git"), repository.text("write-tree"), tags)


def _install_packages(packages: list[str], bench: Workbench, root: Path) -> None:
    """In a venv, unless this host's Python has those very versions."""
    here = ecosystem_of(bench, "unittest", ".")
    wanted = dict(package.split("==") for package in packages)
    if not wanted.items() <= here.toolchain.packages.items():
        set_up_venv(replace(bench), root / ".venv", here.program, Toolchain(packages=wanted))


class EnvironmentWatch:
    """With no sandbox: notices what an agent did to the packages that its judge, or a later trial, would run on."""

    def __init__(self, started: Started, workspace: Workspace) -> None:
        self._bench, self._task, self._workspace = started.bench, started.spike.task, workspace
        self._own, self._shared = self._folders()
        self._own_files, self._shared_files = fingerprint(self._own), self._shared_now()
        self._was_alone = workspace.is_alone()
        first_seen = workspace.cache / f"shared-{sha256(os.fsencode(str(self._shared)))[:20]}"
        with locked(workspace.cache):
            if not first_seen.exists():
                first_seen.write_text(digest_of(self._shared_files))
        if read_if_file(first_seen) != digest_of(self._shared_files).encode():
            raise CannotRun(f"{self._shared[0]}, which trials share, has changed since the eval began; {_ADVICE}.")

    def settle(self) -> tuple[list[str], list[str]]:
        """Puts the trial's own packages back. Returns the damage, and what was put back."""
        damage, own_files = [], fingerprint(self._own)
        changed = _differing(self._own_files, own_files)
        if shared := _differing(self._shared_files, self._shared_now()):
            said = f"{listing([Path(path).name for path in shared])} changed in the environment that trials share"
            if not (self._was_alone and self._workspace.is_alone()):
                raise CannotRun(f"{said}, by this agent or one beside it; {_ADVICE}.")
            damage.append(f"{said}; {_ADVICE}")
        edited = [os.path.relpath(path, self._workspace.root) for path in changed if not self._is_cache(path)]
        has_program = os.path.exists(ecosystem_of(self._bench, self._task.runner, self._task.folder).program or "/")
        if edited and (not has_program or self._holds_runner(self._own_files) > self._holds_runner(own_files)):
            damage.append(f"the agent broke its environment, at {listing(edited)}")
        for path in changed:
            remove_tree(path)
        if edited:
            self._workspace.put_back(self._own)
        for made_by_the_agent in set(self._folders()[0]) - set(self._own):
            remove_tree(made_by_the_agent)
        return damage, [listing(edited)] if edited else []

    def _folders(self) -> tuple[list[Path], list[Path]]:
        """Those of the trial's own, and those that all trials share."""
        borrowed = [*toolchain_paths(self._bench, self._task).packages, *self._bench.exposed(self._task).values()]
        own = [path for path in borrowed if path.is_relative_to(self._workspace.root)]
        return own, [path.resolve() for path in borrowed if not path.resolve().is_relative_to(self._workspace.root)]

    def _shared_now(self) -> dict[str, int]:
        return {path: time for path, time in fingerprint(self._shared).items() if not self._is_cache(path)}

    def _is_cache(self, path: str) -> bool:
        above = next(folder.parent for folder in (*self._own, *self._shared) if path.startswith(str(folder)))
        return not _CACHES.isdisjoint(path.removeprefix(str(above)).split("/"))

    def _holds_runner(self, files: dict[str, int]) -> bool:
        """By looking, since nothing of an environment that the agent changed may run."""
        return any(re.search(rf"(?:-packages|node_modules)/{self._task.runner}(?:/|$)", path) for path in files)


def _differing(before: dict[str, int], after: dict[str, int]) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})
