"""unittest, for a Python that has no pytest."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import python_probe, read_events
from spike.languages.runners.run_setup import text_of
from spike.model.runs import Results
from spike.model.task import Layout

_PROBE_MODULES = ("spike_unittest.py", "spike_unittest_main.py", "spike_unittest_site.py")
# As far as its labels. Django itself is tested with it.
_DJANGOS_RUNNER = r"[^;&|]* tests/runtests\.py(?: --?[\w-]+(?:=\S+| \d+)?)*(?=(?: [\w.]+)*$)"


def django_labels(selectors: Iterable[str]) -> str:
    paths = (re.sub(r"^tests/|(?:/__init__)?\.py\b", "", selector) for selector in selectors)
    return shlex.join(path.replace("/", ".").replace("::", ".") for path in paths)


class Unittest(Runner):
    name = "unittest"
    ecosystem = "python"
    suffixes = (".py",)
    layout = Layout(tests=["test_*.py", "*_test.py", "tests.py"])
    steering = (
        *("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONHASHSEED"),
        *("PYTHONSAFEPATH", "PYTHONUSERBASE"),
    )
    project_files = ("pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
    canaries = ("assert", "assertEqual", "assertTrue", "assertRaises")
    selects_ids = True

    def claims(self, root: Path, test_file: str) -> bool:
        source = text_of(root / test_file) if test_file.endswith(".py") else ""
        needs_pytest = re.search(r"^(?:(?:import|from) pytest\b|(?:async )?def test_)", source, re.MULTILINE)
        return not needs_pytest and re.search(r"^class \w+\([^)]*(?:Test|Case)", source, re.MULTILINE) is not None

    def is_named_in(self, command: str) -> bool:
        return "unittest" in command or "manage.py test" in command

    def can_select_files(self, command: str | None) -> bool:
        return not command or re.match(_DJANGOS_RUNNER, command) is not None

    def launch(self, job: Job) -> Launch:
        if job.command and job.tests.files and (django := re.match(_DJANGOS_RUNNER, job.command)):
            return self.observe(job, ["sh", "-c", f"{django[0]} {django_labels(job.tests.only or job.tests.files)}"])
        if job.command:
            # Another program's way to select tests is unknown, so it runs what it runs, and the rest is ignored.
            return self.observe(job, ["sh", "-c", job.command])
        files = {"suite": [], "files": job.tests.files}.get(job.mode, job.task.test_files)
        return self.observe(job, [job.program, "-m", "spike_unittest_main", *map(job.relative, files)])

    def observe(self, job: Job, argv: list[str]) -> Launch:
        return Launch(argv, python_probe(job, _PROBE_MODULES, {}, test_file=job.task.test_file))

    def read(self, job: Job, output: bytes) -> Results:
        return read_events(job)


RUNNER = Unittest()
