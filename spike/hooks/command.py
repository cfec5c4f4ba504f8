"""The shell command of a hook. A team commits it, so it holds nothing of one machine.

It takes the launcher that `spike hooks install` leaves in the clone's git folder, since the agent may have been started
without spike's environment. A teammate has none, and gets the spike on PATH. With no spike at all, it does nothing.
"""

import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from spike.system.files import write_program
from spike.system.launchers import own_command
from spike.system.locate import common_git_dir

_LAUNCHER_FOLDER = "spike-bin"
# How the command of one of spike's hooks ends, as in `'/my tools/spike' hook gemini stop || exit 1`.
_ENDING = re.compile(
    r"""
    \b spike ['"]?                          # the program, whose path may be in quotes
    [ ] hook [ ] \w+ [ ] (?:stop|pre-tool)  # the agent and the event
    (?: ; [ ] fi ' )?                       # the end of the script that looks for spike
    (?: [ ] \|\| [ ] exit [ ] 1 )?          # only for Gemini
    \s* \Z
    """,
    re.VERBOSE,
)


def hook_command(agent: str, event: str) -> str:
    """Write the command for one of an agent's hooks. It names `sh`, since an agent may use the user's own shell."""
    script = (
        f'PATH="$(git rev-parse --git-common-dir 2>/dev/null)/{_LAUNCHER_FOLDER}:$PATH"; '
        f"if command -v spike >/dev/null; then exec spike hook {agent} {event}; fi"
    )
    return shlex.join(["sh", "-c", script])


def is_hook_command(command: str) -> bool:
    """Tell whether a command in an agent's settings is one that spike put there."""
    return _ENDING.search(command) is not None


def leave_launcher(root: Path) -> bool:
    """Let the hooks of this clone reach this very spike. Returns False if the git folder cannot be written."""
    lines = [
        f'PATH="${{PATH#*/{_LAUNCHER_FOLDER}:}}"',
        f'test -x {shlex.quote(sys.executable)} && exec {own_command()} "$@"',
        # That environment has gone. Another spike will do, but this script must not find itself.
        'test "$(command -v spike)" -ef "$0" && exit 1',
        'exec spike "$@"',
    ]
    try:
        write_program(_launcher(root), "\n".join(lines))
    except OSError:
        return False
    return True


def remove_launcher(root: Path) -> None:
    """Take the launcher away, if there is one."""
    with suppress(OSError):
        _launcher(root).unlink()
        _launcher(root).parent.rmdir()


def _launcher(root: Path) -> Path:
    return Path(common_git_dir(str(root)), _LAUNCHER_FOLDER, "spike")
