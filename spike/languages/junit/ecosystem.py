"""This machine's shell, which stands in for a toolchain that spike does not know.

The tests may be JavaScript, so each clean room (a fresh copy of the project) is lent the user's `node_modules`.
"""

import os
import sys

from spike.languages.ecosystem import RoomSetup, RoomSite
from spike.languages.javascript.node_modules import NODE_MODULES, LendingNodeModules
from spike.languages.toolchains import ToolchainSearch
from spike.model.task import Toolchain


def find_shell(search: ToolchainSearch) -> "Shell":
    """Describe this machine. There is no program to look for."""
    platform = f"{sys.platform}-{os.uname().machine}"
    return Shell("", Toolchain("shell", platform=platform), search.bench.root)


class Shell(LendingNodeModules):
    """Whatever the pinned command finds on PATH."""

    def set_up(self, site: RoomSite) -> RoomSetup:
        self.lend_node_modules(site)
        return RoomSetup(self.program, keep=(NODE_MODULES,))
