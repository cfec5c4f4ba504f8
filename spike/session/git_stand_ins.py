"""Throwaway git folders that a sandboxed agent gets in place of the user's repository and of spike's snapshots.

A snapshot is a git tree of the user's files, and the store is spike's own repository of them.

Each stand-in borrows the objects of the real one, which stays read-only. So the agent can use git and
`spike verify`, but cannot plant a config or a hook that git would obey outside the sandbox.
"""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from spike.git.command import GitFailed, isolated_variables, run_git
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.system.files import remove_irregular, write_program
from spike.system.locate import STATE
from spike.system.removal import remove_tree

# A `git` that uses the stand-in wherever the real one would find the root's `.git`.
# A command that names or makes another repository is left alone.
_GIT_LAUNCHER = '''\
case "$1" in -C|init|clone|--git-dir*) exec {git} "$@";; esac
if [ -z "$GIT_DIR" ]; then
  folder=$(pwd -P)
  while [ -n "$folder" ] && [ ! -e "$folder/.git" ]; do folder=${{folder%/*}}; done
  [ "$folder" = {root} ] && export GIT_DIR={stand_in} GIT_WORK_TREE={root}
fi
exec {git} "$@"'''


def make_stand_in_store(store: ObjectStore, folder: Path, borrowed_objects: Path) -> None:
    """Copy the store of snapshots to `folder`, except for its objects, which it reads from `borrowed_objects`."""
    shutil.copytree(store.git_dir, folder, ignore=shutil.ignore_patterns("objects"))
    (folder / "objects/info").mkdir(parents=True)
    (folder / "objects/info/alternates").write_text(f"{borrowed_objects}\n")


def make_stand_in_repository(repository: Repository, folder: Path, borrowed_objects: Path) -> None:
    """Make `folder` a git folder with the user's history, branch and index, and none of the config."""
    object_format = repository.text("rev-parse", "--show-object-format")
    init = ("init", "-q", "--template=", f"--object-format={object_format}")
    run_git(folder.parent, init, isolated_variables(folder, repository.root))
    settings = {
        "user.name": "agent",
        "user.email": "agent@localhost",
        "core.autocrlf": repository.optional("config", "core.autocrlf") or "false",
    }
    for key, value in settings.items():
        run_git(folder, ("config", key, value), isolated_variables(folder))

    (folder / "objects/info/alternates").write_text(f"{borrowed_objects}\n")
    (folder / "packed-refs").write_bytes(repository.git("for-each-ref", "--format=%(objectname) %(refname)"))
    branch = repository.optional("symbolic-ref", "HEAD")
    head = f"ref: {branch}" if branch else repository.head()
    (folder / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    (folder / "info").mkdir(exist_ok=True)
    (folder / "info/exclude").write_bytes(repository.ignore_rules() + f"\n/{STATE}/\n".encode())

    index = repository.path("index")
    for file in (index, repository.path("shallow"), *index.parent.glob("sharedindex.*")):
        if file.exists():
            shutil.copy2(file, folder)


def write_git_launcher(path: Path, root: Path, stand_in: Path) -> None:
    """Write a program that runs git with `stand_in` as the git folder of the work tree `root`."""
    script = _GIT_LAUNCHER.format(
        git=shlex.quote(shutil.which("git") or "git"),
        root=shlex.quote(str(root)),
        stand_in=shlex.quote(str(stand_in)),
    )
    write_program(path, script)


def import_snapshots(stand_in: Path, store: ObjectStore) -> None:
    """Copy the objects that the agent's runs of `spike verify` added to a stand-in store into the real one.

    They are read with spike's own config and hashed again, so that no object can pass for another.
    """
    remove_irregular(stand_in)
    remove_tree(stand_in / "objects/info")  # so that nothing is borrowed any more
    variables = isolated_variables(store.git_dir) | {"GIT_OBJECT_DIRECTORY": str(stand_in / "objects")}
    pack_path = stand_in.with_suffix(".pack")
    # A failure is ignored here, since the verdict reports it if a snapshot that it needs is missing.
    with suppress(GitFailed), open(pack_path, "wb") as pack:
        object_ids = run_git(stand_in, ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)"), variables)
        run_git(stand_in, ("pack-objects", "-q", "--window=0", "--stdout"), variables, stdin=object_ids, stdout=pack)
        store.git("unpack-objects", "-q", stdin=pack_path.read_bytes())
