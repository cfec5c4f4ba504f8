"""pytest's own JUnit report, read when a command kept the probe from loading."""

from pathlib import Path

from spike.model.runs import Results
from spike.runners.base import Job
from spike.runners.junit_report import Unreadable, read_cases


def read_report(job: Job, report: Path) -> Results:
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
