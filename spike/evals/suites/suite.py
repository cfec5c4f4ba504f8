"""The suite file: cases, agents and how many trials of each."""

import fnmatch
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside
from spike.model.submission import Guard
from spike.model.text import suggestion
from spike.system.files import read_toml
from spike.task.settings import Settings, settings_from_table

SUITE_KEYS = ("trials", "agents", "cases", "repos", "setup", "guard")
CASE_KEYS = (
    *("id", "repo", "base", "test", "hypothesis", "files", "prompt", "setup", "solution"),
    *("test-patch", "pass-to-pass", "packages", "guard"),
)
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
class CaseSpec:
    """The part of a case that goes to a trial as it is."""

    id: str
    tests: list[str]
    hypothesis: str | None
    settings: Settings
    prompt: str | None
    setup: list[str]
    pass_to_pass: list[str] | None
    packages: list[str]
    guard: Guard | None


@frozen
class Case(CaseSpec):
    repo: str  # an absolute path, or a git URL
    base: str | None
    files: Overlay
    solution: Path | str | None
    test_patch: Path | str | None


@frozen
class Suite:
    path: Path
    trials: int
    agents: list[Agent]
    cases: list[Case]
    all_cases: list[Case]  # whichever part is run

    @property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def all_ids(self) -> frozenset[str]:
        return frozenset(case.id for case in self.all_cases)

    def only(self, globs: list[str]) -> "Suite":
        for glob in globs:
            if glob not in self.all_ids and not fnmatch.filter(self.all_ids, glob):
                raise Usage(f"--case {glob} matches no case; {suggestion(glob, sorted(self.all_ids)[:200])}")
        chosen = (case for case in self.cases if any(case.id == g or fnmatch.fnmatchcase(case.id, g) for g in globs))
        return replace(self, cases=[*chosen]) if globs else self


def read_suite(path: Path, given: Settings | None = None) -> Suite:
    """`given`: options from the command line, which hold for every case."""
    if not path.is_file():
        raise Usage(f"There is no suite file {path}; give `spike eval` a TOML file of agents and cases.")
    table, folder, where = read_toml(path), path.resolve().parent, path.name
    settings_from_table(table, where, SUITE_KEYS)
    (given := given or Settings()).validate()
    given = replace(given, expose=given.expose and [os.path.abspath(each) for each in given.expose])
    trials, agents, cases = table.get("trials", 1), table.get("agents", {}), table.get("cases", [])
    if type(trials) is not int or not 1 <= trials <= _MOST_TRIALS:
        raise BadData(f"trials in {where} must be a whole number from 1 to {_MOST_TRIALS:,}; correct it.")
    if not isinstance(agents, dict) or not all(isinstance(agent, dict) for agent in agents.values()):
        raise BadData(f"Each agent in {where} must be a table; write it as [agents.NAME].")
    if not isinstance(cases, list) or not cases or not all(isinstance(case, dict) for case in cases):
        raise BadData(f"{where} has no cases; add a [[cases]] table, or make some with `spike suite`.")
    read = [case_from(case, table, path, number) for number, case in enumerate(cases, 1)]
    # --no-sandbox only undoes the file's own key, so that a case without that key stays the same case.
    unsaid = replace(given, sandbox=given.sandbox or None)
    read = [replace(case, settings=(given if case.settings.sandbox else unsaid).over(case.settings)) for case in read]
    for case in read:
        case.settings.require_coherent()
    entered = [_agent(name, agent, folder, f"agent {name} in {where}") for name, agent in agents.items()]
    for names in ([case.id for case in read], [*agents]):
        seen: set[str] = set()
        for name in names:
            if name.casefold() in seen:
                raise BadData(f"{where} has {name!r} twice; give each case and agent a name of its own.")
            seen.add(name.casefold())
    return Suite(path.resolve(), trials, entered, read, read)


def _agent(name: str, table: Mapping[str, Any], folder: Path, where: str) -> Agent:
    for key in table:
        if key not in _AGENT_KEYS:
            raise BadData(f"{where} has an unknown key {key!r}; {suggestion(key, _AGENT_KEYS)}")
    command = table.get("command")
    if not name.strip() or not _is_texts(command) or not command or not command[0].strip():
        raise BadData(f'{where} needs a name and a command; write it as command = ["my-agent", "{{prompt}}"].')
    return Agent(name, command, _overlay(table.get("overlay", []), folder, f"overlay of {where}"))


