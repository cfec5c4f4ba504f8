"""What spike asks about a language's interpreter or compiler, before or without finding one on this machine.

`spike verify` imports this module and each language's `toolchain.py`, so they import the rest only when it is needed.

The *bench* is where the project lies and its programs are run. A *clean room* is a fresh copy of the project, in which
spike runs the tests for a verdict. A *probe* is a script of spike's that runs inside the project's test runner. In an
eval, a *case* is a problem that is set to an agent, a *trial* is one attempt at it, and the *answers* are the files
that would give its solution away. A *confined* run is one in a sandbox.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from spike.languages import LANGUAGES, language_of_runner
from spike.model.frozen import frozen
from spike.model.task import Project, Task, Toolchain

if TYPE_CHECKING:
    from spike.git.objects import ObjectStore
    from spike.languages.ecosystem import Ecosystem, ToolchainPaths
    from spike.model.changes import Delta
    from spike.system.output import Capture
    from spike.system.processes import Finished


class Bench(Protocol):
    """What a toolchain needs of the workbench: where the project is, and a way to run its programs."""

    store: "ObjectStore"
    root: Path | None  # the user's checkout; None when evidence is replayed without a repository
    program: str | None  # the interpreter or toolchain driver, if one was chosen
    variables: Mapping[str, str]
    command: str  # the test command, whose launcher may know the project's environment
    ecosystems: "dict[tuple[str, str], Ecosystem]"  # those found so far, by runner and folder

    @property
    def progress(self) -> Callable[[str], Any]:
        """Tells the user which stage the work has reached."""

    def run(
        self, argv: Sequence[str], cwd: Path, variables: Mapping[str, str], seconds: float, with_stderr: bool = True
    ) -> "tuple[Finished, Capture]":
        """Run a command, in the sandbox if there is one."""

    def hides(self, path: Path) -> bool:
        """Tell whether this path lies among the answers, which no confined run may see."""

    def require_untracked(self, folders: list[Path]) -> None:
        """Raise CannotRun if git tracks something in these package folders that could lead out of the sandbox."""


@frozen
class ToolchainSearch:
    """The project and test runner for which a toolchain is wanted."""

    bench: Bench
    folder: str
    runner: str

    @property
    def cwd(self) -> Path:
        """Where to ask a toolchain about itself, so that a version manager picks the project's version."""
        root = self.bench.root
        if root and (root / self.folder).is_dir():
            return root / self.folder
        return Path("/")


@frozen
class RecordedProject:
    """What a bundle of evidence says of the project whose packages `replay --setup` installs."""

    toolchain: Toolchain
    tree: str  # the id of the git tree that was judged
    folder: str


