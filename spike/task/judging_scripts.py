"""Finding the project's own scripts that run its tests or checks. Editing one would redefine success.

So they become protected: the change is judged with them as they were before it.
"""

import posixpath
import re

from spike.languages.shell_commands import script_run_by
from spike.model.globs import compile_globs
from spike.model.paths import PRODUCTION
from spike.model.task import Task

_NAMED_FOR_JUDGING = r"check|lint|test|verif|review|\bci\b"


def judging_scripts(task: Task, files: set[str]) -> list[str]:
    """List those of the base's `files` that the task's commands run, and that are not protected yet."""
    options = task.options
    kinds = task.path_kinds()
    scripts = []
    for command in (options.command, options.suite, *options.checks):
        script = _path_of_script(command or "", task.folder)
        if script and script in files and kinds.of(script) == PRODUCTION and re.search(_NAMED_FOR_JUDGING, script):
            scripts.append(script)
    makefile = posixpath.normpath(posixpath.join(task.folder, "Makefile"))
    if makefile in files and _only_checks_use_make(task):
        scripts.append(makefile)
    declared_as_source = compile_globs(task.layout.source)
    return [script for script in dict.fromkeys(scripts) if not declared_as_source.match(script)]


def _path_of_script(command: str, folder: str) -> str | None:
    """Give the path from the root of a command's program or, if that is an interpreter, of its first argument."""
    script = script_run_by(command)
    if script is None:
        return None
    # `<repo>` stands for the repository's root. It becomes `/` here, so that `join` drops the project's folder from
    # before a path that begins with it.
    absolute = posixpath.join("/", folder, script.replace("<repo>/", "/"))
    return posixpath.normpath(absolute).lstrip("/")


def _only_checks_use_make(task: Task) -> bool:
    """Tell whether make runs a check and nothing else. A Makefile that builds the code may have to change with it."""
    options = task.options
    if any(re.search(r"\bmake\b", command or "") for command in (options.build, options.command, options.suite)):
        return False
    return any(check.split()[0] == "make" for check in options.checks)
