"""Which of a room's runs of pytest are forked, and from which process."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from spike.languages.python import LANGUAGE
from spike.room import instrument
from spike.system.fork_server import ForkServer
from spike.system.output import Capture
from spike.system.processes import Finished

_FOR_ONE_RUN = ("SPIKE_PROBE", instrument.VARIABLE)
_STARTED_AHEAD = 2  # a parent takes about two short runs to start


class Forks:
    """A copy shares its parent's hash seed, so a run that is repeated to find chance gets another parent."""

    def __init__(self, root: Path, start: Callable[[list[str], dict[str, str]], ForkServer]) -> None:
        self._root, self._start = root, start
        self.repeats_to_come = 0  # so that their parents can be started ahead
        self._servers: list[ForkServer] = []  # the one in use, and those to come
        self._served: list[object] = []
        self._argv, self._variables = list[str](), dict[str, str]()
        self._declined = sys.platform != "linux"

    def run(
        self, request: object, argv: Sequence[str], variables: Mapping[str, str], limit: float
    ) -> tuple[Finished, Capture] | None:
        """None if the run needs a new process."""
        if self._declined or argv[1:3] != ["-m", "pytest"] or variables.get("PYTHONSAFEPATH"):
            return None
        if (lasting := {n: v for n, v in variables.items() if n not in _FOR_ONE_RUN}) != self._variables:
            self.close()
        self._argv, self._variables = [argv[0], str(LANGUAGE.probes / "spike_forks.py"), str(self._root)], lasting
        if self._servers and (request in self._served or not self._servers[0].is_alive):
            self._servers.pop(0).close()
            self._served.clear()
            self.repeats_to_come -= 1
        self._served.append(request)
        while not self._servers or len(self._servers) <= min(_STARTED_AHEAD, self.repeats_to_come):
            self._servers.append(self._start(self._argv, lasting))
        own = {name: variables[name] for name in _FOR_ONE_RUN if name in variables}
        ended = self._servers[0].run({"arguments": argv[3:], "variables": own}, limit)
        self._declined = ended is None
        return ended

    def start_ahead(self, like: "Forks", variables: Mapping[str, str]) -> None:
        if like._servers and not self._servers:
            self._variables = like._variables | dict(variables)
            self._servers.append(self._start(like._argv, self._variables))

    def wait_until_started(self) -> None:
        for server in self._servers:
            server.wait_until_started()

    def close(self) -> None:
        while self._servers:
            self._servers.pop().close()
        self._served.clear()
