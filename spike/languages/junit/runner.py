"""The runner for any command that writes JUnit XML to `{junit}`, as one file or as a folder of them.

Other runners have a *probe*, a script that reports each test from inside the run. This one has only the report.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from spike.languages.runners.base import REPORT_PLACEHOLDER, Job, Launch, Runner
from spike.model.errors import Usage
from spike.model.runs import Results, Run
from spike.model.task import Layout

_OPTION_TO_STOP_EARLY = r"""(?x)
    (?<!\S)
    (?: --bail | --?fail-?fast | --exitfirst | --maxfail
      | --stop-on-\w+               # PHPUnit
      | \S*skipAfterFailureCount    # Surefire
    ) \b
"""
_PLACEHOLDER_AND_ITS_QUOTES = r"""(["']?)\{junit\}\1"""
_NOT_SEARCHED = (".git", ".spike", "node_modules", ".venv", "evidence")
_HEAD_BYTES = 4096  # within which a report says that it is one


class JUnit(Runner):
    """Runs the user's whole command every time, with no probe, and reads the report that it leaves."""

    name = "junit"
    suffixes = ()
    layout = Layout(
        tests=[
            "test_*.py",
            "*_test.py",
            "*_test.go",
            "*_test.rb",
            "*_spec.rb",
            "*_test.exs",
            "*.bats",
            "*.test.[jt]s",
            "*.test.[jt]sx",
            "*.test.[cm][jt]s",
            "*.spec.[jt]s",
            "*.spec.[jt]sx",
            "*.spec.[cm][jt]s",
        ],
        config=["conftest.py", "pytest.ini", ".mocharc*", ".rspec", "phpunit.xml*", "junit-platform.properties"],
        sections={"package.json": ["scripts.test", "scripts.pretest", "scripts.posttest", "mocha", "jest", "ava"]},
    )
    steering = ("NODE_OPTIONS", "PYTEST_ADDOPTS", "PYTHONPATH", "JAVA_TOOL_OPTIONS", "MAVEN_ARGS", "RUBYOPT")
    selects_files = False

    def require_whole_suite(self, command: str) -> None:
        if option := re.search(_OPTION_TO_STOP_EARLY, command):
            raise Usage(f"A suite that stops at its first failure is no baseline; take {option[0]} out of the command.")

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        if REPORT_PLACEHOLDER not in (command or ""):
            raise Usage("The junit runner needs a --command that writes its report to {junit}; give one.")

    def launch(self, job: Job) -> Launch:
        return self.observe(job, ["sh", "-c", job.command or ""])

    def observe(self, job: Job, argv: list[str]) -> Launch:
        _reports_folder(job).mkdir()
        _start_marker(job).touch()
        report = str(_reports_folder(job) / "junit.xml")
        if argv[:2] == ["sh", "-c"]:
            return Launch([re.sub(_PLACEHOLDER_AND_ITS_QUOTES, lambda _: shlex.quote(report), word) for word in argv])
        return Launch([word.replace(REPORT_PLACEHOLDER, report) for word in argv])

    def read(self, job: Job, output: bytes) -> Results:
        # Imported here, so that choosing a runner loads no XML parser.
        from spike.languages.junit.identifying import with_ids
        from spike.languages.junit.report import Unreadable, read_cases

        results = Results()
        cases = []
        for content in _fresh_reports(job):
            try:
                cases += read_cases(content)
            except Unreadable as why:
                results.load_errors["the report"] = str(why)
            else:
                results.started = True
        for test, case in with_ids(job, cases):
            results.add(test, case.outcome, case.message)
            if case.retried:
                results.add_retried(test)
        return results

    def why_not_started(self, run: Run) -> str:
        why = next(iter(run.results.load_errors.values()), "it wrote none, or only copied an old one")
        return f"The command left no usable report in a clean copy ({why}); make it write JUnit XML to {{junit}}."


def _reports_folder(job: Job) -> Path:
    return job.scratch / "reports"


def _start_marker(job: Job) -> Path:
    """Name the file whose time is that of the run's start, by the file system's own clock."""
    return job.scratch / "began"


def _fresh_reports(job: Job) -> list[bytes]:
    """Read the reports that this run wrote. One that lay in the tree before, and was moved or copied, is left out."""
    began = _start_marker(job).stat().st_mtime_ns
    in_tree = {path: path.stat() for path in _xml_files(job.root)}
    written_in_tree = [path for path, status in in_tree.items() if status.st_mtime_ns >= began]
    reports = list(_xml_files(_reports_folder(job)))
    if not reports and job.mode == "step":  # a run of `spike verify`
        # It is somebody else's command, which writes its reports where it always does.
        contents = (path.read_bytes() for path in written_in_tree)
        return [content for content in contents if b"<testsuite" in content[:_HEAD_BYTES]]

    fresh = []
    for report in reports:
        if report.stat().st_mtime_ns < began:
            continue
        content = report.read_bytes()
        same_size = [path for path, status in in_tree.items() if status.st_size == len(content)]
        originals = [path for path in same_size if path.read_bytes() == content]
        if not originals or any(path in written_in_tree for path in originals):
            fresh.append(content)
    return fresh


def _xml_files(root: Path) -> Iterator[Path]:
    """Yield the readable XML files below a folder, in a fixed order."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if name not in _NOT_SEARCHED)
        for name in sorted(names):
            path = Path(folder, name)
            if name.endswith(".xml") and path.is_file() and os.access(path, os.R_OK):
                yield path


RUNNER = JUnit()
