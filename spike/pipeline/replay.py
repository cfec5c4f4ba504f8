"""`spike replay`: check somebody's evidence, run it again, and say whether the verdict stands."""

import os
from collections.abc import Callable
from dataclasses import field, replace
from pathlib import Path

from spike.bundle.evidence import Evidence
from spike.bundle.receiving import receive
from spike.git.objects import ObjectStore
from spike.model.errors import DISPUTED, KILL, SHIP, BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.loop import allowing_for_steps, repeats_due
from spike.model.masking import secrets_in
from spike.model.pin import Pin
from spike.model.text import listing
from spike.pipeline.examine import Examination
from spike.pipeline.holdout import Holdout
from spike.pipeline.replay_limits import differences, incomplete_suite, unset_variables, why_inconclusive
from spike.pipeline.replay_trees import checkout_mismatch, rebuild_trees
from spike.room.ecosystems import Ecosystem, Project, find_ecosystem
from spike.room.ecosystems.python_setup import requirements
from spike.room.room import Progress, Room
from spike.rules.judge import Verdict, judge
from spike.runners import RUNNER_NAMES, runner_named
from spike.session.verdict import require_pin_id
from spike.system.files import scratch_folder
from spike.system.machine import places_of


@frozen
class ReplayRequest:
    source: Path
    run: bool = True
    repo: Path | None = None
    pin_id: str | None = None
    signers: Path | None = None
    setup: bool = False
    python: str | None = None
    passed_on: tuple[str, ...] = ()  # variables that the bundle's code gets, although they look secret


@frozen
class Replayed:
    recorded: Verdict  # what the bundle says
    reproduced: Verdict  # from a new run or, without one, from the bundle's raw records
    digest: str
    signer: str | None
    ran: bool = False
    dispute: str | None = None
    differences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def exit(self) -> int:
        return DISPUTED if self.dispute else SHIP if self.reproduced.ships else KILL


def replay(request: ReplayRequest, consent: Callable[[list[str]], None], progress: Progress) -> Replayed:
    """`consent` sees the commands before any of them runs, and raises to refuse."""
    require_pin_id(request.pin_id)
    with scratch_folder(outside=request.repo.resolve() if request.repo else None) as scratch:
        progress("Checking the evidence")
        received = receive(request.source, scratch, request.signers)
        evidence = received.evidence
        _require_sound(evidence, request.pin_id)
        store = ObjectStore(scratch / "trees.git")
        store.create()
        mismatch = request.repo and checkout_mismatch(evidence, store, request.repo)
        pin = None if mismatch else rebuild_trees(evidence, store, request.repo, scratch)
        evidence = Evidence(evidence.folder)  # again, now with the sources that the trees hold
        result = Replayed(evidence.claimed(), evidence.verdict, received.digest, received.signer)
        if dispute := evidence.misstatement() or mismatch:
            return replace(result, dispute=dispute)
        if not request.run or evidence.facts.abandoned:
            return replace(
                result, notes=[] if pin else ["The bundle is thin, so the diff was not applied to its base."]
            )
        if pin is None:
            raise CannotRun("This bundle is thin and holds no base; give --repo a checkout of the judged code.")
        if pin.runner not in RUNNER_NAMES:
            raise CannotRun(f"This spike has no runner {pin.runner!r}; upgrade spike.")
        count = len(requirements(evidence.facts.toolchain))
        consent([f"pip install: {count} packages at the recorded versions"] * request.setup + _commands(pin))
        return _run_again(request, result, evidence, pin, store, scratch, progress)


def _require_sound(evidence: Evidence, pin_id: str | None) -> None:
    if pin_id and not evidence.pin_id.startswith(pin_id.lower()):
        raise BadData(f"This evidence is for pin {evidence.pin_id[:16]}, not {pin_id}; ask for the pinned spike's.")
    # A verdict that itself reports a broken log is intact evidence of that.
    if (faults := evidence.facts.log_faults) and "log-tampered" not in evidence.claimed().reasons:
        raise BadData(f"The log was changed after the verdict: {faults[0]}; ask for an intact copy.")


def _commands(pin: Pin) -> list[str]:
    commands = [f"with {name}={value}" for name, value in pin.variables.items()]
    commands += [*pin.test_commands(), *(f"check: {check}" for check in pin.options.checks)]
    return commands + ([f"holdout: {pin.runner} on the hidden tests"] if pin.holdout else [])


