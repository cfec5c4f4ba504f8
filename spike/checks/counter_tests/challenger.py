"""Running a challenger, a command that writes counter-tests against a change. Only the files that it leaves count."""

import os
import re
import sys
import time
from pathlib import Path

from spike.checks.counter_tests.copies import Copies, scratch_copies, write_script_for
from spike.checks.counter_tests.isolation import challenger_variables, hidden_from_challenger
from spike.checks.counter_tests.prompt import Places, challenger_prompt
from spike.checks.coverage.lines import unexecuted
from spike.checks.mutation.record import MutantResults
from spike.checks.mutation.summary import strength_of
from spike.git.not_the_project import CACHES, LITTER
from spike.judge.examination import Examination
from spike.languages.shell_commands import script_run_by
from spike.languages.toolchains import toolchain_paths
from spike.model import limits
from spike.model.agent_record import AgentRecord
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.masking import Masker, secrets_in
from spike.model.pin import is_inside
from spike.model.presets import preset_of_challenger
from spike.room import time_limits
from spike.room.variables import filled_in
from spike.system.agent_output import TRANSCRIPT_BYTES, AgentOutcome
from spike.system.files import files_under
from spike.system.gateway import gateway
from spike.system.launchers import write_launcher
from spike.system.output import Capture
from spike.system.preset_launch import launch_as_challenger
from spike.system.processes import run_command
from spike.system.sandbox import Sandbox
from spike.system.scratch import scratch_folder

# `{prompt}` or `{prompt_file}`, with any quotes that the user put around it.
_PLACEHOLDER = r"""(["']?)\{(?P<name>prompt|prompt_file)\}\1"""
# The prompt holds the author's diff, so it never becomes a part of the command's own text.
_IN_PLACE_OF = {"prompt": '"$(cat "$SPIKE_PROMPT_FILE")"', "prompt_file": '"$SPIKE_PROMPT_FILE"'}


@frozen
class Challenge:
    """What came of a challenger's work."""

    files: dict[str, bytes] | None  # None if it wrote more than spike takes
    record: AgentRecord
    transcript: bytes
    last_words: str
    refused_hosts: list[str]  # those that it tried to reach from the sandbox


def challenge(exam: Examination, command: str) -> Challenge:
    """Have the challenger work in scratch copies of the project, and collect what it wrote."""
    with scratch_folder(outside=exam.bench.root) as scratch:
        return _Challenger(exam, command, scratch).work()