def tables_for(case: Mapping[str, Any], suite: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The case's own keys, those of its repository, and the suite's. The first that has a key decides."""
    repos = suite.get("repos", {})
    if not isinstance(repos, dict) or not all(isinstance(table, dict) for table in repos.values()):
        raise BadData('Each of repos must be a table; write it as [repos."OWNER/NAME"].')
    repo = "__" + re.sub(r"[/:]", "__", str(case.get("repo")).rstrip("/").removesuffix(".git")).casefold()
    own = (table for name, table in repos.items() if repo.endswith("__" + name.replace("/", "__").casefold()))
    return [{key.replace("_", "-"): value for key, value in table.items()} for table in (case, next(own, {}), suite)]


def case_from(keys: Mapping[str, Any], suite: Mapping[str, Any], path: Path, number: int) -> Case:
    folder, where = path.resolve().parent, f"case {keys.get('id', number)} in {path.name}"
    table, of_repo, top = tables_for(keys, suite)
    defaults = settings_from_table(of_repo, f"[repos] in {path.name}", ("setup", "guard"))
    defaults = defaults.over(settings_from_table(top, path.name, SUITE_KEYS))
    settings = settings_from_table(table, where, CASE_KEYS).over(defaults)

    def optional(key: str) -> str | None:
        value = table.get(key)
        if value is not None and not (isinstance(value, str) and value.strip() and "\0" not in value):
            raise BadData(f"{key} of {where} must be text in quotes, and not blank; correct it.")
        return value

    def required(key: str) -> str:
        if (value := optional(key)) is None:
            raise BadData(f"{where} has no {key}; every case needs id, repo and test.")
        return value

    def source(key: str) -> Path | str | None:
        return _source(value, folder, f"{key} of {where}") if (value := optional(key)) else None

    repo, setup = required("repo"), (top | of_repo | table).get("setup", [])
    packages, guarded = table.get("packages", []), table.get("pass-to-pass")
    if not (_is_texts(packages) and all(re.fullmatch(r"[\w.-]+==[\w.+!]+", package) for package in packages)):
        raise BadData(f'packages of {where} must be a list like ["pytest==8.3.4"]; correct it.')
    if isinstance(guarded, str):
        lines = _existing(guarded, folder, f"pass-to-pass of {where}").read_text("utf-8-sig", "replace").split("\n")
        guarded = [line.strip() for line in lines if line.strip()]
    if guarded is not None and not _is_texts(guarded):
        raise BadData(f"pass-to-pass of {where} must be a list of tests, or a file of them; correct it.")
    setup = [setup] if isinstance(setup, str) else setup
    if not _is_texts(setup):
        raise BadData(f"setup of {where} must be a shell command, or a list of them; correct it.")
    if (guard := (top | of_repo | table).get("guard")) not in (None, *get_args(Guard)):
        raise BadData(f'guard of {where} must be "row", "related" or "all"; correct it.')
    if settings.issue:
        raise BadData(f"{where} sets issue, but trials post to no tracker; remove it, and use `spike tag` on a bundle.")
    tests = table["test"] if isinstance(table.get("test"), list) else [required("test")]
    if not (tests and _is_texts(tests)):
        raise BadData(f"test of {where} must be a selector, or a list of them; correct it.")
    is_url = re.match(r"\w[\w+.-]*://|[\w.-]+@[\w.-]+:", repo)
    if settings.holdout:
        settings = replace(settings, holdout=str(_existing(settings.holdout, folder, f"holdout of {where}")))
    # An interpreter that is not beside the suite may be one that `setup` makes in the trial's repository.
    if settings.python and "/" in settings.python:
        settings = replace(settings, python=_if_beside(settings.python, folder))
    settings = replace(settings, expose=[_if_beside(each, folder) for each in settings.expose or ()] or None)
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
        solution=source("solution"),
        test_patch=source("test-patch"),
        pass_to_pass=guarded,
        packages=packages,
        guard=guard,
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


def _if_beside(value: str, folder: Path) -> str:
    """An absolute path if it exists from the suite's folder, or else the value as it is."""
    return os.path.abspath(path) if (path := folder / os.path.expanduser(value)).exists() else value


def _source(value: str, folder: Path, where: str) -> Path | str:
    return value if "\n" in value else _existing(value, folder, where)


def _existing(value: str, folder: Path, where: str) -> Path:
    path = folder / os.path.expanduser(value)
    if not os.path.exists(path):
        raise BadData(f"{where} names {value}, which does not exist; paths start from the suite file's folder.")
    return path


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)
