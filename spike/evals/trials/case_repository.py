"""Making a case's repository: its base and its red tests in one commit, with its environment set up.

A case is one task for an agent. Its base is the code before the fix, and its red tests are those that fail there.
"""

import os
import shutil
from pathlib import Path

from spike.evals.trials.archives import unpack
from spike.evals.trials.inputs import CaseInputs
from spike.git.command import GitFailed, nul_joined
from spike.git.objects import ObjectStore, write_history
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch, paths_in, why_patch_failed
from spike.languages.toolchains import install_case_packages
from spike.model.errors import BadData, CannotRun
from spike.model.task import Tag
from spike.model.text import last_lines, one_line
from spike.room.workbench import Workbench
from spike.system.launchers import with_python_first
from spike.system.removal import remove_tree

SETUP_SECONDS = 3600  # the time limit for a case's `setup`


def make_repository(case: CaseInputs, root: Path) -> None:
    """Make a new repository at `root`, whose one commit with files holds the base, the test patch and `files`."""
    remove_tree(root)
    tracked = unpack(case.tree, root)
    repository = Repository(root)
    repository.git("init", "-q", "--template=", "--object-format=sha1", "-b", "main")
    if case.test_patch:
        tracked += _apply_test_patch(normalised_patch(case.test_patch), root)
    unpack(case.files, root)
    repository.git("add", "-A")
    commit_as_base(root, [name for name in tracked if os.path.lexists(root / name)], case.tags)


def commit_as_base(root: Path, even_if_ignored: list[str], tags: list[Tag]) -> None:
    """Replace the history by one commit of the index and these files.

    It gets enough empty ancestors to put each tag at its old distance, so that `git describe` gives the right version.
    """
    repository = Repository(root)
    repository.git("update-index", "-z", "--add", "--replace", "--stdin", stdin=nul_joined(even_if_ignored))
    write_history(ObjectStore(root / ".git"), repository.text("write-tree"), tags)


def set_up_environment(case: CaseInputs, root: Path) -> None:
    """Run the case's `setup` in its repository, or install its `packages` if nothing else gives it an environment."""
    bench = Workbench(ObjectStore(root / ".git", root), root)
    if case.packages and not (case.setup or case.settings.python):
        install_case_packages(case.packages, root, bench)
    variables = _variables_for_setup(case.settings.python, root)
    for command in case.setup:
        finished, capture = bench.run(["sh", "-c", command], root, variables, SETUP_SECONDS)
        if finished.exit:
            output = capture.kept()
            last_words = one_line(last_lines(output, count=3), width=300)
            said = f"({last_words})" if last_words else "and printed nothing"
            raise CannotRun(f"setup exited {finished.exit} {said}; correct it.", last_lines(output), output)


def _apply_test_patch(patch: bytes, root: Path) -> list[str]:
    """Apply the test patch to the files at `root`, and return the paths that it touches."""
    store = ObjectStore(root / ".git", root)
    try:
        store.git("apply", "--whitespace=nowarn", stdin=patch)
    except GitFailed as error:
        raise BadData(f"The test patch does not apply ({why_patch_failed(error)}); correct it, or the base.") from None
    return paths_in(store, patch)


def _variables_for_setup(python: str | None, root: Path) -> dict[str, str]:
    """Copy this process's variables, with the case's `python` first on PATH if that exists already."""
    variables = dict(os.environ)
    if not python:
        return variables
    program = shutil.which(f"{python}/bin/python") or shutil.which(python)
    if program:
        variables["PATH"] = with_python_first(program, root.with_name("bin"), variables.get("PATH", os.defpath))
    return variables
