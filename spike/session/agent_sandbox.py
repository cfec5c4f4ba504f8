"""What an agent can see and write under `spike run`.

By default it is only kept from the answers: hidden tests, and earlier work on the same task. With --sandbox it can
write to little but the working tree, and gets stand-ins (throwaway copies) for the git folders. The sandbox is made
by bubblewrap, which can mount one path in the place of another, or else by Landlock, which can only deny access.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from spike.git.repository import Repository
from spike.languages import LANGUAGES
from spike.languages.toolchains import toolchain_paths, variables_for_private_builds
from spike.model.frozen import frozen
from spike.room.workbench import Workbench
from spike.session.git_stand_ins import (
    import_snapshots,
    make_stand_in_repository,
    make_stand_in_store,
    write_git_launcher,
)
from spike.session.state import STAND_IN_STORE, Spike
from spike.system.files import read_if_file, remove_irregular
from spike.system.locate import STATE
from spike.system.removal import remove_tree
from spike.system.sandbox import Sandbox, confinement

_LOG_FILES = ("loop.jsonl", "head.json", "log.flock")
# Where bubblewrap shows the real objects of the snapshots and of the user's repository, which the stand-ins borrow.
_MOUNTED_SNAPSHOTS = Path("/run/spike/objects")
_MOUNTED_HISTORY = Path("/run/spike/history")
# Signs of credentials in a git config: a URL like `https://me:secret@host`, or one of three words.
_CREDENTIALS = rb"(?ix) ://[^/\s]+@ | extraheader | token | password"


@frozen
class AgentView:
    """The sandbox in which an agent runs, and the variables that it needs there."""

    sandbox: Sandbox
    variables: dict[str, str]


def view_without_answers(spike: Spike, bench: Workbench, sandbox: Sandbox, scratch: Path) -> AgentView:
    """Complete the view of an agent that is kept only from the answers."""
    sandbox = sandbox.seeing(*toolchain_paths(bench, spike.task).paths, *bench.exposed(spike.task).values())
    if confinement() != "landlock":
        return AgentView(sandbox, {})
    # Landlock runs no new program from a folder that holds something hidden, as the usual temporary one may.
    (scratch / "tmp").mkdir()
    return AgentView(sandbox, {"TMPDIR": str(scratch / "tmp")})


@contextmanager
def confined_view(spike: Spike, bench: Workbench, sandbox: Sandbox, scratch: Path) -> Iterator[AgentView]:
    """Complete the view of an agent under --sandbox, and clean up after the agent when the block ends.

    It works with stand-ins for the user's git folder and for spike's. Of what it does to those and to spike's state,
    only the log, the kept output and the snapshots are taken over.
    """
    root = spike.root
    # The tests need the toolchain and the packages that are installed on this machine.
    borrowed = toolchain_paths(bench, spike.task)
    nested_before = _nested_git_folders(root)
    private = scratch / "own"  # a folder in which the agent may write
    (private / "tmp").mkdir(parents=True)
    git_hooks = _git_hook_folders_in_tree(Repository(root))

    # Each of the log's files gets a sandbox rule of its own, so that it cannot be swapped for a link while it is read.
    log_files = [spike.folder / name for name in _LOG_FILES]
    sandbox = sandbox.writing(root, private, spike.folder, *log_files)
    read_only = [root / STATE, *nested_before.values(), *git_hooks]
    sandbox = sandbox.seeing(*read_only, *borrowed.paths).exposing(*bench.exposed(spike.task).values())
    variables = {"TMPDIR": str(private / "tmp")} | variables_for_private_builds(private)
    variables |= borrowed.own_caches(private)

    caches = _make_caches_among(borrowed.packages)
    stand_in_store = scratch / "store"
    if confinement() == "bubblewrap":
        sandbox = _with_stand_ins_mounted(sandbox, spike, stand_in_store, private, caches)
    else:
        sandbox = _with_stand_ins_beside(sandbox, spike, stand_in_store, private, scratch / "bin").writing(*caches)
        variables[STAND_IN_STORE] = f"{stand_in_store}{os.pathsep}{root}"
    try:
        yield AgentView(sandbox, variables)
    finally:
        remove_irregular(spike.folder)
        # A `.git` that the agent made could hold a config that git would later obey outside the sandbox.
        for inode, git_folder in _nested_git_folders(root).items():
            if inode not in nested_before:
                remove_tree(git_folder)
        import_snapshots(stand_in_store, spike.store)


def _git_hook_folders_in_tree(repository: Repository) -> list[Path]:
    """List the folders in the working tree from which git is set to run hooks, as it would for the user later."""
    root = repository.root
    configured = repository.text("config", "--path", "--get-all", "core.hooksPath").splitlines()
    folders = [root / path for path in configured]
    return [folder for folder in folders if folder.is_relative_to(root) and not folder.is_relative_to(root / ".git")]


def _nested_git_folders(root: Path) -> dict[int, Path]:
    """Find each `.git` below the root, by its inode. Git obeys the config of any that it finds in the tree."""
    git_folders = {}
    for parent, folders, files in os.walk(root):
        candidates = [Path(parent, name) for name in (*folders, *files) if name.lower() == ".git"]
        for path in candidates:
            if path != root / ".git":
                git_folders[path.lstat().st_ino] = path
        folders[:] = [name for name in folders if name != ".git" and Path(parent, name) != root / STATE]
    return git_folders


def _make_caches_among(package_folders: list[Path]) -> list[Path]:
    """Make the folders that test runners write to among the installed packages, and list them."""
    caches = []
    for folder in package_folders:
        for language in LANGUAGES:
            if folder.name in language.conventions.package_folders:
                caches += [folder / name for name in language.conventions.run_caches]
    for cache in caches:
        with suppress(OSError):
            cache.mkdir(exist_ok=True)
    return [cache for cache in caches if cache.is_dir() and not cache.is_symlink()]


def _with_stand_ins_mounted(
    sandbox: Sandbox, spike: Spike, stand_in_store: Path, private: Path, caches: list[Path]
) -> Sandbox:
    """Have bubblewrap mount stand-ins in the place of both git folders and of the caches."""
    repository = Repository(spike.root)
    stand_ins = {}
    for number, cache in enumerate(caches):
        stand_ins[cache] = private / f"cache-{number}"
        stand_ins[cache].mkdir()

    make_stand_in_store(spike.store, stand_in_store, _MOUNTED_SNAPSHOTS)
    stand_ins[spike.store.git_dir] = stand_in_store
    stand_in_repository = private / "git"
    make_stand_in_repository(repository, stand_in_repository, _MOUNTED_HISTORY)
    dot_git = spike.root / ".git"
    if dot_git.is_dir():
        stand_ins[dot_git] = stand_in_repository
    else:  # as in a linked worktree, where it is a file that names the folder
        stand_ins[dot_git] = private / "git-link"
        stand_ins[dot_git].write_text(f"gitdir: {stand_in_repository}\n")

    copies = {
        _MOUNTED_SNAPSHOTS: spike.store.git_dir / "objects",
        _MOUNTED_HISTORY: repository.path("objects"),
        repository.path("modules"): repository.path("modules"),
    }
    return replace(sandbox, stand_ins=stand_ins, copies=copies)


def _with_stand_ins_beside(
    sandbox: Sandbox, spike: Spike, stand_in_store: Path, private: Path, programs: Path
) -> Sandbox:
    """Make both git folders read-only, since Landlock mounts nothing, and have `git` use a stand-in elsewhere."""
    repository = Repository(spike.root)
    make_stand_in_store(spike.store, stand_in_store, spike.store.git_dir / "objects")
    stand_in_repository = private / "git"
    make_stand_in_repository(repository, stand_in_repository, repository.path("objects"))
    write_git_launcher(programs / "git", spike.root, stand_in_repository)

    config = repository.path("config")
    if re.search(_CREDENTIALS, read_if_file(config) or b""):
        sandbox = replace(sandbox, hidden=(*sandbox.hidden, config))
    sandbox = sandbox.writing(stand_in_store)
    return sandbox.seeing(spike.root / ".git", repository.path("objects"), repository.path("modules"))
