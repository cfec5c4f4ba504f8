"""Where the answers to a suite's cases lie on this machine, so that they can be hidden from an agent.

An answer is anything that gives a task away: a case's solution, its holdout (hidden tests), the repository whose
history has the fix, or what an earlier run left.
"""

from pathlib import Path

from spike.evals.suites.case import Case
from spike.evals.suites.earlier_outputs import outputs_in
from spike.evals.suites.suite import Suite
from spike.system.installations import narrow_enough
from spike.system.locate import checkouts_of, find_root, git_dir, main_checkout


def answers_of_suite(suite: Suite) -> tuple[Path, ...]:
    """List the suite's folder, the answers of all its cases, whichever are run, and the outputs in the usual places.

    A folder that holds the home or the temporary folder cannot be hidden whole, so its known parts are listed too.
    """
    paths = [suite.folder, suite.path, suite.folder / "cases", *_history_of(suite.folder)]
    for case in suite.all_cases:
        paths.extend(answers_of_case(case))
    for folder in {Path.cwd(), suite.folder, suite.folder.parent}:
        paths.extend(outputs_in(folder))
    return _hideable(paths)


def answers_of_case(case: Case) -> tuple[Path, ...]:
    """List the case's solution, holdout and counter-tests, and its repository with every other checkout of it."""
    paths = []
    if isinstance(case.solution, Path):
        paths.append(case.solution)
    paths += [Path(tests) for tests in (case.settings.holdout, case.settings.counter_tests, case.hardened) if tests]
    repo = Path(case.repo.removeprefix("file://"))
    if repo.is_absolute():
        paths += [repo, *_history_of(repo), *_checkouts_of(repo)]
    return _hideable(paths)


def results_near(out: Path, against: Path | None) -> tuple[Path, ...]:
    """List this eval's results, those that it is compared with, and any outputs that lie beside them."""
    out = out.resolve()
    folders = [out, *outputs_in(out.parent)]
    if against:
        folders.append(against.resolve() if against.is_dir() else against.resolve().parent)
    return _hideable(folders)


def _history_of(folder: Path) -> list[Path]:
    """List the git folder of the work tree that holds this folder, if any does. It may have the answers committed."""
    root = find_root(str(folder))
    if not root:
        return []
    return [Path(git_dir(main_checkout(root)))]


def _checkouts_of(repo: Path) -> list[Path]:
    """List a repository's main checkout and its linked worktrees."""
    if not (repo / ".git").exists():
        return []
    return [Path(checkout) for checkout in checkouts_of(str(repo.resolve()))]


def _hideable(paths: list[Path]) -> tuple[Path, ...]:
    """Leave out the folders that are too wide to hide, such as the home folder."""
    return tuple(sorted(narrow_enough(paths)))
