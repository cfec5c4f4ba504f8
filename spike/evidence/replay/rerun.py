"""Making a bundle's runs again on this machine, and telling whether the outcome says anything about its verdict.

A bundle is the folder of evidence that a verdict leaves. The bench starts the project's code, and decides what that can
reach. `recorded` holds the bundle's facts, and `again` those of the new run.
"""

import os
import re
from dataclasses import replace
from pathlib import Path

from spike.evidence.bundle.reading import Evidence
from spike.evidence.replay.confinement import why_sandbox_may_be_to_blame
from spike.evidence.replay.environment import differences, unexposed_paths, unset_variables, why_it_tells_nothing
from spike.evidence.replay.gaps import Judgement, gaps_that_decide, is_disputed
from spike.evidence.replay.older_bundles import as_read_today, with_lapsed_rows
from spike.evidence.replay.request import ReplayRequest
from spike.git.objects import ObjectStore
from spike.judge.examine import examine
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.languages.runners import RUNNER_NAMES
from spike.languages.toolchains import RecordedProject, ecosystem_of, toolchains_of
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.pin import is_inside
from spike.model.submission import Holdout, Progress
from spike.model.task import Task
from spike.model.text import listing
from spike.room.workbench import NEEDS_CONFINING, Withheld, Workbench
from spike.system.sandbox import require_confinement
from spike.task.plan import read_holdout

_MASKED_SECRET = r"<secret:(\w+)>"  # how a stored command names a variable's value, as in `<secret:API_TOKEN>`


@frozen
class RerunOutcome:
    """A new run that can be held against the recorded verdict."""

    facts: Facts
    judgement: Judgement  # by the rules under which the bundle was made
    differences: list[str]  # between the recorded toolchain and this machine's


