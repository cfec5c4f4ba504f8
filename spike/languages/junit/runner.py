"""Any command that writes JUnit XML to `{junit}`, as one file or a folder of them."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import identify
from spike.model.errors import Usage
from spike.model.runs import Results, Run
from spike.model.task import Layout

if TYPE_CHECKING:
    from spike.languages.junit.report import Case

PLACEHOLDER = "{junit}"
_STOPS_EARLY = r"(?<!\S)(?:--bail|--?fail-?fast|--exitfirst|--maxfail|--stop-on-\w+|\S*skipAfterFailureCount)\b"
_NOT_SEARCHED = (".git", ".spike", "node_modules", ".venv", "evidence")


class JUnit(Runner):
    name = "junit"
    ecosystem = "plain"
    suffixes = ()
    layout = Layout(
        tests=["test_*.py", "*_test.py", "*_test.go", "*_test.rb", "*_spec.rb", "*_test.exs", "*.bats"]
        + [f"*.{word}.{suffix}" for word in ("test", "spec") for suffix in ("[jt]s", "[jt]sx", "[cm][jt]s")],
        config=["conftest.py", "pytest.ini", ".mocharc*", ".rspec", "phpunit.xml*", "junit-platform.properties"],
        sections={"package.json": ["scripts.test", "scripts.pretest", "scripts.posttest", "mocha", "jest", "ava"]},
    )
    steering = ("NODE_OPTIONS", "PYTEST_ADDOPTS", "PYTHONPATH", "JAVA_TOOL_OPTIONS", "MAVEN_ARGS", "RUBYOPT")
    project_files = ()
    canaries = ()
    selects_files = False

    def require_whole_suite(self, command: str) -> None:
        if option := re.search(_STOPS_EARLY, command):
            raise Usage(f"A suite that stops at its first failure is no baseline; take {option[0]} out of the command.")

    def why_not_started(self, run: Run) -> str:
        why = next(iter(run.results.load_errors.values()), "it wrote none, or only copied an old one")
        return f"The command left no usable report in a clean copy ({why}); make it write JUnit XML to {{junit}}."

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        if PLACEHOLDER not in (command or ""):
            raise Usage("The junit runner needs a --command that writes its report to {junit}; give one.")

    def launch(self, job: Job) -> Launch:
        return self.observe(job, ["sh", "-c", job.command or ""])

    def observe(self, job: Job, argv: list[str]) -> Launch:
        (job.scratch / "reports").mkdir()
        (job.scratch / "began").touch()
        report = str(job.scratch / "reports/junit.xml")
        if argv[:2] != ["sh", "-c"]:
            return Launch([word.replace(PLACEHOLDER, report) for word in argv])
        quoted = r"""(["']?)\{junit\}\1"""
        return Launch([re.sub(quoted, lambda _: shlex.quote(report), word) for word in argv])

    def read(self, job: Job, output: bytes) -> Results:
        from spike.languages.junit.report import Unreadable, read_cases

        results, cases = Results(), []
        for content in _fresh_reports(job):
            try:
                cases += read_cases(content)
                results.started = True
            except Unreadable as why:
                results.load_errors["the report"] = str(why)
        for test, case in _identified(job, cases):
            results.add(test, case.outcome, case.message)
            if case.retried:
                results.add_retried(test)
        return results


def _fresh_reports(job: Job) -> list[bytes]:
    """Not one that was lying in the tree before the run, and was only moved or copied."""
    began = (job.scratch / "began").stat().st_mtime_ns
    in_tree = {path: path.stat() for path in _xml_files(job.root)}
    written = [path for path, status in in_tree.items() if status.st_mtime_ns >= began]
    reports = list(_xml_files(job.scratch / "reports"))
    if not reports and job.mode == "step":
        # Somebody else's command, which writes its reports where it always does.
        return [content for content in map(Path.read_bytes, written) if b"<testsuite" in content[:4096]]
    fresh = []
    for content in (path.read_bytes() for path in reports if path.stat().st_mtime_ns >= began):
        twins = [path for path, s in in_tree.items() if s.st_size == len(content) and path.read_bytes() == content]
        if not twins or any(path in written for path in twins):
            fresh.append(content)
    return fresh


def _xml_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _NOT_SEARCHED)
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".xml"))
        yield from (path for path in paths if path.is_file() and os.access(path, os.R_OK))


def _identified(job: Job, cases: list["Case"]) -> Iterator[tuple[str, "Case"]]:
    """Reports seldom name a file. Where none points at the pinned one, the test's name alone selects it."""
    tasks = job.task.singly()
    placed = {file for file in job.task.test_files if any(_is_in(case, file) for case in cases)}
    for case in cases:
        is_named = case.class_name not in ("", "test")  # Node calls every class "test"
        owner = case.class_name if is_named else "::".join(case.suites)
        if job.mode == "files":
            yield from ((f"{file}::{owner}::{case.name}", case) for file in job.tests.files if _is_in(case, file))
            continue
        names = [*filter(None, re.split(r"::|\.", owner)), *case.name.split(" > ")]
        for task in tasks:
            file, test = task.test_file, identify(task, task.test_file, names)
            if not task.selects(test) and case.name.startswith(task.test_name + "["):
                test = f"{file}::{case.name}[{owner}]"
            if not task.selects(test) and (call := re.fullmatch(r"(\w+)([(\[].*)", case.name)):
                # A method with its parameters and its case, as in Surefire's many(String)[1].
                test = f"{identify(task, file, [*names[:-1], call[1]])}[{call[2]}]"
            if task.selects(test) and (_is_in(case, file) if file in placed or not task.test_name else not case.file):
                yield test, case
                break
        else:
            if job.mode != "pinned":
                yield f"{owner or case.file or 'junit'}::{case.name}", case


def _is_in(case: "Case", path: str) -> bool:
    file = PurePosixPath(path)
    if case.file:
        named = "/" + case.file.removeprefix("./")
        return named.endswith(f"/{path}") or f"/{path}".endswith(named)
    stem = rf"(?<!\w){re.escape(file.stem)}(?!\w)"
    return any(re.search(stem, name) for name in (case.class_name, *case.suites))


RUNNER = JUnit()
