"""A case, which is one task for an agent, and how it is read from a `[[cases]]` table of a suite file.

A case names a repository, a base (the commit before the fix) and the red tests, which fail there. It may have a
holdout, hidden tests that the agent never sees.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

from spike.evals.suites.values import (
    Overlay,
    absolute_if_it_exists,
    existing_path,
    is_list_of_texts,
    path_or_text,
    read_overlay,
)
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.submission import Guard
from spike.model.test_id import TestId
from spike.task.anchoring import command_with_script
from spike.task.settings import Settings, settings_from_table

Table = dict[str, Any]  # of a TOML file

# The keys that each kind of table may have, beside the options of `spike start`.
SUITE_KEYS = ("trials", "retries", "agents", "cases", "repos", "setup", "guard")
_REPO_KEYS = ("setup", "guard")
CASE_KEYS = (
    "id",
    "repo",
    "base",
    "test",
    "hypothesis",
    "files",
    "prompt",
    "setup",
    "solution",
    "test-patch",
    "pass-to-pass",
    "packages",
    "guard",
    "hardened",
)

_PACKAGE_WITH_VERSION = r"[\w.-]+==[\w.+!]+"  # as in pytest==8.3.4
_GIT_URL = r"""(?x)
      \w[\w+.-]*://       # https://example.com/shop.git
    | [\w.-]+@[\w.-]+:    # git@example.com:shop.git
"""


@frozen
class CaseSpec:
    """The part of a case that needs no file read, and so can be sent as it is to wherever the agent runs."""

    id: str
    tests: list[TestId]  # the red tests, which the agent must turn green
    hypothesis: str | None  # one sentence about what should become true
    settings: Settings  # the options of `spike start`
    prompt: str | None  # further text about the task, for the agent
    setup: list[str]  # shell commands that make the environment
    pass_to_pass: list[str] | None  # the tests that must keep passing, as a benchmark's row lists them
    packages: list[str]  # each as NAME==VERSION
    guard: Guard | None  # which old tests must still pass: the suite's ("row"), also the "related" ones, or "all"


@frozen
class Case(CaseSpec):
    """One task for an agent. A patch is given by its path, or as the text itself."""

    repo: str  # an absolute path, or a git URL
    base: str | None  # a revision; None for HEAD, or for a plain folder
    files: Overlay  # further files to lay over the base
    solution: Path | str | None  # a patch that is known to be right, and that the agent must not see
    test_patch: Path | str | None  # a patch that adds the red tests to the base
    hardened: Path | None  # the folder in which `spike suite harden` keeps its counter-tests


@frozen
class CaseTables:
    """The three tables of a suite file that may give a key for one case. The first that has the key decides."""

    case: Table
    repo: Table  # the [repos."OWNER/NAME"] table of the case's repository
    suite: Table  # the top of the file

    @property
    def merged(self) -> Table:
        """The keys of all three tables. The case's win over the repository's, and those over the suite's."""
        return self.suite | self.repo | self.case

    @property
    def give_an_environment(self) -> bool:
        """Whether they say where the project's packages come from."""
        return "setup" in self.merged or "python" in self.merged


def tables_for(case: Mapping[str, Any], suite: Mapping[str, Any]) -> CaseTables:
    """Find the tables that hold for a case, with each key spelt with hyphens."""
    repo = _table_of_repo(str(case.get("repo")), suite)
    return CaseTables(_with_hyphens(case), _with_hyphens(repo), _with_hyphens(suite))


def read_case(keys: Mapping[str, Any], suite: Mapping[str, Any], suite_path: Path, number: int) -> Case:
    """Read and check one case of a suite. `number` names the case in an error if it has no id."""
    where = f"case {keys.get('id', number)} in {suite_path.name}"
    return _CaseReader(tables_for(keys, suite), suite_path, where).read()


