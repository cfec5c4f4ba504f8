"""The one short comment that a gate keeps on a pull request. Each review replaces what the one before it wrote."""

from spike.judge.verdict import Verdict
from spike.judge.wording import causes, in_a_sentence
from spike.model.pin import sha256
from spike.publish.trackers.address import parse_issue
from spike.publish.trackers.api import RetryPolicy
from spike.publish.trackers.base import TrackerKind, Variables
from spike.publish.trackers.message import Marker, Message
from spike.publish.trackers.posting import Posted, post

_MOST_FINDINGS = 5
_SHORT_ID = 10  # characters


def keep_comment(
    kind: TrackerKind, url: str, gate: str, verdict: Verdict | None, commit: str, report_url: str, variables: Variables
) -> Posted:
    """Write the comment of the job that `gate` names, on the pull request at `url`. No label is touched.

    A `verdict` of None says that the commit could not be judged, so that an earlier ship does not stay up.
    """
    findings = [row for row, _ in causes(verdict)] if verdict else []
    values = {
        "verdict": verdict,
        "why": in_a_sentence(verdict) if verdict else "",
        "findings": findings[:_MOST_FINDINGS],
        "left_out": len(findings[_MOST_FINDINGS:]),
        "commit": commit[:_SHORT_ID],
        "report_url": report_url,
    }
    digest = sha256(gate.encode())
    message = Message("pull_request", Marker(f"review-{digest[:_SHORT_ID]}", digest), values)
    return post(kind, parse_issue(url), message, verdict=None, variables=variables, retries=RetryPolicy())
