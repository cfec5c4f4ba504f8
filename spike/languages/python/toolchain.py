"""Python: choosing the project's interpreter, and checking where its modules came from."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from spike.languages.python import LANGUAGE
from spike.languages.python.installation import Installation
from spike.languages.python.venv import build_venv
from spike.languages.toolchains import Ecosystem, Project, RoomContext, RoomSetup, Toolchains
from spike.model.errors import CannotRun
from spike.model.masking import ENVIRONMENT, INTERPRETER
from spike.model.runs import Results
from spike.model.text import last_lines

OLDEST = (3, 8)
_LAUNCHER = (
    r"(?:\S*/)?(?:uv|poetry|pdm|hatch|pipenv) run +(?:(?:-\S+ +(?:\S+ +)??)+(?=pytest|python|coverage)|[\w.-]+:)?"
)


class Python(Ecosystem):
    def __init__(self, installation: Installation, is_the_projects: bool) -> None:
        places = {installation.prefix: ENVIRONMENT, installation.base_prefix: INTERPRETER}
        super().__init__(installation.executable, installation.toolchain(), installation.root, places)
        self.installation, self._is_the_projects = installation, is_the_projects
        self._seen_on_base: set[str] | None = None

    def set_up(self, site: RoomContext) -> RoomSetup:
        venv = site.scratch / "venv"
        wrote = build_venv(venv, self.installation, site)
        roots = [str(site.root / folder) for folder in site.task.toolchain.source_roots]
        variables = {
            "VIRTUAL_ENV": str(venv),
            "PATH": os.pathsep.join([str(venv / "bin"), os.path.dirname(self.program), site.variables.get("PATH", "")]),
            "PYTHONPATH": os.pathsep.join(filter(None, [site.variables.get("PYTHONPATH"), *roots])),
            # Empty means unset: bytecode is written beside the room's own files, and goes with them.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": "",
        }
        # A launcher would otherwise build an environment of its own, or start the one that imports the working tree.
        if self.installation.prefix != self.installation.base_prefix and self._is_the_projects:
            variables |= {"UV_PROJECT_ENVIRONMENT": str(venv), "UV_NO_SYNC": "1", "UV_PYTHON": str(venv / "bin/python")}
            variables |= {"PDM_PYTHON": str(venv / "bin/python"), "HATCH_ENV_TYPE_VIRTUAL_PATH": str(venv)}
        return RoomSetup(str(venv / "bin/python"), variables, keep=("__pycache__",), wrote=wrote)

    def check_module_origins(self, site: RoomContext, results: Results, on_base: bool) -> None:
        if on_base and results.modules:
            self._seen_on_base = {name.partition(".")[0] for name in results.modules}
        own, library = {}, self.installation.library + "/"
        for name, path in results.modules.items():
            if path.startswith(library) and "-packages/" not in path:
                continue
            real = os.path.realpath(path)
            if real.startswith(f"{site.root}/"):
                own[name] = real
            elif not real.startswith(f"{site.scratch}/") and self._is_stray(site, name, path, real):
                own[name] = real
                results.strays.append(name)
        results.modules = own

    def _is_stray(self, site: RoomContext, name: str, path: str, real: str) -> bool:
        installation = self.installation
        if any(Path(real).is_relative_to(folder) for folder in site.exposed):
            return False
        # By either path: some installers fill a site folder with links.
        in_site = next((folder for folder in installation.sites if path.startswith(folder + "/")), None)
        if not in_site and real.startswith(installation.library + "/"):
            return False
        if installation.is_project_path(real) or self._room_has(site, name):
            return True
        if self._seen_on_base is None or name.partition(".")[0] in self._seen_on_base:
            return False
        # Only the change loads it. That is fine from an installed package, but not from a file put somewhere by hand.
        if in_site:
            return installation.was_dropped_in(in_site, path, site.task.started)
        return not installation.provides(path) and not installation.provides(real)

    @staticmethod
    def _room_has(site: RoomContext, name: str) -> bool:
        stems = (
            f"{site.root}/{root}/{name.replace('.', '/')}"
            for root in (site.task.folder, *site.task.toolchain.source_roots)
        )
        return any(os.path.isfile(stem + end) for stem in stems for end in (".py", "/__init__.py"))


def find(project: Project) -> Python:
    for program, binding in _candidates(project):
        installation = _survey(program, project)
        if installation and installation.has_runner:
            return Python(installation, binding)
        if binding and installation:
            raise CannotRun(f"{program} has no {project.runner}; install it there, or choose another with --python.")
        if binding:
            raise CannotRun(f"{program} is not a working Python 3.8 or later; choose another with --python.")
    raise CannotRun(f"No Python with {project.runner} was found; install it, or name one with --python.")


def _candidates(project: Project) -> Iterator[tuple[str, bool]]:
    """Each with whether it is binding: falling back from the project's own environment would lose its packages."""
    search_path = project.bench.variables.get("PATH")
    if project.bench.program:
        inside = os.path.join(project.bench.program, "bin/python")
        yield (
            inside
            if os.path.exists(inside)
            else shutil.which(project.bench.program, path=search_path) or project.bench.program,
            True,
        )
    if launched := _launched_python(project):
        yield launched, True
    environments = [Path(active)] if (active := project.bench.variables.get("VIRTUAL_ENV")) else []
    if project.bench.root:
        environments += [
            project.bench.root / folder / name for folder in (project.folder, ".") for name in (".venv", "venv")
        ]
    for environment in environments:
        if (environment / "bin/python").exists():
            project.bench.require_untracked([environment])
            yield str(environment / "bin/python"), True
    for name in ("python", "python3"):
        if found := shutil.which(name, path=search_path):
            yield found, False
    yield sys.executable, False


def _launched_python(project: Project) -> str | None:
    """Where `uv run` and its kind keep the project's environment, which may be far from the project."""
    launcher = re.match(_LAUNCHER, project.bench.command)
    if launcher is None:
        return None
    line = f"{launcher[0]}python -c 'import sys; print(\"\\nspike:\" + sys.executable)'"
    _, output = project.bench.run(["sh", "-c", line], project.cwd, project.bench.variables, 600)
    if not (answer := re.search(rb"(?m)^spike:(/.*)$", output.kept())):
        message = (
            f"`{launcher[0]}python` does not start; fix what it says above, or name the interpreter with --python."
        )
        raise CannotRun(message, last_lines(output.kept()), output.kept())
    return os.fsdecode(answer[1])


def _survey(program: str, project: Project) -> Installation | None:
    argv = [os.path.abspath(program), str(LANGUAGE.probes / "spike_survey.py"), project.runner]
    _, output = project.bench.run(argv, project.cwd, project.bench.variables, 60, with_stderr=False)
    try:
        installation = Installation(
            **json.loads(output.kept().splitlines()[-1]), root=project.bench.root, folder=project.folder
        )
    except (ValueError, IndexError, TypeError):
        return None
    return installation if tuple(map(int, installation.version.split("."))) >= OLDEST else None


TOOLCHAINS = Toolchains(find)
