"""Finding the tests that a SWE-bench row names. Each project's tests are named as its own runner prints them."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from spike.languages.python.docstrings import docstrings_of_tests
from spike.model.test_id import TestId, files_of

# As in `test_own (app.tests.One)`, or from Python 3.11 on `test_own (app.tests.One.test_own)`.
_UNITTEST_NAME = r"(?P<method>\w+) \((?P<dotted_class>[\w.]+)\)"


class NameTranslator:
    """Translates the names in a row's FAIL_TO_PASS and PASS_TO_PASS into selectors like `tests/a.py::test_b`.

    `read_file` gives a file as it is with the test patch, or None. A name that tells no file is looked for in the
    files of the test patch, and in those that the row's other names tell.
    """

    def __init__(self, read_file: Callable[[str], bytes | None], patched_paths: list[str], names: list[str]) -> None:
        self._read_file = cache(read_file)
        self._docstrings_in = cache(lambda path: docstrings_of_tests(path, self._read_file(path) or b""))
        patched_files = [path for path in patched_paths if path.endswith(".py")]
        named_tests = [self._from_full_name(name) for name in names]
        named_files = files_of(test for test in named_tests if test)
        self._files_to_search = list(dict.fromkeys(patched_files + named_files))

    def selectors(self, name: str) -> list[TestId]:
        """List the tests that a name may mean, which is none if it is not found."""
        if test := self._from_full_name(name):
            return [test]
        return self._search(name.strip())

    def selectors_of_all(self, names: Iterable[str]) -> list[TestId]:
        """Translate each of these names, and list all their selectors."""
        selectors = []
        for name in names:
            selectors += self.selectors(name)
        return selectors

    def _from_full_name(self, name: str) -> TestId | None:
        """Translate a name that tells its file: pytest's id, or unittest's method with its dotted class."""
        test = TestId(name)
        if test.names and self._read_file(test.file) is not None:
            return test
        match = re.fullmatch(_UNITTEST_NAME, name.strip())
        if not match:
            return None
        method = match["method"]
        module, _, class_name = match["dotted_class"].removesuffix(f".{method}").rpartition(".")
        for path in _possible_files_of(module):
            if self._read_file(path) is not None:
                return TestId.of(path, class_name, method)
        return None

    def _search(self, name: str) -> list[TestId]:
        """Find the tests with this bare name, as sympy prints it, or with this docstring, as Django does."""
        tests = []
        for path in self._files_to_search:
            for test, docstring in self._docstrings_in(path).items():
                if name in (test.name, docstring):
                    tests.append(test)
        return tests


def _possible_files_of(module: str) -> list[str]:
    """List where a dotted module may lie. Django names its test modules from the folder `tests`."""
    path = module.replace(".", "/")
    return [f"tests/{path}.py", f"tests/{path}/__init__.py", f"{path}.py", f"{path}/__init__.py"]