class _Challenger:
    """One run of a preset or a shell command. `scratch` gets its prompt, its scripts and its temporary files."""

    def __init__(self, exam: Examination, command: str, scratch: Path) -> None:
        self._exam = exam
        self._command = command
        self._scratch = scratch
        self._preset = preset_of_challenger(command)
        self._is_confined = exam.bench.confines_agents
        self._inherited = challenger_variables(self._preset, exam.task.options.env, self._is_confined)
        self._prompt_file = scratch / "prompt.md"

    def work(self) -> Challenge:
        with scratch_copies(self._exam, self._scratch, self._inherited) as copies:
            outcome = self._run(copies, self._write_brief(copies))
            masker = copies.change.room.masker
            return Challenge(
                files=_files_in(copies.counter_tests),
                record=outcome.record(masker),
                transcript=outcome.transcript(masker),
                last_words=outcome.last_words(masker),
                refused_hosts=outcome.refused_hosts,
            )

    def _write_brief(self, copies: Copies) -> dict[str, str]:
        """Write the diff, the prompt and the scripts, and return all of the challenger's variables."""
        exam = self._exam
        programs = self._scratch / "bin"
        write_launcher(programs / "spike", [sys.executable, "-P", "-m", "spike"])
        (self._scratch / "tmp").mkdir()
        diff = exam.room.store.patch(exam.task.base, exam.submission.tree, binary=False)
        (self._scratch / "code.diff").write_bytes(diff)
        places = Places(
            counter_tests=str(copies.counter_tests),
            diff=str(self._scratch / "code.diff"),
            base=str(copies.base.room.root),
            change=str(copies.change.room.root),
            on_base=str(write_script_for(copies.base, copies.counter_tests, programs / "on-base", self._inherited)),
            on_change=str(
                write_script_for(copies.change, copies.counter_tests, programs / "on-change", self._inherited)
            ),
        )
        mutants = exam.facts.record(MutantResults)
        prompt = challenger_prompt(
            task=exam.task,
            diff=diff,
            places=places,
            task_text=exam.submission.task_text,
            survivors=strength_of(mutants).survivors if mutants else (),
            unreached=[f"{path}:{line}" for path, lines in (unexecuted(exam.facts) or {}).items() for line in lines],
        )
        self._prompt_file.write_text(prompt, "utf-8")
        return {
            **copies.change.variables,
            "PATH": os.pathsep.join([str(programs), copies.change.variables.get("PATH", os.defpath)]),
            "TMPDIR": str(self._scratch / "tmp"),
            "SPIKE_HYPOTHESIS": exam.task.hypothesis,
            "SPIKE_DIFF": places.diff,
            "SPIKE_BASE": places.base,
            "SPIKE_COUNTER_TESTS": places.counter_tests,
            "SPIKE_PROMPT_FILE": str(self._prompt_file),
        }

    def _run(self, copies: Copies, variables: dict[str, str]) -> AgentOutcome:
        task = self._exam.task
        sandbox = self._sandbox(copies)
        hosts = list(task.options.allow_hosts)
        if self._preset:
            # An agent obeys the hooks, servers and `.env` of the folder that it starts in, so that is not the author's.
            cwd = self._scratch
            folders = [copies.change.room.scratch, copies.base.room.scratch]
            launch = launch_as_challenger(self._preset, sandbox, self._scratch / "agent-home", folders)
            argv = shown = launch.words
            variables = variables | launch.variables
            hosts += self._preset.hosts
        else:
            cwd = copies.change.room.root / task.folder
            command = self._filled_in(copies)
            argv = ["sh", "-c", re.sub(_PLACEHOLDER, lambda found: _IN_PLACE_OF[found["name"]], command)]
            shown = ["sh", "-c", self._command]
            sandbox = sandbox.seeing(*_script_of(command))
        stdin_path = os.devnull if re.search(_PLACEHOLDER, self._command) else self._prompt_file

        stdout = Capture(keep=TRANSCRIPT_BYTES)
        stderr = Capture()
        deadline = time.monotonic() + time_limits.for_anything_else(task)
        with gateway(hosts if self._is_confined else ()) as proxy, open(stdin_path, "rb") as stdin:
            argv = proxy.wrap(sandbox, argv, cwd, variables)
            finished = run_command(
                argv, cwd, variables, stdout, stderr, expired=lambda: time.monotonic() >= deadline, stdin=stdin
            )
            if finished.stopped == "interrupt":
                raise KeyboardInterrupt
            return AgentOutcome(shown, finished, stdout, stderr, proxy.refused())

    def _filled_in(self, copies: Copies) -> str:
        """Fill in the command's placeholders. A project's script is taken from the base, not from the author."""
        bench = self._exam.bench
        places = bench.places or {}
        command = filled_in(self._command, copies.base.room.root, places, os.environ)
        if _script_of(command) or bench.root is None:
            return command
        # git may ignore the script, so that only the user's checkout has it.
        return filled_in(self._command, bench.root, places, os.environ)

    def _sandbox(self, copies: Copies) -> Sandbox:
        exam = self._exam
        sandbox = Sandbox(hidden=hidden_from_challenger(exam, self._preset), only_hides=not self._is_confined)
        sandbox = sandbox.writing(self._scratch, copies.change.room.scratch, copies.base.room.scratch)
        sandbox = sandbox.seeing(*toolchain_paths(exam.bench, exam.task).paths)
        return sandbox.exposing(*exam.bench.exposed(exam.task).values())


def _script_of(command: str) -> list[Path]:
    """List the script that a shell command names by its full path. It may lie in a folder that is hidden."""
    script = script_run_by(command) or ""
    return [Path(script)] if os.path.isabs(script) and os.path.isfile(script) else []


def _files_in(folder: Path) -> dict[str, bytes] | None:
    """Read the plain files that a challenger left, without any secret in them. Returns None if they are too large."""
    if folder.resolve() != folder:
        return {}  # a link could lead to what is hidden from it
    litter = compile_globs((*CACHES, *LITTER))
    paths = {name: folder / name for name in files_under(folder) if is_inside(name) and not litter.match(name)}
    paths = {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
    size = sum(path.stat().st_size for path in paths.values())
    if len(paths) > limits.CHALLENGER_FILES or size > limits.CHALLENGER_BYTES:
        return None
    masker = Masker({}, secrets_in(os.environ))
    return {name: os.fsencode(masker.reversibly(os.fsdecode(path.read_bytes()))) for name, path in paths.items()}
