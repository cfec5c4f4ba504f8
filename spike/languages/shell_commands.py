"""Reading a user's shell command far enough to tell which script it runs."""

import posixpath
import shlex
from contextlib import suppress

from spike.languages.conventions import is_interpreter


def script_run_by(command: str) -> str | None:
    """Give a command's program as it is written or, if that is an interpreter, its first argument."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    program = None
    with suppress(ValueError):  # a quote that is never closed
        for word in lexer:
            is_variable_or_option = "=" in word or word.startswith("-")
            if is_variable_or_option:
                continue
            if program or not is_interpreter(posixpath.basename(word)):
                return word
            program = word
    return program
