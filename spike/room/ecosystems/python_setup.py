"""A throwaway venv with the package versions that a pin recorded."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from spike.model.errors import CannotRun
from spike.model.pin import Toolchain
from spike.model.text import last_lines
from spike.system.processes import run_unattended

_NOT_NEEDED = ("pip", "spike-toolkit")
_INSTALL_SECONDS = 1800


def requirements(toolchain: Toolchain) -> list[str]:
    """Only plain `name==version`: a bundle must not be able to name a URL or an option."""
    wanted = (f"{name}=={version}" for name, version in toolchain.packages.items() if name not in _NOT_NEEDED)
    return [line for line in wanted if re.fullmatch(r"[a-z0-9][a-z0-9-]*==\d[\w.+!]*", line)]


def set_up_venv(venv: Path, python: str, toolchain: Toolchain, progress: Callable[[str], None]) -> str:
    """Returns its interpreter. A package with no wheel for it is left out, and shows among the differences."""
    progress("Making a throwaway venv")
    made, output = _run([python, "-m", "venv", str(venv)], venv.parent)
    if not made:
        raise CannotRun(f"{python} cannot make a venv; name another with --python.", last_lines(output))
    program = str(venv / "bin/python")
    wanted = requirements(toolchain)
    while wanted:
        progress(f"Installing {len(wanted)} packages")
        # Wheels only, so that nothing runs at install time.
        install = [program, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--only-binary", ":all:"]
        installed, output = _run([*install, *wanted], venv.parent)
        if installed:
            break
        remaining = [line for line in wanted if f"found for {line}\n".encode() not in output]
        if remaining == wanted:
            raise CannotRun("pip could not install the recorded packages; fix that and retry.", last_lines(output))
        wanted = remaining
    return program


def _run(argv: list[str], cwd: Path) -> tuple[bool, bytes]:
    finished, output = run_unattended(argv, cwd, os.environ, _INSTALL_SECONDS)
    return finished.exit == 0, output.kept()
