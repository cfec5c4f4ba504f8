"""Keeping exactly one comment and one label on an issue for a spike, however often it is posted.

The comment is found again by its marker, a last line with the spike's id and its pin id (the SHA-256 of what `spike
start` fixed before the work).
"""

from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import Literal

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.pin import short_pin
from spike.publish.trackers.address import Issue
from spike.publish.trackers.api import Api, RetryPolicy
from spike.publish.trackers.base import LABELS, Tracker, TrackerKind, Variables
from spike.publish.trackers.markup import Body
from spike.publish.trackers.message import Marker, Message


@frozen
class Posted:
    """The id of a spike's comment, and whether it is new."""

    comment: str
    action: Literal["created", "updated"]


def post(
    kind: TrackerKind, issue: Issue, message: Message, verdict: str | None, variables: Variables, retries: RetryPolicy
) -> Posted:
    """Write the message as the spike's comment, and label the issue with the verdict if there is one.

    This is safe to repeat. The comment goes first, so that no label stands without its reasons.
    """
    body = message.body(kind.dialect, kind.limit)
    with closing(Api(kind.access(issue, variables), retries)) as api:
        tracker = kind.tracker(issue, api)
        posted = _write_comment(api, tracker, message.marker, body)
        if verdict:
            opposite = "kill" if verdict == "ship" else "ship"
            tracker.swap_label(LABELS[verdict], LABELS[opposite])
    return posted


def _write_comment(api: Api, tracker: Tracker, marker: Marker, body: Body) -> Posted:
    """Edit the comment that ends in the marker, or add one if there is none."""
    whoami = cache(tracker.whoami)

    def find() -> str | None:
        return _oldest_comment(tracker, marker, whoami)

    existing = find()
    if existing is not None:
        tracker.edit_comment(existing, body)
        return Posted(existing, "updated")

    created = api.create_once(lambda: tracker.add_comment(body), find)
    oldest = find()
    if not oldest or oldest == created:
        return Posted(created, "created")
    # Another spike command posted meanwhile, and the older comment stands.
    tracker.edit_comment(oldest, body)
    tracker.delete_comment(created)
    return Posted(oldest, "updated")


def _oldest_comment(tracker: Tracker, marker: Marker, whoami: Callable[[], str]) -> str | None:
    """Give the id of the first comment that the token's account wrote about this spike."""
    for comment in tracker.comments():
        recorded = Marker.ending(comment.text)
        if recorded is None or recorded.spike != marker.spike:
            continue
        # Anyone can copy a marker; only the author shows whose comment it is.
        if comment.author != whoami():
            continue
        if recorded.pin != marker.pin:
            raise BadData(
                f"The issue records pin {short_pin(recorded.pin)} for this spike, not {short_pin(marker.pin)}, "
                "so the pin was changed since; get the original evidence."
            )
        return comment.id
    return None
