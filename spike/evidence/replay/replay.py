"""`spike replay`: check somebody's evidence, run it again, and say whether the verdict stands.

The evidence is a folder, called a bundle. A thin one leaves out the base, which is the code before the change. Its pin
holds what was fixed before the work. If the replay gives another answer, the verdict is disputed.
"""

from collections.abc import Callable
from dataclasses import field, replace

from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.evidence.replay.deviations import deviations_of_records, deviations_of_verdicts
from spike.evidence.replay.gaps import Judgement, is_disputed, new_gaps, note_on_a_kill_by_gaps
from spike.evidence.replay.request import ReplayRequest
from spike.evidence.replay.rerun import Rerun
from spike.evidence.replay.trees import checkout_mismatch, rebuild_trees
from spike.evidence.report.consistency import inconsistency
from spike.git.objects import ObjectStore
from spike.judge.checks import CHECKS
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.judge.table import RULES_VERSION
from spike.judge.verdict import Verdict
from spike.model.errors import DISPUTED, KILL, SHIP, BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.pin import require_pin_id
from spike.model.submission import Progress
from spike.system.scratch import scratch_folder
from spike.task.settings import Settings

# A callback that is given the commands, and a sentence on how they will run, before any does. It raises to refuse.
Consent = Callable[[list[str], str], None]


@frozen
class Replayed:
    """What a replay found."""

    recorded: Verdict  # what the bundle says
    reproduced: Verdict  # from a new run or, without one, from the bundle's raw records
    digest: str  # of SHA256SUMS, and so of every file
    signer: str | None
    ran: bool = False  # the tests were run again
    dispute: str | None = None  # why the recorded verdict does not stand
    differences: list[str] = field(default_factory=list)  # between the recorded toolchain and this machine's
    deviations: list[str] = field(default_factory=list)  # from the recorded findings, other than a rule's status
    unconfirmed: list[str] = field(default_factory=list)  # the rules that lacked evidence only here, and why
    notes: list[str] = field(default_factory=list)
    current: Verdict | None = None  # the new run, by today's rules

    @property
    def is_older(self) -> bool:
        """Whether the bundle was judged by earlier rules than today's."""
        return self.reproduced.rules_version < RULES_VERSION

    @property
    def exit(self) -> int:
        """The exit code, by the rules under which the bundle was made."""
        if self.dispute:
            return DISPUTED
        return SHIP if self.reproduced.ships else KILL

    @property
    def exit_by_current_rules(self) -> int:
        """The exit code under --current-rules."""
        if self.dispute or self.current is None:
            return self.exit
        return SHIP if self.current.ships else KILL


def replay(request: ReplayRequest, consent: Consent, progress: Progress) -> Replayed:
    """Check a bundle's records against each other and its trees and, with consent, make its runs again."""
    Settings(allow_host=list(request.hosts) or None, env=list(request.passed_on) or None).validate()
    require_pin_id(request.pin_id)
    with scratch_folder(outside=request.repo.resolve() if request.repo else None) as scratch:
        progress("Checking the evidence")
        received = receive(request.source, scratch, request.signers)
        evidence = received.evidence
        _require_pin(evidence, request.pin_id)
        _require_untouched_log(evidence)

        store = ObjectStore(scratch / "trees.git").create()
        mismatch = checkout_mismatch(evidence, store, request.repo) if request.repo else None
        task = None if mismatch else rebuild_trees(evidence, store, request.repo)
        evidence = Evidence(evidence.folder)  # again, now with the sources that the trees hold
        on_record = Replayed(evidence.claimed(), evidence.verdict, received.digest, received.signer)
        if dispute := inconsistency(evidence) or mismatch:
            return replace(on_record, dispute=dispute)

        if request.current_rules and not request.run and on_record.is_older:
            raise Usage("Today's rules need runs that this older bundle lacks; leave out --no-run or --current-rules.")
        if not request.run or _was_abandoned(evidence.facts):
            notes = [] if task else ["The bundle is thin, so the diff was not applied to its base."]
            deviations = deviations_of_verdicts(_comparable_verdict(evidence), evidence.verdict)
            return replace(on_record, deviations=deviations, notes=notes)
        if task is None:
            raise CannotRun("This bundle is thin and holds no base; give --repo a checkout of the judged code.")

        rerun = Rerun(request=request, evidence=evidence, task=task, store=store, progress=progress)
        how = "in a sandbox" if request.sandbox else "with your rights"
        consent(rerun.commands(), f"This runs the bundle's code {how}, as:")
        recorded = Judgement.of(on_record.recorded, evidence.facts)
        outcome = rerun.run(scratch, recorded)
        here = outcome.judgement
        deviations = deviations_of_verdicts(_comparable_verdict(evidence), here.verdict)
        return replace(
            on_record,
            reproduced=here.verdict,
            ran=True,
            dispute=_dispute(recorded, here),
            differences=outcome.differences,
            deviations=deviations + deviations_of_records(evidence.facts, outcome.facts),
            unconfirmed=new_gaps(recorded, here),
            notes=_notes(recorded, evidence.facts, outcome.facts),
            current=judge(outcome.facts) if on_record.is_older else here.verdict,
        )


def _require_pin(evidence: Evidence, pin_id: str | None) -> None:
    if pin_id and not evidence.pin_id.startswith(pin_id.lower()):
        raise BadData(f"This evidence is for pin {evidence.pin_id[:16]}, not {pin_id}; ask for the pinned spike's.")


def _require_untouched_log(evidence: Evidence) -> None:
    timebox = evidence.facts.submission.timebox
    faults = timebox.log_faults if timebox else evidence.chain.faults
    # A verdict that itself reports a broken log is intact evidence of that.
    if faults and "log-tampered" not in evidence.claimed().reasons:
        raise BadData(f"The log was changed after the verdict: {faults[0]}; ask for an intact copy.")


def _was_abandoned(facts: Facts) -> bool:
    """Tell whether the spike was closed without being judged, so that there are no runs to make again."""
    timebox = facts.submission.timebox
    return bool(timebox and timebox.abandoned)


def _comparable_verdict(evidence: Evidence) -> Verdict:
    """Give the recorded verdict as today's spike words it and sums it up, which an older one did otherwise."""
    claimed = evidence.claimed()
    if claimed.rules_version < RULES_VERSION:
        return evidence.verdict
    return replace(evidence.verdict, kind=claimed.kind, tests=claimed.tests)


def _dispute(recorded: Judgement, here: Judgement) -> str | None:
    if not is_disputed(recorded, here):
        return None
    return f"recorded as {recorded.verdict.verdict}, but here it is a {here.verdict.verdict}"


def _notes(on_record: Judgement, recorded: Facts, again: Facts) -> list[str]:
    notes = [note_on_a_kill_by_gaps(on_record), *(check.replay_note(recorded, again) for check in CHECKS)]
    return [note for note in notes if note]
