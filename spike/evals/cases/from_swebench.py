"""`spike suite import`: a case for each SWE-bench row."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from spike.evals.cases.writing import Candidate, SuiteFile, Table
from spike.evals.suites.suite import tables_for
from spike.evals.suites.swebench_files import Row, read_rows, whole_characters
from spike.evals.suites.swebench_rules import may_be_shortened
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch, paths_in, why_patch_failed
from spike.languages.python.unittest import django_labels
from spike.model.errors import BadData
from spike.model.test_id import files_of
from spike.model.text import listing, one_line
from spike.system.files import scratch_folder

_TEXTS = ("repo", "base_commit", "test_patch")
_DJANGO = 'PYTHONPATH="$PWD:$PYTHONPATH" python tests/runtests.py --settings=test_sqlite --parallel 1'
_UNITTEST = r"(\w+) \(([\w.]+)\)"


class _PassedOver(Exception):
    """Why a row is passed over."""


def import_rows(path: Path, rows_file: Path, clones: Path | None, report: Callable[[Candidate], None]) -> list[str]:
    """Returns what the suite still lacks."""
    rows = [*read_rows(rows_file)]
    for row in rows:
        _require_whole(row, rows_file)
    with SuiteFile.opened(path) as suite:
        return _add_rows(rows, (clones or path.parent / "repos").resolve(), suite, report)


def _add_rows(rows: list[Row], clones: Path, suite: SuiteFile, report: Callable[[Candidate], None]) -> list[str]:
    for row in rows:
        name, clone = row["instance_id"], clones / row["repo"].replace("/", "__")
        try:
            if suite.has(name):
                report(Candidate(name, "known", "the suite has it"))
            elif not clone.is_dir():
                raise _PassedOver(f"{clone} is missing; clone {row['repo']} there, or give --repos")
            else:
                report(Candidate(name, "added", _add(row, clone, suite), name))
        except _PassedOver as reason:
            report(Candidate(name, "passed over", str(reason)))
    repos = {row["instance_id"]: row["repo"] for row in rows}
    tables = ((case["id"], tables_for(case, suite.table)) for case in suite.cases if case.get("id") in repos)
    bare = {repos[name] for name, own in tables if not any({"setup", "python"} & table.keys() for table in own)}
    advice = "has no environment: give `setup` or `python`, at the top of the suite or under"
    return [f'{repo} {advice} [repos."{repo}"].' for repo in sorted(bare)]


def _require_whole(row: Row, file: Path) -> None:
    where = f"{row['instance_id']} in {file}"
    for key in _TEXTS:
        if not (isinstance(row.get(key), str) and row[key].strip()):
            raise BadData(f"{where} has no {key}; give the benchmark's rows, not predictions or results.")
    if not (re.fullmatch(r"[\w.-]+/[\w.-]+", row["repo"]) and row["base_commit"].isalnum()):
        raise BadData(f"{where} needs its repo as OWNER/NAME, and its base_commit as a commit id; correct it.")
    for key in ("FAIL_TO_PASS", "PASS_TO_PASS"):
        try:
            row[key] = (
                whole_characters(json.loads(row[key] or "[]")) if isinstance(row.get(key), str) else row.get(key) or []
            )
        except ValueError:
            row[key] = None
        if not (isinstance(row[key], list) and all(isinstance(test, str) for test in row[key])):
            raise BadData(f"{key} of {where} must be a list of tests, or that list as JSON text; correct it.")


def _add(row: Row, clone: Path, suite: SuiteFile) -> str:
    """Returns what is worth saying about it."""
    test_patch, repository = row["test_patch"].encode(), Repository(clone)
    tree = repository.resolve(f"{row['base_commit']}^{{tree}}")
    if tree is None:
        raise _PassedOver(f"{clone} has no commit {row['base_commit'][:12]}; fetch its whole history")
    with scratch_folder() as scratch:
        store = ObjectStore(scratch / "trees.git").create(borrowing=ObjectStore(repository.path("objects").parent))
        try:
            tree, patched = (
                store.patched(tree, normalised_patch(test_patch)),
                paths_in(store, normalised_patch(test_patch)),
            )
        except GitFailed as error:
            raise _PassedOver(f"its test patch does not apply: {why_patch_failed(error)}") from None
        files, ids = store.entries(tree), row["FAIL_TO_PASS"] + row["PASS_TO_PASS"]
        translator = IdTranslator(lambda path: store.read_file(tree, path) if path in files else None, patched, ids)
        found = {test: translator.selectors(test) for test in ids}
    red = (
        s.partition("[")[0] if may_be_shortened(s, row["repo"]) else s for t in row["FAIL_TO_PASS"] for s in found[t]
    )
    tests, guarded = [*dict.fromkeys(red)], [selector for test in row["PASS_TO_PASS"] for selector in found[test]]
    unknown = [test for test in row["FAIL_TO_PASS"] if not found[test]]
    if not tests:
        raise _PassedOver(f"none of its FAIL_TO_PASS is in the test patch's files: {listing(unknown) or 'it is empty'}")
    task = str(row.get("problem_statement") or "").replace("\r\n", "\n").replace("\0", "").strip()
    keys = {"id": row["instance_id"], "repo": suite.relative(clone), "base": row["base_commit"], "test": tests}
    keys |= {"hypothesis": one_line(task.partition("\n")[0]) or row["instance_id"], "allow-import-error": True}
    keys |= _commands(tests, files_of(tests + guarded), "tests/runtests.py" in files and "django/__init__.py" in files)
    with suite.drafting(keys) as case:
        case.path("test-patch", "tests.patch").write_bytes(test_patch)
        case.path("pass-to-pass", "pass-to-pass.txt").write_text("".join(f"{t}\n" for t in guarded))
        if row.get("patch"):
            case.path("solution", "solution.patch").write_bytes(normalised_patch(str(row["patch"]).encode()))
        keys |= {"prompt": task} if task else {}
        suite.add(case)
    return f"not found, and left out: {listing(unknown)}" if unknown else ""


def _commands(tests: list[str], files: list[str], is_django: bool) -> Table:
    """As in the benchmark, the suite is the files that the row names."""
    if not is_django:
        return {"runner": "pytest", "suite": shlex.join(["python", "-m", "pytest", *files])}
    command, suite = (f"{_DJANGO} {django_labels(each)}" for each in (tests, files))
    return {"runner": "unittest", "command": command, "suite": suite}


class IdTranslator:
    """`read` gives a file as it is with the test patch, or None. `patched`: the files of that patch."""

    def __init__(self, read: Callable[[str], bytes | None], patched: list[str], ids: list[str]) -> None:
        self._read = cache(read)
        self._tests_in = cache(lambda path: [*_tests_in(self._read(path) or b"")])
        named = (selector.partition("::")[0] for test in ids for selector in self._from_full_id(test))
        self._files = [*dict.fromkeys([*(path for path in patched if path.endswith(".py")), *named])]

    def selectors(self, test: str) -> list[str]:
        """sympy prints a bare name, and Django the first line of a docstring where there is one."""
        return self._from_full_id(test) or [
            f"{path}::{name}"
            for path in self._files
            for name, docstring in self._tests_in(path)
            if test.strip() in (name, docstring)
        ]

    def _from_full_id(self, test: str) -> list[str]:
        if "::" in test and self._read(test.partition("::")[0]) is not None:
            return [test]
        if not (match := re.fullmatch(_UNITTEST, test.strip())):
            return []
        *module, case = match[2].removesuffix(f".{match[1]}").split(".")
        paths = (f"{top}{'/'.join(module)}{end}" for top in ("tests/", "") for end in (".py", "/__init__.py"))
        return [f"{path}::{case}::{match[1]}" for path in paths if self._read(path) is not None][:1]


def _tests_in(source: bytes) -> Iterator[tuple[str, str]]:
    """Each by the name that a selector gives it, with its docstring's first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}

    def own(node: ast.Module | ast.ClassDef) -> dict[str, str]:
        tests = (each for each in node.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
        return {test.name: (ast.get_docstring(test) or "").partition("\n")[0].strip() for test in tests}

    def inherited(node: ast.ClassDef) -> dict[str, str]:
        bases = (classes.get(ast.unparse(base)) for base in reversed(node.bases))
        found = (inherited(base) for base in bases if base and base.lineno < node.lineno)
        return {name: docstring for tests in found for name, docstring in tests.items()} | own(node)

    yield from own(module).items()
    for name, node in classes.items():
        if node.bases or name.startswith("Test"):  # not a mixin
            yield from ((f"{name}::{test}", text) for test, text in inherited(node).items() if test.startswith("test"))
