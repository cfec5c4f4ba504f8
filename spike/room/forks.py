"""The parent processes from which a room's runs are forked, so that each run is spared the runner's start-up.

A room is a fresh copy of the project, outside its repository, in which tests run. The base is the code before the
change, and the only code that is trusted not to tamper with a parent.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from spike.languages.ecosystem import ForkPlan
from spike.system.fork_server import ForkServer
from spike.system.output import Capture
from spike.system.processes import Finished

_STARTED_AHEAD = 2  # a parent takes about two short runs to start
_MOST_PARENTS = 6  # enough for the usual five repeats


@dataclass(eq=False)
class _Parent:
    """A process that waits to be forked. It never loads the project's code, so it can serve any tree."""

    server: ForkServer
    is_pristine: bool  # it had finished starting before the room held any code but the base's
    served: list[object] = field(default_factory=list)  # the requests that it has run


class Forks:
    """A room's parents. A fork shares its parent's hash seed, so no parent runs the same request twice.

    A run that is repeated to find chance goes to the next parent. The one before waits for other requests.
    """

    def __init__(self, start: Callable[[list[str], dict[str, str]], ForkServer]) -> None:
        self.repeats_to_come = 0  # how many runs will repeat an earlier one; their parents are started ahead
        self._start = start
        self._parents: list[_Parent] = []  # the one in use comes first
        self._argv: list[str] = []
        self._variables: dict[str, str] = {}
        self._can_fork = sys.platform == "linux"
        self._is_room_pristine = True

    def run(self, request: object, plan: ForkPlan, limit: float, silence: float) -> tuple[Finished, Capture] | None:
        """Fork one run. Returns None if it needs a new process after all."""
        if not self._can_fork:
            return None
        if plan.parent_variables != self._variables:
            self.close()
        self._argv = plan.parent_argv
        self._variables = plan.parent_variables
        parent = self._parent_for(request)
        parent.served.append(request)
        while len(self._able_to_run(request)) < min(_STARTED_AHEAD, self.repeats_to_come):
            self._start_parent()
        ended = parent.server.run(plan.orders, limit, silence)
        if ended is None:
            self._can_fork = False
        return ended

    def start_like(self, other: "Forks", more_variables: Mapping[str, str]) -> None:
        """Start a first parent ahead, with the command and variables of those that `other` has."""
        if other._parents and not self._parents:
            self._argv = other._argv
            self._variables = {**other._variables, **more_variables}
            self._start_parent()

    def wait_until_started(self) -> None:
        """Wait until no parent is still reading the room's files."""
        for parent in self._parents:
            parent.server.wait_until_started()

    def expect_other_code(self) -> None:
        """Note that the room is about to hold code that is not the base's, which could tamper with a new parent."""
        self.wait_until_started()
        self._is_room_pristine = False

    def reset_for_next_room(self) -> None:
        """Get ready for the next room in this folder, and keep only the parents that no judged code has touched."""
        self._end([parent for parent in self._parents if not (parent.is_pristine and parent.server.is_alive)])
        for parent in self._parents:
            parent.served.clear()
        if not self._is_room_pristine:
            self._can_fork = sys.platform == "linux"  # it may have been that code which kept runs from forking
        self._is_room_pristine = True
        self.repeats_to_come = 0

    def close(self) -> None:
        """End every parent."""
        self._end(self._parents)

    def _parent_for(self, request: object) -> _Parent:
        """Choose the parent in use if it can run this request, or else the next one that can."""
        able = self._able_to_run(request)
        if able and able[0] is self._parents[0]:
            return able[0]
        if self._parents:
            self.repeats_to_come -= 1
        parent = able[0] if able else self._start_parent()
        while self._parents[0] is not parent:  # rotate the list until the chosen one comes first
            self._parents.append(self._parents.pop(0))
        self._end([other for other in self._parents if not other.server.is_alive])
        if len(self._parents) > _MOST_PARENTS:
            spent = [other for other in self._parents if request in other.served]
            self._end(spent[: len(self._parents) - _MOST_PARENTS])
        return parent

    def _able_to_run(self, request: object) -> list[_Parent]:
        return [parent for parent in self._parents if parent.server.is_alive and request not in parent.served]

    def _start_parent(self) -> _Parent:
        parent = _Parent(self._start(self._argv, self._variables), self._is_room_pristine)
        self._parents.append(parent)
        return parent

    def _end(self, parents: list[_Parent]) -> None:
        for parent in list(parents):
            self._parents.remove(parent)
            parent.server.close()