class Toolchains:
    """What holds for every toolchain of one language. The defaults fit a language that has nothing special."""

    choosing_option: str | None = None  # the option by which a user names the program, such as `--python`
    is_known = True  # or else the tests are a shell command, which spike knows only from its report
    starts_probes = False  # spike's probes start in each of its processes, so lines can be traced and calls recorded
    loads_extensions = False  # it may load compiled code, which only --build would rebuild
    blames_stale_extensions = False  # a test that stays red after compiled code changed is put down to that
    records_packages = False  # a case can be given the very packages that were found here
    runner_caches: tuple[str, ...] = ()  # gitignore patterns for what its runners may keep from one run to the next

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        """Find the toolchain on this machine. Raises CannotRun if there is none."""
        raise NotImplementedError

    def chosen_program(self, python_option: str | None) -> str | None:
        """Return the program that the user chose with `--python`, if that option is about this language."""
        return python_option if self.choosing_option else None

    def may_load_unseen(self, path: str) -> bool:
        """Tell whether a test may have run this file, although its runner did not list it as loaded."""
        return False

    def import_variables(self, root: Path, toolchain: Toolchain, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the variables that make the code under `root` win over an installed copy of it."""
        return {}

    def checkout_variables(self, program: str, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the variables by which a command in the user's checkout finds this program."""
        if os.path.dirname(program) in os.get_exec_path(variables):
            return {}
        return {"PATH": joined_paths(os.path.dirname(program), variables.get("PATH"))}

    # For clean rooms. Every language is asked these, since a shell command may start any of them.

    def variables_against_chance(self, pinned: Mapping[str, str], seed: int = 0) -> dict[str, str]:
        """Return the variables that make two runs comparable, such as a fixed hash seed.

        `pinned` are those that the task recorded. This machine's own must not count, or a replay would differ.
        """
        return {}

    def variables_against_litter(self) -> dict[str, str]:
        """Return the variables that keep a run from writing compiled files into the user's checkout."""
        return {}

    def variables_for_private_builds(self, folder: Path) -> dict[str, str]:
        """Return the variables that make a confined agent build in `folder`, and not among the user's builds."""
        return {}

    def leads_to_other_code(self, path: str) -> bool:
        """Tell whether this file among installed packages decides which other folders a sandbox shows."""
        return False

    def test_paths_needed_to_build(self, store: "ObjectStore", deltas: "list[Delta]") -> list[str]:
        """List the files and folders of tests without which the changed sources would not build."""
        return []

    # For `spike replay`.

    def describe_setup(self, recorded: RecordedProject, store: "ObjectStore") -> list[str]:
        """Say what `--setup` would install. That is nothing for a toolchain that fetches what it needs itself."""
        return []

    def install_recorded(
        self, recorded: RecordedProject, target: Path, bench: Bench, installer: Bench, exposes_paths: bool
    ) -> None:
        """Install the recorded packages into the new folder `target`, and make `bench` use them.

        The install runs on `installer`, which is not confined, so that it reaches the registry.
        """

    def replay_advice(self, has_setup: bool, has_repo: bool) -> str | None:
        """Say what to try when the toolchain here differs from the recorded one. None if no option would help."""
        return None if has_repo else "Give --repo a checkout with the packages installed"

    # For the cases of an eval.

    def container_image(self, toolchain: Toolchain | None = None) -> str:
        """Name an image that has this language. `toolchain` is needed where `records_packages` is set.

        Each image is Debian, whose own Python 3.11 runs spike, however old the project's is.
        """
        return "buildpack-deps:bookworm"

    def keys_to_install(self, folder: str, toolchain: Toolchain) -> dict[str, list[str]]:
        """Return the settings of a case that install this toolchain's packages, for the project in `folder`."""
        return {}

    def keys_to_borrow(self, packages: list[Path], root: Path, relative: Callable[[Path], str]) -> dict[str, object]:
        """Return the settings of a case that uses these package folders of the checkout at `root`.

        `relative` spells a path as the suite's file needs it.
        """
        return {}

    def install_case_packages(self, packages: list[str], root: Path, bench: Bench) -> None:
        """Install a case's `packages` for the trial at `root`, if that key is about this language."""

    def commands_for_case_packages(self, packages: list[str]) -> list[str]:
        """List the shell commands that install a case's `packages` in the working folder of another machine."""
        return []

    def outranked_variables(self, root: Path) -> list[str]:
        """Name the variables that would lead away from an environment that a case's `setup` made under `root`."""
        return []

    def own_programs(self, search: ToolchainSearch, source: Path | None) -> Path | None:
        """Give the bench's checkout an environment that runs its code, and return the folder to put first on PATH.

        `source` is the checkout that it was made from, to which the packages of this machine may lead.
        """
        return None

    def replace_installed_copies(self, test_file: str, bench: Bench) -> list[Path]:
        """List the files of the project that were installed from among the answers, so that they can be hidden.

        Code may still ask for its own version, so the bench's checkout gets the metadata without the description.
        """
        return []


def toolchains_of(runner: str) -> Toolchains:
    """Return what holds for the toolchains that run this test runner."""
    return language_of_runner(runner).toolchains


def ecosystem_of(bench: Bench, runner: str, folder: str) -> "Ecosystem":
    """Find the toolchain for a runner, once for each bench. Raises CannotRun if this machine has none."""
    if (runner, folder) not in bench.ecosystems:
        bench.ecosystems[runner, folder] = toolchains_of(runner).find(ToolchainSearch(bench, folder, runner))
    return bench.ecosystems[runner, folder]


def toolchain_paths(bench: Bench, project: Task | Project) -> "ToolchainPaths":
    """List what a project's toolchain borrows from this machine."""
    ecosystem = ecosystem_of(bench, project.runner, project.folder)
    return ecosystem.borrowed_paths(ToolchainSearch(bench, project.folder, project.runner))


def install_case_packages(packages: list[str], root: Path, bench: Bench) -> None:
    """Install a case's `packages`, each given as `name==version`, for the trial at `root`."""
    for language in LANGUAGES:
        language.toolchains.install_case_packages(packages, root, bench)


def commands_for_case_packages(packages: list[str]) -> list[str]:
    """List the shell commands that install a case's `packages` in the working folder of another machine."""
    return [command for language in LANGUAGES for command in language.toolchains.commands_for_case_packages(packages)]


def outranked_variables(root: Path) -> list[str]:
    """Name the variables that would lead away from any environment that a case's `setup` made under `root`."""
    return [name for language in LANGUAGES for name in language.toolchains.outranked_variables(root)]


def variables_for_private_builds(folder: Path) -> dict[str, str]:
    """Return the variables that make every language's toolchain build in `folder`."""
    variables: dict[str, str] = {}
    for language in LANGUAGES:
        variables |= language.toolchains.variables_for_private_builds(folder)
    return variables


def leads_to_other_code(path: str) -> bool:
    """Tell whether, in any language, this file among installed packages decides which other folders a sandbox shows."""
    return any(language.toolchains.leads_to_other_code(path) for language in LANGUAGES)


def joined_paths(*parts: str | None) -> str:
    """Join folders into a value like that of PATH, and leave out those that are empty."""
    return os.pathsep.join(part for part in parts if part)
