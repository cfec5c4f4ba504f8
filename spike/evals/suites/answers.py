"""Where the answers to a suite's cases lie on this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spike.evals.suites.suite import Case, Suite
from spike.system.installations import narrow_enough
from spike.system.locate import find_root, git_dir, linked_worktrees, main_checkout


def answers_of_suite(suite: Suite) -> tuple[Path, ...]:
    """List the suite's folder and the answers of all its cases, whichever are run.

    A folder that holds the home or the temporary folder cannot be hidden whole, so its known parts are listed too.
    """
    paths = [suite.folder, suite.path, suite.folder / "cases", *_history_of(suite.folder)]
    return _hideable([*paths, *(path for case in suite.all_cases for path in answers_of_case(case))])


def answers_of_case(case: Case) -> tuple[Path, ...]:
    """List the case's solution and holdout, and its repository with every other checkout of it."""
    paths = [case.solution] if isinstance(case.solution, Path) else []
    paths += [Path(case.settings.holdout)] if case.settings.holdout else []
    repo = Path(case.repo.removeprefix("file://"))
    if repo.is_absolute():
        paths += [repo, *_history_of(repo)]
        if (repo / ".git").exists():
            paths.append(Path(main := main_checkout(str(repo.resolve()))))
            with suppress(OSError):
                paths += map(Path, linked_worktrees(main))
    return _hideable(paths)


def results_near(out: Path, against: Path | None) -> tuple[Path, ...]:
    """List this eval's results, those that it is compared with, and any others that lie beside them."""
    out = out.resolve()
    folders = [out, *(marker.parent for marker in out.parent.glob("*/run.json") if _holds_trials(marker.parent))]
    if against:
        folders.append(against.resolve() if against.is_dir() else against.resolve().parent)
    return _hideable(folders)


def _holds_trials(folder: Path) -> bool:
    return os.path.isdir(folder / "trials")


def _history_of(folder: Path) -> Iterator[Path]:
    """Yield the git folder of the work tree that holds this folder, which may have the answers committed."""
    if root := find_root(str(folder)):
        yield Path(git_dir(main_checkout(root)))


def _hideable(paths: list[Path]) -> tuple[Path, ...]:
    return tuple(sorted(narrow_enough(paths)))
