"""The cargo on this machine.

A clean room (a fresh copy of the project) builds in a folder of its own, which is seeded with the working tree's
builds of other people's crates.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from spike.languages.ecosystem import (
    CompiledEcosystem,
    RoomSetup,
    RoomSite,
    ask_toolchain,
    files_named,
    find_program,
    first_on_path,
)
from spike.languages.runners.run_setup import text_of
from spike.languages.rust.cargo import HOST, rustup_homes
from spike.languages.toolchains import ToolchainSearch
from spike.model.task import Toolchain
from spike.system.removal import remove_tree

# As in "cargo 1.79.0 (ffa9cf99a 2024-06-03)", and some lines further down "host: x86_64-unknown-linux-gnu".
_VERSION = r"(?s)^cargo (?P<version>\S+).*?^host: (?P<platform>\S+)"
_NAME_LINE = re.compile(r"""^\s*name\s*=\s*["']([\w-]+)""", re.MULTILINE)  # name = "serde-json"
_HASH_AND_REST = re.compile(r"-[0-9a-f]{16}\b.*")  # the end of "libserde-0123456789abcdef.rlib"


def find_cargo(search: ToolchainSearch) -> "Rust":
    """Find `cargo`. Raises CannotRun if it is missing."""
    program = find_program("cargo", search)
    homes = rustup_homes(program, search.bench.variables)
    answer = ask_toolchain([program, "-vV"], search, _VERSION, homes)
    return Rust(program, Toolchain("rust", answer["version"], answer["platform"]), search.bench.root)


class Rust(CompiledEcosystem):
    """A `cargo` command, with what the working tree has built."""

    def set_up(self, site: RoomSite) -> RoomSetup:
        target = site.scratch / "target"
        self.manifests = list(files_named(site.root, ["Cargo.toml"]))
        if not target.exists():
            target.mkdir()  # a sandbox lets cargo write only to a folder that is there
            if self.root:
                _copy_builds_of_fetched_crates(self.root, target, site)
        self._forget_builds_of_the_project(target)
        variables = {
            "CARGO_TARGET_DIR": str(target),
            "CARGO_BUILD_BUILD_DIR": str(target),
            HOST: self.toolchain.platform,
        }
        variables |= rustup_homes(self.program, site.variables)
        variables |= first_on_path(self.program, site)
        return RoomSetup(self.program, variables)

    def package_folders(self) -> list[Path]:
        if self.root is None:
            return []
        return [lock.with_name("target") for lock in files_named(self.root, ["Cargo.lock"])]

    def _forget_builds_of_the_project(self, target: Path) -> None:
        """Make cargo rebuild the project. It goes by modification times, which cannot tell its versions apart."""
        crates: set[str] = set()
        for manifest in self.manifests:
            crates |= _names_in(text_of(manifest))
        for built in (*target.glob("*/.fingerprint/*"), *target.glob("*/build/*")):
            if _crate_of(built) in crates:
                remove_tree(built)


def _copy_builds_of_fetched_crates(checkout: Path, target: Path, site: RoomSite) -> None:
    workspace = _workspace_of(checkout, Path(site.task.folder))
    fetched = _fetched_crates(workspace / "Cargo.lock")
    checkout_target = workspace / site.variables.get("CARGO_TARGET_DIR", "target")
    for kind in (".fingerprint", "build", "deps"):
        for built in checkout_target.glob(f"debug/{kind}/*"):
            crate = _crate_of(built)
            if crate in fetched or crate.removeprefix("lib") in fetched:
                _copy(built, target / "debug" / kind / built.name)


def _workspace_of(checkout: Path, project: Path) -> Path:
    """Find the nearest folder at or above the project that has a lock file."""
    for folder in (project, *project.parents):
        if (checkout / folder / "Cargo.lock").is_file():
            return checkout / folder
    return checkout


def _fetched_crates(lock_file: Path) -> set[str]:
    """Name the locked crates that have a source, as the project's own do not."""
    crates: set[str] = set()
    for package in text_of(lock_file).split("[[package]]"):
        if "\nsource = " in package:
            crates |= _names_in(package)
    return crates


def _copy(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # cargo builds what is missing
        if source.is_dir():
            shutil.copytree(source, copy)
        else:
            shutil.copy2(source, copy)


def _names_in(toml: str) -> set[str]:
    return {name.replace("-", "_") for name in _NAME_LINE.findall(toml)}


def _crate_of(built: Path) -> str:
    """Name the crate of a built file or folder.

    Cargo's older layout has NAME-HASH in each of three folders. Its newer one has only build/NAME/HASH.
    """
    return _HASH_AND_REST.sub("", built.name).replace("-", "_")
