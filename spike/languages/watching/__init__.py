"""Seeing what a test gives and asserts, and giving it other inputs.

This package holds the protocol (`base.py`) and the algorithms, and each language's folder supplies the details.
Python and JavaScript are *scripts*: a probe in the runner's process hears each assertion and replaces inputs. Go and
Rust are compiled, so each variant of a test is a *copy* of it.

To *watch* a test is to record what its assertions compare. A *variant* is a test with other values for some of its
inputs. A *probe* is a script of spike's that runs inside the project's test runner.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from spike.languages import LANGUAGES, language_of
from spike.model.task import Task
from spike.model.values import Value

if TYPE_CHECKING:
    from spike.languages.watching.base import Watching
    from spike.languages.watching.varied_tests import VariedTests


def watching_of(path: str) -> "Watching":
    """Find how to watch a file. One in no known language gets the last resort, which sees nothing."""
    return (language_of(path) or LANGUAGES[-1]).watching


def can_be_watched(task: Task) -> bool:
    """Tell whether a probe can hear the assertions of this task's test."""
    return watching_of(task.test_file).can_watch(task)


def is_matcher_method(name: str) -> bool:
    """Tell whether, in any language, a runner lets an object with this method decide a comparison."""
    return any(name in language.watching.matcher_methods for language in LANGUAGES)


def read_varied_tests(sources: Mapping[str, bytes], names: Collection[str]) -> "VariedTests":
    """Read the tests with these declared names. `sources` are their files, then any helpers, all in one language."""
    return watching_of(next(iter(sources), "")).varied_tests(sources, names)


def as_text(value: Value) -> str:
    """Write a value for a message that is about no file in particular. It is spelt as in the first language."""
    return LANGUAGES[0].watching.as_source(value)
