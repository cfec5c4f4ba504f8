"""`spike tag`, which records a verdict as a comment and a label on an issue, or else as a git tag.

The verdict is read from a bundle, the folder that holds its evidence. A thin bundle lacks the base (the code before the
change). The pin is what `spike start` fixed before the work, which may include an issue.
"""

import os
import shlex
from dataclasses import field, replace
from pathlib import Path
from typing import Literal

from spike.evidence.bundle.base_bundle import BASE_BUNDLE
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import Received, receive
from spike.evidence.replay.trees import checkout_mismatch, rebuild_trees
from spike.evidence.report.consistency import inconsistency
from spike.evidence.report.view import View
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.submission import Progress
from spike.model.text import last_lines
from spike.publish.announce import deadline_of, resolve_issue
from spike.publish.tag_git import tag_name, write_tag
from spike.publish.trackers.address import Issue, parse_issue
from spike.publish.trackers.api import RetryPolicy
from spike.publish.trackers.base import LABELS
from spike.publish.trackers.consent import how_to_consent, may_send_token
from spike.publish.trackers.kinds import GIT, checked_name, known_kind, probed_kind
from spike.publish.trackers.markup import Body, markdown, plain_text
from spike.publish.trackers.message import Marker, Message
from spike.publish.trackers.posting import post
from spike.session.state import START_ONE, spike_folder, store_path
from spike.session.status import evidence_named, list_spikes
from spike.system.files import read_if_file
from spike.system.locate import STATE, find_root
from spike.system.locks import locked
from spike.system.scratch import scratch_folder

_OUTPUT_LINES = 30  # of the pinned test's output, in the comment


@frozen
class Tagged:
    """What `spike tag` did, or in a dry run would do. The fields are the keys of its JSON."""

    id: str  # the spike's or the eval's
    # These three are None for an eval: the pin's SHA-256, "ship" or "kill", and the bundle's digest.
    pin: str | None
    verdict: str | None
    digest: str | None
    body: Body  # the comment or the tag's message, as the tracker or git gets it
    action: Literal["created", "updated", "unchanged", "dry-run"] = "dry-run"
    tracker: str | None = None  # None in a dry run that could tell only by asking the server
    # These three are set for an issue: its URL, the label's name and the comment's id.
    issue: str | None = None
    label: str | None = None
    comment: str | None = None
    # These two are set for a git tag: its name, and the commit that it points at.
    tag: str | None = None
    commit: str | None = None
    notes: list[str] = field(default_factory=list)


@frozen
class _Source:
    """Where the evidence to tag lies."""

    path: Path
    pin_id: str | None = None  # the pin that it must hold, unless the user named the evidence
    notes: list[str] = field(default_factory=list)


def tag(
    given: Path | None, url: str | None, tracker: str | None, dry_run: bool, cwd: Path, progress: Progress
) -> Tagged:
    """Record the verdict of the evidence `given`, or else the latest verdict of this repository.

    It goes to the issue at `url`, or else to the issue that was pinned, or else into a git tag.
    """
    if tracker is not None:
        tracker = checked_name(tracker)
    if tracker == GIT and url is not None:
        raise Usage("--tracker git makes a tag in the repository, not a comment; leave it or --issue out.")
    if str(given).startswith(("http:/", "https:/")):  # a Path has dropped the second slash
        raise Usage("An address is no evidence; name the issue with --issue URL.")
    root = find_root(str(cwd))
    repository = Repository(Path(root)) if root else None
    issue = None if url is None else resolve_issue(url, repository)
    source = _Source(evidence_named(given, cwd)) if given else _latest_verdict(cwd)

    # The lock makes a second `spike tag` on the same bundle wait for the first.
    with scratch_folder() as scratch, locked(source.path if source.path.is_dir() else scratch):
        progress("Checking the evidence")
        received = _receive_checked(source, scratch)
        evidence = received.evidence
        store = ObjectStore(scratch / "objects")  # for the base and judged trees, which a thin bundle lacks
        store.create()
        rebuild_trees(evidence, store, None)

        notes = list(source.notes)
        is_made_here = _is_made_here(evidence, repository)
        if issue is None and tracker != GIT and evidence.pin.issue is not None:
            if is_made_here:
                issue = _trusted_issue(evidence.pin.issue, evidence.pin_id)
            else:
                notes.append(
                    "The bundle names an issue, but it was not made here; to post to one, name it with --issue."
                )

        message = _message(received, source.path, repository)
        summary = plain_text(message.lines())
        verdict = evidence.verdict.verdict
        draft = Tagged(
            id=evidence.task.id, pin=evidence.pin_id, verdict=verdict, digest=received.digest, body=summary, notes=notes
        )
        if issue:
            return tag_issue(draft, message, issue, tracker=tracker, dry_run=dry_run, progress=progress)

        if tracker not in (None, GIT):
            raise Usage(f"--tracker {tracker} needs an issue that you name; add --issue URL.")
        if repository is None:
            raise Usage(f"{cwd} is not in a git work tree, so there is nowhere to put a tag; give --issue URL.")
        if _is_thin(evidence):
            _supply_missing_trees(evidence, store, repository, is_made_here)
        draft = replace(draft, tracker=GIT, tag=tag_name(verdict, draft.id))
        if dry_run:
            return draft
        progress("Tagging")
        written = write_tag(repository, evidence, store, summary, scratch)
        return replace(draft, action=written.action, commit=written.commit, notes=notes + written.notes)


