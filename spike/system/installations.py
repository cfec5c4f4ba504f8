"""The files that an installed program needs, told from the shape of its folder. Nothing is run."""

import os
from collections.abc import Iterable
from pathlib import Path

from spike.system.files import temp_root

# Beside `bin`, each marks a folder that is one installation: a venv, conda, Go, a JDK, pyenv and its kind.
_MARKS = ("pyvenv.cfg", "conda-meta", "pkg/tool", "jmods", "shims")
_BESIDE = ("lib", "lib64", "libexec", "include")
_CARGO = ("registry", "git", "config", "config.toml", "../.rustup")  # not its credentials


def narrow_enough(paths: Iterable[Path]) -> list[Path]:
    """Each once. What holds the user's home or the temporary folders is nobody's installation."""
    wide = {str(folder) for own in (Path.home().resolve(), temp_root()) for folder in (own, *own.parents)}
    return [path for path in dict.fromkeys(paths) if os.path.realpath(path) not in wide]


def on_the_path(search_path: str) -> list[Path]:
    folders = (Path(name) for name in search_path.split(os.pathsep) if os.path.isabs(name) and os.path.isdir(name))
    return narrow_enough(path for folder in folders for path in _with_its_libraries(folder))


def installation_of(program: Path) -> list[Path]:
    folders = {path.parent for path in (program, program.resolve())}
    installed = (folder for folder in folders if folder.name == "bin" or "node_modules" in folder.parts)
    return [program, *narrow_enough(path for folder in installed for path in _with_its_libraries(folder))]


def _with_its_libraries(folder: Path) -> list[Path]:
    prefix, found = folder.parent, [folder]
    if "node_modules" in folder.parts:
        found.append(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
    elif folder.name in ("bin", "shims") and narrow_enough([prefix]):
        found += [prefix / name for name in _BESIDE]
        found += [prefix] if any(os.path.exists(prefix / mark) for mark in _MARKS) else []
        if os.path.exists(folder / "rustup"):
            found += [Path(os.path.normpath(prefix / name)) for name in _CARGO]
            found += [Path(home)] if (home := os.environ.get("RUSTUP_HOME")) else []
        if os.path.exists(prefix / "pyvenv.cfg") and (base := (folder / "python").resolve()).parent != folder.resolve():
            found += [folder / "python", *_with_its_libraries(base.parent)]
    return found
