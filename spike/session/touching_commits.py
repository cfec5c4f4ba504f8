"""Finding the user's commits in which a pinned test was edited, even if a later commit has put it back.

A pinned test is one that `spike start` fixed before the work, and that must stay as it was then.
"""

from spike.git.command import GitFailed, run_git, user_variables
from spike.session.state import Spike

_MOST_COMMITS = 50  # searched for each file


def touching_commits(spike: Spike) -> list[str]:
    """List the commits since the spike began in which a pinned test file had other content than at the start."""
    pin_commit = spike.task.commit
    if pin_commit is None or not pin_commit.isalnum():
        return []
    commits = []
    try:
        for file in spike.task.test_files:
            commits += _commits_with_other_content(spike, file, since=pin_commit)
    except GitFailed:
        return []  # history was rewritten and the pin's commit is gone
    return list(dict.fromkeys(commits))


def _commits_with_other_content(spike: Spike, file: str, since: str) -> list[str]:
    commits = _git(spike, "rev-list", "-n", str(_MOST_COMMITS), "--ancestry-path", f"{since}..HEAD", "--", file).split()
    if not commits:
        return []
    # The content is hashed in the user's repository, whose filters may give it another blob than spike's own copy has.
    pinned_content = spike.store.read_file(spike.task.base, file) or b""
    pinned_blob = _git(spike, "hash-object", "--path", file, "--stdin", stdin=pinned_content).strip()
    return [commit for commit in commits if _blob_at(spike, commit, file) != pinned_blob]


def _blob_at(spike: Spike, commit: str, file: str) -> str | None:
    row = _git(spike, "ls-tree", commit, "--", file)
    if not row:
        return None
    _mode, _type, blob, *_path = row.split()
    return blob


def _git(spike: Spike, *arguments: str, stdin: bytes = b"") -> str:
    return run_git(spike.root, ("--literal-pathspecs", *arguments), user_variables(), stdin).decode()
