"""Everything that a trial needs of its case and its agent.

A trial is one attempt by one agent at one case. A case's base is the code before the fix, and its holdout is hidden
tests. A prediction is a patch that a model wrote elsewhere.

It is gathered once, where `spike eval` runs. Folders become archives, so that a worker needs no shared disk.
"""

import os
from dataclasses import fields, replace
from pathlib import Path

from spike.evals.suites.case import Case, CaseSpec
from spike.evals.suites.suite import Agent
from spike.evals.suites.values import Overlay
from spike.evals.trials.archives import pack
from spike.evals.trials.base_files import read_base
from spike.git.revisions import normalised_patch
from spike.model.errors import SpikeError, WriteFailed
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.presets import Preset
from spike.model.submission import Guard
from spike.model.task import Tag

_EMPTY_ARCHIVE = pack({})
_SOLUTION_FILE = ".spike-solution.patch"


@frozen
class CaseInputs(CaseSpec):
    """A case with the content of each file that it names."""

    tree: bytes  # an archive of the base
    files: bytes  # an archive of what is laid over the base
    holdout: bytes | None  # an archive of the hidden tests, which lie in it under the name `settings.holdout`
    tags: list[Tag]  # the git tags behind the base
    test_patch: bytes | None  # adds the failing tests to the base
    solution: bytes | None  # a patch that is known to be right
    counter_tests: bytes | None  # an archive of the given ones and those from hardening

    @property
    def guard_in_effect(self) -> Guard:
        """Which old tests must still pass: those of the case's test suite ("row"), the "related" ones too, or "all".

        Unless the case has a `suite` command that narrows the tests, there are no others to add. If it has, "related"
        is the default only for a benchmark's row, since nobody chose that row's suite.
        """
        if not self.settings.suite or self.settings.no_suite:
            return "row"
        if self.guard:
            return self.guard
        return "row" if self.pass_to_pass is None else "related"

    @property
    def digest(self) -> str:
        """A digest that changes when the case does. Stored results hold it, so how it is made must never change."""
        archives = [sha256(archive or b"") for archive in (self.tree, self.files, self.holdout)]
        test = self.tests if len(self.tests) > 1 else "".join(self.tests)
        parts: list[object] = [archives, self.setup, test, self.hypothesis, self.settings.given(), self.prompt]
        for optional_part in (self.test_patch, self.packages, self.pass_to_pass, self.guard):
            if optional_part:
                parts.append(optional_part)
        if self.counter_tests:
            parts.append(sha256(self.counter_tests))
        return sha256(repr(parts).encode())


@frozen
class AgentInputs:
    """What does the work in a trial: an agent's command with its files, or work that is already finished."""

    command: list[str]
    overlay: bytes  # an archive of what is laid over the repository
    scripts: bytes  # an archive of the files beside the suite that the command names; see `script_name`
    patch: bytes | None = None  # a prediction, in place of the command
    files: bytes | None = None  # or an archive of the project, as an agent in another framework left it
    preset: Preset | None = None  # that which the command came from

    @property
    def is_finished_work(self) -> bool:
        """Whether there is a patch or a set of files to judge, so that no agent runs."""
        return self.patch is not None or self.files is not None

    @property
    def digest(self) -> str:
        """A digest that changes when the agent or the prediction does. Stored results hold it."""
        if self.patch is not None:
            return sha256(self.patch)
        return sha256(repr([self.command, sha256(self.overlay), sha256(self.scripts)]).encode())


NO_AGENT = AgentInputs(["true"], overlay=_EMPTY_ARCHIVE, scripts=_EMPTY_ARCHIVE)


def case_inputs(case: Case) -> CaseInputs:
    """Read all that a case names: its base, files, holdout and patches."""
    base = read_base(case)
    holdout = Path(case.settings.holdout) if case.settings.holdout else None
    spec = {field.name: getattr(case, field.name) for field in fields(CaseSpec)}
    spec["settings"] = replace(case.settings, holdout=holdout.name if holdout else None, counter_tests=None)
    return CaseInputs(
        **spec,
        tree=base.archive,
        files=pack(case.files),
        holdout=pack({holdout.name: holdout}) if holdout else None,
        tags=base.tags,
        test_patch=None if case.test_patch is None else _content(case.test_patch),
        solution=None if case.solution is None else normalised_patch(_content(case.solution)),
        counter_tests=packed_counter_tests(case),
    )


def inputs_or_error(case: Case) -> CaseInputs | str:
    """Read a case's inputs, or say why they cannot be read. A failed write is no fault of the case, and is raised."""
    try:
        return case_inputs(case)
    except WriteFailed:
        raise
    except SpikeError as error:
        return str(error)


def agent_inputs(agent: Agent, suite_folder: Path) -> AgentInputs:
    """Read an agent's overlay, and each file beside the suite that a word of its command names."""
    scripts: Overlay = {}
    for position, word in enumerate(agent.command):
        is_program_on_path = position == 0 and "/" not in word
        if not is_program_on_path and not os.path.isabs(word) and os.path.isfile(suite_folder / word):
            scripts[script_name(position, word)] = suite_folder / word
    return AgentInputs(agent.command, overlay=pack(agent.overlay), scripts=pack(scripts), preset=agent.preset)


def solution_inputs(case: Case) -> AgentInputs:
    """Make an agent that applies the case's solution, or does nothing if it has none."""
    if case.solution is None:
        return NO_AGENT
    command = ["sh", "-c", 'git apply --whitespace=nowarn "$0" && spike verify', _SOLUTION_FILE]
    patch = os.fsdecode(normalised_patch(_content(case.solution)))
    scripts: Overlay = {script_name(command.index(_SOLUTION_FILE), _SOLUTION_FILE): patch}
    return AgentInputs(command, overlay=_EMPTY_ARCHIVE, scripts=pack(scripts))


def script_name(position: int, word: str) -> str:
    """Give the path in `AgentInputs.scripts` of the file that a word of the command names, as in `1/agent.sh`."""
    return f"{position}/{os.path.basename(word)}"


def packed_counter_tests(case: Case) -> bytes | None:
    """Pack the counter-tests that the case names, and each folder of them that hardening has added."""
    contents: Overlay = {}
    if case.settings.counter_tests:
        given = Path(case.settings.counter_tests)
        contents["own" if given.is_dir() else f"own/{given.name}"] = given
    for folder in sorted(case.hardened.iterdir()) if case.hardened else ():
        if folder.is_dir() and not folder.name.startswith("."):
            contents[folder.name] = folder
    return pack(contents) if contents else None


def _content(source: Path | str) -> bytes:
    return source.encode() if isinstance(source, str) else source.read_bytes()