class _CaseReader:
    """Turns the tables of one case into a `Case`, and explains any value that is wrong."""

    def __init__(self, tables: CaseTables, suite_path: Path, where: str) -> None:
        self._tables = tables
        self._suite_name = suite_path.name
        self._folder = suite_path.resolve().parent
        self._where = where

    def read(self) -> Case:
        settings = self._settings()
        repo = self._required_text("repo")
        packages = self._packages()
        pass_to_pass = self._pass_to_pass()
        setup = self._setup()
        guard = self._guard()
        if settings.issue:
            raise BadData(
                f"{self._where} sets issue, but trials post to no tracker; remove it, and use `spike tag` on a bundle."
            )
        tests = self._tests()
        settings = self._with_absolute_paths(settings)
        if not re.match(_GIT_URL, repo):
            repo = os.path.abspath(self._folder / os.path.expanduser(repo))
        return Case(
            id=self._required_text("id"),
            repo=repo,
            base=self._text("base"),
            tests=tests,
            hypothesis=self._text("hypothesis"),
            settings=settings,
            files=read_overlay(self._tables.case.get("files", []), self._folder, f"files of {self._where}"),
            prompt=self._text("prompt"),
            setup=setup,
            solution=self._patch("solution"),
            test_patch=self._patch("test-patch"),
            hardened=self._hardened(),
            pass_to_pass=pass_to_pass,
            packages=packages,
            guard=guard,
        )

    def _settings(self) -> Settings:
        of_repo = settings_from_table(self._tables.repo, f"[repos] in {self._suite_name}", _REPO_KEYS)
        of_suite = settings_from_table(self._tables.suite, self._suite_name, SUITE_KEYS)
        of_case = settings_from_table(self._tables.case, self._where, CASE_KEYS)
        return of_case.over(of_repo.over(of_suite))

    def _with_absolute_paths(self, settings: Settings) -> Settings:
        if settings.holdout:
            holdout = existing_path(settings.holdout, self._folder, f"holdout of {self._where}")
            settings = replace(settings, holdout=str(holdout))
        if settings.counter_tests:
            counter_tests = existing_path(settings.counter_tests, self._folder, f"counter-tests of {self._where}")
            settings = replace(settings, counter_tests=str(counter_tests))
        if settings.challenger:
            settings = replace(
                settings, challenger=command_with_script(settings.challenger, self._folder, self._folder)
            )
        # An interpreter that is not beside the suite may be one that `setup` makes in the trial's repository.
        if settings.python and "/" in settings.python:
            settings = replace(settings, python=absolute_if_it_exists(settings.python, self._folder))
        exposed = [absolute_if_it_exists(path, self._folder) for path in settings.expose or ()]
        return replace(settings, expose=exposed or None)

    def _tests(self) -> list[TestId]:
        tests = self._tables.case.get("test")
        if not isinstance(tests, list):
            tests = [self._required_text("test")]
        if not (tests and is_list_of_texts(tests)):
            raise BadData(f"test of {self._where} must be a selector, or a list of them; correct it.")
        return [TestId(test) for test in tests]

    def _packages(self) -> list[str]:
        packages = self._tables.case.get("packages", [])
        if not (
            is_list_of_texts(packages) and all(re.fullmatch(_PACKAGE_WITH_VERSION, package) for package in packages)
        ):
            raise BadData(f'packages of {self._where} must be a list like ["pytest==8.3.4"]; correct it.')
        return list(packages)

    def _pass_to_pass(self) -> list[str] | None:
        """Read a list of tests, or the file that has one on each line."""
        tests = self._tables.case.get("pass-to-pass")
        if tests is None:
            return None
        if isinstance(tests, str):
            file = existing_path(tests, self._folder, f"pass-to-pass of {self._where}")
            lines = file.read_text("utf-8-sig", "replace").split("\n")
            tests = [line.strip() for line in lines if line.strip()]
        if not is_list_of_texts(tests):
            raise BadData(f"pass-to-pass of {self._where} must be a list of tests, or a file of them; correct it.")
        return list(tests)

    def _setup(self) -> list[str]:
        commands = self._tables.merged.get("setup", [])
        if isinstance(commands, str):
            commands = [commands]
        if not is_list_of_texts(commands):
            raise BadData(f"setup of {self._where} must be a shell command, or a list of them; correct it.")
        return list(commands)

    def _guard(self) -> Guard | None:
        guard = self._tables.merged.get("guard")
        if guard is not None and guard not in get_args(Guard):
            raise BadData(f'guard of {self._where} must be "row", "related" or "all"; correct it.')
        return cast(Guard | None, guard)

    def _hardened(self) -> Path | None:
        value = self._text("hardened")
        return None if value is None else existing_path(value, self._folder, f"hardened of {self._where}")

    def _patch(self, key: str) -> Path | str | None:
        value = self._text(key)
        if value is None:
            return None
        return path_or_text(value, self._folder, f"{key} of {self._where}")

    def _required_text(self, key: str) -> str:
        value = self._text(key)
        if value is None:
            raise BadData(f"{self._where} has no {key}; every case needs id, repo and test.")
        return value

    def _text(self, key: str) -> str | None:
        value = self._tables.case.get(key)
        if value is None:
            return None
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise BadData(f"{key} of {self._where} must be text in quotes, and not blank; correct it.")
        return value


def _table_of_repo(repo: str, suite: Mapping[str, Any]) -> Table:
    """Find a repository's table. `[repos."a/b"]` is for `host:a/b.git`, `../a/b` and SWE-bench's `repos/a__b`."""
    tables = suite.get("repos", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BadData('Each of repos must be a table; write it as [repos."OWNER/NAME"].')
    address = repo.rstrip("/").removesuffix(".git")
    flat_address = "__" + address.replace("/", "__").replace(":", "__").casefold()
    for name, table in tables.items():
        if flat_address.endswith("__" + name.replace("/", "__").casefold()):
            return dict(table)
    return {}


def _with_hyphens(table: Mapping[str, Any]) -> Table:
    return {key.replace("_", "-"): value for key, value in table.items()}