def _latest_verdict(cwd: Path) -> _Source:
    spikes = list_spikes(cwd)
    for spike in reversed(spikes):
        if not spike.evidence:
            continue
        path = Path(spike.evidence)
        notes = []
        if spike is not spikes[-1]:
            notes.append(f"Spike {spikes[-1].id} is still open; this is the verdict of the one before it.")
        if STATE in path.parts:
            notes.append("The bundle is gone from where it was written, so the digest is that of spike's own copy.")
        return _Source(path, spike.pin, notes)
    next_step = "run `spike verdict` first" if spikes else START_ONE
    raise Usage(f"There is no verdict here to tag; {next_step}.")


def _receive_checked(source: _Source, scratch: Path) -> Received:
    """Open the bundle, and refuse it if it is another spike's, or if its verdict does not follow from its facts."""
    received = receive(source.path, scratch)
    if source.pin_id and received.evidence.pin_id != source.pin_id:
        raise BadData(f"{source.path} no longer holds the latest spike's evidence; name the bundle to tag.")
    if problem := inconsistency(received.evidence):
        raise BadData(f"Nothing is tagged, since {problem}; `spike replay --no-run` shows the rows.")
    return received


def _is_made_here(evidence: Evidence, repository: Repository | None) -> bool:
    """Tell whether the evidence is that of one of this repository's own spikes."""
    if repository is None:
        return False
    kept_pin = read_if_file(spike_folder(repository.root, evidence.task.id) / "evidence/pin.json")
    return sha256(kept_pin or b"") == evidence.pin_id


def _is_thin(evidence: Evidence) -> bool:
    return not (evidence.folder / BASE_BUNDLE).is_file()


def _trusted_issue(pinned_url: str, pin_id: str) -> Issue:
    """Read the issue that a pin names, and refuse it unless the user's token may be sent there."""
    issue = parse_issue(pinned_url)
    if not may_send_token(pin_id, issue, os.environ):
        raise Usage(f"The pin names an issue that you did not; {how_to_consent(issue, os.environ)}.")
    return issue


def _message(received: Received, path: Path, repository: Repository | None) -> Message:
    evidence = received.evidence
    view = View(evidence)
    replay = ["spike", "replay", _path_to_publish(path, repository), *view.replay_options]
    if _is_thin(evidence):
        replay += ["--repo", "."]
    values = {
        "view": view,
        "digest": received.digest,
        "deadline": deadline_of(evidence.pin),
        "output": last_lines(evidence.read("pytest.out") or b"", _OUTPUT_LINES),
        "replay": shlex.join(replay),
    }
    return Message("verdict", Marker(evidence.task.id, evidence.pin_id), values)


def _path_to_publish(path: Path, repository: Repository | None) -> str:
    """Name the bundle. A path outside the repository means nothing to readers, and may say more than the user would."""
    if repository:
        path = path.resolve()
        if path.is_relative_to(repository.root) and STATE not in path.parts:
            return str(path.relative_to(repository.root))
    return "EVIDENCE_FOLDER"


def tag_issue(
    draft: Tagged, message: Message, issue: Issue, tracker: str | None, dry_run: bool, progress: Progress
) -> Tagged:
    """Post a comment, with a label for any verdict. A dry run sends nothing, not even to ask which tracker it is."""
    draft = replace(draft, issue=issue.url, label=LABELS[draft.verdict].name if draft.verdict else None)
    kind = known_kind(issue, tracker, os.environ)
    if dry_run:
        if kind is None:
            return replace(draft, body=markdown(message.lines()))
        return replace(draft, tracker=kind.name, body=message.body(kind.dialect, kind.limit))

    progress(f"Posting to {issue.host}")
    if kind is None:
        kind = probed_kind(issue, os.environ, RetryPolicy())
    body = message.body(kind.dialect, kind.limit)
    posted = post(kind, issue, message, verdict=draft.verdict, variables=os.environ, retries=RetryPolicy())
    return replace(draft, tracker=kind.name, body=body, action=posted.action, comment=posted.comment)


def _supply_missing_trees(evidence: Evidence, store: ObjectStore, repository: Repository, is_made_here: bool) -> None:
    """Give `store` the trees that a thin bundle lacks, from the spike's snapshots or else from the checkout."""
    if is_made_here:
        store.create(borrowing=ObjectStore(store_path(repository.root)))
        return
    if mismatch := checkout_mismatch(evidence, store, repository.root):
        raise BadData(f"The bundle is thin and {mismatch}; check that tree out, or ask for a full bundle.")
    rebuild_trees(evidence, store, repository.root)