class Rerun:
    """A new run of a bundle whose trees are in `store`. Nothing of the bundle's is started before `run`."""

    def __init__(
        self, request: ReplayRequest, evidence: Evidence, task: Task, store: ObjectStore, progress: Progress
    ) -> None:
        if task.runner not in RUNNER_NAMES:
            raise CannotRun(f"This spike has no runner {task.runner!r}; upgrade spike.")
        if request.sandbox:
            require_confinement(*NEEDS_CONFINING)
        self._request = request
        self._evidence = evidence
        self._task = _isolated_as_asked(task, request)
        self._toolchains = toolchains_of(task.runner)
        self._project = RecordedProject(evidence.facts.toolchain, evidence.close.judged, task.folder)
        root = request.repo.resolve() if request.repo else None
        self._bench = Workbench(store, root, progress=progress, jobs=request.jobs)

    def commands(self) -> list[str]:
        """List all that would be installed and run, for the user to agree to."""
        installs = self._toolchains.describe_setup(self._project, self._bench.store) if self._request.setup else []
        return installs + _commands_of(self._task)

    def run(self, scratch: Path, on_record: Judgement) -> RerunOutcome:
        """Make the runs and judge them. Raises CannotRun if the outcome may be due to this machine."""
        task = self._task
        recorded = self._evidence.facts
        self._prepare_bench(scratch)
        toolchain_here = ecosystem_of(self._bench, task.runner, task.folder).toolchain
        differing = differences(recorded.toolchain, toolchain_here)

        submission = recorded.submission
        if self._request.current_rules:
            submission = as_read_today(recorded, self._bench.store, self._evidence.chain.records)
        submission = replace(
            submission, holdout=_read_holdout(self._evidence), counter_tests=self._evidence.counter_tests()
        )
        try:
            again = examine(task, submission, self._bench, recorded=recorded)
        except CannotRun as error:
            cause, _, _advice = str(error).partition("; ")
            raise self._cannot_run_here(cause, differing, error.excerpt) from None
        again = replace(again, packages=recorded.packages)  # the rule `env-changed` is about the recorded machine

        here = Judgement.of(judge(again, with_lapsed_rows(on_record.verdict, recorded, again)), again)
        agrees = not is_disputed(on_record, here)
        if not agrees:
            self._require_nothing_was_withheld(again)
        if reason := why_it_tells_nothing(recorded, again, toolchain_here, agrees):
            raise self._cannot_run_here(reason, differing)
        if gaps := gaps_that_decide(on_record, here):
            raise CannotRun(
                f"Cannot run here: the recorded {on_record.verdict.verdict} can be neither confirmed nor disputed. "
                f"{' '.join(gaps)} With --no-run, spike checks the records alone."
            )
        return RerunOutcome(again, here, differing)

    def _prepare_bench(self, scratch: Path) -> None:
        """Decide what the bundle's code can reach, and install its packages if that was asked for."""
        request = self._request
        bench = self._bench
        installer = replace(bench)  # taken before the isolation, so that it reaches the registry

        # Somebody else's code is about to run. It gets none of this user's secrets but those that its commands name.
        named_secrets = re.findall(_MASKED_SECRET, " ".join(_commands_of(self._task)))
        bench.isolate(
            sandboxed=False,
            passed=[*request.passed_on, *named_secrets],
            hosts=request.hosts,
            withheld=Withheld(secrets=True, confines=request.sandbox),
        )

        # Of the paths that the bundle asks for, it gets only those that the user exposed too.
        if bench.sandbox:
            bench.sandbox = bench.sandbox.exposing(*(path.absolute() for path in request.exposed))
        allowed = {path.resolve() for path in request.exposed}
        bench.may_expose = lambda path: bool(bench.root and (bench.root / path).resolve() in allowed)

        bench.program = self._toolchains.chosen_program(request.python)
        if request.setup:
            self._toolchains.install_recorded(self._project, scratch / "setup", bench, installer, bool(allowed))

    def _require_nothing_was_withheld(self, again: Facts) -> None:
        """Raise CannotRun if the tests seem to fail for want of a variable, a path or a server that they once had."""
        recorded = self._evidence.facts
        variables = self._bench.variables
        withheld_variables = os.environ.keys() - variables.keys()
        if unset := unset_variables(recorded, again, withheld_variables, variables):
            raise CannotRun(
                f"Cannot run here: the tests need {listing(unset)}, which is not set, or is withheld as a secret. "
                f"Set it, and pass it on with --env {unset[0]} if you trust this bundle."
            )
        if needed := unexposed_paths(recorded, again, self._bench.exposed(self._task)):
            raise CannotRun(
                f"Cannot run here: the tests had {listing(needed)} on the recorded machine, and no bundle holds that. "
                "Give --repo a checkout and lend it with --expose, or check the records with --no-run."
            )
        if why := why_sandbox_may_be_to_blame(recorded, again):
            raise CannotRun(f"Cannot run here: {why}.")

    def _cannot_run_here(self, reason: str, differing: list[str], excerpt: str = "") -> CannotRun:
        request = self._request
        advice = None
        if differing:
            reason += f"; recorded -> here: {listing(differing, most=12)}"
            advice = self._toolchains.replay_advice(has_setup=request.setup, has_repo=request.repo is not None)
        advice = advice or "Use a machine like the recorded one"
        message = f"Cannot run here: {reason}. {advice}, or check it with --no-run."
        if request.sandbox:
            message += (
                " It ran confined: --expose, --allow-host and --env give the tests more, and --no-sandbox your rights."
            )
        return CannotRun(message, excerpt)


def _isolated_as_asked(task: Task, request: ReplayRequest) -> Task:
    """Give the task the isolation that the user chose, since the bundle has no say in it.

    The secret files that no bundle holds can be lent from a checkout, like any other path that the user exposes.
    """
    options = replace(task.options, sandbox=request.sandbox, allow_hosts=list(request.hosts))
    secret_files = [path for path in task.withheld if is_inside(path)]
    return replace(task, options=options, exposed=[*task.exposed, *secret_files])


def _commands_of(task: Task) -> list[str]:
    commands = [f"with {name}={value}" for name, value in task.variables.items()]
    commands += task.test_commands()
    commands += [f"check: {check}" for check in task.options.checks]
    if task.holdout:
        commands.append(f"holdout: {task.runner} on the hidden tests")
    if task.counter_tests_sha256 or task.options.challenger:
        commands.append(f"counter-tests: {task.runner} on those that the bundle holds; no challenger is called")
    return commands


def _read_holdout(evidence: Evidence) -> Holdout | None:
    pinned = evidence.task.holdout
    if pinned is None:
        return None
    folder = evidence.folder / "holdout"
    holdout = read_holdout(folder) if folder.is_dir() else None
    if holdout is None or holdout.sha256 != pinned.sha256:
        raise BadData("holdout/ does not hold the hidden tests that were pinned; ask for an intact copy.")
    return holdout
