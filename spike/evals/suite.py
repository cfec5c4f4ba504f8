"""The suite file: cases, agents and how many trials of each."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside
from spike.model.text import suggestion
from spike.pipeline.settings import Settings, settings_from_table
from spike.system.toml import read_toml

_CASE_KEYS = ("id", "repo", "base", "test", "hypothesis", "files", "prompt", "setup", "solution")
_AGENT_KEYS = ("command", "overlay")
_MOST_TRIALS = 10_000

# A path in the trial's repository -> the file or folder to put there, or the text itself.
Overlay = dict[str, Path | str]


@frozen
class Agent:
    name: str
    command: list[str]
    overlay: Overlay


@frozen
class Case:
    id: str
    repo: str  # an absolute path, or a git URL
    base: str | None
    tests: list[str]
    hypothesis: str | None
    settings: Settings
    files: Overlay
    prompt: str | None
    setup: list[str]
    solution: Path | str | None


@frozen
class Suite:
    folder: Path
    trials: int
    agents: list[Agent]
    cases: list[Case]


def read_suite(path: Path) -> Suite:
    if not path.is_file():
        raise Usage(f"There is no suite file {path}; give `spike eval` a TOML file of agents and cases.")
    table, folder, where = read_toml(path), path.resolve().parent, path.name
    defaults = settings_from_table(table, where, ("trials", "agents", "cases"))
    trials, agents, cases = table.get("trials", 1), table.get("agents", {}), table.get("cases", [])
    if type(trials) is not int or not 1 <= trials <= _MOST_TRIALS:
        raise BadData(f"trials in {where} must be a whole number from 1 to {_MOST_TRIALS:,}; correct it.")
    if not isinstance(agents, dict) or not all(isinstance(agent, dict) for agent in agents.values()):
        raise BadData(f"Each agent in {where} must be a table; write it as [agents.NAME].")
    if not isinstance(cases, list) or not cases or not all(isinstance(case, dict) for case in cases):
        raise BadData(f"{where} has no cases; add a [[cases]] table, or use `spike eval --add DIR {where}`.")
    suite = Suite(
        folder,
        trials,
        [_agent(name, agent, folder, f"agent {name} in {where}") for name, agent in agents.items()],
        [_case(case, defaults, folder, f"case {case.get('id', n)} in {where}") for n, case in enumerate(cases, 1)],
    )
    for names in ([case.id for case in suite.cases], [agent.name for agent in suite.agents]):
        seen: set[str] = set()
        for name in names:
            if name.casefold() in seen:
                raise BadData(f"{where} has {name!r} twice; give each case and agent a name of its own.")
            seen.add(name.casefold())
    return suite


def _agent(name: str, table: Mapping[str, Any], folder: Path, where: str) -> Agent:
    for key in table:
        if key not in _AGENT_KEYS:
            raise BadData(f"{where} has an unknown key {key!r}; {suggestion(key, _AGENT_KEYS)}")
    command = table.get("command")
    if not name.strip() or not _is_texts(command) or not command or not command[0].strip():
        raise BadData(f'{where} needs a name and a command; write it as command = ["my-agent", "{{prompt}}"].')
    return Agent(name, command, _overlay(table.get("overlay", []), folder, f"overlay of {where}"))


def _case(table: Mapping[str, Any], defaults: Settings, folder: Path, where: str) -> Case:
    settings = settings_from_table(table, where, _CASE_KEYS).over(defaults)

    def optional(key: str) -> str | None:
        value = table.get(key)
        if value is not None and not (isinstance(value, str) and value.strip() and "\0" not in value):
            raise BadData(f"{key} of {where} must be text in quotes, and not blank; correct it.")
        return value

    def required(key: str) -> str:
        if (value := optional(key)) is None:
            raise BadData(f"{where} has no {key}; every case needs id, repo and test.")
        return value

    repo, solution, setup = required("repo"), optional("solution"), table.get("setup", [])
    setup = [setup] if isinstance(setup, str) else setup
    if not _is_texts(setup):
        raise BadData(f"setup of {where} must be a shell command, or a list of them; correct it.")
    if settings.issue:
        raise BadData(f"{where} sets issue, but trials post to no tracker; remove it, and use `spike tag` on a bundle.")
    tests = table["test"] if isinstance(table.get("test"), list) else [required("test")]
    if not (tests and _is_texts(tests)):
        raise BadData(f"test of {where} must be a selector, or a list of them; correct it.")
    is_url = re.match(r"\w[\w+.-]*://|[\w.-]+@[\w.-]+:", repo)
    if settings.holdout:
        settings = replace(settings, holdout=str(_existing(settings.holdout, folder, f"holdout of {where}")))
    # An interpreter that is not beside the suite may be one that `setup` makes in the trial's repository.
    if settings.python and "/" in settings.python and (folder / os.path.expanduser(settings.python)).exists():
        settings = replace(settings, python=os.path.abspath(folder / os.path.expanduser(settings.python)))
    return Case(
        id=required("id"),
        repo=repo if is_url else os.path.abspath(folder / os.path.expanduser(repo)),
        base=optional("base"),
        tests=tests,
        hypothesis=optional("hypothesis"),
        settings=settings,
        files=_overlay(table.get("files", []), folder, f"files of {where}"),
        prompt=optional("prompt"),
        setup=setup,
        solution=_source(solution, folder, f"solution of {where}") if solution else None,
    )


def _overlay(value: Any, folder: Path, where: str) -> Overlay:
    """One folder, whose contents go at the root; a list of paths, which keep their names; or a table."""
    if isinstance(value, str):
        if _existing(value, folder, where).is_dir():
            return {".": _existing(value, folder, where)}
        value = [value]
    if _is_texts(value):
        value = {name if is_inside(name := os.path.normpath(path)) else Path(name).name: path for path in value}
    if not isinstance(value, dict) or not _is_texts(list(value.values())):
        raise BadData(f"{where} must be a folder, a list of paths, or a table of target = source; correct it.")
    for target in value:
        if not is_inside(os.path.normpath(target)):
            raise BadData(f"{where} names {target}, which is outside the repository; give a relative path.")
    return {os.path.normpath(target): _source(source, folder, where) for target, source in value.items()}


def _source(value: str, folder: Path, where: str) -> Path | str:
    return value if "\n" in value else _existing(value, folder, where)


def _existing(value: str, folder: Path, where: str) -> Path:
    path = folder / os.path.expanduser(value)
    if not os.path.exists(path):
        raise BadData(f"{where} names {value}, which does not exist; paths start from the suite file's folder.")
    return path


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)
