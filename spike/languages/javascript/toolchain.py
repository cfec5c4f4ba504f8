"""What holds for every Node toolchain.

The methods are described in `Toolchains`.
"""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from spike.languages.toolchains import Bench, RecordedProject, Toolchains, ToolchainSearch
from spike.model.errors import Usage
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.git.objects import ObjectStore
    from spike.languages.ecosystem import Ecosystem


class UsingNodeModules(Toolchains):
    """Toolchains whose projects keep their packages in `node_modules`."""

    def describe_setup(self, recorded: RecordedProject, store: "ObjectStore") -> list[str]:
        from spike.languages.javascript.npm import lock_file

        lock = lock_file(store, recorded.tree, recorded.folder)
        return [f"npm ci: {lock}, with no install scripts"] if lock else []

    def install_recorded(
        self, recorded: RecordedProject, target: Path, bench: Bench, installer: Bench, exposes_paths: bool
    ) -> None:
        from spike.languages.javascript.npm import install_locked, lock_file

        lock = lock_file(bench.store, recorded.tree, recorded.folder)
        if lock is None:
            return
        if exposes_paths:
            raise Usage("--expose lends from a checkout; install the packages in it, and leave --setup out.")
        bench.root = install_locked(installer, target, recorded.tree, lock)

    def keys_to_borrow(self, packages: list[Path], root: Path, relative: Callable[[Path], str]) -> dict[str, object]:
        links = [shlex.join(["ln", "-s", str(folder), str(folder.relative_to(root))]) for folder in packages]
        return {"setup": links} if links else {}


class NodeToolchains(UsingNodeModules):
    """Node, which may load addons that are written in a compiled language."""

    loads_extensions = True

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        from spike.languages.javascript.ecosystem import find_node

        return find_node(search)

    def may_load_unseen(self, path: str) -> bool:
        return path.endswith(("js", ".node"))

    def replay_advice(self, has_setup: bool, has_repo: bool) -> str | None:
        advice = super().replay_advice(has_setup, has_repo)
        if advice and not has_setup:
            return f"{advice}, or try --setup"
        return advice

    def container_image(self, toolchain: Toolchain | None = None) -> str:
        return "node:22-bookworm"


TOOLCHAINS = NodeToolchains()
