"""The runner for unittest, which serves a Python that has no pytest.

Its *probe*, `probes/spike_unittest.py`, reports each test to spike. The attributes are described in `Runner`.
"""

import re
from pathlib import Path

from spike.languages.python.django import command_without_labels, django_labels
from spike.languages.python.probe_setup import STEERING_VARIABLES, install_probe
from spike.languages.runners.base import Job, Launch, Runner
from spike.languages.runners.probe_events import read_events
from spike.languages.runners.run_setup import text_of
from spike.languages.test_names import is_doctest
from spike.model.runs import Results
from spike.model.task import Layout

_PROBE_MODULES = ("spike_must_fail.py", "spike_unittest.py", "spike_unittest_main.py", "spike_unittest_site.py")
_IMPORTS_PYTEST = r"(?m)^(?:import|from) pytest\b"
_BARE_TEST_FUNCTION = r"(?m)^(?:async )?def test_"  # which only pytest runs
_TEST_CASE_CLASS = r"(?m)^class \w+\([^)]*(?:Test|Case)"  # class Parsing(unittest.TestCase):


class Unittest(Runner):
    """Runs `python -m unittest`, or a command that is built on it, with a probe that Python loads as it starts."""

    name = "unittest"
    failure_heading = r"(?:FAIL|ERROR): "
    suffixes = (".py",)
    layout = Layout(tests=["test_*.py", "*_test.py", "tests.py"])
    steering = STEERING_VARIABLES
    project_files = ("pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
    canaries = ("assert", "assertEqual", "assertTrue", "assertRaises")
    selects_ids = True

    def claims(self, root: Path, test_file: str) -> bool:
        if not test_file.endswith(self.suffixes):
            return False
        source = text_of(root / test_file)
        if re.search(_IMPORTS_PYTEST, source) or re.search(_BARE_TEST_FUNCTION, source):
            return False
        return re.search(_TEST_CASE_CLASS, source) is not None

    def is_named_in(self, command: str) -> bool:
        return "unittest" in command or "manage.py test" in command

    def can_select_files(self, command: str | None) -> bool:
        return not command or command_without_labels(command) is not None

    def launch(self, job: Job) -> Launch:
        if not job.command:
            files = [job.relative(file) for file in job.test_files]
            return self.observe(job, [job.program, "-m", "spike_unittest_main", *files])
        runtests = command_without_labels(job.command) if job.tests.files else None
        if runtests:
            return self.observe(job, ["sh", "-c", f"{runtests} {django_labels(job.tests.only or job.tests.files)}"])
        # Another program's way to select tests is unknown, so it runs what it runs, and the rest is ignored.
        return self.observe(job, ["sh", "-c", job.command])

    def observe(self, job: Job, argv: list[str]) -> Launch:
        pins_doctests = any(map(is_doctest, job.task.selectors))
        return Launch(
            argv, install_probe(job, _PROBE_MODULES, {}, test_file=job.task.test_file, pins_doctests=pins_doctests)
        )

    def read(self, job: Job, output: bytes) -> Results:
        return read_events(job)


RUNNER = Unittest()
