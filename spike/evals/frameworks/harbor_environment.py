"""The container in which an exported case runs, where nothing of this machine can be borrowed.

Harbor is an eval framework that runs each task in a container. A case is one task for an agent, and its base is the
code before the fix.
"""

from dataclasses import replace
from pathlib import Path

from spike.evals.frameworks.agent_setup import runner_of
from spike.evals.trials.inputs import CaseInputs
from spike.git.objects import ObjectStore
from spike.languages.toolchains import ecosystem_of, toolchains_of
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.room.workbench import Workbench


@frozen
class ContainerCase:
    """A case that can run in a container, and the image from which that container is built."""

    case: CaseInputs
    image: str


def for_a_container(case: CaseInputs, repo: str, root: Path) -> ContainerCase:
    """Choose a case's image, and replace an interpreter of this machine by the packages that it has.

    `repo` is where the case comes from, and `root` is a repository with its base.
    """
    if case.settings.expose or any(f"{repo}/" in command for command in case.setup):
        raise BadData("it borrows files of this machine; give it a `setup` that installs them, and no `expose`")
    runner = runner_of(case, root)
    toolchains = toolchains_of(runner.name)
    if not toolchains.records_packages:  # spike cannot list this language's installed packages
        return ContainerCase(case, toolchains.container_image())

    interpreter = _interpreter_of_this_machine(case)
    # The interpreter's packages are listed from the user's clone, so that the project itself, if it is installed from
    # there, is not taken for one of its dependencies.
    checkout = Path(repo) if interpreter and Path(repo).is_dir() else root
    bench = Workbench(ObjectStore(root / ".git", root), checkout, interpreter)
    folder = runner.project_folder(root, case.tests[0].file, root)
    toolchain = ecosystem_of(bench, runner.name, folder).toolchain

    if not case.setup and not case.packages:
        packages = toolchain.packages
        if not interpreter:
            # With no interpreter named, this machine's other packages are none of the case's.
            packages = {name: version for name, version in packages.items() if name == runner.name}
        keys = toolchains.keys_to_install(folder, replace(toolchain, packages=packages))
        case = replace(case, setup=keys.get("setup", []), packages=keys.get("packages", []))
    if interpreter:
        case = replace(case, settings=replace(case.settings, python=None))
    return ContainerCase(case, toolchains.container_image(toolchain))


def _interpreter_of_this_machine(case: CaseInputs) -> str | None:
    """Give the case's `python`, unless that may be one which its `setup` makes."""
    python = case.settings.python
    if python and (Path(python).is_absolute() or not case.setup):
        return python
    return None
