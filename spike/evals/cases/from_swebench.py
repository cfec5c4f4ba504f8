"""`spike suite import`: making a case of each SWE-bench row. All of that benchmark's projects are in Python.

A row is one task of the benchmark. Its FAIL_TO_PASS names the tests that a fix must make pass, and its PASS_TO_PASS
those that must keep passing. A case is spike's form of such a task, and a suite is a TOML file of cases.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spike.evals.cases.candidate import Candidate
from spike.evals.cases.swebench_names import NameTranslator
from spike.evals.cases.writing import SuiteFile
from spike.evals.suites.case import Table, tables_for
from spike.evals.suites.swebench_files import Row, read_rows, with_whole_characters
from spike.evals.suites.swebench_rules import may_be_shortened
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch, paths_in, why_patch_failed
from spike.languages.python import django, pytest, unittest
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.test_id import TestId, files_of
from spike.model.text import listing, one_line
from spike.system.scratch import scratch_folder

_REQUIRED_TEXTS = ("repo", "base_commit", "test_patch")
_LISTS_OF_TESTS = ("FAIL_TO_PASS", "PASS_TO_PASS")
_OWNER_AND_NAME = r"[\w.-]+/[\w.-]+"
_SHORT_COMMIT_LENGTH = 12


class _PassedOver(Exception):
    """A row can make no case. The message says why."""


@frozen
class _RowTests:
    """The tests that a row names, as they were found in its repository."""

    red: list[TestId]  # from FAIL_TO_PASS
    must_keep_passing: list[TestId]  # from PASS_TO_PASS
    not_found: list[str]  # the names in FAIL_TO_PASS that mean no test
    is_django: bool


def import_rows(
    suite_path: Path, rows_file: Path, clones: Path | None, report: Callable[[Candidate], None]
) -> list[str]:
    """Add a case for each row that can make one, and return notes on what the suite still lacks.

    `clones` holds a clone of each repository, named OWNER__NAME.
    """
    unchecked_rows = list(read_rows(rows_file))
    rows = [_checked(row, rows_file) for row in unchecked_rows]
    with SuiteFile.opened(suite_path) as suite:
        clones = (clones or suite_path.parent / "repos").resolve()
        for row in rows:
            report(_add_if_new(row, clones, suite))
        return _missing_environments(rows, suite)


def _checked(row: Row, file: Path) -> Row:
    """Refuse a row that is no task of the benchmark. In the row that is returned, the tests are real lists."""
    where = f"{row['instance_id']} in {file}"
    for key in _REQUIRED_TEXTS:
        if not (isinstance(row.get(key), str) and row[key].strip()):
            raise BadData(f"{where} has no {key}; give the benchmark's rows, not predictions or results.")
    if not (re.fullmatch(_OWNER_AND_NAME, row["repo"]) and row["base_commit"].isalnum()):
        raise BadData(f"{where} needs its repo as OWNER/NAME, and its base_commit as a commit id; correct it.")
    return row | {key: _test_names(row.get(key), f"{key} of {where}") for key in _LISTS_OF_TESTS}


def _test_names(value: Any, where: str) -> list[str]:
    """Read a row's list of tests, which some editions of the benchmark give as JSON text."""
    names = value or []
    if isinstance(names, str):
        try:
            names = with_whole_characters(json.loads(names))
        except ValueError:
            names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise BadData(f"{where} must be a list of tests, or that list as JSON text; correct it.")
    return names


def _add_if_new(row: Row, clones: Path, suite: SuiteFile) -> Candidate:
    """Add a row's case if it is new and can be made, and say what became of the row."""
    case_id = row["instance_id"]
    if suite.has(case_id):
        return Candidate(case_id, "known", "the suite has it")
    clone = clones / row["repo"].replace("/", "__")
    try:
        tests = _find_tests(row, clone)
    except _PassedOver as reason:
        return Candidate(case_id, "passed over", str(reason))
    _add_case(row, tests, clone, suite)
    remark = f"not found, and left out: {listing(tests.not_found)}" if tests.not_found else ""
    return Candidate(case_id, "added", remark, case_id)


