"""No toolchain that spike knows: the pinned command finds its own."""

import os
import sys

from spike.languages.javascript.toolchain import NAME, lend_node_modules
from spike.languages.toolchains import Ecosystem, Project, RoomContext, RoomSetup, Toolchains
from spike.model.task import Toolchain


class Plain(Ecosystem):
    def set_up(self, site: RoomContext) -> RoomSetup:
        lend_node_modules(self.root, site)
        return RoomSetup(self.program, keep=(NAME,))


def find(project: Project) -> Plain:
    return Plain("", Toolchain("shell", platform=f"{sys.platform}-{os.uname().machine}"), project.bench.root)


TOOLCHAINS = Toolchains(find)
