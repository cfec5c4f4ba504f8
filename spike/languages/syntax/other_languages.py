"""Telling code that spike cannot mutate from data, which has no statements to mutate."""

from spike.languages.conventions import is_source
from spike.languages.syntax import syntax_of
from spike.model.changes import Change


def is_code_without_mutants(change: Change, test_file: str) -> bool:
    """Tell whether a change adds code in a language for which spike has no mutants.

    A file in an unknown language is code if it is a script, if its suffix is that of a well-known language, or if the
    task's `test_file` is in an unknown language too.
    """
    is_too_large_to_compare = change.exists and change.new is None
    if not (change.added_lines or is_too_large_to_compare):
        return False
    syntax = syntax_of(change.path)
    if syntax is not None:
        return not syntax.operators.operations
    is_a_script = (change.new or b"").startswith(b"#!")
    return is_a_script or is_source(change.path) or syntax_of(test_file) is None
