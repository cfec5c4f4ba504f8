"""`spike replay`: check somebody's evidence, run it again, and say whether the verdict stands."""

import os
import re
from collections.abc import Callable
from dataclasses import field, replace
from pathlib import Path

from spike.checks.reference.record import ReferenceResults
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.receiving import receive
from spike.evidence.replay.confinement import hindrance
from spike.evidence.replay.environment import (
    differences,
    incomplete_suite,
    unexposed_paths,
    unset_variables,
    why_inconclusive,
)
from spike.evidence.replay.trees import checkout_mismatch, rebuild_trees
from spike.evidence.report.consistency import inconsistency
from spike.git.objects import ObjectStore
from spike.judge.examine import examine
from spike.judge.judge import judge
from spike.judge.table import RULES_VERSION
from spike.judge.verdict import Verdict
from spike.languages.runners import RUNNER_NAMES
from spike.languages.toolchains import RecordedProject, ecosystem_of, toolchains_of
from spike.model.errors import DISPUTED, KILL, SHIP, BadData, CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside, require_pin_id
from spike.model.submission import Holdout, Progress
from spike.model.task import Task
from spike.model.text import listing
from spike.room.workbench import NEEDS_CONFINING, Withheld, Workbench
from spike.system.sandbox import require_confinement
from spike.system.scratch import scratch_folder
from spike.task.plan import read_holdout
from spike.task.settings import Settings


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
    current_rules: bool = False
    exposed: tuple[Path, ...] = ()  # those of the paths that the spike's rooms were lent, to lend here too
    sandbox: bool = True
    hosts: tuple[str, ...] = ()
    jobs: int | None = None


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
    current: Verdict | None = None  # the new run, by today's rules

    @property
    def is_older(self) -> bool:
        return self.reproduced.rules_version < RULES_VERSION

    @property
    def exit(self) -> int:
        return DISPUTED if self.dispute else SHIP if self.reproduced.ships else KILL


def replay(request: ReplayRequest, consent: Callable[[list[str], str], None], progress: Progress) -> Replayed:
    """`consent` sees the commands, and how they will run, before any of them does. It raises to refuse."""
    Settings(allow_host=[*request.hosts] or None, env=[*request.passed_on] or None).validate()
    require_pin_id(request.pin_id)
    with scratch_folder(outside=request.repo.resolve() if request.repo else None) as scratch:
        progress("Checking the evidence")
        received = receive(request.source, scratch, request.signers)
        evidence = received.evidence
        _require_sound(evidence, request.pin_id)
        store = ObjectStore(scratch / "trees.git").create()
        mismatch = request.repo and checkout_mismatch(evidence, store, request.repo)
        task = None if mismatch else rebuild_trees(evidence, store, request.repo)
        evidence = Evidence(evidence.folder)  # again, now with the sources that the trees hold
        result = Replayed(evidence.claimed(), evidence.verdict, received.digest, received.signer)
        if dispute := inconsistency(evidence) or mismatch:
            return replace(result, dispute=dispute)
        if request.current_rules and not request.run and result.is_older:
            raise Usage("Today's rules need runs that this older bundle lacks; leave out --no-run or --current-rules.")
        if not request.run or ((timebox := evidence.facts.submission.timebox) and timebox.abandoned):
            thin = [] if task else ["The bundle is thin, so the diff was not applied to its base."]
            return replace(result, notes=result.notes + thin)
        if task is None:
            raise CannotRun("This bundle is thin and holds no base; give --repo a checkout of the judged code.")
        if task.runner not in RUNNER_NAMES:
            raise CannotRun(f"This spike has no runner {task.runner!r}; upgrade spike.")
        task, how = _as_asked(task, request)
        consent((_installs(evidence, store) if request.setup else []) + _commands(task), how)
        bench = Workbench(store, request.repo and request.repo.resolve(), progress=progress, jobs=request.jobs)
        return _run_again(request, result, evidence, task, bench, scratch)


def _as_asked(task: Task, request: ReplayRequest) -> tuple[Task, str]:
    """Give the task the isolation that the user chose, since the bundle has no say in it, and describe that."""
    if request.sandbox:
        require_confinement(*NEEDS_CONFINING)
    how = "in a sandbox" if request.sandbox else "with your rights"
    options = replace(task.options, sandbox=request.sandbox, allow_hosts=[*request.hosts])
    return replace(task, options=options), f"This runs the bundle's code {how}, as:"


def _require_sound(evidence: Evidence, pin_id: str | None) -> None:
    if pin_id and not evidence.pin_id.startswith(pin_id.lower()):
        raise BadData(f"This evidence is for pin {evidence.pin_id[:16]}, not {pin_id}; ask for the pinned spike's.")
    # A verdict that itself reports a broken log is intact evidence of that.
    timebox = evidence.facts.submission.timebox
    if (
        faults := timebox.log_faults if timebox else evidence.chain.faults
    ) and "log-tampered" not in evidence.claimed().reasons:
        raise BadData(f"The log was changed after the verdict: {faults[0]}; ask for an intact copy.")


