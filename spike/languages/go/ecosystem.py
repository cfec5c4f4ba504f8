"""The Go on this machine. Its build cache is keyed by content, so a clean room shares the user's.

A *clean room* is a fresh copy of the project, in which spike runs the tests. A *confined* run is one in a sandbox.
"""

import os
import shutil
from pathlib import Path

from spike.languages.ecosystem import (
    CompiledEcosystem,
    RoomSetup,
    RoomSite,
    ToolchainPaths,
    ask_toolchain,
    existing_folders,
    files_named,
    find_program,
    first_on_path,
)
from spike.languages.toolchains import ToolchainSearch
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.task import Toolchain

_OLDEST = (1, 20)
# As in "go version go1.22.3 linux/amd64".
_VERSION = r"^go version .*?go(?P<version>(?P<major>\d+)\.(?P<minor>\d+)\S*).* (?P<platform>\S+/\S+)$"
# What `go env GOMODCACHE GOCACHE` prints: two lines, of which the first may be empty.
_CACHES = r"^(?P<modules>/.*|)\n(?P<builds>.*)$"
# Go needs one of these variables to find its build cache
_WAYS_TO_A_CACHE = ("GOCACHE", "XDG_CACHE_HOME", "HOME")
_ROOM_CACHE = "go-cache"


def find_go(search: ToolchainSearch) -> "GoEcosystem":
    """Find `go`. Raises CannotRun if it is missing or too old."""
    program = find_program("go", search)
    answer = ask_toolchain([program, "version"], search, _VERSION)
    if (int(answer["major"]), int(answer["minor"])) < _OLDEST:
        raise CannotRun(f"Go {answer['version']} is too old for spike; put Go 1.20 or later on PATH.")
    return GoEcosystem(program, Toolchain("go", answer["version"], answer["platform"]), search.bench.root)


class GoEcosystem(CompiledEcosystem):
    """A `go` command, with the user's caches of modules and builds."""

    def set_up(self, site: RoomSite) -> RoomSetup:
        self.manifests = list(files_named(site.root, ["go.mod", "go.work"]))
        variables = first_on_path(self.program, site)
        if not any(site.variables.get(name) for name in _WAYS_TO_A_CACHE):
            variables["GOCACHE"] = str(site.scratch / _ROOM_CACHE)
        return RoomSetup(self.program, variables)

    def borrowed_paths(self, search: ToolchainSearch) -> ToolchainPaths:
        installation = super().borrowed_paths(search).tools
        caches = ask_toolchain([self.program, "env", "GOMODCACHE", "GOCACHE"], search, _CACHES)
        tools = existing_folders([*installation, Path(caches["modules"] or "/")])
        return _GoPaths(packages=[], tools=tools, build_cache=Path("/", caches["builds"]))


@frozen
class _GoPaths(ToolchainPaths):
    """What Go borrows. A confined run may read the user's build cache, and writes to one of its own."""

    build_cache: Path

    @property
    def paths(self) -> list[Path]:
        return [*super().paths, self.build_cache]

    def own_caches(self, scratch: Path) -> dict[str, str]:
        """Make a cache of links to the user's. A shared one would carry one run's doing into the next."""
        cache = scratch / _ROOM_CACHE
        if not cache.exists():
            cache.mkdir()
            for part in self.build_cache.glob("[0-9a-f][0-9a-f]"):
                shutil.copytree(part, cache / part.name, copy_function=os.symlink)
        return {"GOCACHE": str(cache)}
