"""No toolchain that spike knows: the pinned command finds its own."""

import os
import sys
from pathlib import Path

from spike.model.pin import Toolchain
from spike.model.runs import Results
from spike.room.ecosystems import Project, RoomSetup, Site
from spike.room.ecosystems.node_modules import NAME, lend_node_modules


class Plain:
    def __init__(self, root: Path | None) -> None:
        self.program, self._root = "", root
        self.toolchain = Toolchain("shell", platform=f"{sys.platform}-{os.uname().machine}")
        self.places: dict[str, str] = {}

    def set_up(self, site: Site) -> RoomSetup:
        lend_node_modules(self._root, site)
        return RoomSetup(self.program, keep=(NAME,))

    def vet(self, site: Site, results: Results, on_base: bool) -> None:
        """A report does not say where code was loaded from."""


def find(project: Project) -> Plain:
    return Plain(project.root)
