"""What holds for every Rust toolchain."""

from pathlib import Path
from typing import TYPE_CHECKING

from spike.languages.toolchains import Toolchains, ToolchainSearch
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.git.objects import ObjectStore
    from spike.languages.ecosystem import Ecosystem
    from spike.model.changes import Delta


class RustToolchains(Toolchains):
    """Cargo fetches its crates itself, so there is nothing to install for it."""

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        from spike.languages.rust.ecosystem import find_cargo

        return find_cargo(search)

    def variables_for_private_builds(self, folder: Path) -> dict[str, str]:
        return {"CARGO_TARGET_DIR": str(folder / "target")}

    def test_paths_needed_to_build(self, store: "ObjectStore", deltas: "list[Delta]") -> list[str]:
        from spike.languages.rust.declared_modules import declared_test_modules

        return declared_test_modules(store, deltas)

    def container_image(self, toolchain: Toolchain | None = None) -> str:
        return "rust:1-bookworm"


TOOLCHAINS = RustToolchains()
