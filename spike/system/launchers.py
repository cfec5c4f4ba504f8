"""Making a program reachable from a shell: spike itself, or the project's Python."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import spike
from spike.system.files import write_program


def write_launcher(path: Path, argv: list[str]) -> None:
    """Write a script that runs `argv` with its own arguments added."""
    write_program(path, f'exec {shlex.join(argv)} "$@"')


def with_python_first(program: str, folder: Path, search_path: str) -> str:
    """Return a PATH on which `python` is this program, whatever its file is called. Launchers go into `folder`."""
    for name in ("python", "python3"):
        if Path(program).with_name(name).resolve() != Path(program).resolve():
            write_launcher(folder / name, [program])
    return os.pathsep.join([str(folder), os.path.dirname(program), search_path])


def own_command() -> str:
    """Return the shell command that runs this very spike from any folder."""
    above_package = os.path.dirname(os.path.dirname(os.path.realpath(spike.__file__)))
    python_path = [os.path.realpath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    # -P and -E keep a `spike` folder in the agent's working directory, or on its PYTHONPATH, from being imported.
    if above_package in python_path and not _imports_without_python_path():
        return shlex.join(["env", f"PYTHONPATH={os.pathsep.join(python_path)}", sys.executable, "-P", "-m", "spike"])
    return shlex.join([sys.executable, "-E", "-P", "-m", "spike"])


def _imports_without_python_path() -> bool:
    return subprocess.run([sys.executable, "-E", "-P", "-c", "import spike"], capture_output=True).returncode == 0
