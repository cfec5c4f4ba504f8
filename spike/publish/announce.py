"""`spike start --issue`, which posts the pin's id to an issue, so that the tracker holds it before any work is done.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline. Its id is its
SHA-256.

This module is the `Announcer` that `spike.session.start` takes.
"""

import os
import time

from spike.git.repository import Repository
from spike.model.errors import BadData, SpikeError, Usage
from spike.model.pin import Pin
from spike.publish.trackers.address import Issue, issue_at_remote, issue_number, parse_issue
from spike.session.state import Spike


def resolve_issue(text: str, repository: Repository | None) -> Issue:
    """Read an issue's URL, or a number like `#12`, which means an issue at the repository's remote."""
    number = issue_number(text)
    if number is None:
        return parse_issue(text)
    remote_url = _remote_url(repository) if repository else None
    if remote_url is None:
        raise Usage(f"There is no remote `origin` here to say where #{number} is; give the issue's URL.")
    return issue_at_remote(remote_url, number)


def issue_to_pin(text: str, repository: Repository, named: bool) -> str:
    """Give the URL of the issue, for the pin. `named` means that the user typed it, and it is not from the config."""
    try:
        return resolve_issue(text, repository).url
    except Usage as error:
        if named:
            raise
        raise BadData(f"In spike's config, `issue` is wrong: {error}") from None


def announce(spike: Spike, url: str, named: bool) -> list[str]:
    """Post the pin to the issue, and return notes for the user. No failure here stops a spike that is already open."""
    from spike.publish.trackers.consent import remember_named  # the trackers bring httpx, which is slow to import

    issue = parse_issue(url)
    notes = []
    if named:
        try:
            remember_named(spike.pin_id, issue)
        except OSError as error:
            notes.append(f"The issue could not be remembered ({error.strerror}), so give `spike tag` --issue again.")
    try:
        _post_pin(spike, issue, named)
    except (SpikeError, OSError) as error:
        notes.append(f"The spike is open, but its pin was not posted to {issue.url}. {error}")
    else:
        notes.append(f"Posted the pin to {issue.url}.")
    return notes


def deadline_of(pin: Pin) -> str:
    """Write a spike's deadline for readers in any time zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(pin.clock.deadline))


def _remote_url(repository: Repository) -> str | None:
    """Give the URL of `origin`, or else of the only remote."""
    remotes = repository.text("remote").split()
    if "origin" in remotes:
        return repository.text("remote", "get-url", "--", "origin")
    if len(remotes) == 1:
        return repository.text("remote", "get-url", "--", remotes[0])
    return None


def _post_pin(spike: Spike, issue: Issue, named: bool) -> None:
    from spike.publish.trackers.api import RetryPolicy
    from spike.publish.trackers.consent import how_to_consent, may_send_token
    from spike.publish.trackers.kinds import known_kind, probed_kind
    from spike.publish.trackers.message import Marker, Message
    from spike.publish.trackers.posting import post

    if not named and not may_send_token(spike.pin_id, issue, os.environ):
        raise Usage(f"Only the repository's config names that host; {how_to_consent(issue, os.environ)}.")
    hurried = RetryPolicy(seconds=5, attempts=2, longest_pause=3)  # the spike's clock is already running
    kind = known_kind(issue, None, os.environ) or probed_kind(issue, os.environ, hurried)
    values = {"pin": spike.pin, "pin_id": spike.pin_id, "deadline": deadline_of(spike.pin)}
    message = Message("started", Marker(spike.task.id, spike.pin_id), values)
    post(kind, issue, message, verdict=None, variables=os.environ, retries=hurried)
