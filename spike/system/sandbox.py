"""Confining a command: what it sees, what it may write, and which variables it gets.

Confined code cannot plant a symbolic link that spike would follow: each folder that it may write has a rule of its own,
or has its links removed before spike reads it.
"""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.masking import secrets_in
from spike.model.runs import Confinement
from spike.system import bubblewrap, landlock
from spike.system.access import Access, Rules, access_around, access_at
from spike.system.installations import installation_of, installed_tools

INSIDE = "SPIKE_SANDBOX"  # a variable that is set for whatever runs in one
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap", "/sys/devices/system")
# Root reads these even with no capability.
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
# The variables that confined code gets without being asked for, unless one is named like a secret.
_HARMLESS_VARIABLE = r"""(?x)
      PATH | HOME | USER | LOGNAME | SHELL | LANG | LANGUAGE | LC_\w+ | TZ
    | TERM | COLUMNS | CI | NO_COLOR | FORCE_COLOR
    | LD_LIBRARY_PATH | CC | CXX
    | SPIKE_\w+ | GIT_CONFIG_NOSYSTEM
    | VIRTUAL_ENV | CONDA_PREFIX | PYENV_\w+ | PYTHON\w+ | PYTEST_\w+ | DJANGO_SETTINGS_MODULE
    | NODE_OPTIONS | NODE_PATH | NODE_ENV | BABEL_ENV
    | GOROOT | GOPATH | GOFLAGS | GOWORK | GOCACHE | GOMODCACHE | GOTOOLCHAIN | GOEXPERIMENT | GODEBUG | CGO_\w+
    | CARGO_HOME | CARGO_ENCODED_RUSTFLAGS | CARGO_BUILD_\w+ | RUST\w+
    | JAVA_HOME | JAVA_TOOL_OPTIONS | MAVEN_ARGS
    | RUBYOPT
"""
# The shell gives 126 and 127 for a program that cannot be run, where a launcher would give 1.
_THROUGH_A_SHELL = ("/bin/sh", "-c", 'exec "$@"', "sh")


