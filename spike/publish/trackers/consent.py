"""Which issues this user named. Kept outside the repository, where a clone or an agent's edit cannot add to it."""

import os
from pathlib import Path

from spike.model.frozen import frozen
from spike.model.shape import encode
from spike.publish.trackers.address import Issue
from spike.publish.trackers.base import Variables
from spike.publish.trackers.kinds import known_kind
from spike.system.files import read_if_file, write_atomically


@frozen
class _Named:
    issue: str


def remember_named(pin_id: str, issue: Issue) -> None:
    write_atomically(_record(pin_id), encode(_Named(issue.url)))


def may_send_token(pin_id: str, issue: Issue, variables: Variables) -> bool:
    """For an issue read from a file: it was typed at start, or its site is the one that the token is for."""
    kind = known_kind(issue, None, variables)
    if kind and kind.is_at_home(issue, variables):
        return True
    return read_if_file(_record(pin_id)) == encode(_Named(issue.url))


def how_to_consent(issue: Issue, variables: Variables) -> str:
    kind = known_kind(issue, None, variables)
    variable = kind.site_variable if kind else "GITEA_URL, GH_HOST or GITLAB_HOST"
    return f"if you trust it, pass --issue {issue.url} or set {variable} to {issue.origin}"


def _record(pin_id: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME", "")
    return Path(state if os.path.isabs(state) else os.path.expanduser("~/.local/state"), "spike/issues", pin_id)
