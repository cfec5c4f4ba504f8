"""Turning the rules into Landlock's grants, which cover a folder with all that lies in it.

The rules say what may be read or written at each path.
"""

import os
from contextlib import suppress

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from spike.system.access import Access, Rules, access_at, folders_above

_READ = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
# Connecting to a socket is left to the supervisor.
_ALL = ~AccessFS.NONE & ~AccessFS.RESOLVE_UNIX
_OF_A_FILE = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_SPECIAL_FILES = AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO | AccessFS.IOCTL_DEV


class Grants:
    """A ruleset that gives as much of the rules as Landlock can.

    A folder that holds something less accessible is *split*: it gets only the least access of anything in it, and
    each of its other entries gets a grant of its own. What appears there later has none.
    """

    def __init__(self, rules: Rules, only_hides: bool) -> None:
        self.ruleset = _empty_ruleset(only_hides)
        self.rules = rules
        self.folders: Rules = {}  # those that were granted
        self.split: set[str] = set()
        self._least_inside = _least_access_inside(rules)
        for path, access in rules.items():
            self._grant(path, access)

    def cover(self, path: str, access: Access) -> bool:
        """Tell whether the grant of a folder gives this access to the path."""
        return any(self.folders.get(folder, Access.NONE) >= access for folder in (path, *folders_above(path)))

    def allow_listing(self, folder: str) -> None:
        """Let the names in a folder be seen, at any depth and in what is hidden there too."""
        self.ruleset.allow_path(folder, AccessFS.READ_DIR)

    def permit(self, path: str, access: Access) -> bool:
        """Tell whether the rules give this access to the path."""
        return access_at(path, self.rules) >= access

    def is_fixed(self, path: str) -> bool:
        """Tell whether the path must stay where it is, since a rule names it or something in it."""
        return path in self.rules or path in self._least_inside

    def _grant(self, path: str, access: Access) -> None:
        """Grant the access to the path or, if that has to be split, to each of its entries."""
        least = min(access, self._least_inside.get(path, access))
        with suppress(OSError):  # it has just been removed, or is closed to this user
            if least > Access.NONE:
                self._allow(path, least)
            if least < access:
                self.split.add(path)
                for entry in list(os.scandir(path)):
                    if entry.path not in self.rules and not entry.is_symlink():
                        self._grant(entry.path, access)

    def _allow(self, path: str, access: Access) -> None:
        rights = _ALL if access == Access.WRITE else _READ
        if os.path.isdir(path):
            self.ruleset.allow_path(path, rights)
            self.folders[path] = access
        else:
            self.ruleset.allow_path(path, rights & _OF_A_FILE)


def _empty_ruleset(only_hides: bool) -> Ruleset:
    """Make a ruleset that refuses all that is not granted later, as far as it is `handled`."""
    if only_hides:
        return Ruleset(handled_fs=_ALL & ~_SPECIAL_FILES, handled_net=AccessNet.NONE)
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    return Ruleset(handled_fs=_ALL, handled_net=AccessNet.CONNECT_TCP, scoped=scopes)


def _least_access_inside(rules: Rules) -> Rules:
    """Map each folder above a path of the rules to the least access that any rule in it gives."""
    least_inside: Rules = {}
    for path, access in rules.items():
        # A file with a rule of its own must stay that file, so nothing may be granted the right to replace it.
        least = access if os.path.isdir(path) else min(access, Access.READ)
        for folder in folders_above(path):
            least_inside[folder] = min(least, least_inside.get(folder, least))
    return least_inside
