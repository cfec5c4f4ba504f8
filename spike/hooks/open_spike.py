"""The open spike, as far as the pre-tool hook needs to know it.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline. The base is the
code before the change.

`spike.session.state.Spike` knows all of this too, but takes longer to import than that hook may run.
"""

import json
import os

from spike.model.paths import PATTERNS, PathKinds
from spike.model.test_id import TestId
from spike.system.locate import STATE, current_spike, find_root

_STDOUT = 1
_STDERR = 2


class OpenSpike:
    """What an open spike has pinned, read straight from the JSON of its pin."""

    def __init__(self, root: str, folder: str, pin_id: str) -> None:
        # The spare copy comes first, since pin.json may have been edited.
        pin_path = os.path.join(folder, "kept", os.path.basename(pin_id))
        if not os.path.isfile(pin_path):
            pin_path = os.path.join(folder, "pin.json")
        with open(pin_path, "rb") as file:
            pin = json.load(file)

        tests = pin.get("tests") or [pin["test"]]
        self.root = root
        self.test_files: list[str] = [TestId(test).file for test in tests]
        self.waived: list[str] = pin["options"]["allow"]  # the ids of the rules that --allow has waived
        # The sections of config files that must not change, by the file's name, such as pyproject.toml.
        self.sections: dict[str, list[str]] = pin["layout"]["sections"]
        self._folder = folder
        self._pin = pin
        self._kinds: PathKinds | None = None

    def kind_of(self, path: str) -> str:
        """Tell whether a path within the work tree is a test, config, production code or something else."""
        if self._kinds is None:
            self._kinds = PathKinds(self.test_files, self._pin["folder"], *self._path_patterns())
        return self._kinds.of(path)

    def files_at_start(self, paths: list[str]) -> list[str]:
        """List the base's files at or under these paths. If git cannot tell, list the paths that are files now."""
        store = os.path.join(self.root, STATE, ".git")
        git = ["git", "-C", store, "--git-dir=.", "--literal-pathspecs"]
        output = _output_of([*git, "ls-tree", "-rz", "--full-tree", "--name-only", self._pin["base"], "--", *paths])
        if output is None:
            return [path for path in paths if os.path.isfile(os.path.join(self.root, path))]
        return os.fsdecode(output).split("\0")[:-1]

    def _path_patterns(self) -> list[str]:
        """Read the layout's globs as regular expressions. `spike start` saves them, as pathspec is slow to import."""
        try:
            with open(os.path.join(self._folder, PATTERNS), "rb") as file:
                return list(json.load(file)["patterns"])
        except (OSError, ValueError, LookupError):
            from spike.model.globs import regex_of

            # "oracle" is the stored name of the globs of config files.
            return [regex_of(self._pin["layout"][key]) for key in ("tests", "oracle", "source")]


def open_spikes(folders: list[str]) -> list[OpenSpike]:
    """Find the open spike of each work tree that holds one of these folders."""
    roots = [find_root(folder) for folder in dict.fromkeys(folders)]
    spikes = []
    for root in dict.fromkeys(roots):
        if not root:
            continue
        current = current_spike(root)
        if current is None:
            continue
        spike_folder, pin_id = current
        if _is_open(spike_folder):
            spikes.append(OpenSpike(root, spike_folder, pin_id))
    return spikes


def _is_open(spike_folder: str) -> bool:
    """Tell whether a spike has no verdict yet, or `spike run` still supervises it: the opposite of `Spike.closed`."""
    if not os.path.isdir(os.path.join(spike_folder, "evidence")):
        return True
    import fcntl

    try:
        with open(os.path.join(spike_folder, "supervisor.flock"), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


def _output_of(command: list[str]) -> bytes | None:
    """Run git and give what it prints, or None if it fails. Importing subprocess would cost more than running git."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    read_end, write_end = os.pipe()
    redirections = [
        (os.POSIX_SPAWN_DUP2, write_end, _STDOUT),
        (os.POSIX_SPAWN_OPEN, _STDERR, os.devnull, os.O_WRONLY, 0),
    ]
    with open(read_end, "rb") as pipe:
        try:
            pid = os.posix_spawnp(command[0], command, variables, file_actions=redirections)
        except OSError:
            return None
        finally:
            os.close(write_end)
        output = pipe.read()
    _, status = os.waitpid(pid, 0)
    return output if status == 0 else None
