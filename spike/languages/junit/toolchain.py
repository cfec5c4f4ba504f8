"""What holds where spike knows no toolchain, and the pinned command finds its own."""

from typing import TYPE_CHECKING

from spike.languages.javascript.toolchain import UsingNodeModules
from spike.languages.toolchains import ToolchainSearch

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem


class ShellToolchains(UsingNodeModules):
    """The command may well start a JavaScript runner that spike does not know, so it gets `node_modules`."""

    is_known = False

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        from spike.languages.junit.ecosystem import find_shell

        return find_shell(search)


TOOLCHAINS = ShellToolchains()