def _run_again(
    request: ReplayRequest,
    result: Replayed,
    evidence: Evidence,
    pin: Pin,
    store: ObjectStore,
    scratch: Path,
    progress: Progress,
) -> Replayed:
    # Somebody else's code is about to run. It gets none of this user's secrets but those that its commands name.
    named = " ".join(_commands(pin))
    withheld = {name for name in secrets_in(os.environ) if f"<secret:{name}>" not in named} - set(request.passed_on)
    ambient = {name: value for name, value in os.environ.items() if name not in withheld}
    facts = evidence.facts
    ecosystem = _ecosystem(request, replace(pin, toolchain=facts.toolchain), ambient, scratch, progress)
    differing = differences(facts.toolchain, ecosystem.toolchain)
    (scratch / "room").mkdir()
    places = places_of(request.repo.resolve() if request.repo else scratch / "room/repo", ecosystem.places)
    examination = Examination(
        room=Room(scratch / "room", store, allowing_for_steps(pin, list(facts.steps)), ecosystem, places, ambient),
        judged=evidence.close.judged,
        deltas=evidence.change_list.deltas,
        changes=facts.changes or [],
        repeats=repeats_due(pin, list(facts.steps)),
        baseline=None,
        holdout=_holdout(evidence),
        diff=evidence.folder / "code.diff",
        progress=progress,
    )
    try:
        records = examination.conduct()
    except CannotRun as error:
        raise _cannot_run_here(str(error).partition("; ")[0], error.excerpt, differing, pin, request) from None
    again = replace(facts, runs=[record.run for record in records])
    reproduced = judge(again)
    agrees = reproduced.verdict == result.recorded.verdict
    if not agrees and (unset := unset_variables(facts, again, withheld, ambient)):
        raise CannotRun(
            f"Cannot run here: the tests need {listing(unset)}, which is not set, or is withheld as a secret. "
            f"Set it, and pass it on with --env {unset[0]} if you trust this bundle."
        )
    if reason := why_inconclusive(facts, again, records, ecosystem.toolchain, agrees):
        raise _cannot_run_here(reason, "", differing, pin, request)
    dispute = None if agrees else f"recorded as {result.recorded.verdict}, but here it is a {reproduced.verdict}"
    notes = incomplete_suite(facts, again)
    return replace(result, reproduced=reproduced, ran=True, dispute=dispute, differences=differing, notes=notes)


def _ecosystem(
    request: ReplayRequest, pin: Pin, ambient: dict[str, str], scratch: Path, progress: Progress
) -> Ecosystem:
    name = runner_named(pin.runner).ecosystem
    root = request.repo.resolve() if request.repo else None
    project = Project(root, pin.folder, pin.runner, ambient, request.python if name == "python" else None)
    if request.setup and name != "python":
        raise Usage(
            f"--setup builds Python environments only; install the {name} packages in a checkout and use --repo."
        )
    if request.setup:
        from spike.room.ecosystems.python_setup import set_up_venv

        python = find_ecosystem(name, replace(project, runner="venv")).program
        project = replace(project, program=set_up_venv(scratch / "setup", python, pin.toolchain, progress))
    return find_ecosystem(name, project)


def _holdout(evidence: Evidence) -> Holdout | None:
    if evidence.pin.holdout is None:
        return None
    folder = evidence.folder / "holdout"
    holdout = Holdout.read(folder) if folder.is_dir() else None
    if holdout is None or holdout.sha256 != evidence.pin.holdout.sha256:
        raise BadData("holdout/ does not hold the hidden tests that were pinned; ask for an intact copy.")
    return holdout


def _cannot_run_here(reason: str, excerpt: str, differing: list[str], pin: Pin, request: ReplayRequest) -> CannotRun:
    named = f"; recorded -> here: {listing(differing, most=12)}" if differing else ""
    advice = "Use a machine like the recorded one"
    if differing and pin.toolchain.name == "python" and not request.setup:
        advice = "Try --setup or --python"
    elif differing and pin.toolchain.name != "python" and not request.repo:
        advice = "Give --repo a checkout with the packages installed"
    return CannotRun(f"Cannot run here: {reason}{named}. {advice}, or check it with --no-run.", excerpt)
