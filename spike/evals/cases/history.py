"""Reading the commits of a history, each of which may become a case."""

import re

from spike.git.repository import Repository
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.text import one_line

_SHORT_ID_LENGTH = 7
_WORDS_IN_A_CASE_ID = 5
# A line such as `Signed-off-by: Ann <ann@example.com>`, which names people and says nothing of the task.
_TRAILER = r"(?m)^[\w-]+-[Bb]y: .*\n?"
_DATE = r"""(?x)
      \d{4}-(?:0[1-9]|1[0-2])-[0-3]\d (?:[T ].*)?   # 2025-01-31, perhaps with a time
    | \d+ [ .] \w+ [ .] ago                         # 6 months ago, or 6.months.ago
"""


@frozen
class Commit:
    """A commit with one parent. Its message is without trailers."""

    id: str
    parent: str
    message: str

    @property
    def short_id(self) -> str:
        """The start of the commit's id."""
        return self.id[:_SHORT_ID_LENGTH]

    @property
    def subject(self) -> str:
        """The first line of the commit's message."""
        return one_line(self.message.partition("\n")[0]) or "A commit"

    @property
    def case_id(self) -> str:
        """The id of a case that is made from it, as in `take-a-blank-price-3f2a9c1`."""
        words = re.findall(r"[a-z0-9]+", self.subject.lower())
        return "-".join([*words[:_WORDS_IN_A_CASE_ID], self.short_id])


def read_history(repository: Repository, since: str | None) -> list[Commit]:
    """List the commits behind HEAD that have exactly one parent, newest first."""
    if since and not re.fullmatch(_DATE, since):
        raise Usage(f"--since {since} is no date; write it like 2025-01-31, or `6 months ago`.")
    if repository.head() is None:
        raise Usage(f"{repository.root} has no commits; give --repo a clone with its history.")
    arguments = ["log", "-z", "--no-merges", "--min-parents=1", "--no-show-signature", "--format=%H %P %B"]
    if since:
        arguments.append(f"--since={_from_midnight(since)}")
    entries = repository.git(*arguments).decode(errors="replace").split("\0")
    return [_parse_commit(entry) for entry in entries if entry]


def _from_midnight(since: str) -> str:
    """Give a bare date the time 00:00, since git would take the present time of day."""
    is_bare_date = len(since) == len("2025-01-31") and "-" in since
    return f"{since} 00:00" if is_bare_date else since


def _parse_commit(entry: str) -> Commit:
    commit_id, parent, message = entry.split(" ", 2)
    message = re.sub(_TRAILER, "", message.replace("\r\n", "\n"))
    return Commit(commit_id, parent, message.strip())
