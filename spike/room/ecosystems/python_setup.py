"""A throwaway venv with the package versions that a pin recorded."""

import os
import re
from pathlib import Path

from spike.model.errors import CannotRun
from spike.model.task import Toolchain
from spike.model.text import last_lines
from spike.room.workbench import Workbench

_NOT_NEEDED = ("pip", "spike-toolkit")
_INSTALL_SECONDS = 1800


def requirements(toolchain: Toolchain) -> list[str]:
    """Only plain `name==version`: a bundle must not be able to name a URL or an option."""
    wanted = (f"{name}=={version}" for name, version in toolchain.packages.items() if name not in _NOT_NEEDED)
    return [line for line in wanted if re.fullmatch(r"[a-z0-9][a-z0-9-]*==\d[\w.+!]*", line)]


def set_up_venv(bench: Workbench, venv: Path, python: str, toolchain: Toolchain) -> str:
    """Returns its interpreter. A package with no wheel for it is left out, and shows among the differences."""
    bench.progress("Making a throwaway venv")
    made, output = bench.run([python, "-m", "venv", str(venv)], venv.parent, os.environ, _INSTALL_SECONDS)
    if made.exit:
        raise CannotRun(f"{python} cannot make a venv; name another with --python.", last_lines(output.kept()))
    program = str(venv / "bin/python")
    wanted = requirements(toolchain)
    while wanted:
        bench.progress(f"Installing {len(wanted)} packages")
        # Wheels only, so that nothing runs at install time.
        install = [program, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--only-binary", ":all:"]
        installed, output = bench.run([*install, *wanted], venv.parent, os.environ, _INSTALL_SECONDS)
        if not installed.exit:
            break
        remaining = [line for line in wanted if f"found for {line}\n".encode() not in output.kept()]
        if remaining == wanted:
            raise CannotRun(
                "pip could not install the recorded packages; fix that and retry.", last_lines(output.kept())
            )
        wanted = remaining
    return program
