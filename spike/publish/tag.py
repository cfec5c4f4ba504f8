"""`spike tag`: record a verdict on an issue, or as a git tag."""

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
from spike.publish.trackers.base import LABELS, post
from spike.publish.trackers.kinds import GIT, checked_name, how_to_consent, known_kind, may_send_token, probed_kind
from spike.publish.trackers.message import Body, Marker, Message, markdown, plain_text
from spike.session.state import START_ONE, spike_folder, store_path
from spike.session.status import evidence_named, list_spikes
from spike.system.files import locked, read_if_file, scratch_folder
from spike.system.locate import STATE, find_root


@frozen
class Tagged:
    id: str
    pin: str
    verdict: str
    digest: str
    body: Body  # as the tracker, or git, gets it
    action: Literal["created", "updated", "unchanged", "dry-run"] = "dry-run"
    tracker: str | None = None  # None in a dry run that could tell only by asking the server
    issue: str | None = None
    label: str | None = None
    comment: str | None = None
    tag: str | None = None
    commit: str | None = None
    notes: list[str] = field(default_factory=list)


def tag(
    given: Path | None, url: str | None, tracker: str | None, dry_run: bool, cwd: Path, progress: Progress
) -> Tagged:
    name = None if tracker is None else checked_name(tracker)
    if name == GIT and url is not None:
        raise Usage("--tracker git makes a tag in the repository, not a comment; leave it or --issue out.")
    if str(given).startswith(("http:/", "https:/")):
        raise Usage("An address is no evidence; name the issue with --issue URL.")
    root = find_root(str(cwd))
    repository = Repository(Path(root)) if root else None
    issue = None if url is None else resolve_issue(url, repository)
    notes: list[str] = []
    source, expected = (evidence_named(given, cwd), None) if given else _latest_verdict(cwd, notes)
    with scratch_folder() as scratch, locked(source if source.is_dir() else scratch):  # commands on one bundle queue
        progress("Checking the evidence")
        received, store = _checked(source, expected, scratch)
        evidence, is_own = received.evidence, _is_own(received.evidence, repository)
        if issue is None and name != GIT:
            issue = _pinned_issue(evidence, is_own, notes)
        message, verdict = _message(received, source, repository), evidence.verdict.verdict
        summary = plain_text(message.lines())
        draft = Tagged(evidence.task.id, evidence.pin_id, verdict, received.digest, summary, notes=notes)
        if issue:
            return _on_issue(draft, message, issue, name, dry_run, progress)
        if name not in (None, GIT):
            raise Usage(f"--tracker {name} needs an issue that you name; add --issue URL.")
        if repository is None:
            raise Usage(f"{cwd} is not in a git work tree, so there is nowhere to put a tag; give --issue URL.")
        if not (evidence.folder / BASE_BUNDLE).is_file():
            _find_judged_tree(evidence, store, repository, is_own)
        draft = replace(draft, tracker=GIT, tag=tag_name(verdict, draft.id))
        if dry_run:
            return draft
        progress("Tagging")
        commit, action = write_tag(repository, evidence, store, summary, scratch, notes)
        return replace(draft, action=action, commit=commit, notes=notes)


def _latest_verdict(cwd: Path, notes: list[str]) -> tuple[Path, str]:
    """Its evidence and its pin id."""
    spikes = list_spikes(cwd)
    for spike in reversed(spikes):
        if spike.evidence:
            if spike is not spikes[-1]:
                notes.append(f"Spike {spikes[-1].id} is still open; this is the verdict of the one before it.")
            if STATE in Path(spike.evidence).parts:
                notes.append("The bundle is gone from where it was written, so the digest is that of spike's own copy.")
            return Path(spike.evidence), spike.pin
    raise Usage(f"There is no verdict here to tag; {'run `spike verdict` first' if spikes else START_ONE}.")


def _checked(source: Path, pin_id: str | None, scratch: Path) -> tuple[Received, ObjectStore]:
    """The store holds the base and judged trees, unless the bundle is thin."""
    received, store = receive(source, scratch), ObjectStore(scratch / "objects")
    evidence = received.evidence
    if pin_id and evidence.pin_id != pin_id:
        raise BadData(f"{source} no longer holds the latest spike's evidence; name the bundle to tag.")
    if said := inconsistency(evidence):
        raise BadData(f"Nothing is tagged, since {said}; `spike replay --no-run` shows the rows.")
    store.create()
    rebuild_trees(evidence, store, None)
    return received, store


def _is_own(evidence: Evidence, repository: Repository | None) -> bool:
    if repository is None:
        return False
    kept = read_if_file(spike_folder(repository.root, evidence.task.id) / "evidence/pin.json")
    return sha256(kept or b"") == evidence.pin_id


def _pinned_issue(evidence: Evidence, is_own: bool, notes: list[str]) -> Issue | None:
    if evidence.pin.issue is None:
        return None
    if not is_own:
        notes.append("The bundle names an issue, but it was not made here; to post to one, name it with --issue.")
        return None
    issue = parse_issue(evidence.pin.issue)
    if not may_send_token(evidence.pin_id, issue, os.environ):
        raise Usage(f"The pin names an issue that you did not; {how_to_consent(issue, os.environ)}.")
    return issue


def _message(received: Received, source: Path, repository: Repository | None) -> Message:
    evidence, folder = received.evidence, "EVIDENCE_FOLDER"
    # A path outside the repository means nothing to a reader, and may say more than the user would.
    if repository and (path := source.resolve()).is_relative_to(repository.root) and STATE not in path.parts:
        folder = str(path.relative_to(repository.root))
    thin = () if (evidence.folder / BASE_BUNDLE).is_file() else ("--repo", ".")
    values = {
        "view": View(evidence),
        "digest": received.digest,
        "deadline": deadline_of(evidence.pin),
        "output": last_lines(evidence.read("pytest.out") or b"", 30),
        "replay": shlex.join(("spike", "replay", folder, "--pin", evidence.pin_id[:16], *thin)),
    }
    return Message("verdict", Marker(evidence.task.id, evidence.pin_id), values)


def _on_issue(
    draft: Tagged, message: Message, issue: Issue, name: str | None, dry_run: bool, progress: Progress
) -> Tagged:
    draft = replace(draft, issue=issue.url, label=LABELS[draft.verdict].name)
    kind = known_kind(issue, name, os.environ)
    if kind is None and dry_run:
        return replace(draft, body=markdown(message.lines()))
    if not dry_run:
        progress(f"Posting to {issue.host}")
    kind = kind or probed_kind(issue, os.environ, RetryPolicy())
    draft = replace(draft, tracker=kind.name, body=message.body(kind.dialect, kind.limit))
    if dry_run:
        return draft
    posted = post(kind, issue, message, draft.verdict, os.environ, RetryPolicy())
    return replace(draft, action=posted.action, comment=posted.comment)


def _find_judged_tree(evidence: Evidence, store: ObjectStore, repository: Repository, is_own: bool) -> None:
    """A thin bundle does not hold it."""
    if is_own:
        store.create(borrowing=ObjectStore(store_path(repository.root)))
    elif mismatch := checkout_mismatch(evidence, store, repository.root):
        raise BadData(f"The bundle is thin and {mismatch}; check that tree out, or ask for a full bundle.")
    else:
        rebuild_trees(evidence, store, repository.root)
