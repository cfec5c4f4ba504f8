"""A room's venv: an empty one that borrows the project's packages, and aims at the room what led to the working tree.

Unlike PYTHONPATH alone, this holds in child processes and against editable finders.

A *room* is a fresh copy of the project, in which spike runs the tests. Its *tree* is the files that it holds. A
*redirection* is a file in site-packages, such as a `.pth` file, that leads imports to code elsewhere.
"""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from spike.languages.ecosystem import RoomSite
from spike.languages.python import LANGUAGE
from spike.languages.python.installation import Installation
from spike.languages.python.package_metadata import as_declared, commands_of, egg_infos, is_same, write_metadata
from spike.model.task import OwnPackage
from spike.system.files import write_program
from spike.system.removal import empty_folder

_START_PROBES = 'import os; os.getenv("SPIKE_INSTRUMENTS") and __import__("spike_instruments").start()\n'
_LARGEST_SCRIPT = 100_000  # bytes
# Both go into a folder's name, and they may come from somebody else's bundle.
_PLAIN_NAME = re.compile(r"[\w.-]+")
_PLAIN_VERSION = re.compile(r"[\w.+!]+")
# What follows the checkout's own path in one that leads into it, up to a quote or the end of the line.
_REST_OF_A_PATH = r"""((?:/[^'"\n]*)?)(?=['"\n]|$)"""


def build_venv(venv: Path, installation: Installation, site: RoomSite) -> bool:
    """Make the venv afresh, for the tree that the room holds. Returns whether it also wrote to that tree."""
    packages = _make_empty_venv(venv, installation)
    _borrow_packages(packages, installation, site.root)
    _copy_scripts(venv / "bin", installation, site.root)
    wrote_to_tree = False
    for pinned in site.task.toolchain.own:  # the project's own packages, as they were recorded at the start
        if not (_PLAIN_NAME.fullmatch(pinned.name) and _PLAIN_VERSION.fullmatch(pinned.version)):
            continue
        declared = as_declared(pinned, site)
        installed = installation.own_package(pinned.name)
        if installed is None or (declared and not is_same(declared, installed)):
            _write_stand_in(declared or pinned, installation, packages, venv / "bin")
        if declared and not is_same(declared, pinned):
            for folder in egg_infos(pinned, site):
                write_metadata(folder / "PKG-INFO", declared)
                wrote_to_tree = True
    return wrote_to_tree


def lend_venv(root: Path, installation: Installation, source_roots: list[str]) -> Path:
    """Make a `.venv` in which `root` takes the place of the installation's checkout. Returns its folder of programs."""
    venv = root / ".venv"
    packages = _make_empty_venv(venv, installation)
    _borrow_packages(packages, installation, root)
    # Read before that of the packages, since those may hold a copy of the project.
    (packages / "!project.pth").write_bytes(os.fsencode("".join(f"{root / folder}\n" for folder in source_roots)))
    _copy_scripts(venv / "bin", installation, root)
    (venv / ".gitignore").write_text("*\n")
    return venv / "bin"


def _make_empty_venv(venv: Path, installation: Installation) -> Path:
    """Lay out a venv as `python -m venv` would. Returns its site-packages."""
    empty_folder(venv)
    packages = venv / "lib" / os.path.basename(installation.library) / "site-packages"
    packages.mkdir(parents=True)
    (venv / "lib64").symlink_to("lib")
    (venv / "pyvenv.cfg").write_text(
        f"home = {os.path.dirname(installation.base_executable)}\n"
        "include-system-site-packages = false\n"
        f"version = {installation.version}\n"
    )
    (venv / "bin").mkdir()
    short_version = installation.version.rpartition(".")[0]
    for name in ("python", "python3", f"python{short_version}"):
        (venv / "bin" / name).symlink_to(installation.base_executable)
    return packages


