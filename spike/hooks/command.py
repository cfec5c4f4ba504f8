"""A shell command that reaches this very spike from any folder, whatever is on PATH."""

import os
import shlex
import sys

import spike


def own_command() -> str:
    # -P and -E keep a `spike` folder in the agent's working directory, or on its PYTHONPATH, from being imported.
    home = os.path.dirname(os.path.dirname(os.path.realpath(spike.__file__)))
    search = [os.path.realpath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    if home in search and not _imports_unaided():
        return shlex.join(["env", f"PYTHONPATH={os.pathsep.join(search)}", sys.executable, "-P", "-m", "spike"])
    return shlex.join([sys.executable, "-E", "-P", "-m", "spike"])


def _imports_unaided() -> bool:
    import subprocess

    return subprocess.run([sys.executable, "-E", "-P", "-c", "import spike"], capture_output=True).returncode == 0
