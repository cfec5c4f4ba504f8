"""Whether the user's token may be sent to an issue whose URL was read from a file, which anyone may have written.

A spike is known here by its pin id, the SHA-256 of what `spike start` fixed before the work.
"""

import os
from pathlib import Path

from spike.model.frozen import frozen
from spike.model.serialization import encode
from spike.publish.trackers.address import Issue
from spike.publish.trackers.base import Variables
from spike.publish.trackers.kinds import known_kind
from spike.system.files import read_if_file, write_atomically


@frozen
class _NamedIssue:
    """The stored record of the issue that the user typed when a spike started."""

    issue: str


def remember_named(pin_id: str, issue: Issue) -> None:
    """Record that the user typed this issue for this spike."""
    write_atomically(_record_path(pin_id), encode(_NamedIssue(issue.url)))


def may_send_token(pin_id: str, issue: Issue, variables: Variables) -> bool:
    """Tell whether the issue is on the site that the token is for, or was typed when the spike started."""
    kind = known_kind(issue, None, variables)
    if kind and kind.is_configured_for(issue, variables):
        return True
    return read_if_file(_record_path(pin_id)) == encode(_NamedIssue(issue.url))


def how_to_consent(issue: Issue, variables: Variables) -> str:
    """Say how the user can let the token go to this issue, as the tail of an error."""
    kind = known_kind(issue, None, variables)
    variable = kind.site_variables[0] if kind else "GITEA_URL, GH_HOST or GITLAB_HOST"
    return f"if you trust it, pass --issue {issue.url} or set {variable} to {issue.origin}"


def _record_path(pin_id: str) -> Path:
    """Place the record outside the repository, where neither a clone nor an agent's edit can add one."""
    state_home = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state_home):
        state_home = os.path.expanduser("~/.local/state")
    return Path(state_home, "spike/issues", pin_id)