@frozen
class Sandbox:
    """What a confined command sees of this machine: these paths, the system, what is on PATH and spike itself.

    Where one path lies in another, the deeper one decides.
    """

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
    # bubblewrap lets it connect to any Unix socket that it sees, and Landlock only to these and to its own.
    sockets: tuple[Path, ...] = ()  # each is a socket, or a folder with some

    def seeing(self, *paths: Path) -> "Sandbox":
        """Return this sandbox with further paths to read."""
        return replace(self, readable=(*self.readable, *paths))

    def exposing(self, *paths: Path) -> "Sandbox":
        """Return this sandbox with further paths to read, in which it may also connect to Unix sockets."""
        return replace(self.seeing(*paths), sockets=(*self.sockets, *paths))

    def writing(self, *paths: Path) -> "Sandbox":
        """Return this sandbox with further paths to write."""
        return replace(self, writable=(*self.writable, *paths))

    def wrap(
        self, argv: Sequence[str], cwd: Path, variables: Mapping[str, str], through: Sequence[str] = ()
    ) -> list[str]:
        """Return the command that runs `argv` in this sandbox. `through` is a launcher that runs inside it first."""
        shown = [*self._tools(argv[0], cwd, variables), *self.readable]
        named = [*self.writable, *shown]
        rules = self._rules(shown)
        command = [*through, *_THROUGH_A_SHELL, *argv]
        if not self.only_hides:
            command = ["/usr/bin/env", f"{INSIDE}=1", *command]
        if confinement() == "landlock":
            home = self.kept.get(Path(variables.get("HOME", "/")))
            return landlock.wrap(
                command,
                rules,
                only_hides=self.only_hides,
                home=home,
                named=named,
                ports=self.ports,
                sockets=self.sockets,
            )
        if self.only_hides:
            return bubblewrap.wrap_to_hide(command, cwd, rules, named)
        needed_folders = [Path(variables[name]) for name in ("HOME", "TMPDIR") if variables.get(name)]
        layout = bubblewrap.Layout(
            rules=rules, named=named, made=needed_folders, kept=self.kept, stand_ins=self.stand_ins, copies=self.copies
        )
        return bubblewrap.wrap(command, cwd, layout)

    def _tools(self, program_name: str, cwd: Path, variables: Mapping[str, str]) -> list[Path]:
        """List the system, the installed tools and the installation of the program that is to run."""
        search_path = variables.get("PATH", "")
        tools = [*map(Path, _SYSTEM), *installed_tools(search_path)]
        if "/" in program_name:
            program_name = str(cwd / program_name)
        program = shutil.which(program_name, path=search_path or None)
        # A program in a writable folder may be a link that the confined code made, to have its target shown.
        if program and not any(Path(program).is_relative_to(folder) for folder in self.writable):
            tools += installation_of(Path(program))
        return [path for path in tools if path not in self.writable]

    def _rules(self, shown: list[Path]) -> Rules:
        """Work out the access at each real path, leaving out the rules that change nothing."""
        writable = _rules_for(self.writable, Access.WRITE)
        readable = _rules_for(shown, Access.READ)
        hidden = _rules_for(self.hidden, Access.NONE)
        if self.only_hides:
            writable["/"] = Access.WRITE
            # All is writable already, so a path needs showing only where it lies in something hidden.
            other_rules = writable | hidden
            readable = {path: Access.READ for path in readable if access_at(path, other_rules) == Access.NONE}
        else:
            hidden |= _rules_for(map(Path, _SYSTEM_SECRETS), Access.NONE)
        # For one and the same path, hidden overrules readable, which overrules writable.
        rules = writable | readable | hidden
        return {path: access for path, access in rules.items() if self._needs_its_rule(path, rules)}

    def _needs_its_rule(self, path: str, rules: Rules) -> bool:
        # A writable path keeps its rule inside another, which stops the code from swapping it for a link.
        if rules[path] == Access.WRITE and not self.only_hides:
            return True
        return rules[path] != access_around(path, rules)


def confinement() -> Confinement | None:
    """Name the way that code is confined on this machine: bubblewrap where it works, or else Landlock."""
    return _availability().way


def why_unavailable() -> str | None:
    """Say why no code can be confined on this machine, if none can."""
    return _availability().why_none


def require_confinement(need: str, instead: str = "") -> None:
    """Refuse if no code can be confined here. `need` says what calls for it, and `instead` names another way on."""
    reason = why_unavailable()
    if not reason:
        return
    advice = "Use Linux 6.2 or later with Landlock, or install bubblewrap and allow user namespaces"
    if instead:
        advice += f"; or {instead}"
    raise CannotRun(f"{need}, but nothing can confine code here: {reason}. {advice}.")


def variables_inside(variables: Mapping[str, str], passed: Collection[str]) -> dict[str, str]:
    """Choose the variables that confined code gets: the harmless ones, and those that the user `passed` by name."""
    harmless = {name for name in variables if re.fullmatch(_HARMLESS_VARIABLE, name)} - secrets_in(variables).keys()
    return {name: value for name, value in variables.items() if name in harmless or name in passed}


class _Availability(NamedTuple):
    """The way in which this machine can confine code, or why it has none."""

    way: Confinement | None
    why_none: str | None = None


@cache
def _availability() -> _Availability:
    if sys.platform != "linux":
        return _Availability(None, "only Linux has bubblewrap or Landlock")
    why_no_bubblewrap = bubblewrap.why_unavailable()
    if why_no_bubblewrap is None:
        return _Availability("bubblewrap")
    why_no_landlock = landlock.why_unavailable()
    if why_no_landlock is None:
        return _Availability("landlock")
    return _Availability(None, f"{why_no_bubblewrap}, and {why_no_landlock}")


def _rules_for(paths: Iterable[Path], access: Access) -> Rules:
    """Give this access to the real path of each that exists."""
    return {os.path.realpath(path): access for path in dict.fromkeys(paths) if os.path.exists(path)}
