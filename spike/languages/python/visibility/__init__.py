"""Whether the program can see an edit of a Python file's imports, types, docstrings or special comments."""

import re
from collections.abc import Iterator

from spike.languages.python.newer_syntax import LAZY_IMPORT
from spike.languages.python.visibility import changed_names, changed_types, docstrings
from spike.languages.python.visibility.failing_imports import failing_imports
from spike.languages.python.visibility.loading import PythonImports
from spike.languages.python.visibility.module import read_module
from spike.languages.python.visibility.program import program_of
from spike.languages.python.visibility.run_time import code_of
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit, Visibility, changed_directives
from spike.languages.visibility.imports import changed_loading

_SHEBANG = re.compile(r"\A#!.*\S")
# A line by which a file does something when it is started: a test of `__name__`, or a bare call.
_IS_A_SCRIPT = re.compile(r"(?m)__name__ *==|^[\w.]+\(")
# The block in which a script lists its dependencies, and the options of Cython and distutils.
_DIRECTIVES = re.compile(r"(?m)^# /// script\n(?:#.*\n)*?# ///|^# *(?:cython|distutils):.*\S")


class PythonVisibility(Visibility):
    """How to tell Python's harmless edits from the others."""

    def has_the_same_code(self, edit: FileEdit) -> bool:
        old = read_module(edit.path, edit.old)
        new = read_module(edit.path, edit.new)
        if old is None or new is None:
            return False
        if code_of(old) != code_of(new) or _lazy_imports(edit.old) != _lazy_imports(edit.new):
            return False
        return changed_names.has_the_same_exports(old, new) and changed_names.imports_the_same(old, new)

    def reasons_in_the_file(self, edit: FileEdit) -> Iterator[str]:
        yield from changed_directives(_directives(edit.old), _directives(edit.new))
        old = read_module(edit.path, edit.old)
        new = read_module(edit.path, edit.new)
        if old and new:
            yield from changed_names.reasons_in_the_file(old, new)
            yield from changed_types.reasons_in_the_file(old, new)

    def reasons_in_the_project(self, edit: FileEdit, before: Tree, after: Tree) -> Iterator[str]:
        old = read_module(edit.path, edit.old)
        program = program_of(after)
        new = program.module(edit.path)
        if old is None or new is None:
            return
        if not edit.is_a_move(before):
            yield from changed_loading(edit.path, PythonImports(program_of(before)), PythonImports(program))
            yield from failing_imports(old, new, program)
        yield from changed_names.reasons_in_the_project(old, new, program)
        yield from changed_types.reasons_in_the_project(old, new, program)
        yield from docstrings.reasons_in_the_project(old, new, program)


def _lazy_imports(source: bytes) -> list[list[bytes]]:
    """List the words of each lazy import, since the syntax tree shows it as a plain one."""
    return [match[0].partition(b"#")[0].split() for match in LAZY_IMPORT.finditer(source)]


def _directives(source: bytes) -> list[tuple[str, str]]:
    text = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    found = _DIRECTIVES.findall(text)
    if _IS_A_SCRIPT.search(text):
        found += _SHEBANG.findall(text)
    return [(directive, "") for directive in found]


VISIBILITY = PythonVisibility()
