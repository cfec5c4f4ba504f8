"""Small scripts that put a program on PATH under a name."""

import os
import shlex
from pathlib import Path


def write_launcher(path: Path, argv: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'))
    path.chmod(0o755)


def with_python_first(program: str, folder: Path, search_path: str) -> str:
    """A PATH on which `python` is that one, whatever its file is called."""
    for name in ("python", "python3"):
        if Path(program).with_name(name).resolve() != Path(program).resolve():
            write_launcher(folder / name, [program])
    return os.pathsep.join([str(folder), os.path.dirname(program), search_path])
