"""A clean room: a fresh folder outside the repository, and running the pinned commands in it."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spike.languages.ecosystem import RoomSetup, RoomSite
from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Launch, Mode, Selection
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun, WriteFailed
from spike.model.globs import compile_globs, literal
from spike.model.masking import ENVIRONMENT, REPO, TMP, Masker
from spike.model.runs import WHOLE_SUITE, Results, Run
from spike.model.submission import Holdout, Submission
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.text import last_lines, one_line
from spike.room.artifacts import read_artifacts
from spike.room.checkout import Checkout
from spike.room.contents import with_files, with_ignored_files, with_new_tests, with_protected_as_submitted
from spike.room.ignored_reads import noting_reads
from spike.room.instrument import RunContext, probe_variables
from spike.room.launcher import Launcher
from spike.room.request import RunRequest
from spike.room.workbench import Workbench, filled_in, runner_variables
from spike.system.files import empty_folder, remove_in_background, remove_large_tree, scratch_folder
from spike.system.machine import masker_for, places_of
from spike.system.output import Capture
from spike.system.processes import Finished

UNMEASURED_SECONDS = 1800
_MOST_RESUMES = 8
_LEAST_FREE_BYTES = 1024 * 1024


class BuildFailed(CannotRun):
    """The message is for the base. Where the change is to blame, the caller catches this."""

    def __init__(self, build: Run, is_of_the_base: bool) -> None:
        message = "The --build command now fails on the base, where it worked before; fix the environment and retry."
        super().__init__(message, last_lines(build.output))
        self.build, self.is_of_the_base = build, is_of_the_base


@contextmanager
def open_room(bench: Workbench, task: Task, wait: bool = True) -> Iterator["Room"]:
    """Without `wait`, the room is removed while spike goes on."""
    with (
        scratch_folder(outside=bench.root, remove=remove_large_tree if wait else remove_in_background) as scratch,
        closing(Room(bench, task, scratch)) as room,
    ):
        yield room


class Room:
    """It holds one tree at a time, and takes another whenever a run asks for it."""

    def __init__(self, bench: Workbench, task: Task, scratch: Path) -> None:
        ecosystem = ecosystem_of(bench, task.runner, task.folder)
        places = bench.places or places_of(bench.root or scratch, ecosystem.places)
        self.task, self.scratch, self.runner = task, scratch, runner_named(task.runner)
        self._bench, self._ecosystem, self._places = bench, ecosystem, places
        depth = max((path.count("../") for path in task.exposed), default=0)
        self._checkout = Checkout(scratch / ("up/" * depth) / "repo", bench.store, task.empty_folders, task.tags)
        self.root, self.store = self._checkout.root, self._checkout.store
        own = {str(self.root): REPO, str(scratch): f"{TMP}/room", str(scratch / "venv"): ENVIRONMENT}
        self.masker = masker_for({**places, **own})
        # Test ids keep everything else, so that they match between machines.
        self._id_masker = Masker({str(self.root): REPO, str(scratch): f"{TMP}/room"}, {})
        self._launcher = Launcher(bench, task, self._checkout, scratch)
        self._variables = runner_variables(task, self.runner, self.root, places, bench.variables)
        self._variables |= self._launcher.variables
        self._confined: Launcher | None = None
        self._setup = RoomSetup(ecosystem.program)
        self._tree: str | None = None
        self._build: Run | None = None  # of that tree
        self._is_built_confined = False
        self._ignored: list[str] = []  # the ignored files that lie beside that tree
        self._bases = {task.base}  # the trees that hold the old code
        self._trusted = {task.base}
        self._leaves_files: bool | None = None
        self._has_loaded = False  # the pinned test, on this tree
        self._last_mode: Mode | None = None  # of a run that has not been tidied up after

    @cached_property
    def base_with_tests(self) -> str:
        """Where the task's tests are red."""
        self._bases.add(tree := with_new_tests(self.store, self.task, self.task.base))
        return tree

    def base_with_tests_of(self, submission: Submission) -> str:
        """The base, with every protected file as it was submitted."""
        self._bases.add(tree := with_protected_as_submitted(self.store, self.task, submission.deltas))
        return tree

    def load(self, tree: str, confined: bool = False) -> Run | None:
        """Hold this tree from now on. Returns the pinned build's run, if there is one, or raises BuildFailed."""
        if tree != self._tree or confined != self._is_built_confined:
            self._fill(tree, confined)
        if self._build and not self._build.succeeded and not self._may_lack_code:
            raise BuildFailed(self._build, tree == self.task.base)
        return self._build

    def expect_repeats(self, count: int) -> None:
        self._launcher.forks.repeats_to_come = count

    def expect_confined_runs(self) -> Launcher:
        """Get ready for runs of what nobody wrote. Raises CannotRun, with the reason, if they cannot be confined."""
        self._confined = self._confined or self._launcher.confined()
        return self._confined

    @property
    def confines_every_run(self) -> bool:
        return self._bench.sandbox is not None

    @property
    def has_confined(self) -> bool:
        """Tell whether any run so far was confined, or kept from the answers."""
        return bool(self._bench.sandbox or self._bench.hiding or self._confined)

    def trusting(self, tree: str) -> str:
        """For a tree that, like the base, holds nothing of the change."""
        self._trusted.add(tree)
        return tree

    def run_tests(self, request: RunRequest) -> Run:
        shared = self._bench.shared_runs
        if shared and request.tree in self._trusted and not request.edits:
            return shared.once(request, self.task.selectors, lambda: self._run_whole(request), self._bench.ignored_read)
        return self._run_whole(request)

    def _run_whole(self, request: RunRequest) -> Run:
        """A test that stops the runner must not leave those after it unheard, so a suite is resumed."""
        run, tests = self._run_once(request), request.tests
        last = run
        for _ in range(_MOST_RESUMES if tests.mode == "suite" and not tests.stops_early else 0):
            ran = [test for test, outcome in last.results.tests.items() if outcome != "absent"]
            if last.timed_out or not (ran and last.results.unreached()):
                break
            tests = replace(tests, done=[*tests.done, *ran])
            last = self._run_once(
                replace(request, tests=tests, instruments=[i for i in request.instruments if i.resumes])
            )
            run.results.extend(last.results)
        return run

    def run_in_checkout(self, tests: Selection) -> Run:
        """In the working tree, to compare."""
        self._tidy()
        folder, _ = self._run_folder()
        own_suite = self.task.options.suite if tests.mode == "suite" else None
        job = self._bench.job_in_checkout(self.task, tests, folder, self.program)
        job = replace(job, variables=job.variables | {"PYTHONDONTWRITEBYTECODE": "1"})
        line = own_suite and filled_in(own_suite, job.root, self._places, self._bench.variables)
        launch = self.runner.observe(job, ["sh", "-c", line]) if line else self.runner.launch(job)
        limit = self._limit(self.task.measured.suite_seconds + self.task.measured.test_seconds, 60)
        ended = self._launcher.run_in_checkout(launch.argv, job.root, job.variables | launch.variables, limit)
        run = self._recorded("base", "", *ended)
        results = self._results(job, run, ended[1])
        results.tests = {test.replace(str(job.root), REPO): outcome for test, outcome in results.tests.items()}
        return replace(run, results=self._masked(results))

    def run_holdout(self, tree: str, holdout: Holdout) -> Run:
        """The hidden tests are laid beside the pinned one, with no new build."""
        beside, suffix = posixpath.dirname(self.task.test_file), posixpath.splitext(self.task.test_file)[1]
        test_names = compile_globs(glob for glob in self.runner.layout.tests if "/" not in glob)
        files = {posixpath.join(beside, name): content for name, content in holdout.files.items()}
        candidates = [name for name in files if name.endswith(suffix)]
        tests = [name for name in candidates if test_names.match(posixpath.basename(name))] or candidates
        self.load(tree)
        self._checkout.tidy()
        self._last_mode = None
        self._checkout.lay(with_files(self.store, self._checkout.tree, files))
        run = self.run_tests(RunRequest("holdout", tree, Selection.of_files(tests or [*files])))
        self._tree = None  # so that no later run finds them
        return run

    def run_check(self, tree: str, command: str, submission: Submission) -> Run:
        self.load(tree)
        self._tidy()
        (self.scratch / "artifacts").mkdir(exist_ok=True)
        with open(self.scratch / "code.diff", "wb") as diff:
            self.store.patch(self.task.base, submission.tree, out=diff)
        given = {
            "SPIKE_DIFF": diff.name,
            "SPIKE_HYPOTHESIS": self.task.hypothesis,
            "SPIKE_COMMANDS": "\n".join(self.task.test_commands()),
            "SPIKE_ARTIFACTS": str(self.scratch / "artifacts"),
        }
        self._last_mode = "suite"  # so that what it edits is put back for the next
        return self._shell("check", command, given, self._limit(0, 0), self.task.options.allow_hosts)

    def artifacts(self) -> dict[str, bytes | None]:
        return read_artifacts(self.scratch / "artifacts", self.masker)

    @property
    def program(self) -> str:
        return self._ecosystem.program

    def missing_program(self, command: str) -> str | None:
        """The command's first word, if a shell here would not find it."""
        word = re.match(r"\s*(?:\w+=[^\s'\"$`]*\s+)*([\w.+-]+)(?:\s|$)", command)
        if word is None or "PATH=" in word[0]:
            return None
        variables = self._variables | self._setup.variables
        finished, _ = self._launcher.run(Launch(["sh", "-c", f"command -v -- {word[1]}"], variables), 60)
        return word[1] if finished.exit else None

    @property
    def _may_lack_code(self) -> bool:
        """New tests on the old code may call what is not written yet, and then do not compile."""
        return self._tree != self.task.base and self._tree in self._bases

    def _fill(self, tree: str, confined: bool) -> None:
        build = self.task.options.build
        builder = self.expect_confined_runs() if confined else self._launcher
        full, ignored = with_ignored_files(self.store, tree, self.task.ignored_files, self._bench.secrets)
        # A build may install what a waiting process has loaded, and one that is starting reads the venv.
        for launcher in filter(None, (self._launcher, self._confined)):
            (launcher.forks.close if build else launcher.forks.wait_until_started)()
        self._keep_bytecode()
        self._checkout.fill(full, ignored, afresh=build is not None)
        self._tree, self._leaves_files, self._last_mode, self._has_loaded = tree, None, None, False
        self._ignored = ignored
        self._is_built_confined = confined
        for path, original in self._bench.exposed(self.task).items():
            self._checkout.link(path, original)
        self._setup = self._ecosystem.set_up(self._site())
        limit = self._limit(self.task.measured.build_seconds, 600)
        self._build = self._shell("build", build, builder.variables, limit, launcher=builder) if build else None
        keep = (*self._setup.keep, ".pytest_cache", ".hypothesis", ".coverage*", *map(literal, self.task.exposed))
        self._checkout.settle(keep, built=build is not None or self._setup.wrote_to_tree)
        self._bench.base_bytecode.give_to(self.root)
        if tree not in self._trusted:
            self._bench.other_bytecode.give_to(self.root)

    def _keep_bytecode(self) -> None:
        if self._tree and "__pycache__" in self._setup.keep:
            cache = self._bench.base_bytecode if self._tree in self._trusted else self._bench.other_bytecode
            with suppress(OSError):
                cache.take_from(self.root)

    def _run_once(self, request: RunRequest) -> Run:
        task, mode = self.task, request.tests.mode
        needs_build = request.edits and task.options.build
        if needs_build:
            self.load(with_files(self.store, request.tree, request.edits), request.confined)  # a build runs the edits
        else:
            self.load(request.tree)
        self._tidy()
        folder, variables = self._run_folder()
        launcher = self.expect_confined_runs() if request.confined else self._launcher
        variables |= launcher.variables if request.confined else {}
        for path, content in ({} if needs_build else request.edits).items():
            self._checkout.overwrite(path, content)
        context = RunContext(task, self.root, folder, self.store, self.masker)
        preparations = [instrument.prepare(context) for instrument in request.instruments]
        variables |= probe_variables(preparations, folder)
        for path, content in (file for each in preparations for file in each.files.items()):
            self._checkout.overwrite(path, content)

        command = task.options.command and self._filled_in(task.options.command)
        job = Job(task, request.tests, self.root, folder, self._setup.program, variables, command, self._bench.root)
        if mode == "suite" and task.pins_tests and not self._has_loaded:
            job = replace(job, unbuildable=task.unloaded_files)
        own_suite = task.options.suite if mode == "suite" else None
        launch = self.runner.observe(job, self._sh(own_suite)) if own_suite else self.runner.launch(job)
        launch = replace(launch, variables=variables | launch.variables)
        finished, output = self._launch(launcher, launch, request.limit or self._usual_limit(mode), request)
        run = self._recorded(request.label, own_suite or shlex.join(launch.argv), finished, output)
        self._checkout.put_back()

        results = self._results(job, run, output)
        has_new_tests = task.base != self._tree == self.base_with_tests
        if has_new_tests and not (results.started or run.timed_out or self.runner.selects_files):
            # They do not compile, and then there is no report.
            results = Results(started=True, load_errors=dict.fromkeys(task.test_files, run.last_line))
        for instrument in request.instruments:
            instrument.read(context, results)
        self._ecosystem.check_module_origins(self._site(), results, self._tree in self._bases)
        self._has_loaded |= mode == "pinned" and bool(results.tests) and not results.load_errors
        self._last_mode, self._leaves_files = mode, None if request.edits or request.confined else self._leaves_files
        return replace(run, results=self._masked(results))

    def _results(self, job: Job, run: Run, output: Capture) -> Results:
        results = self.runner.read(job, output.kept())
        if job.mode == "suite" and self.task.options.suite and not (results.tests or results.load_errors):
            results.add(WHOLE_SUITE, "passed" if run.succeeded else "failed", run.last_line)
        return results

    def _tidy(self) -> None:
        # One look is enough for a test that leaves nothing, and on a large tree each look costs.
        if self._last_mode and (self._leaves_files is not False or self._last_mode != "pinned"):
            self._leaves_files = self._checkout.tidy() or bool(self._leaves_files)
        self._last_mode = None

    def _shell(
        self,
        label: str,
        command: str,
        more: Mapping[str, str],
        limit: float,
        hosts: Sequence[str] = (),
        launcher: Launcher | None = None,
    ) -> Run:
        launch = Launch(self._sh(command), {**self._run_folder()[1], **more})
        ended = self._launch(launcher or self._launcher, launch, limit, hosts=hosts)
        return replace(self._recorded(label, "", *ended), command=command)

    def _launch(
        self, launcher: Launcher, launch: Launch, limit: float, request: object = None, hosts: Sequence[str] = ()
    ) -> tuple[Finished, Capture]:
        # What a mutant or an invented input reads is nothing that the tests need.
        watched = self._ignored if launcher is self._launcher else []
        with noting_reads(self.root, watched, self._bench.ignored_read):
            return launcher.run(launch, limit, request, hosts)

    def _recorded(self, label: str, shown: str, finished: Finished, output: Capture) -> Run:
        disk = os.statvfs(self.scratch)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
            raise WriteFailed(f"The disk under {self.scratch.parent} is full, so no result counts; free some space.")
        kept, timed_out = output.kept(self.masker), finished.stopped == "deadline"
        run = Run(label, self.masker.text(shown), finished.exit, finished.seconds, timed_out, output=kept)
        return replace(run, last_line=one_line(last_lines(kept, 1)))

    def close(self) -> None:
        for launcher in filter(None, (self._launcher, self._confined)):
            launcher.forks.close()
        self._keep_bytecode()

    def _run_folder(self) -> tuple[Path, dict[str, str]]:
        """The same path for every run, so that ids which hold it stay equal."""
        folder = self.scratch / "run"
        empty_folder(folder)
        (folder / "t").mkdir(exist_ok=True)  # a sandbox that is starting ahead makes it too
        return folder, self._variables | self._setup.variables | {"TMPDIR": str(folder / "t")}

    def _usual_limit(self, mode: Mode) -> float:
        seconds = {"suite": self.task.measured.suite_seconds, "files": 0}.get(mode, self.task.measured.test_seconds)
        # A canary run holds the pinned test three times, and tracing slows it.
        return self._limit(seconds, 60) * (4 if mode == "canary" else 1)

    def _limit(self, measured: float, least: float) -> float:
        return self.task.options.timeout or (max(least, 10 * measured) if measured else UNMEASURED_SECONDS)

    def _site(self) -> RoomSite:
        return RoomSite(self.root, self.scratch, self.task, self._variables, [*self._bench.exposed(self.task).values()])

    def _sh(self, command: str) -> list[str]:
        return ["sh", "-c", self._filled_in(command)]

    def _filled_in(self, command: str) -> str:
        # A program of the project's own environment becomes the room's, which imports the room's code.
        scripts = os.path.dirname(self._setup.program)

        def own(match: re.Match[str]) -> str:
            return f"{scripts}/{match[1]}" if os.path.exists(f"{scripts}/{match[1]}") else match[0]

        reaimed = re.sub(r"(?:<env>|<python>)/bin/([\w.-]+)", own, command)
        return filled_in(reaimed, self.root, self._places, self._bench.variables)

    def _masked(self, results: Results) -> Results:
        def name(test: str) -> TestId:
            return TestId(self._id_masker.reversibly(test))

        text = self.masker.text
        results.tests = {name(test): outcome for test, outcome in results.tests.items()}
        results.listed = [name(test) for test in results.listed]
        results.retried = [name(test) for test in results.retried]
        results.again = {name(test): outcome for test, outcome in results.again.items()}
        results.unfit = {name(test): why for test, why in results.unfit.items()}
        results.messages = {name(test): text(message) for test, message in results.messages.items()}
        results.load_errors = {
            self._id_masker.reversibly(path): text(message) for path, message in results.load_errors.items()
        }
        results.modules = {module: text(path) for module, path in results.modules.items()}
        return results
