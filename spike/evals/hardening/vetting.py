"""Choosing which of a challenger's tests a case keeps: those that its solution passes, and that it lacks so far."""

from collections.abc import Mapping

from spike.checks.counter_tests.files import counter_files
from spike.checks.counter_tests.record import GIVEN, CounterTest
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.declared_tests import DeclaredTest
from spike.languages.syntax.single_tests import declared_tests, with_only
from spike.languages.syntax.trees import parse
from spike.languages.test_names import declared_name
from spike.model.task import Task

Files = dict[str, bytes]
Fingerprint = tuple[str, ...]


def passing_part(files: Files, tests: list[CounterTest], task: Task) -> Files:
    """Cut the files down to the tests that passed in a run in which they were the given counter-tests."""
    kept: dict[str, bytes | None] = {}
    for file in counter_files(files, task):
        its_tests = [test for test in tests if test.file == GIVEN + file.name]
        if its_tests and all(test.has_passed for test in its_tests):
            kept[file.name] = file.source
            continue
        passed = {declared_name(test.test) for test in its_tests if test.has_passed}
        passed -= {declared_name(test.test) for test in its_tests if not test.has_passed}
        passing = [test for test in declared_tests(file.path, file.source) if test.last_name in passed]
        kept[file.name] = with_only(file.path, file.source, passing) if passing else None
    return _with_test_files(files, kept)


def new_part(files: Files, known_files: Files, task: Task) -> Files:
    """Cut the files down to the tests that none of the known files has, under whatever name or reason."""
    known: set[Fingerprint] = set()
    for file in counter_files(known_files, task):
        known.update(_fingerprints(file.path, file.source))
    kept: dict[str, bytes | None] = {}
    for file in counter_files(files, task):
        new = {
            fingerprint: test
            for fingerprint, test in _fingerprints(file.path, file.source).items()
            if fingerprint not in known
        }
        known.update(new)
        kept[file.name] = with_only(file.path, file.source, [test for test in new.values() if test]) if new else None
    return _with_test_files(files, kept)


def count_tests(files: Files, task: Task) -> int:
    """Count the tests that the files declare. A file that spike cannot read counts as one."""
    return sum(len(declared_tests(file.path, file.source)) or 1 for file in counter_files(files, task))


def _with_test_files(files: Files, test_files: Mapping[str, bytes | None]) -> Files:
    """Replace the test files, or remove those that are None. With no test left, their helpers go too."""
    if not any(test_files.values()):
        return {}
    return {name: content for name, content in {**files, **test_files}.items() if content is not None}


def _fingerprints(path: str, source: bytes) -> dict[Fingerprint, DeclaredTest | None]:
    """Reduce each test to what it does: its body and its cases, with the helpers around it."""
    root = parse(path, source)
    tests = declared_tests(path, source)
    if root is None or not tests:
        return {(source.decode(errors="replace"),): None}
    syntax = syntax_or_default(path)
    helpers = sorted(syntax.tests.support(root))
    return {(*map(syntax.normalizer.shape, test.parts), *helpers): test for test in tests}
