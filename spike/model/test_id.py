"""The id of a test, and the selectors that name a file, a group or a test."""

import re
from collections.abc import Iterable

_SEPARATOR = "::"


class TestId(str):
    """`FILE::GROUP::NAME[CASE]`, with FILE relative to the work tree's root.

    A selector is an id that may stop early: `tests/test_a.py` and `tests/test_a.py::TestA` both select
    `tests/test_a.py::TestA::test_b[1]`. An id is a `str`, so that it is stored and printed as it is written.
    """

    __slots__ = ()
    __test__ = False  # or pytest would collect this class from every test file that imports it

    @classmethod
    def of(cls, file: str, *names: str) -> "TestId":
        """Join a file and the names within it, outermost first."""
        return cls(_SEPARATOR.join((file, *names)))

    @property
    def file(self) -> str:
        """The test's file, as in `tests/test_a.py`."""
        return self.partition(_SEPARATOR)[0]

    @property
    def name(self) -> str:
        """All that follows the file, as in `TestA::test_b[1]`. It is empty if a whole file is selected."""
        return self.partition(_SEPARATOR)[2]

    @property
    def names(self) -> list[str]:
        """The groups and the test's own name, as in `["TestA", "test_b[1]"]`."""
        return self.split(_SEPARATOR)[1:]

    @property
    def last_name(self) -> str:
        """The innermost name, as in `test_b[1]`."""
        return self.rpartition(_SEPARATOR)[2]

    @property
    def without_case(self) -> "TestId":
        """The id of the parametrized test to which this case belongs, or else the id itself."""
        return TestId(self.partition("[")[0])

    @property
    def case(self) -> str:
        """The brackets that tell one case of a parametrized test from the others, as in `[1]`."""
        return self.removeprefix(self.without_case)

    @property
    def without_folder(self) -> str:
        """The id from its file's name on. A runner may name a test from another folder than the tree's root."""
        return self.file.rpartition("/")[2] + self.removeprefix(self.file)

    @property
    def selectors(self) -> list["TestId"]:
        """Every selector that selects this test: the id itself, then its file and each group."""
        shorter = [TestId(self[: boundary.start()]) for boundary in re.finditer(r"(?=::|\[)", self)]
        return [self, *shorter]

    def is_within(self, selector: str) -> bool:
        """Tell whether a selector selects this test."""
        return self == selector or self.startswith((selector + _SEPARATOR, selector + "["))


def files_of(tests: Iterable[str]) -> list[str]:
    """List the files of these tests, each once and in order."""
    return list(dict.fromkeys(TestId(test).file for test in tests))
