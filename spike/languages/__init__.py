"""One folder a language. Nothing outside this package asks for a suffix or for a toolchain's name.

The *last resort* is the `Language` that stands for all languages without a folder. It runs any command that writes
JUnit XML, and reads no source.

A declaration and a `runner.py` are enough to ship a fix and to kill a regression. Each further module sees more:

toolchain.py                    finding the interpreter or compiler, and making it run a clean copy's code
conventions.py, errors.py       how projects name their files; what error messages mean
grammar.py, syntax.py           reading the source, for mutants and for the rules on edited tests
requirements.py                 which package versions a project asks for, and which are installed
visibility.py, distribution.py  whether the program can see an edit of imports or types; what a manifest gives to users
watching.py                     seeing what assertions compare, marking branches, and giving a test other inputs
probes/                         scripts that run inside the project's runner, where spike cannot be imported
"""

import importlib

from spike.languages.language import LAST_RESORT, Language

# Each is a folder here. Their runners are asked to claim a test file in this order.
_FOLDERS = (
    "python",
    "javascript",
    "go",
    "rust",
    LAST_RESORT,
)

LANGUAGES: tuple[Language, ...] = tuple(importlib.import_module(f"{__name__}.{name}").LANGUAGE for name in _FOLDERS)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_BY_RUNNER = {runner: language for language in LANGUAGES for runner in language.runners}


def language_of(path: str) -> Language | None:
    """Find the language of a source file. Returns None for data, and for a language that spike cannot read."""
    _, dot, ending = path.rpartition(".")
    return _BY_SUFFIX.get(dot + ending)


def language_of_runner(runner: str) -> Language:
    """Find the language whose toolchain runs a task's tests. A runner that is unknown here gets the last resort."""
    return _BY_RUNNER.get(runner, LANGUAGES[-1])


def is_readable(path: str) -> bool:
    """Tell whether this is a source file in a language that spike can read."""
    return language_of(path) is not None
