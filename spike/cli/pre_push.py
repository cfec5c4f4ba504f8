"""The `spike-review` hook of pre-commit, which reviews the whole branch that is being pushed."""

import os
import sys
import tempfile
from pathlib import Path

from spike.cli.app import run_app
from spike.cli.plain import run_reporting_errors, write
from spike.git.repository import Repository
from spike.git.revisions import (
    NoDefaultBranch,
    UnrelatedHistories,
    commit_named,
    default_branch,
    merge_base,
    without_remote,
)


def review_push(options: list[str]) -> int:
    """Run `spike review`, with these options, on the push that pre-commit's variables describe."""
    _leave_hook_environment()
    repository = Repository.around(Path.cwd())
    # pre-commit names no commits if the remote is not known to have any of them, as with a new fork.
    head = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    is_all_new = "PRE_COMMIT_TO_REF" not in os.environ and "PRE_COMMIT_REMOTE_NAME" in os.environ
    try:
        base = _base_of_push(repository)
        has_new_commits = merge_base(repository, base, head) != commit_named(repository, head)
    except (UnrelatedHistories, NoDefaultBranch) as error:
        if isinstance(error, NoDefaultBranch) and not is_all_new:  # only a first push comes before there is one
            raise
        write("Not reviewed: this push shares no history with a default branch.\n")
        return 0
    if not has_new_commits:
        write("Not reviewed: the default branch has all of these commits already.\n")
        return 0
    evidence = f"{tempfile.mkdtemp(prefix='spike-review-')}/evidence"
    return run_app(["review", f"{base}..{head}", "--thin", "--out", evidence, *options])


def _base_of_push(repository: Repository) -> str:
    """Name the default branch of the remote that is pushed to or, for a push to that very branch, its old tip.

    The old tip of another branch would not do: a later push would be judged without the test that came earlier.
    """
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME", "origin")
    branch = default_branch(repository, remote)
    if os.environ.get("PRE_COMMIT_REMOTE_BRANCH") == f"refs/heads/{without_remote(branch, remote)}":
        return os.environ.get("PRE_COMMIT_FROM_REF", branch)
    return branch


def _leave_hook_environment() -> None:
    """Deactivate the environment that pre-commit made for spike, which lacks the project's packages."""
    environment = os.environ.pop("VIRTUAL_ENV", sys.prefix)
    other_folders = [folder for folder in os.get_exec_path() if folder != f"{environment}/bin"]
    os.environ["PATH"] = os.pathsep.join(other_folders)


if __name__ == "__main__":
    sys.exit(run_reporting_errors(lambda: review_push(sys.argv[1:]), wants_json=False))
