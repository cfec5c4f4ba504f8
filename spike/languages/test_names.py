"""What a test is called, where that depends on its language. Nothing here reads source code.

A *case* is one run of a parametrized test, such as `test_a[1]`.
"""

import re
from pathlib import PurePosixPath

from spike.languages import language_of
from spike.model.test_id import TestId

# A word of six characters or more with a digit in it, such as `3f9a2c` or `12:30:05`.
_RANDOM_WORD = re.compile(r"(?=[\w.:-]{6})[\w.:-]*\d[\w.:-]*")
DOCTEST_MARK = " (doctest)"  # ends the id of a doctest whose name would not show that it is one


def has_cases_in_brackets(test: str) -> bool:
    """Tell whether brackets in this id mark a case, as in `test_a[1]`. Elsewhere they are part of a title."""
    language = language_of(TestId(test).file)
    return language is not None and language.has_cases_in_brackets


def stable_id(test: str) -> str:
    """Reduce an id to what stays the same from run to run, though a parameter or a title may hold a random value."""
    test = TestId(test)
    if has_cases_in_brackets(test):
        return test.without_case
    title = TestId(test.name).without_case
    return TestId.of(test.file, _RANDOM_WORD.sub("#", title))


def bare_name(test: str) -> str:
    """Find the test's own name, without its file, its groups or its case."""
    name = TestId(TestId(test).name)
    if has_cases_in_brackets(test):
        name = name.without_case
    return name.last_name


def declared_name(test: str) -> str:
    """Find the name under which the source declares this test. A subtest is declared by its outermost test."""
    test = TestId(test)
    language = language_of(test.file)
    if language and language.has_subtests:
        return test.names[0]
    return bare_name(test)


def is_named_like_a_doctest(test: str) -> bool:
    """Tell whether a test is named after its module or something in it, as in `prices.py::shop.prices.cents`."""
    test = TestId(test)
    name = test.without_case.last_name
    file = PurePosixPath(test.file)
    *owners, own_name = name.split(".")
    module = file.parent.name if file.stem == "__init__" else file.stem
    is_a_method = own_name.startswith("test") and module not in owners  # as in `test_prices.py::Cents.test_blank`
    return not is_a_method if owners else name == module


def is_doctest(test: str) -> bool:
    """Tell whether an id is that of an example in a file's documentation, or of a text that is run as one."""
    test = TestId(test)
    language = language_of(test.file)
    if language is None:
        return test.name == PurePosixPath(test.file).name
    if language.has_dotted_doctests and not test.name.startswith(("test", "Test")):
        return len(test.names) == 1 and is_named_like_a_doctest(test)  # a method may have its file's name
    return test.endswith(DOCTEST_MARK)
