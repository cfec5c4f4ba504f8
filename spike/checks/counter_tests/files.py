"""The files of the counter-tests: which hold tests, what goes with each, and where it is laid in the project."""

import posixpath
import re
from collections.abc import Mapping

from spike.languages.conventions import is_fixture_file
from spike.languages.runners import runner_named
from spike.languages.runners.base import Runner
from spike.model.frozen import frozen
from spike.model.globs import compile_globs
from spike.model.task import Task

_SUBJECT = "counterexamples"
# The stems `test_mail`, `mail_test`, `mail_spec` and `MailTest`, of which the groups hold what marks them as tests.
_MARKED_STEM = r"(?P<prefix>test[_-]).+|.+?(?:(?P<suffix>[_-](?:test|spec)s?)|(?P<class_suffix>Tests?))"


@frozen
class CounterFile:
    """A file of counter-tests, ready to be laid beside the task's test."""

    name: str  # among the kept files
    path: str  # in the project
    source: bytes
    companions: dict[str, bytes]  # the helpers and data in its folder and below, by their paths in the project


def counter_files(files: Mapping[str, bytes], task: Task) -> list[CounterFile]:
    """Lay out each test file by itself, whichever folder it came in. So two may have the same name."""
    runner = runner_named(task.runner)
    beside = runner.folder_for_new_tests(task)
    test_files = test_files_among(files, runner, task.test_file)
    laid_out = []
    for name in test_files:
        file_name = posixpath.basename(name)
        its_folder = name.removesuffix(file_name)
        companions = {
            posixpath.join(beside, other.removeprefix(its_folder)): content
            for other, content in files.items()
            if other.startswith(its_folder) and other not in test_files
        }
        laid_out.append(CounterFile(name, posixpath.join(beside, file_name), files[name], companions))
    return laid_out


def test_files_among(files: Mapping[str, bytes], runner: Runner, own_test_file: str) -> list[str]:
    """Choose the sources that are named like tests or, if none is, those in the language of the task's own test."""
    own_suffix = posixpath.splitext(own_test_file)[1]
    sources = [name for name in files if name.endswith(runner.suffixes or own_suffix)]
    test_names = compile_globs(glob for glob in runner.layout.tests if "/" not in glob)
    named_like_tests = [name for name in sources if test_names.match(posixpath.basename(name))]
    return named_like_tests or [name for name in sources if files[name].strip() and not is_fixture_file(name)]


def name_for_a_new_file(own_test_file: str) -> str:
    """Name a file for counter-tests after the pattern of the task's own, so that the project's runner takes it."""
    stem, dot, suffixes = posixpath.basename(own_test_file).partition(".")
    marked = re.fullmatch(_MARKED_STEM, stem)
    if stem in ("test", "tests"):
        new_stem = f"test_{_SUBJECT}"
    elif marked and marked["class_suffix"]:
        new_stem = _SUBJECT.capitalize() + marked["class_suffix"]
    elif marked:
        new_stem = (marked["prefix"] or "") + _SUBJECT + (marked["suffix"] or "")
    else:
        new_stem = _SUBJECT
    return new_stem + dot + suffixes
