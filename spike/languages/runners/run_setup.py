"""Setting the stage for a run: stand-ins on PATH, and changes to a clean room that its tidying undoes."""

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


def with_command(job: Job, default: list[str], arguments: list[str]) -> list[str]:
    """The pinned --command takes the place of `default`."""
    return ["sh", "-c", f"{job.command} {shlex.join(arguments)}"] if job.command else [*default, *arguments]


def wrapper_script(job: Job, probe: str) -> Path:
    """A program that runs a probe in spike's own Python, deaf to the project's."""
    python, path = os.path.realpath(sys.executable), job.scratch / "bin" / probe
    folders = [str(language_of_runner(job.task.runner).probes), str(PROBES)]
    body = f"import runpy, sys\nsys.path[:1] = {folders!a}\nrunpy.run_module({probe!a}, run_name='__main__')"
    if not re.fullmatch(r"\S{1,120}", python):  # more than a #! line can hold
        return write_program(path, f'exec {shlex.join([python, "-BES", "-c", body])} "$@"')
    # With no shell between: macOS takes from /bin/sh the DYLD_ variables by which a test binary finds its libraries.
    return write_program(path, body, f"{python} -BES")


def shim_on_path(job: Job, name: str, preamble: str) -> dict[str, str]:
    """Puts a script in front of the toolchain, to reach it through make or npm. `$real` is the toolchain."""
    real = next((path for path in _on_path(job, name) if os.access(path, os.X_OK)), job.program)
    script = write_program(job.scratch / "bin" / name, f'real={shlex.quote(real)}\n{preamble}\nexec "$real" "$@"')
    return {"PATH": os.pathsep.join([str(script.parent), job.variables.get("PATH", os.defpath)])}


def room_file(job: Job, path: str) -> Path | None:
    """A file that may be written: never the user's own, nor one that a link in somebody's bundle leads to."""
    file = job.root / path
    inside = Path(os.path.realpath(file)).is_relative_to(os.path.realpath(job.root))
    return file if inside and job.in_room and file.parent.is_dir() else None


def room_files(job: Job, paths: list[str]) -> list[Path]:
    return [file for path in paths if (file := room_file(job, path))]


def append_to_pinned_file(job: Job, source: str) -> None:
    if file := room_file(job, job.task.test_file):
        with open(file, "ab") as pinned:
            pinned.write(f"\n{source}\n".encode())


def text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _on_path(job: Job, name: str) -> list[str]:
    paths = (os.path.join(folder, name) for folder in job.variables.get("PATH", "").split(os.pathsep))
    return [os.path.abspath(path) for path in paths if os.path.isfile(path)]
