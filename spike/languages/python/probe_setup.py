"""Getting a probe into the project's Python, by way of PYTHONPATH.

A *probe* is a script that reports each test to spike from inside the runner. Its *orders* say what to run.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from spike.languages.python import LANGUAGE
from spike.languages.runners.base import Job
from spike.languages.runners.probe_events import PROBES, write_orders

# The variables that change what a test does under any of Python's runners.
STEERING_VARIABLES = (
    "DJANGO_SETTINGS_MODULE",
    "PYTHONPATH",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "PYTHONHASHSEED",
    "PYTHONSAFEPATH",
    "PYTHONUSERBASE",
)
# This file is copied under the name `sitecustomize.py`, which Python imports by itself as it starts.
_INSTALLED_AS = {"spike_unittest_site.py": "sitecustomize.py"}


class Prefix(NamedTuple):
    """What spike puts in front of a variable's value. The probe takes it out again, so that no test sees it."""

    text: str
    separator: str


def probe_folder(job: Job) -> Path:
    """Name the folder that holds this run's copy of the probe."""
    return job.scratch / "probe"


def install_probe(job: Job, modules: Iterable[str], prefixes: Mapping[str, Prefix], **orders: object) -> dict[str, str]:
    """Copy the probe's modules to a folder of their own, and write its orders. Returns the variables to run it with."""
    folder = probe_folder(job)
    folder.mkdir()
    sources = [PROBES / "spike_events.py", *(LANGUAGE.probes / name for name in modules)]
    for source in sources:
        (folder / _INSTALLED_AS.get(source.name, source.name)).write_bytes(source.read_bytes())

    prefixes = {"PYTHONPATH": Prefix(str(folder), os.pathsep), **prefixes}
    variables = {}
    for name, prefix in prefixes.items():
        value = job.variables.get(name)
        variables[name] = prefix.text + prefix.separator + value if value else prefix.text
    return variables | write_orders(job, added=prefixes, **orders)
