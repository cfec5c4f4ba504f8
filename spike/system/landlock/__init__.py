"""Confining a command with Landlock, which needs no namespace and so works in a container.

`launcher` starts the command under the rules, and stays behind as its supervisor. Landlock can only grant a whole
folder, and knows nothing of hosts. So seccomp sends the calls that Landlock cannot judge to the supervisor, which
makes those that the rules allow (`files`, `sockets`). Any other call fails in the kernel.

It is reached through landlockpy and seccompy. sandlock 0.9 needs a call that Docker refuses, and landlock 1.0.0.dev5
leaves the network open. nono-py 0.16 leaves `chmod`, UDP and Unix sockets open, and shuts out a test's own server. Only
that one has Seatbelt, so macOS has no sandbox.
"""

import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from spike.system.access import Rules
from spike.system.installations import narrow_enough

_ABOVE_SPIKE = Path(__file__).parents[3]
_PROCESSORS = ("x86_64", "aarch64")
_OLDEST_ABI = 3  # the first that stops a file from being truncated
# This runs before anything is confined, so neither the project's variables nor its folder may choose what it imports.
_START_THE_LAUNCHER = (
    "import sys; sys.path[:] = sys.argv[1].split(':'); "
    "from spike.system.landlock.launcher import main; main(sys.argv[2:])"
)


def why_unavailable() -> str | None:
    """Say why Landlock cannot confine code on this machine, if it cannot."""
    if platform.machine() not in _PROCESSORS:
        return f"spike's Landlock sandbox does not know the processor {platform.machine()}"
    import landlockpy
    import seccompy

    try:
        if landlockpy.abi_version() < _OLDEST_ABI:
            return "the kernel has no Landlock, or one from before Linux 6.2"
        if not seccompy.supported():
            return "the kernel has no seccomp"
    except OSError as error:
        return f"Landlock is refused ({error.strerror})"
    return None


def wrap(
    command: Sequence[str],
    rules: Rules,
    only_hides: bool,
    home: Path | None,
    named: Sequence[Path],
    ports: Sequence[int],
    sockets: Sequence[Path],
) -> list[str]:
    """Return the command that runs this one under the rules.

    `home` stands in for the home folder, and gets a link to each of the `named` paths that lie in the real one.
    """
    # `launcher.Orders` reads these back.
    orders = [f"{access.name}={path}" for path, access in rules.items()]
    if only_hides:
        orders.append("only-hides=1")
    else:
        orders.append(f"home={home or ''}")
        orders += [f"port={port}" for port in ports]
        orders += [f"socket={os.path.realpath(path)}" for path in sockets]
        orders += [f"link={path}" for path in dict.fromkeys(named) if path.is_relative_to(Path.home())]
        # Python lists a folder to import from it, and that of an editable spike is not otherwise shown.
        orders += [f"list={folder}" for folder in narrow_enough([_ABOVE_SPIKE])]
    import_path = [folder for folder in sys.path if os.path.isabs(folder)]
    import_path.append(str(_ABOVE_SPIKE))
    return [sys.executable, "-I", "-S", "-c", _START_THE_LAUNCHER, ":".join(import_path), *orders, "--", *command]
