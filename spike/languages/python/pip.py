"""A throwaway venv with recorded packages. A bundle chooses versions, but never a host or a script.

A *bundle* is the folder of evidence for a verdict, and may come from a stranger. The `bench` runs the commands.
"""

import os
import re
from pathlib import Path

from spike.languages.toolchains import Bench
from spike.model.errors import CannotRun
from spike.model.task import Toolchain
from spike.model.text import last_lines

_NOT_NEEDED = ("pip", "spike-toolkit")
_INSTALL_SECONDS = 1800
_PLAIN_REQUIREMENT = re.compile(r"[a-z0-9][a-z0-9-]*==\d[\w.+!]*")  # typing-extensions==4.12.2
# Wheels only, so that nothing runs at install time. They are compiled now, since confined tests cannot store bytecode
# there: each run would compile what it imports again, and take far longer than it did when it was recorded.
_INSTALL = ("-m", "pip", "install", "-q", "--no-deps", "--only-binary", ":all:")


def requirements(toolchain: Toolchain) -> list[str]:
    """List the packages as plain `name==version`. A bundle must not be able to name a URL or an option."""
    lines = [f"{name}=={version}" for name, version in toolchain.packages.items() if name not in _NOT_NEEDED]
    return [line for line in lines if _PLAIN_REQUIREMENT.fullmatch(line)]


def set_up_venv(bench: Bench, venv: Path, python: str, toolchain: Toolchain) -> str:
    """Make a venv with the toolchain's packages, and return its interpreter.

    A package that has no wheel for this Python is left out, and then shows among the differences.
    """
    bench.progress("Making a throwaway venv")
    finished, output = bench.run([python, "-m", "venv", str(venv)], venv.parent, os.environ, _INSTALL_SECONDS)
    if finished.exit:
        raise CannotRun(f"{python} cannot make a venv; name another with --python.", last_lines(output.kept()))
    program = str(venv / "bin/python")
    wanted = requirements(toolchain)
    while wanted:
        bench.progress(f"Installing {len(wanted)} packages")
        finished, output = bench.run([program, *_INSTALL, *wanted], venv.parent, os.environ, _INSTALL_SECONDS)
        if not finished.exit:
            break
        # pip says "No matching distribution found for NAME==VERSION".
        available = [line for line in wanted if f"found for {line}\n".encode() not in output.kept()]
        if available == wanted:
            message = "pip could not install the recorded packages; fix that and retry."
            raise CannotRun(message, last_lines(output.kept()))
        wanted = available
    return program
