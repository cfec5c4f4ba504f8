"""Finding the folders that make up the programs on this machine, so that a sandbox can show them."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from spike.system.files import temp_root

# Beside `bin`, each marks a folder that is one installation: a venv, conda, Go, a JDK, pyenv and its kind.
_MARKS = ("pyvenv.cfg", "conda-meta", "pkg/tool", "jmods", "shims")
_BESIDE = ("lib", "lib64", "libexec", "include")
_CARGO = ("registry", "git", "config", "config.toml", "../.rustup")  # not its credentials


@cache
def installed_tools(search_path: str) -> list[Path]:
    """List spike's own installation, and those of the programs on this PATH."""
    own = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1], Path(__file__).parents[2] / "templates"]
    own += [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    return [*narrow_enough(own), *on_the_path(search_path), *_linked_tools(search_path)]


def narrow_enough(paths: Iterable[Path]) -> list[Path]:
    """Each once. What holds the user's home or the temporary folders is nobody's installation."""
    wide = {str(folder) for own in (Path.home().resolve(), temp_root()) for folder in (own, *own.parents)}
    return [path for path in dict.fromkeys(paths) if os.path.realpath(path) not in wide]


def on_the_path(search_path: str) -> list[Path]:
    folders = (Path(name) for name in search_path.split(os.pathsep) if os.path.isabs(name) and os.path.isdir(name))
    return narrow_enough(path for folder in folders for path in _with_its_libraries(folder))


def _linked_tools(search_path: str) -> list[Path]:
    """What pipx, uv and their kind link to. No other folder's links are followed, since a change may have made them."""
    chosen = (os.environ.get(name) for name in ("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR", "XDG_BIN_HOME"))
    folders = {
        Path.home() / ".local/bin",
        Path.home() / "bin",
        Path("/usr/local/bin"),
        *map(Path, filter(None, chosen)),
    }
    found = []
    for link in (link for folder in folders & {*map(Path, search_path.split(os.pathsep))} for link in folder.glob("*")):
        if link.is_symlink() and link.is_file() and os.access(link, os.X_OK):
            tool = link.resolve()
            is_installed = "node_modules" in tool.parts or any((tool.parents[0].parent / m).exists() for m in _MARKS)
            found += [link, *(installation_of(tool) if is_installed else ())]
    return found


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
