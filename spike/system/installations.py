"""Finding the folders that make up the programs on this machine, so that a sandbox can show them."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from spike.system.scratch import temp_root

# Beside `bin`, each marks a folder that is one installation: a venv, conda, Go, a JDK, pyenv and its kind.
_INSTALLATION_MARKS = ("pyvenv.cfg", "conda-meta", "pkg/tool", "jmods", "shims")
_LIBRARIES_BESIDE_BIN = ("lib", "lib64", "libexec", "include")
_PARTS_OF_CARGO_HOME = ("registry", "git", "config", "config.toml", "../.rustup")  # not its credentials
_VARIABLES_FOR_LINKED_TOOLS = ("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR", "XDG_BIN_HOME")
_SPIKE_PACKAGE = Path(__file__).parents[1]


@cache
def installed_tools(search_path: str) -> list[Path]:
    """List spike's own installation, and those of the programs on this PATH."""
    of_spike = [Path(sys.prefix), Path(sys.base_prefix), _SPIKE_PACKAGE, _SPIKE_PACKAGE.parent / "templates"]
    of_spike += [Path(folder) for folder in sys.path if folder.endswith("-packages")]
    return [*narrow_enough(of_spike), *_on_the_path(search_path), *_linked_tools(search_path)]


def installation_of(program: Path) -> list[Path]:
    """List a program and the folders that it needs, both where it is named and where it really lies."""
    folders = []
    for folder in {program.parent, program.resolve().parent}:
        if folder.name == "bin" or "node_modules" in folder.parts:
            folders += _with_its_libraries(folder)
    return [program, *narrow_enough(folders)]


def narrow_enough(paths: Iterable[Path]) -> list[Path]:
    """Drop repeats, and what holds the user's home or the temporary folders, which is nobody's installation."""
    home = Path.home().resolve()
    temporary = temp_root()
    too_wide = {str(folder) for folder in (home, *home.parents, temporary, *temporary.parents)}
    return [path for path in dict.fromkeys(paths) if os.path.realpath(path) not in too_wide]


def _on_the_path(search_path: str) -> list[Path]:
    folders = []
    for name in search_path.split(os.pathsep):
        if os.path.isabs(name) and os.path.isdir(name):
            folders += _with_its_libraries(Path(name))
    return narrow_enough(folders)


def _linked_tools(search_path: str) -> list[Path]:
    """List what pipx, uv and their kind link to. No other folder's links are followed: a change may have made them."""
    trusted = {Path.home() / ".local/bin", Path.home() / "bin", Path("/usr/local/bin")}
    trusted |= {Path(os.environ[name]) for name in _VARIABLES_FOR_LINKED_TOOLS if os.environ.get(name)}
    paths = []
    for folder in trusted & set(map(Path, search_path.split(os.pathsep))):
        for link in folder.glob("*"):
            if link.is_symlink() and link.is_file() and os.access(link, os.X_OK):
                paths.append(link)
                paths += _installation_around(link.resolve())
    return paths


def _installation_around(tool: Path) -> list[Path]:
    """List the installation that the tool is part of, if it is part of one."""
    prefix = tool.parent.parent
    if "node_modules" in tool.parts or any((prefix / mark).exists() for mark in _INSTALLATION_MARKS):
        return installation_of(tool)
    return []


def _with_its_libraries(folder: Path) -> list[Path]:
    """List a folder of programs, and the folders that those programs load from."""
    if "node_modules" in folder.parts:
        outermost_node_modules = Path(*folder.parts[: folder.parts.index("node_modules") + 1])
        return [folder, outermost_node_modules]
    prefix = folder.parent
    if folder.name not in ("bin", "shims") or not narrow_enough([prefix]):
        return [folder]
    paths = [folder, *(prefix / name for name in _LIBRARIES_BESIDE_BIN)]
    if any(os.path.exists(prefix / mark) for mark in _INSTALLATION_MARKS):
        paths.append(prefix)
    if os.path.exists(folder / "rustup"):
        paths += [Path(os.path.normpath(prefix / name)) for name in _PARTS_OF_CARGO_HOME]
        if rustup_home := os.environ.get("RUSTUP_HOME"):
            paths.append(Path(rustup_home))
    if os.path.exists(prefix / "pyvenv.cfg"):
        folder_of_base_python = (folder / "python").resolve().parent
        if folder_of_base_python != folder.resolve():
            paths += [folder / "python", *_with_its_libraries(folder_of_base_python)]
    return paths
