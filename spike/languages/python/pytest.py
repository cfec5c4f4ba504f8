"""pytest, which also runs unittest classes."""

import shlex
from pathlib import Path

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import python_probe, read_events
from spike.languages.runners.run_setup import with_command
from spike.model.errors import CannotRun
from spike.model.runs import RED, Results, Run
from spike.model.task import Layout, Task
from spike.model.text import last_lines

_NO_TESTS = 5  # an exit code


class Pytest(Runner):
    name = "pytest"
    ecosystem = "python"
    suffixes = (".py",)
    layout = Layout(
        tests=["test_*.py", "*_test.py", "tests.py", "__snapshots__/"],
        config=["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"],
        sections={"pyproject.toml": ["tool.pytest"], "tox.ini": ["pytest"], "setup.cfg": ["tool:pytest"]},
    )
    steering = (
        *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "DJANGO_SETTINGS_MODULE"),
        *("PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONHASHSEED", "PYTHONSAFEPATH", "PYTHONUSERBASE"),
    )
    project_files = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
    canaries = ("assert", "raises", "approx")
    adds_canaries_to_any_command = selects_ids = True
    fallback = "unittest"

    def launch(self, job: Job) -> Launch:
        # pytest runs nothing if one of several names is in a file that does not load, so the probe selects.
        filters = len(job.task.selectors) > 1 and job.mode in ("pinned", "canary")
        pinned = job.task.test_files if filters else job.task.selectors
        targets = {"suite": [], "files": job.tests.files}.get(job.mode, pinned)
        arguments = ["-p", "spike_probe", *map(job.relative, targets)]
        if not job.in_room and job.mode != "step":
            arguments += ["-o", f"cache_dir={job.scratch / 'cache'}"]
        return Launch(with_command(job, [job.program, "-m", "pytest"], arguments), _probe_variables(job, fallback=None))

    def observe(self, job: Job, argv: list[str]) -> Launch:
        # A command that sets its own PYTHONPATH loses the probe. It still writes this report, which needs no import.
        return Launch(argv, _probe_variables(job, fallback=f"--junitxml={job.scratch / 'junit.xml'}"))

    def read(self, job: Job, output: bytes) -> Results:
        results = read_events(job)
        if results.started or not (job.scratch / "junit.xml").is_file():
            return results
        return _read_report(job, job.scratch / "junit.xml")

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        found_none = run.exit in (0, _NO_TESTS) or run.timed_out or b"ERROR: not found" in run.output
        if not (found_none or {"passed", *RED} & {*run.results.tests.values()}):
            message = "pytest itself failed in a clean copy; fix what it says above and retry."
            raise CannotRun(message, last_lines(run.output), run.output)


def _probe_variables(job: Job, fallback: str | None) -> dict[str, str]:
    """The probe is found as an entry point, so where it cannot be imported nothing breaks."""
    added = {"PYTEST_ADDOPTS": (shlex.quote(fallback), " ")} if fallback else {}
    variables = python_probe(job, ("spike_probe.py", "spike_canaries.py"), added, fallback=fallback)
    (metadata := job.scratch / "probe/spike_probe-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: spike-probe\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pytest11]\nspike_probe = spike_probe\n")
    return variables


def _read_report(job: Job, report: Path) -> Results:
    """pytest's own JUnit report, for when a command kept the probe from loading."""
    from spike.languages.junit.report import Unreadable, read_cases

    try:
        cases = read_cases(report.read_bytes())
    except Unreadable:
        return Results()
    results = Results(started=True)
    for case in cases:
        if case.class_name:  # or it is a file that did not import, or an interrupted run
            results.add(_test_id(job, case.class_name, case.name), case.outcome, case.message)
    return results


def _test_id(job: Job, class_name: str, name: str) -> str:
    """The report dots the path from pytest's rootdir, which may be any folder above the test."""
    parts = class_name.split(".")
    folders = job.task.test_file.split("/")[:-1]
    for depth in range(len(folders) + 1):
        for end in range(len(parts), 0, -1):
            path = "/".join([*folders[:depth], *parts[:end]]) + ".py"
            if (job.root / path).is_file():
                return "::".join([path, *parts[end:], name])
    return f"{class_name}::{name}"


RUNNER = Pytest()
