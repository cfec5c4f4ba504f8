"""Go. Its build cache is keyed by content, so a clean room shares the user's."""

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
from spike.model.errors import CannotRun
from spike.model.task import Toolchain

OLDEST = (1, 20)


class Go(Compiled):
    def set_up(self, site: RoomContext) -> RoomSetup:
        self.manifests = list(files_named(site.root, ["go.mod", "go.work"]))
        variables = first_on_path(self.program, site)
        if not any(site.variables.get(name) for name in ("GOCACHE", "XDG_CACHE_HOME", "HOME")):
            variables["GOCACHE"] = str(site.scratch / "go-cache")
        return RoomSetup(self.program, variables)


def find(project: Project) -> Go:
    program = find_program("go", project)
    answer = ask([program, "version"], project, r"^go version .*?go((\d+)\.(\d+)\S*).* (\S+/\S+)$")
    if (int(answer[2]), int(answer[3])) < OLDEST:
        raise CannotRun(f"Go {answer[1]} is too old for spike; put Go 1.20 or later on PATH.")
    return Go(program, Toolchain("go", answer[1], answer[4]), project.bench.root)


TOOLCHAINS = Toolchains(find)
