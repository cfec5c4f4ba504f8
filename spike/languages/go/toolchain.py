"""What holds for every Go toolchain."""

from typing import TYPE_CHECKING

from spike.languages.toolchains import Toolchains, ToolchainSearch
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem


class GoToolchains(Toolchains):
    """Go fetches its modules itself, so there is nothing to install for it."""

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        from spike.languages.go.ecosystem import find_go

        return find_go(search)

    def container_image(self, toolchain: Toolchain | None = None) -> str:
        return "golang:1-bookworm"


TOOLCHAINS = GoToolchains()
