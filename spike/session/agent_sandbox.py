"""Where an agent works: the working tree without the answers, and in a sandbox with stand-ins for both git folders."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from spike.git.command import GitFailed, isolated_variables, run_git
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.room.toolchain_paths import toolchain_paths
from spike.room.workbench import Workbench
from spike.session.state import STAND_IN_STORE, Spike
from spike.system.files import read_if_file, remove_irregular, remove_tree, write_program
from spike.system.locate import STATE
from spike.system.sandbox import Sandbox, confinement

_LOG_FILES = ("loop.jsonl", "head.json", "log.flock")
_NODE_CACHES = (".cache", ".vite", ".vite-temp")
_MOUNTED_OBJECTS = Path("/run/spike/objects")
_MOUNTED_HISTORY = Path("/run/spike/history")
_CREDENTIALS = rb"(?i)://[^/\s]+@|extraheader|token|password"
# A command that names or makes another repository is left alone.
_GIT_LAUNCHER = """case "$1" in -C|init|clone|--git-dir*) exec {git} "$@";; esac
if [ -z "$GIT_DIR" ]; then
  folder=$(pwd -P)
  while [ -n "$folder" ] && [ ! -e "$folder/.git" ]; do folder=${{folder%/*}}; done
  [ "$folder" = {root} ] && export GIT_DIR={stand_in} GIT_WORK_TREE={root}
fi
exec {git} "$@\""""


def hiding_sandbox(spike: Spike, bench: Workbench, sandbox: Sandbox, scratch: Path) -> tuple[Sandbox, dict[str, str]]:
    """Complete the view of an agent that is kept only from the answers. Also returns variables for it."""
    sandbox = sandbox.seeing(*toolchain_paths(bench, spike.task).paths, *bench.exposed(spike.task).values())
    if confinement() != "landlock":
        return sandbox, {}
    # Landlock runs no new program from a folder that holds something hidden, as the usual temporary one may.
    (scratch / "tmp").mkdir()
    return sandbox, {"TMPDIR": str(scratch / "tmp")}


@contextmanager
def agent_sandbox(
    spike: Spike, bench: Workbench, sandbox: Sandbox, scratch: Path
) -> Iterator[tuple[Sandbox, dict[str, str]]]:
    """Complete the view of an agent under --sandbox, and yield it with variables for the agent.

    Of what it does to git's folders and spike's state, only the log, kept output and snapshots are taken over.
    """
    root = spike.root
    repository = Repository(root)
    borrowed = toolchain_paths(bench, spike.task)
    nested = _nested_repositories(root)
    own = scratch / "own"
    (own / "tmp").mkdir(parents=True)
    chosen = (root / path for path in repository.text("config", "--path", "--get-all", "core.hooksPath").splitlines())
    hooks = [path for path in chosen if path.is_relative_to(root) and not path.is_relative_to(root / ".git")]
    # With rules of their own, the log's files cannot be swapped for links while spike reads them.
    sandbox = sandbox.writing(root, own, spike.folder, *(spike.folder / name for name in _LOG_FILES))
    sandbox = sandbox.seeing(
        root / STATE, *nested.values(), *hooks, *borrowed.paths, *bench.exposed(spike.task).values()
    )
    variables = {"TMPDIR": str(own / "tmp"), "CARGO_TARGET_DIR": str(own / "target")} | borrowed.own_caches(own)
    caches = _node_caches(borrowed.packages)
    store = scratch / "store"
    if confinement() == "bubblewrap":
        sandbox = _with_stand_ins_mounted(sandbox, spike, store, own, caches)
    else:
        sandbox = _with_stand_ins_beside(sandbox, spike, store, own, scratch / "bin").writing(*caches)
        variables[STAND_IN_STORE] = f"{store}{os.pathsep}{root}"
    try:
        yield sandbox, variables
    finally:
        remove_irregular(spike.folder)
        for identity, path in _nested_repositories(root).items():
            if identity not in nested:
                remove_tree(path)
        _take_snapshots(store, spike.store)


def _node_caches(packages: list[Path]) -> list[Path]:
    """Make the folders in `node_modules` that test runners write to, and list them."""
    caches = [path / name for path in packages if path.name == "node_modules" for name in _NODE_CACHES]
    for folder in caches:
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
    return [folder for folder in caches if folder.is_dir() and not folder.is_symlink()]


def _with_stand_ins_mounted(sandbox: Sandbox, spike: Spike, store: Path, own: Path, caches: list[Path]) -> Sandbox:
    """Put stand-ins in the place of both git folders and of the caches."""
    repository = Repository(spike.root)
    stand_ins = {cache: own / f"cache-{number}" for number, cache in enumerate(caches)}
    for folder in stand_ins.values():
        folder.mkdir()
    stand_ins[spike.store.git_dir] = _stand_in_store(spike.store, store, _MOUNTED_OBJECTS)
    stand_ins[spike.root / ".git"] = history = _stand_in_repository(repository, own / "git", _MOUNTED_HISTORY)
    if not (spike.root / ".git").is_dir():
        stand_ins[spike.root / ".git"] = own / "git-link"
        (own / "git-link").write_text(f"gitdir: {history}\n")
    copies = {
        _MOUNTED_OBJECTS: spike.store.git_dir / "objects",
        _MOUNTED_HISTORY: repository.path("objects"),
        repository.path("modules"): repository.path("modules"),
    }
    return replace(sandbox, stand_ins=stand_ins, copies=copies)


def _with_stand_ins_beside(sandbox: Sandbox, spike: Spike, store: Path, own: Path, programs: Path) -> Sandbox:
    """Make both git folders read-only, since Landlock mounts nothing, and have `git` use a stand-in elsewhere."""
    repository = Repository(spike.root)
    _stand_in_store(spike.store, store, spike.store.git_dir / "objects")
    history = _stand_in_repository(repository, own / "git", repository.path("objects"))
    places = {"git": shutil.which("git") or "git", "root": spike.root, "stand_in": history}
    write_program(programs / "git", _GIT_LAUNCHER.format_map({name: shlex.quote(str(places[name])) for name in places}))
    config = repository.path("config")
    if re.search(_CREDENTIALS, read_if_file(config) or b""):
        sandbox = replace(sandbox, hidden=(*sandbox.hidden, config))
    return sandbox.writing(store).seeing(spike.root / ".git", repository.path("objects"), repository.path("modules"))


def _nested_repositories(root: Path) -> dict[int, Path]:
    """By inode. Git obeys the config of one that it finds in the tree."""
    found: dict[int, Path] = {}
    for parent, folders, files in os.walk(root):
        marks = [Path(parent, name) for name in (*folders, *files) if name.lower() == ".git"]
        found |= {mark.lstat().st_ino: mark for mark in marks if mark != root / ".git"}
        folders[:] = [name for name in folders if name != ".git" and Path(parent, name) != root / STATE]
    return found


def _stand_in_store(store: ObjectStore, folder: Path, objects: Path) -> Path:
    shutil.copytree(store.git_dir, folder, ignore=shutil.ignore_patterns("objects"))
    (folder / "objects/info").mkdir(parents=True)
    (folder / "objects/info/alternates").write_text(f"{objects}\n")
    return folder


def _stand_in_repository(repository: Repository, folder: Path, objects: Path) -> Path:
    """Make a git folder with the user's history, branch and index, and none of the config."""
    shape = "--object-format=" + repository.text("rev-parse", "--show-object-format")
    run_git(folder.parent, ("init", "-q", "--template=", shape), isolated_variables(folder, repository.root))
    identity = [("user.name", "agent"), ("user.email", "agent@localhost")]
    for setting in (*identity, ("core.autocrlf", repository.optional("config", "core.autocrlf") or "false")):
        run_git(folder, ("config", *setting), isolated_variables(folder))
    (folder / "objects/info/alternates").write_text(f"{objects}\n")
    (folder / "packed-refs").write_bytes(repository.git("for-each-ref", "--format=%(objectname) %(refname)"))
    branch = repository.optional("symbolic-ref", "HEAD")
    (folder / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n" if branch else f"{repository.head()}\n"))
    (folder / "info").mkdir(exist_ok=True)
    (folder / "info/exclude").write_bytes(repository.ignore_rules() + f"\n/{STATE}/\n".encode())
    index = repository.path("index")
    for file in filter(Path.exists, (index, repository.path("shallow"), *index.parent.glob("sharedindex.*"))):
        shutil.copy2(file, folder)
    return folder


def _take_snapshots(stand_in: Path, store: ObjectStore) -> None:
    """Read with our own config, and hashed again, so that no object can pass for another."""
    remove_irregular(stand_in)
    remove_tree(stand_in / "objects/info")
    variables = isolated_variables(store.git_dir) | {"GIT_OBJECT_DIRECTORY": str(stand_in / "objects")}
    # The verdict says so if a step's snapshot is missing.
    with suppress(GitFailed), open(stand_in.with_suffix(".pack"), "wb") as pack:
        listed = run_git(stand_in, ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)"), variables)
        run_git(stand_in, ("pack-objects", "-q", "--window=0", "--stdout"), variables, listed, pack)
        store.git("unpack-objects", "-q", stdin=Path(pack.name).read_bytes())
