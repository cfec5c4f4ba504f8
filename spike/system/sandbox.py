"""Confining a command: what it sees, what it may write, and which variables it gets."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cache
from pathlib import Path

from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.masking import secrets_in
from spike.model.runs import Confinement
from spike.system import bubblewrap, landlock
from spike.system.access import Access, Rules, access_around, access_at
from spike.system.installations import installation_of, installed_tools

INSIDE = "SPIKE_SANDBOX"  # set for whatever runs in one
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap", "/sys/devices/system")
# Root reads these even with no capability.
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
_HARMLESS = (
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TERM|COLUMNS|CI|(?:NO|FORCE)_COLOR|LD_LIBRARY_PATH|CC|CXX"
    r"|SPIKE_\w+|GIT_CONFIG_NOSYSTEM|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+|PYTHON\w+|PYTEST_\w+|DJANGO_SETTINGS_MODULE"
    r"|NODE_(?:OPTIONS|PATH|ENV)|BABEL_ENV|GO(?:ROOT|PATH|FLAGS|WORK|CACHE|MODCACHE|TOOLCHAIN|EXPERIMENT|DEBUG)"
    r"|CGO_\w+|CARGO_(?:HOME|ENCODED_RUSTFLAGS|BUILD_\w+)|RUST\w+|JAVA_(?:HOME|TOOL_OPTIONS)|MAVEN_ARGS|RUBYOPT"
)
# The shell gives 126 and 127 for a program that cannot be run, where a launcher would give 1.
_SHELL = ("/bin/sh", "-c", 'exec "$@"', "sh")


@frozen
class Sandbox:
    """A view of this machine. It also shows the system, what is on PATH and spike itself. The deepest path decides."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # even where they lie in something that it sees
    only_hides: bool = False  # all that is not hidden stays as it is, the home folder and the network too
    kept: Mapping[Path, Path] = field(default_factory=dict)  # a folder that starts empty -> where it outlasts a run
    # Only bubblewrap can put one path in the place of another.
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)  # a path -> what it finds, and writes, there instead
    copies: Mapping[Path, Path] = field(default_factory=dict)  # the same, read-only
    # Only Landlock shares this machine's loopback.
    ports: tuple[int, ...] = ()  # of this machine, which it may reach

    def seeing(self, *paths: Path) -> "Sandbox":
        return replace(self, readable=(*self.readable, *paths))

    def writing(self, *paths: Path) -> "Sandbox":
        return replace(self, writable=(*self.writable, *paths))

    def wrap(
        self, argv: Sequence[str], cwd: Path, variables: Mapping[str, str], through: Sequence[str] = ()
    ) -> list[str]:
        """Return the command that runs `argv` in this sandbox. `through` is a launcher that runs inside it first."""
        shown = [*self._tools(argv[0], cwd, variables), *self.readable]
        rules = self._rules(shown)
        command = [*through, *_SHELL, *argv]
        if not self.only_hides:
            command = ["/usr/bin/env", f"{INSIDE}=1", *command]
        if confinement() == "landlock":
            home = self.kept.get(Path(variables.get("HOME", "/")))
            return landlock.wrap(command, rules, self.only_hides, home, [*self.writable, *shown], self.ports)
        if self.only_hides:
            return bubblewrap.wrap_to_hide(command, cwd, rules, [*self.writable, *shown])
        folders = [Path(variables[name]) for name in ("HOME", "TMPDIR") if variables.get(name)]
        layout = bubblewrap.Layout(rules, [*self.writable, *shown], folders, self.kept, self.stand_ins, self.copies)
        return bubblewrap.wrap(command, cwd, layout)

    def _tools(self, name: str, cwd: Path, variables: Mapping[str, str]) -> list[Path]:
        """List the system, the installed tools and the installation of the program that is to run."""
        search_path = variables.get("PATH", "")
        tools = [*map(Path, _SYSTEM), *installed_tools(search_path)]
        program = shutil.which(str(cwd / name) if "/" in name else name, path=search_path or None)
        if program and not any(map(Path(program).is_relative_to, self.writable)):
            tools += installation_of(Path(program))
        return [path for path in tools if path not in self.writable]

    def _rules(self, shown: list[Path]) -> Rules:
        """Work out the access at each real path, leaving out the rules that change nothing."""
        writable = dict.fromkeys(_real(self.writable), Access.WRITE)
        readable = dict.fromkeys(_real(shown), Access.READ)
        hidden = dict.fromkeys(_real(self.hidden), Access.NONE)
        if self.only_hides:
            writable["/"] = Access.WRITE
            others = writable | hidden
            readable = {path: Access.READ for path in readable if access_at(path, others) == Access.NONE}
        else:
            hidden |= dict.fromkeys(_real(map(Path, _SYSTEM_SECRETS)), Access.NONE)
        rules = writable | readable | hidden
        # A writable path keeps its rule inside another, which stops the code from swapping it for a link.
        return {
            path: access
            for path, access in rules.items()
            if access != access_around(path, rules) or (access == Access.WRITE and not self.only_hides)
        }


@cache
def _confinement_or_reason() -> tuple[Confinement | None, str]:
    if sys.platform != "linux":
        return None, "only Linux has bubblewrap or Landlock"
    if (no_bubblewrap := bubblewrap.why_unavailable()) is None:
        return "bubblewrap", ""
    if (no_landlock := landlock.why_unavailable()) is None:
        return "landlock", ""
    return None, f"{no_bubblewrap}, and {no_landlock}"


def confinement() -> Confinement | None:
    """Name the way that code is confined on this machine: bubblewrap where it works, or else Landlock."""
    return _confinement_or_reason()[0]


def why_unavailable() -> str | None:
    """Say why no code can be confined on this machine, if none can."""
    return _confinement_or_reason()[1] or None


def require_confinement(need: str, instead: str = "") -> None:
    """Refuse if no code can be confined here. `need` says what calls for it, and `instead` names another way on."""
    if why := why_unavailable():
        advice = "Use Linux 6.2 or later with Landlock, or install bubblewrap and allow user namespaces"
        advice += f"; or {instead}" if instead else ""
        raise CannotRun(f"{need}, but nothing can confine code here: {why}. {advice}.")


def variables_inside(variables: Mapping[str, str], passed: Collection[str]) -> dict[str, str]:
    harmless = {name for name in variables if re.fullmatch(_HARMLESS, name)} - secrets_in(variables).keys()
    return {name: value for name, value in variables.items() if name in harmless or name in passed}


def _real(paths: Iterable[Path]) -> list[str]:
    return [os.path.realpath(path) for path in dict.fromkeys(paths) if os.path.exists(path)]
