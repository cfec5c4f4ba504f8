"""The runner for pytest, which also runs unittest's classes.

Its *probe*, `probes/spike_probe.py`, reports each test to spike. A *selector*, such as `FILE::NAME`, names tests that
the change must make pass. The values of `job.mode` are listed at `Mode` in runners/base.py; a "step" is a run of `spike
verify`.
"""

import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from spike.languages.python.probe_setup import STEERING_VARIABLES, Prefix, install_probe, probe_folder
from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import read_events
from spike.languages.runners.run_setup import with_command
from spike.model.errors import CannotRun
from spike.model.runs import RED, Results, Run
from spike.model.task import Layout, Task
from spike.model.test_id import TestId
from spike.model.text import last_lines

_PROBE_MODULES = ("spike_must_fail.py", "spike_probe.py", "spike_recorder.py", "spike_canaries.py")
_EXIT_NO_TESTS = 5


class Pytest(Runner):
    """Runs `python -m pytest`, with a probe that is a plugin."""

    name = "pytest"
    failure_heading = r"_+ (?!_ ).+ _+$"  # ___ test_a ___, but not the _ _ _ between two frames
    assertion_line = r"[>E] "
    suffixes = (".py",)
    layout = Layout(
        tests=["test_*.py", "*_test.py", "tests.py", "__snapshots__/"],
        config=["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"],
        sections={"pyproject.toml": ["tool.pytest"], "tox.ini": ["pytest"], "setup.cfg": ["tool:pytest"]},
    )
    steering = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", *STEERING_VARIABLES)
    project_files = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
    canaries = ("assert", "raises", "approx")
    fallback = "unittest"
    adds_canaries_to_any_command = True
    selects_ids = True

    def not_collected(self, paths: list[str], read: Callable[[str], bytes | None]) -> set[str]:
        from spike.languages.python.pytest_config import not_collected  # which `spike verify` does not need

        return not_collected(paths, read)

    def launch(self, job: Job) -> Launch:
        arguments = ["-p", "spike_probe", *map(job.relative, _targets(job))]
        if not job.in_room and job.mode != "step":  # the user's own cache is not for spike's runs to change
            arguments += ["-o", f"cache_dir={job.scratch / 'cache'}"]
        argv = with_command(job, [job.program, "-m", "pytest"], arguments)
        return Launch(argv, _install_plugin(job, report_option=None))

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A command that sets its own PYTHONPATH loses the probe. It still writes this report, which needs no import.
        return Launch(argv, _install_plugin(job, report_option=f"--junitxml={_report_path(job)}"))

    def read(self, job: Job, output: bytes) -> Results:
        results = read_events(job)
        if not results.started and _report_path(job).is_file():
            return _read_report(job)
        return results

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        found_no_test = run.exit in (0, _EXIT_NO_TESTS) or b"ERROR: not found" in run.output
        ran_a_test = any(outcome in ("passed", *RED) for outcome in run.results.tests.values())
        if not (found_no_test or ran_a_test or run.timed_out):
            message = "pytest itself failed in a clean copy; fix what it says above and retry."
            raise CannotRun(message, last_lines(run.output), run.output)


def pytest_command(files: Iterable[str]) -> str:
    """Build the shell command that runs the tests in these files."""
    return shlex.join(["python", "-m", "pytest", *files])


def _targets(job: Job) -> list[str]:
    """List the files or selectors to give pytest."""
    if job.mode in ("suite", "files"):
        return job.test_files
    if job.mode != "step" and len(job.task.selectors) > 1:
        # pytest runs nothing if one of several names is in a file that does not load, so the probe selects.
        return job.test_files
    return list(job.task.selectors)


def _install_plugin(job: Job, report_option: str | None) -> dict[str, str]:
    """Offer the probe as an entry point, so that nothing breaks where it cannot be imported. Returns the variables."""
    prefixes = {"PYTEST_ADDOPTS": Prefix(shlex.quote(report_option), " ")} if report_option else {}
    variables = install_probe(job, _PROBE_MODULES, prefixes, fallback=report_option)
    metadata = probe_folder(job) / "spike_probe-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: spike-probe\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pytest11]\nspike_probe = spike_probe\n")
    return variables


def _report_path(job: Job) -> Path:
    return job.scratch / "junit.xml"


def _read_report(job: Job) -> Results:
    """Read pytest's own JUnit report, for when a command kept the probe from loading."""
    from spike.languages.junit.report import Unreadable, read_cases

    try:
        cases = read_cases(_report_path(job).read_bytes())
    except Unreadable:
        return Results()
    results = Results(started=True)
    for case in cases:
        if case.class_name:  # otherwise it is a file that did not import, or an interrupted run
            results.add(_test_id(job, case.class_name, case.name), case.outcome, case.message)
    return results


def _test_id(job: Job, class_name: str, name: str) -> TestId:
    """Turn a report's `tests.test_a.TestB` back into a file and its classes.

    The dotted path starts at pytest's rootdir, which may be any folder above the test, so each is tried.
    """
    parts = class_name.split(".")
    folders = job.task.test_file.split("/")[:-1]
    for depth in range(len(folders) + 1):
        for end_of_path in range(len(parts), 0, -1):
            file = "/".join(folders[:depth] + parts[:end_of_path]) + ".py"
            if (job.root / file).is_file():
                return TestId.of(file, *parts[end_of_path:], name)
    return TestId.of(class_name, name)


RUNNER = Pytest()
