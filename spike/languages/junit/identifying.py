"""Giving ids to the tests in a JUnit report, which seldom says what file they are in.

The *pinned* tests are those that the change must make pass. A *selector*, such as `FILE::NAME`, is how the user named
them. A test's *owner* is its class, or else the suites around it.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from spike.languages import language_of
from spike.languages.junit.report import ReportedTest
from spike.languages.runners.base import Job
from spike.languages.runners.naming import AS_WRITTEN, Naming, identify
from spike.model.task import Task
from spike.model.test_id import TestId

_NO_CLASS = ("", "test")  # Node calls every class "test"
_WITHIN_AN_OWNER = r"::|\."  # shop.PriceTest, Shop::PriceTest
_METHOD_WITH_PARAMETERS = r"(\w+)([(\[].*)"  # Surefire's many(String)[1]


def with_ids(job: Job, cases: list[ReportedTest]) -> Iterator[tuple[TestId, ReportedTest]]:
    """Yield the tests that the job asked for, each with its id."""
    if job.mode == "files":
        yield from _in_the_jobs_files(job, cases)
        return
    tasks = job.task.singly()
    mentioned_files = {file for file in job.task.test_files if any(_is_in(case, file) for case in cases)}
    for case in cases:
        pinned = _pinned_id(case, tasks, mentioned_files)
        if pinned is not None:
            yield pinned, case
        elif job.mode != "pinned":
            yield TestId.of(_owner(case) or case.file or "junit", case.name), case


def _in_the_jobs_files(job: Job, cases: list[ReportedTest]) -> Iterator[tuple[TestId, ReportedTest]]:
    for case in cases:
        for file in job.tests.files:
            if _is_in(case, file):
                yield TestId.of(file, _owner(case), case.name), case


def _pinned_id(case: ReportedTest, tasks: list[Task], mentioned_files: set[str]) -> TestId | None:
    """Find the id under which a test is pinned, if it is. Each of `tasks` has one selector."""
    for task in tasks:
        test = _id_in_pinned_file(case, task)
        if not task.selects(test):
            continue
        if task.test_file in mentioned_files or not task.test_name:
            if _is_in(case, task.test_file):
                return test
        elif not case.file:  # nothing in the report points at the pinned file, so the test's name alone selects it
            return test
    return None


def _id_in_pinned_file(case: ReportedTest, task: Task) -> TestId:
    """Make the id that a test would have in the task's file, trying each way in which the selector may name it."""
    file = task.test_file
    language = language_of(file)
    naming = Naming(space=language.reported_space) if language else AS_WRITTEN
    groups = [name for name in re.split(_WITHIN_AN_OWNER, _owner(case)) if name]
    names = groups + case.name.split(" > ")

    test = identify(task, file, names, naming)
    if not task.selects(test) and case.name.startswith(task.test_name + "["):
        test = TestId.of(file, f"{case.name}[{_owner(case)}]")
    method = re.fullmatch(_METHOD_WITH_PARAMETERS, case.name)
    if method and not task.selects(test):
        name, parameters = method.groups()
        test = TestId(f"{identify(task, file, [*names[:-1], name], naming)}[{parameters}]")
    return test


def _owner(case: ReportedTest) -> str:
    """Name a test's class, or else the suites around it."""
    if case.class_name not in _NO_CLASS:
        return case.class_name
    return TestId.of(*case.suites) if case.suites else ""


def _is_in(case: ReportedTest, path: str) -> bool:
    """Tell whether the report puts a test in this file: by a path, or by a class or suite that is named after it."""
    if case.file:
        # The report's path may start from a folder above or below the root.
        reported = "/" + case.file.removeprefix("./")
        return reported.endswith(f"/{path}") or f"/{path}".endswith(reported)
    stem_as_a_word = rf"(?<!\w){re.escape(PurePosixPath(path).stem)}(?!\w)"
    return any(re.search(stem_as_a_word, name) for name in (case.class_name, *case.suites))