def _borrow_packages(packages: Path, installation: Installation, room: Path) -> None:
    """Put the project's site folders on the venv's path, with copies of their redirections that lead to the room."""
    # The site folders are added as plain paths, so that their own .pth files are not read. The `!` makes Python read
    # this file first, since another .pth file may import from those folders.
    site_folders = "".join(f"{folder}\n" for folder in installation.sites)
    (packages / "!spike.pth").write_bytes(os.fsencode(site_folders + _START_PROBES))
    (packages / "spike_instruments.py").write_bytes((LANGUAGE.probes / "spike_instruments.py").read_bytes())
    for file in installation.redirections():
        copy = packages / file.name
        if file.is_file() and not copy.exists():
            text = os.fsdecode(file.read_bytes())
            if file.suffix == ".pth":
                text = _with_absolute_paths(text, file.parent)
            copy.write_bytes(os.fsencode(_aimed_at_room(text, installation, room)))


def _with_absolute_paths(pth_text: str, site_folder: Path) -> str:
    """Rewrite a .pth file so that it means the same in another folder."""
    lines = []
    for line in map(str.rstrip, pth_text.splitlines()):
        if not line or line.startswith("#"):
            continue
        is_code = line.startswith(("import ", "import\t"))
        lines.append(line if is_code else os.path.realpath(site_folder / line))
    return "".join(f"{line}\n" for line in lines)


def _aimed_at_room(text: str, installation: Installation, room: Path) -> str:
    """Replace each path into the working tree's own code by the same path in the room."""
    if installation.root is None:
        return text

    def in_the_room(match: re.Match[str]) -> str:
        return f"{room}{match[1]}" if installation.is_project_path(match[0]) else match[0]

    return re.sub(re.escape(str(installation.root)) + _REST_OF_A_PATH, in_the_room, text)


def _copy_scripts(target: Path, installation: Installation, room: Path) -> None:
    """Copy the environment's commands, such as `pytest`, and make them start the room's Python."""
    source = os.path.dirname(installation.executable)
    opening = _opening_of_scripts(source)
    with os.scandir(source) as entries:
        for entry in entries:
            copy = target / entry.name
            with suppress(OSError):
                if not entry.is_file() or entry.stat().st_size >= _LARGEST_SCRIPT or copy.exists():
                    continue
                text = os.fsdecode(Path(entry).read_bytes())
                if match := opening.match(text):
                    _write_script(copy, _aimed_at_room(text[match.end() :], installation, room))


def _opening_of_scripts(folder: str) -> re.Pattern[str]:
    """Make a pattern for the lines by which a script starts a Python in this folder.

    That is usually `#!/venv/bin/python3`. If the path is long or has spaces, pip goes through sh instead:

        #!/bin/sh
        '''exec' "/my venv/bin/python3" "$0" "$@"
        ' '''
    """
    before_for_sh = r"""/bin/sh\n'''exec' "?"""
    python = re.escape(folder) + r"/python[\d.]*"
    after_for_sh = r""""? "\$0" "\$@"\n' '''"""
    return re.compile(rf"#!(?:{before_for_sh})?{python}(?:{after_for_sh})?[^\n]*\n")


def _write_stand_in(package: OwnPackage, installation: Installation, packages: Path, scripts: Path) -> None:
    """Write metadata and commands for a project that is not installed here, or was installed from another tree."""
    folder = packages / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    folder.mkdir(exist_ok=True)
    if installed := installation.own_package(package.name):
        description = installation.distributions[package.name].read_text("METADATA") or ""
        (folder / "METADATA").write_text(description, "utf-8")
        # Even a command that is gone must be here, or PATH would lead on to the installed one.
        for name in commands_of(installed):
            _write_script(scripts / name, f"raise SystemExit('{name} is not a command of this tree')\n")
    write_metadata(folder / "METADATA", package)
    for name, target in commands_of(package).items():
        function = target.partition("[")[0].strip()  # without its extras
        _write_script(scripts / name, f"import pkgutil, sys\nsys.exit(pkgutil.resolve_name({function!r})())\n")


def _write_script(path: Path, body: str) -> None:
    """Write a script for the Python beside it. Its opening is a command to sh, and a mere string to Python."""
    python = shlex.quote(str(path.with_name("python")))
    write_program(path, f"'''exec' {python} \"$0\" \"$@\"\n' '''\n{body}")
