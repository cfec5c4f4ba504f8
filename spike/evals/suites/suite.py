"""A suite, and how it is read from its TOML file: the cases, the agents and how many trials of each.

A case is one task for an agent: a repository, and failing tests to make pass. A trial is one attempt by one agent at
one case.
"""

import fnmatch
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spike.evals.suites.case import SUITE_KEYS, Case, Table, read_case
from spike.evals.suites.values import Overlay, is_list_of_texts, read_overlay
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.presets import Preset, preset_named
from spike.model.text import suggestion
from spike.system.files import read_toml
from spike.task.anchoring import command_with_script
from spike.task.settings import Settings, settings_from_table

_AGENT_KEYS = ("command", "preset", "overlay")
_TRIALS = range(1, 10_001)
_RETRIES = range(101)
_DEFAULT_RETRIES = 2
_MOST_IDS_TO_SUGGEST = 200


@frozen
class Agent:
    """An `[agents.NAME]` table: the command that starts an agent, and the files that its repository gets."""

    name: str
    command: list[str]
    overlay: Overlay
    preset: Preset | None = None  # takes the place of the command


@frozen
class Suite:
    """What an eval runs: each agent, on each case, `trials` times."""

    path: Path
    trials: int
    retries: int  # further tries of a trial whose agent fails before it does any work
    agents: list[Agent]
    cases: list[Case]  # those that are to run
    all_cases: list[Case]  # all that the file has

    @property
    def folder(self) -> Path:
        """The folder of the suite's file."""
        return self.path.parent

    @cached_property
    def all_ids(self) -> frozenset[str]:
        """The id of every case, even of those that were not chosen."""
        return frozenset(case.id for case in self.all_cases)

    def only(self, globs: list[str]) -> "Suite":
        """Keep the cases whose id is one of these globs, or matches one. With no globs, keep them all."""
        if not globs:
            return self
        for glob in globs:
            if not any(_matches(case_id, glob) for case_id in self.all_ids):
                choices = sorted(self.all_ids)[:_MOST_IDS_TO_SUGGEST]
                raise Usage(f"--case {glob} matches no case; {suggestion(glob, choices)}")
        chosen = [case for case in self.cases if any(_matches(case.id, glob) for glob in globs)]
        return replace(self, cases=chosen)


def read_suite(path: Path, options: Settings | None = None) -> Suite:
    """Read and check a suite file. `options` come from the command line, and hold for every case."""
    if not path.is_file():
        raise Usage(f"There is no suite file {path}; give `spike eval` a TOML file of agents and cases.")
    table = read_toml(path)
    settings_from_table(table, path.name, SUITE_KEYS)  # refuses an unknown key or a wrong value
    options = _checked_options(options or Settings())
    trials = _whole_number(table.get("trials", 1), _TRIALS, f"trials in {path.name}")
    retries = _whole_number(table.get("retries", _DEFAULT_RETRIES), _RETRIES, f"retries in {path.name}")
    agent_tables = _agent_tables(table, path.name)
    case_tables = _case_tables(table, path.name)

    cases = [read_case(keys, table, path, number) for number, keys in enumerate(case_tables, 1)]
    cases = [_with_options(case, options) for case in cases]
    agents = [_read_agent(name, keys, path) for name, keys in agent_tables.items()]
    _require_distinct([case.id for case in cases], path.name)
    _require_distinct(agent_tables, path.name)
    return Suite(path.resolve(), trials=trials, retries=retries, agents=agents, cases=cases, all_cases=cases)


def _matches(case_id: str, glob: str) -> bool:
    return case_id == glob or fnmatch.fnmatchcase(case_id, glob)


def _checked_options(options: Settings) -> Settings:
    """Check the command line's options, and make their paths absolute, since each trial runs in another folder."""
    options.validate()
    here = Path.cwd()
    if options.counter_tests and not os.path.exists(options.counter_tests):
        raise Usage(
            f"There is nothing at {options.counter_tests}; give --counter-tests a test file or a folder of them."
        )
    return replace(
        options,
        expose=options.expose and [os.path.abspath(path) for path in options.expose],
        counter_tests=options.counter_tests and os.path.abspath(options.counter_tests),
        challenger=options.challenger and command_with_script(options.challenger, here, here),
    )


def _with_options(case: Case, options: Settings) -> Case:
    """Lay the command line's options over a case's own."""
    if not case.settings.sandbox and not options.sandbox:
        # --no-sandbox is noted only where it undoes `sandbox = true` in the file. Elsewhere it would needlessly change
        # the case's digest, by which earlier results are matched to it.
        options = replace(options, sandbox=None)
    settings = options.over(case.settings)
    settings.require_coherent()
    return replace(case, settings=settings)


def _whole_number(value: object, allowed: range, what: str) -> int:
    if type(value) is not int or value not in allowed:
        raise BadData(f"{what} must be a whole number from {allowed[0]} to {allowed[-1]:,}; correct it.")
    return value


def _agent_tables(suite: Table, where: str) -> dict[str, Table]:
    agents = suite.get("agents", {})
    if not isinstance(agents, dict) or not all(isinstance(agent, dict) for agent in agents.values()):
        raise BadData(f"Each agent in {where} must be a table; write it as [agents.NAME].")
    return agents


def _case_tables(suite: Table, where: str) -> list[Table]:
    cases = suite.get("cases", [])
    if not isinstance(cases, list) or not cases or not all(isinstance(case, dict) for case in cases):
        raise BadData(f"{where} has no cases; add a [[cases]] table, or make some with `spike suite`.")
    return cases


def _read_agent(name: str, table: Table, suite_path: Path) -> Agent:
    where = f"agent {name} in {suite_path.name}"
    for key in table:
        if key not in _AGENT_KEYS:
            raise BadData(f"{where} has an unknown key {key!r}; {suggestion(key, _AGENT_KEYS)}")
    preset = _read_preset(table, where)
    command = preset.command(is_challenger=False, has_own_sandbox=True) if preset else table.get("command", [])
    if not name.strip() or not is_list_of_texts(command) or not command or not command[0].strip():
        examples = 'command = ["my-agent", "{prompt}"], or preset = "claude"'
        raise BadData(f"{where} needs a name and a command; write it as {examples}.")
    overlay = read_overlay(table.get("overlay", []), suite_path.resolve().parent, f"overlay of {where}")
    return Agent(name, command, overlay, preset)


def _read_preset(table: Table, where: str) -> Preset | None:
    if "preset" not in table:
        return None
    if "command" in table:
        raise BadData(f"{where} has both a preset and a command; keep one of them.")
    try:
        return preset_named(str(table["preset"]))
    except Usage as error:
        raise BadData(f"In {where}: {error}") from None


def _require_distinct(names: Iterable[str], where: str) -> None:
    """Refuse two names that differ at most in capitals, since each becomes a folder's name."""
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise BadData(f"{where} has {name!r} twice; give each case and agent a name of its own.")
        seen.add(name.casefold())