def _find_tests(row: Row, clone: Path) -> _RowTests:
    """Look for a row's tests in its base with the test patch. The clone is only read."""
    if not clone.is_dir():
        raise _PassedOver(f"{clone} is missing; clone {row['repo']} there, or give --repos")
    repository = Repository(clone)
    base = repository.resolve(f"{row['base_commit']}^{{tree}}")
    if base is None:
        raise _PassedOver(f"{clone} has no commit {row['base_commit'][:_SHORT_COMMIT_LENGTH]}; fetch its whole history")
    test_patch = normalised_patch(row["test_patch"].encode())
    with scratch_folder() as scratch:
        store = ObjectStore(scratch / "trees.git").create(borrowing=ObjectStore(repository.path("objects").parent))
        try:
            tree = store.patched(base, test_patch)
            patched_paths = paths_in(store, test_patch)
        except GitFailed as error:
            raise _PassedOver(f"its test patch does not apply: {why_patch_failed(error)}") from None
        tests = _tests_in_tree(row, store, tree, patched_paths)
    if not tests.red:
        names = listing(tests.not_found) or "it is empty"
        raise _PassedOver(f"none of its FAIL_TO_PASS is in the test patch's files: {names}")
    return tests


def _tests_in_tree(row: Row, store: ObjectStore, tree: str, patched_paths: list[str]) -> _RowTests:
    files = store.entries(tree)

    def read_file(path: str) -> bytes | None:
        return store.read_file(tree, path) if path in files else None

    translator = NameTranslator(read_file, patched_paths, row["FAIL_TO_PASS"] + row["PASS_TO_PASS"])
    red = []
    for test in translator.selectors_of_all(row["FAIL_TO_PASS"]):
        # A parameter that the benchmark has shortened would select nothing, so `test[a` becomes plain `test`.
        red.append(test.without_case if may_be_shortened(test, row["repo"]) else test)
    return _RowTests(
        red=list(dict.fromkeys(red)),
        must_keep_passing=translator.selectors_of_all(row["PASS_TO_PASS"]),
        not_found=[name for name in row["FAIL_TO_PASS"] if not translator.selectors(name)],
        is_django=django.is_djangos_repository(files),
    )


def _add_case(row: Row, tests: _RowTests, clone: Path, suite: SuiteFile) -> None:
    problem = str(row.get("problem_statement") or "").replace("\r\n", "\n").replace("\0", "").strip()
    keys = {
        "id": row["instance_id"],
        "repo": suite.relative(clone),
        "base": row["base_commit"],
        "test": tests.red,
        "hypothesis": one_line(problem.partition("\n")[0]) or row["instance_id"],
        "allow-import-error": True,
        **_command_keys(tests),
    }
    with suite.drafting(keys) as draft:
        draft.attach("test-patch", "tests.patch").write_bytes(row["test_patch"].encode())
        draft.attach("pass-to-pass", "pass-to-pass.txt").write_text(
            "".join(f"{test}\n" for test in tests.must_keep_passing)
        )
        if row.get("patch"):
            draft.attach("solution", "solution.patch").write_bytes(normalised_patch(str(row["patch"]).encode()))
        if problem:
            draft.keys["prompt"] = problem
        suite.add(draft)


def _command_keys(tests: _RowTests) -> Table:
    """Write the keys that say how the tests run. As in the benchmark, only the row's test files are run."""
    files = files_of(tests.red + tests.must_keep_passing)
    if not tests.is_django:
        return {"runner": pytest.RUNNER.name, "suite": pytest.pytest_command(files)}
    return {
        "runner": unittest.RUNNER.name,
        "command": django.django_command(tests.red),
        "suite": django.django_command(files),
    }


def _missing_environments(rows: list[Row], suite: SuiteFile) -> list[str]:
    """Write a note for each of the rows' repositories whose cases are not told where their packages come from."""
    repo_of_case = {row["instance_id"]: row["repo"] for row in rows}
    repos = set()
    for case in suite.cases:
        if case.get("id") in repo_of_case and not tables_for(case, suite.table).give_an_environment:
            repos.add(repo_of_case[case["id"]])
    return [
        f'{repo} has no environment: give `setup` or `python`, at the top of the suite or under [repos."{repo}"].'
        for repo in sorted(repos)
    ]
