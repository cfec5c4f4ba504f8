"""Reports each marked branch that a run takes, as a line in the file that `EVENTS` names.

spike puts this source into each marked file, so that it works in any thread and any child process, whatever their
variables. It turns `return 7` into `_spike_marks_["took"]("a.py:52"); return 7`.
"""

import posix  # and not `os`, which a test may replace with a fake file system
from typing import Any, Dict, Iterator, List

EVENTS = ""  # spike sets it
_MOST_REPORTS = 1000  # of one branch, so that a long loop stays quick

_reports: Dict[str, int] = {}


def took(branch: str, value: Any = True) -> Any:
    """Report a branch unless the value is False. Returns the value."""
    count = _reports.get(branch, 0)
    if value is not False and count < _MOST_REPORTS:
        _reports[branch] = count + 1
        try:
            descriptor = posix.open(EVENTS, posix.O_WRONLY | posix.O_APPEND)
        except OSError:  # as while the project is built
            return value
        posix.write(descriptor, f'{{"branch": {branch}}}\n'.encode())
        posix.close(descriptor)
    return value


def key(branch: str, value: Any) -> Any:
    """Give a row's key in a form that reports the row whenever it is found equal to something, as by a dict."""
    plain = type(value)
    if plain not in (int, float, str, bytes, tuple, list, frozenset):
        return value

    def is_equal(self: Any, other: Any) -> Any:
        outcome = value == other
        return took(branch) if outcome is True else outcome

    def is_unequal(self: Any, other: Any) -> Any:
        return not is_equal(self, other)

    def as_plain(self: Any, protocol: int) -> Any:
        return plain, (value,)

    methods = {"__eq__": is_equal, "__ne__": is_unequal, "__hash__": plain.__hash__, "__reduce_ex__": as_plain}
    return type(plain.__name__, (plain,), methods)(value)


def members(branches: List[str], values: Any) -> Any:
    """Give a list or a tuple in a form that reports each member that is taken from it."""
    plain = type(values)

    def item(self: Any, index: Any) -> Any:
        value = plain.__getitem__(self, index)
        if isinstance(index, int) and len(self) == len(branches):
            took(branches[index])
        return value

    def each(self: Any) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self[index]
            index += 1

    def pop(self: Any, index: int = -1) -> Any:
        if self and len(self) == len(branches):
            took(branches.pop(index))
        return plain.pop(self, index)

    return type(plain.__name__, (plain,), {"__getitem__": item, "__iter__": each, "pop": pop})(values)
