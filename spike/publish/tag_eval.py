"""`spike tag RESULTS`, which posts an eval's table as a comment on an issue."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from spike.git.repository import Repository
from spike.model.errors import Usage
from spike.model.submission import Progress
from spike.publish.announce import resolve_issue
from spike.publish.tag import Tagged, tag_issue
from spike.publish.trackers.kinds import GIT, checked_name
from spike.publish.trackers.markup import markdown
from spike.publish.trackers.message import Marker, Message
from spike.system.locate import find_root

_SHORT_ID = 16  # characters


def tag_eval(
    digest: str,
    values: Mapping[str, object],
    url: str | None,
    tracker: str | None,
    dry_run: bool,
    cwd: Path,
    progress: Progress,
) -> Tagged:
    """Post the comment that these values fill in. It replaces an earlier one on the eval that has this `digest`."""
    if tracker is not None:
        tracker = checked_name(tracker)
    if tracker == GIT or (url is None and not dry_run):
        raise Usage("An eval has no commit to tag, so its table goes to an issue; name one with --issue URL.")
    marker = Marker(f"eval-{digest[:_SHORT_ID]}", digest)
    message = Message("eval", marker, values)
    draft = Tagged(id=marker.spike, pin=None, verdict=None, digest=None, body="")
    if url is None:
        return replace(draft, body=markdown(message.lines()))
    root = find_root(str(cwd))
    issue = resolve_issue(url, Repository(Path(root)) if root else None)
    return tag_issue(draft, message, issue, tracker=tracker, dry_run=dry_run, progress=progress)
