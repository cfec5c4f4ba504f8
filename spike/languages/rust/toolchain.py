"""Rust. A clean room builds in a folder of its own, seeded with the working tree's builds of other people's crates."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from spike.languages.runners.run_setup import text_of
from spike.languages.rust.cargo import HOST, rustup_homes
from spike.languages.toolchains import (
    Compiled,
    Project,
    RoomContext,
    RoomSetup,
    Toolchains,
    ask,
    files_named,
    find_program,
    first_on_path,
)
from spike.model.task import Toolchain
from spike.system.files import remove_tree


class Rust(Compiled):
    def set_up(self, site: RoomContext) -> RoomSetup:
        target = site.scratch / "target"
        self.manifests = list(files_named(site.root, ["Cargo.toml"]))
        if self.root and not target.exists():
            _seed(target, self.root, site)
        # Cargo goes by modification times, which cannot be trusted to tell one tree from the next.
        own = {name for manifest in self.manifests for name in _names_in(text_of(manifest))}
        for built in (*target.glob("*/.fingerprint/*"), *target.glob("*/build/*")):
            if _crate_of(built) in own:
                remove_tree(built)
        variables = {
            "CARGO_TARGET_DIR": str(target),
            "CARGO_BUILD_BUILD_DIR": str(target),
            HOST: self.toolchain.platform,
        }
        variables |= rustup_homes(self.program, site.variables) | first_on_path(self.program, site)
        return RoomSetup(self.program, variables)


def find(project: Project) -> Rust:
    program = find_program("cargo", project)
    homes = rustup_homes(program, project.bench.variables)
    answer = ask([program, "-vV"], project, r"(?s)^cargo (\S+).*?^host: (\S+)", homes)
    return Rust(program, Toolchain("rust", answer[1], answer[2]), project.bench.root)


def _seed(target: Path, root: Path, site: RoomContext) -> None:
    folders = (root / folder for folder in (Path(site.task.folder), *Path(site.task.folder).parents))
    workspace = next((folder for folder in folders if (folder / "Cargo.lock").is_file()), root)
    packages = text_of(workspace / "Cargo.lock").split("[[package]]")
    fetched = {name for package in packages if "\nsource = " in package for name in _names_in(package)}
    built = workspace / site.variables.get("CARGO_TARGET_DIR", "target")
    for kind in (".fingerprint", "build", "deps"):
        for entry in built.glob(f"debug/{kind}/*"):
            if {_crate_of(entry), _crate_of(entry).removeprefix("lib")} & fetched:
                copy = target / "debug" / kind / entry.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):  # cargo builds what is missing
                    (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, copy)


def _names_in(toml: str) -> set[str]:
    return {name.replace("-", "_") for name in re.findall(r"""(?m)^\s*name\s*=\s*["']([\w-]+)""", toml)}


def _crate_of(built: Path) -> str:
    """Cargo's older layout has NAME-HASH in each of three folders; its newer has only build/NAME/HASH."""
    return re.sub(r"-[0-9a-f]{16}\b.*", "", built.name).replace("-", "_")


TOOLCHAINS = Toolchains(find)
