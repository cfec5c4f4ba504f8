"""Confining a command with Landlock, which needs no namespace and so works in a container.

`launcher` starts the command under the rules, and stays behind as its supervisor. Landlock can only grant a whole
folder, and knows nothing of hosts. So seccomp sends the calls that Landlock cannot judge to the supervisor, which
makes those that the rules allow (`files`, `sockets`). Any other call fails in the kernel.
"""

import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from spike.system.access import Rules
from spike.system.installations import narrow_enough

_ABOVE_SPIKE = Path(__file__).parents[3]
_OLDEST_ABI = 3  # the first that stops a file from being truncated
# It runs before anything is confined, so neither the project's variables nor its folder may choose what it imports.
_START = (
    "import sys; sys.path[:] = sys.argv[1].split(':'); "
    "from spike.system.landlock.launcher import main; main(sys.argv[2:])"
)


def why_unavailable() -> str | None:
    if platform.machine() not in ("x86_64", "aarch64"):
        return f"spike's Landlock sandbox does not know the processor {platform.machine()}"
    import landlockpy
    import seccompy

    try:
        if landlockpy.abi_version() < _OLDEST_ABI:
            return "the kernel has no Landlock, or one from before Linux 6.2"
        return None if seccompy.supported() else "the kernel has no seccomp"
    except OSError as error:
        return f"Landlock is refused ({error.strerror})"


def wrap(
    command: Sequence[str],
    rules: Rules,
    only_hides: bool,
    home: Path | None,
    named: Sequence[Path],
    ports: Sequence[int],
) -> list[str]:
    """Return the command that runs this one under the rules.

    `home` stands in for the home folder, and gets a link to each of the `named` paths that lie in the real one.
    """
    orders = [f"{access.name}={path}" for path, access in rules.items()]
    if only_hides:
        orders.append("only-hides=1")
    else:
        orders += [f"home={home or ''}", *(f"port={port}" for port in ports)]
        orders += [f"link={path}" for path in dict.fromkeys(named) if path.is_relative_to(Path.home())]
        # Python lists a folder to import from it, and that of an editable spike is not otherwise shown.
        orders += [f"list={folder}" for folder in narrow_enough([_ABOVE_SPIKE])]
    imports = [*(folder for folder in sys.path if os.path.isabs(folder)), str(_ABOVE_SPIKE)]
    return [sys.executable, "-I", "-S", "-c", _START, ":".join(imports), *orders, "--", *command]
