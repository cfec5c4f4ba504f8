"""Django's own test program, `tests/runtests.py`, which names tests by dotted labels."""

import re
import shlex
from collections.abc import Collection, Iterable

from spike.model.test_id import TestId

_RUNTESTS = 'PYTHONPATH="$PWD:$PYTHONPATH" python tests/runtests.py --settings=test_sqlite --parallel 1'
# In `python tests/runtests.py --parallel 1 auth_tests.test_forms`, all that comes before the label.
_UP_TO_THE_LABELS = r"""(?x)
    [^;&|]* [ ]tests/runtests\.py
    (?: [ ]--?[\w-]+ (?: =\S+ | [ ]\d+ )? )*    # options, each perhaps with a value
    (?= (?: [ ][\w.]+ )* $ )                    # nothing but labels may follow
"""


def is_djangos_repository(paths: Collection[str]) -> bool:
    """Tell whether these are the files of Django itself."""
    return "tests/runtests.py" in paths and "django/__init__.py" in paths


def django_command(selectors: Iterable[str]) -> str:
    """Build the shell command that runs these of Django's own tests."""
    return f"{_RUNTESTS} {django_labels(selectors)}"


def command_without_labels(command: str) -> str | None:
    """Cut the labels off a command that calls `tests/runtests.py`. Returns None for any other command."""
    match = re.match(_UP_TO_THE_LABELS, command)
    return match[0] if match else None


def django_labels(selectors: Iterable[str]) -> str:
    """Write selectors as words for a shell: `tests/auth/test_forms.py::A::test_b` as `auth.test_forms.A.test_b`."""
    labels = []
    for selector in selectors:
        test = TestId(re.sub(r"(?:/__init__)?\.py\b", "", selector.removeprefix("tests/")))
        labels.append(".".join([test.file, *test.names]).replace("/", "."))
    return shlex.join(labels)
