"""One start of the test runner, in a room or in the user's working tree, and the reading of its results.

A room is a fresh copy of the project, outside its repository, in which tests run. A run's mode says which tests it is
for: "pinned" for those that the change must turn green, "suite" for all; `Mode` lists the others. An instrument
observes one run, as for coverage.
"""

import shlex
from dataclasses import replace

from spike.languages import LANGUAGES, errors
from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Selection
from spike.languages.toolchains import ecosystem_of
from spike.languages.watching.orders import RunContext
from spike.model.masking import REPO
from spike.model.runs import NO_PLACE, WHOLE_SUITE, Results, Run
from spike.model.test_id import TestId
from spike.room import time_limits
from spike.room.commands import Commands
from spike.room.contents import with_files
from spike.room.folder import RoomFolder
from spike.room.instrument import probe_variables
from spike.room.loader import Loader
from spike.room.request import RunRequest
from spike.room.variables import filled_in
from spike.room.workbench import Workbench
from spike.system.output import Capture


class RunnerStarter:
    """Starts the task's test runner, once for each call."""

    def __init__(self, bench: Workbench, folder: RoomFolder, commands: Commands, loader: Loader) -> None:
        self._bench = bench
        self._folder = folder
        self._checkout = folder.checkout
        self._commands = commands
        self._loader = loader
        self._runner = runner_named(loader.task.runner)
        self._ecosystem = ecosystem_of(bench, loader.task.runner, loader.task.folder)

    def run_in_room(self, request: RunRequest) -> Run:
        """Make the requested run on a tidy copy of its tree."""
        task = self._loader.task
        commands = self._commands
        mode = request.tests.mode
        self._load(request)
        variables = commands.begin_run()
        if request.confined:
            variables |= commands.launcher(confined=True).variables
            for language in LANGUAGES:
                variables |= language.toolchains.variables_against_chance(task.variables, request.seed)
        context = RunContext(
            task=task,
            root=self._checkout.root,
            folder=commands.run_folder,
            store=self._checkout.store,
            masker=commands.masks.masker,
        )
        variables |= self._prepare_instruments(request, context)

        job = self._job(request.tests, variables)
        suite_command = task.options.suite if mode == "suite" else None
        if suite_command:
            launch = self._runner.observe(job, commands.shell_argv(suite_command))
        else:
            launch = self._runner.launch(job)
        launch = replace(launch, variables=variables | launch.variables)
        limit = request.limit or time_limits.for_tests(task, mode)
        finished, output = commands.launch(launch, limit, request.confined, request, silence=request.silence)
        run = commands.record(request.label, suite_command or shlex.join(launch.argv), finished, output)
        self._checkout.put_back()

        results = self._read_results(job, run, output)
        if self._new_tests_did_not_compile(run, results):
            results = Results(started=True, load_errors=dict.fromkeys(task.test_files, run.last_line))
        results.outside_errors = {} if request.confined else _outside_errors(run, results)
        for instrument in request.instruments:
            instrument.read(context, results)
        on_base = self._loader.tree in self._loader.old_code_trees
        self._ecosystem.check_module_origins(self._loader.site, results, on_base)
        if mode == "pinned" and results.tests and not results.load_errors:
            self._loader.has_loaded_pinned_test = True
        self._loader.note_run(mode, is_unusual=bool(request.edits or request.added) or request.confined)
        commands.masks.mask(results)
        return replace(run, results=results)

    def run_in_checkout(self, tests: Selection) -> Run:
        """Run tests in the user's working tree, as the room would."""
        task = self._loader.task
        commands = self._commands
        self._folder.expect_other_code()
        self._loader.tidy()
        commands.begin_run()
        job = self._bench.job_in_checkout(task, tests, commands.run_folder, self._ecosystem.program)
        for language in LANGUAGES:
            job = replace(job, variables={**job.variables, **language.toolchains.variables_against_litter()})
        if tests.mode == "suite" and task.options.suite:
            suite_command = filled_in(task.options.suite, job.root, commands.places, self._bench.variables)
            launch = self._runner.observe(job, ["sh", "-c", suite_command])
        else:
            launch = self._runner.launch(job)
        finished, output = self._folder.launcher.run_in_checkout(
            launch.argv, job.root, job.variables | launch.variables, time_limits.for_tests_in_checkout(task)
        )
        run = commands.record("base", "", finished, output)
        results = self._read_results(job, run, output)
        results.tests = {TestId(test.replace(str(job.root), REPO)): outcome for test, outcome in results.tests.items()}
        commands.masks.mask(results)
        return replace(run, results=results)

    def _load(self, request: RunRequest) -> None:
        """Make the room hold the request's tree with its edits, and nothing that an earlier run left."""
        if request.edits or request.added:
            self._folder.expect_other_code()
        if request.edits and self._loader.task.options.build:
            # The build may run the edited code, so it is confined if the run is.
            self._loader.load(with_files(self._checkout.store, request.tree, request.edits), request.confined)
            self._loader.tidy()
            return
        self._loader.load(request.tree)
        self._loader.tidy()
        if request.confined:
            self._commands.launcher(confined=True)  # it may refuse, and then no edit must be left in the room
        for path, content in request.edits.items():
            self._checkout.overwrite(path, content)
        for path, content in request.added.items():
            self._checkout.add(path, content)

    def _prepare_instruments(self, request: RunRequest, context: RunContext) -> dict[str, str]:
        """Write the instruments' files for this run, and return the variables that start their probes."""
        preparations = [instrument.prepare(context) for instrument in request.instruments]
        variables = probe_variables(preparations, context.folder)
        for preparation in preparations:
            for path, content in preparation.files.items():
                self._checkout.overwrite(path, content)
        return variables

    def _job(self, tests: Selection, variables: dict[str, str]) -> Job:
        task = self._loader.task
        commands = self._commands
        command = task.options.command
        if command:
            command = commands.filled_in(command)
        job = Job(
            task=task,
            tests=tests,
            root=self._checkout.root,
            scratch=commands.run_folder,
            program=commands.setup.program,
            variables=variables,
            command=command,
            original=self._bench.root,
        )
        if tests.mode == "suite" and task.pins_tests and not self._loader.has_loaded_pinned_test:
            return replace(job, unbuildable=task.unloaded_files)
        return job

    def _read_results(self, job: Job, run: Run, output: Capture) -> Results:
        results = self._runner.read(job, output.kept())
        if job.mode == "suite" and job.task.options.suite and not (results.tests or results.load_errors):
            # The user's command told of no test, so its exit code stands for them all.
            results.add(WHOLE_SUITE, "passed" if run.succeeded else "failed", run.last_line)
        return results

    def _new_tests_did_not_compile(self, run: Run, results: Results) -> bool:
        """Tell whether the change's tests broke the old code's build, so that the user's command wrote no report."""
        tree = self._loader.tree
        has_new_tests = tree != self._loader.task.base and tree == self._loader.base_with_tests
        return has_new_tests and not (results.started or run.timed_out or self._runner.selects_files)


def _outside_errors(run: Run, results: Results) -> dict[str, str]:
    """Say why a run failed outside any test: as its probe heard it, or else by an ending that no test explains."""
    if run.succeeded:
        return {}  # whatever was heard, the project lets it pass
    if results.outside_errors or not results.tests or results.failures() or results.unreached():
        return results.outside_errors
    if run.timed_out:
        return {NO_PLACE: "it does not end after its last test"}
    cause = errors.cause_of_exit(run.output)
    return {NO_PLACE: f"it exited {run.exit}: {cause}" if cause else f"it exited {run.exit}"}
