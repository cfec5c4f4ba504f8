"""Setting up a run: its command, stand-ins on PATH, and changes to a clean room that its tidying undoes.

A *clean room* is a fresh copy of the project, which is tidied back to its original files between runs. The *pinned*
file holds the test that the change must make pass. A *probe* is a script that reports each test to spike.
"""

import os
import re
import shlex
import sys
from pathlib import Path

from spike.languages import language_of_runner
from spike.languages.runners.base import Job
from spike.languages.runners.probe_events import PROBES
from spike.system.files import write_program

MUST_FAIL = "this canary must fail"
_FITS_A_SHEBANG = r"\S{1,120}"  # a #! line is short, and cannot quote a space


def with_command(job: Job, default: list[str], arguments: list[str]) -> list[str]:
    """Put the arguments after the pinned --command, or after `default` if there is none."""
    if job.command:
        return ["sh", "-c", f"{job.command} {shlex.join(arguments)}"]
    return [*default, *arguments]


def wrapper_script(job: Job, probe: str) -> Path:
    """Write a program that runs a probe in spike's own Python, which ignores the project's variables and packages."""
    python = os.path.realpath(sys.executable)
    script = job.scratch / "bin" / probe
    folders = [str(language_of_runner(job.task.runner).probes), str(PROBES)]
    body = f"import runpy, sys\nsys.path[:1] = {folders!a}\nrunpy.run_module({probe!a}, run_name='__main__')"
    if not re.fullmatch(_FITS_A_SHEBANG, python):
        return write_program(script, f'exec {shlex.join([python, "-BES", "-c", body])} "$@"')
    # With no shell between: macOS takes from /bin/sh the DYLD_ variables by which a test binary finds its libraries.
    return write_program(script, body, f"{python} -BES")


def shim_on_path(job: Job, name: str, preamble: str) -> dict[str, str]:
    """Put a script on PATH in front of the program `name`, to reach it even through make. Returns the new PATH.

    The script runs the shell code `preamble`, in which `$real` is the program, and then becomes the program.
    """
    real = _find_on_path(job, name) or job.program
    script = write_program(job.scratch / "bin" / name, f'real={shlex.quote(real)}\n{preamble}\nexec "$real" "$@"')
    return {"PATH": os.pathsep.join([str(script.parent), job.variables.get("PATH", os.defpath)])}


def writable_file(job: Job, path: str) -> Path | None:
    """Find a file that this run may write: never the user's own, nor one that a link in somebody's bundle leads to."""
    file = job.root / path
    is_inside = Path(os.path.realpath(file)).is_relative_to(os.path.realpath(job.root))
    if job.in_room and is_inside and file.parent.is_dir():
        return file
    return None


def writable_files(job: Job, paths: list[str]) -> list[Path]:
    """List those of the files that this run may write."""
    files = [writable_file(job, path) for path in paths]
    return [file for file in files if file is not None]


def append_to_pinned_file(job: Job, source: str) -> None:
    """Add source to the end of a clean room's copy of the pinned file."""
    file = writable_file(job, job.task.test_file)
    if file is not None:
        with open(file, "ab") as pinned:
            pinned.write(f"\n{source}\n".encode())


def text_of(path: Path) -> str:
    """Read a file as text. One that is missing or cannot be read is empty."""
    try:
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _find_on_path(job: Job, name: str) -> str | None:
    for folder in job.variables.get("PATH", "").split(os.pathsep):
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(os.path.abspath(path), os.X_OK):
            return os.path.abspath(path)
    return None
