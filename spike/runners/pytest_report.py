"""pytest's own JUnit report, read when a command kept the probe from loading."""

from pathlib import Path
from xml.etree import ElementTree

from spike.core.runs import Outcome, Results
from spike.runners.base import Job

_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}


def read_report(job: Job, report: Path) -> Results:
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except ElementTree.ParseError:
        return Results()
    results = Results(started=True)
    for case in cases:
        test = _test_id(job, case.get("classname", ""), case.get("name", ""))
        problems = [child for child in case if child.tag in _OUTCOMES]
        if not case.get("classname"):
            continue  # a file that did not import, or an interrupted run
        results.add(test, "passed")
        for problem in problems:
            results.add(test, _OUTCOMES[problem.tag], problem.get("message", "").partition("\n")[0])
    return results


def _test_id(job: Job, class_name: str, name: str) -> str:
    """The report dots the path from pytest's rootdir, which may be any folder above the test."""
    parts = class_name.split(".")
    folders = job.pin.test_file.split("/")[:-1]
    for depth in range(len(folders) + 1):
        for end in range(len(parts), 0, -1):
            path = "/".join([*folders[:depth], *parts[:end]]) + ".py"
            if (job.root / path).is_file():
                return "::".join([path, *parts[end:], name])
    return f"{class_name}::{name}"