def _installs(evidence: Evidence, store: ObjectStore) -> list[str]:
    return toolchains_of(evidence.task.runner).describe_setup(_recorded_project(evidence), store)


def _recorded_project(evidence: Evidence) -> RecordedProject:
    return RecordedProject(evidence.facts.toolchain, evidence.close.judged, evidence.task.folder)


def _commands(task: Task) -> list[str]:
    commands = [f"with {name}={value}" for name, value in task.variables.items()]
    commands += [*task.test_commands(), *(f"check: {check}" for check in task.options.checks)]
    return commands + ([f"holdout: {task.runner} on the hidden tests"] if task.holdout else [])


def _run_again(
    request: ReplayRequest, result: Replayed, evidence: Evidence, task: Task, bench: Workbench, scratch: Path
) -> Replayed:
    # Somebody else's code is about to run. It gets none of this user's secrets but those that its commands name.
    named, facts = " ".join(_commands(task)), evidence.facts
    passed = [*request.passed_on, *re.findall(r"<secret:(\w+)>", named)]
    installer = replace(bench)
    bench.isolate(False, passed, request.hosts, Withheld(secrets=True, confines=request.sandbox))
    bench.sandbox = bench.sandbox and bench.sandbox.seeing(*(path.absolute() for path in request.exposed))
    withheld = os.environ.keys() - bench.variables.keys()
    allowed = {path.resolve() for path in request.exposed}
    task = replace(task, exposed=[*task.exposed, *filter(is_inside, task.withheld)])
    bench.may_expose = lambda path: bool(bench.root and (bench.root / path).resolve() in allowed)
    toolchains = toolchains_of(task.runner)
    bench.program = toolchains.chosen_program(request.python)
    if request.setup:
        toolchains.install_recorded(_recorded_project(evidence), scratch / "setup", bench, installer, bool(allowed))
    here, submission = ecosystem_of(bench, task.runner, task.folder).toolchain, facts.submission
    differing = differences(facts.toolchain, here)
    try:
        again = examine(task, replace(submission, holdout=_holdout(evidence)), bench, None, facts)
    except CannotRun as error:
        raise _cannot_run_here(str(error).partition("; ")[0], error.excerpt, differing, task, request) from None
    again = replace(again, packages=facts.packages)  # `env-changed` is about the spike's machine
    reproduced = judge(again, result.recorded)
    agrees = reproduced.verdict == result.recorded.verdict
    if not agrees and (unset := unset_variables(facts, again, withheld, bench.variables)):
        raise CannotRun(
            f"Cannot run here: the tests need {listing(unset)}, which is not set, or is withheld as a secret. "
            f"Set it, and pass it on with --env {unset[0]} if you trust this bundle."
        )
    if not agrees and (needed := unexposed_paths(facts, again, bench.exposed(task))):
        raise CannotRun(
            f"Cannot run here: the tests had {listing(needed)} on the recorded machine, and no bundle holds that. "
            "Give --repo a checkout and lend it with --expose, or check the records with --no-run."
        )
    if not agrees and (hindered := hindrance(facts, again)):
        raise CannotRun(f"Cannot run here: {hindered}.")
    if reason := why_inconclusive(facts, again, here, agrees):
        raise _cannot_run_here(reason, "", differing, task, request)
    dispute = None if agrees else f"recorded as {result.recorded.verdict}, but here it is a {reproduced.verdict}"
    result = replace(result, reproduced=reproduced, ran=True, dispute=dispute, differences=differing)
    current = judge(again) if result.is_older else reproduced
    given = ["No bundle holds the reference, so what it did is taken as recorded."] * bool(
        facts.record(ReferenceResults)
    )
    return replace(result, notes=result.notes + given + incomplete_suite(facts, again), current=current)


def _holdout(evidence: Evidence) -> Holdout | None:
    if evidence.task.holdout is None:
        return None
    folder = evidence.folder / "holdout"
    holdout = read_holdout(folder) if folder.is_dir() else None
    if holdout is None or holdout.sha256 != evidence.task.holdout.sha256:
        raise BadData("holdout/ does not hold the hidden tests that were pinned; ask for an intact copy.")
    return holdout


def _cannot_run_here(reason: str, excerpt: str, differing: list[str], task: Task, request: ReplayRequest) -> CannotRun:
    named = f"; recorded -> here: {listing(differing, most=12)}" if differing else ""
    advice = toolchains_of(task.runner).replay_advice(request.setup, bool(request.repo)) if differing else None
    advice = advice or "Use a machine like the recorded one"
    confined = " It ran confined: --expose, --allow-host and --env give the tests more, and --no-sandbox your rights."
    said = f"Cannot run here: {reason}{named}. {advice}, or check it with --no-run."
    return CannotRun(said + confined if request.sandbox else said, excerpt)
