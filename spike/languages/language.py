"""The one protocol behind which each language lies."""

import importlib
import importlib.util
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

from spike.model.frozen import frozen

if TYPE_CHECKING:
    from spike.languages.conventions import Conventions
    from spike.languages.errors import Errors
    from spike.languages.runners.base import Runner
    from spike.languages.syntax.base import Syntax
    from spike.languages.syntax.grammar import Grammar
    from spike.languages.toolchains import Toolchains
    from spike.languages.watching.base import Watching

LAST_RESORT = "junit"  # the folder for all languages that have none of their own


@frozen
class Language:
    """All that spike knows of one language. Each part is a module in the language's folder.

    Only a runner is required. Any other part that the folder lacks has defaults, which know and find nothing.
    A part is imported when it is first asked for, since `spike verify` needs only a runner and must start quickly.
    """

    name: str  # also its folder
    suffixes: tuple[str, ...]  # of its source files
    runners: tuple[str, ...]  # their names; they claim a test file in this order
    # How the names begin of the variables by which its runners mark the processes that they start.
    run_markers: tuple[str, ...] = ()
    has_cases_in_brackets: bool = False  # the cases of a parametrized test are called `test_a[1]`, `test_a[2]`
    has_subtests: bool = False  # in `TestA::b`, the source declares `TestA`, which makes `b` as it runs
    reported_space: str = " "  # what its runners report in place of a space in a test's name

    def runner(self, name: str) -> "Runner":
        """Load one of its runners, from the module of that name or else from `runner.py`."""
        module = _module_in(self.name, name) or importlib.import_module(f"{__package__}.{self.name}.runner")
        return cast("Runner", module.RUNNER)

    @property
    def toolchains(self) -> "Toolchains":
        """How to find the interpreter or compiler, and to make it run a clean room's code.

        Without a `toolchain.py`, the runner's command finds its programs on PATH.
        """
        module = _module_in(self.name, "toolchain") or importlib.import_module(f"{__package__}.{LAST_RESORT}.toolchain")
        return cast("Toolchains", module.TOOLCHAINS)

    @property
    def syntax(self) -> "Syntax":
        """How to read the source."""
        from spike.languages.syntax import default_syntax

        module = _module_in(self.name, "syntax")
        return module.SYNTAX if module else default_syntax()

    @property
    def grammar(self) -> "Grammar":
        """Its parser, and the types of its nodes. Without a `grammar.py`, none of its files can be parsed."""
        from spike.languages.syntax.grammar import Grammar

        module = _module_in(self.name, "grammar")
        return module.GRAMMAR if module else Grammar()

    @property
    def watching(self) -> "Watching":
        """How to see what a test's assertions compare, and to give the test other inputs."""
        from spike.languages.watching.base import Watching

        module = _module_in(self.name, "watching")
        return module.WATCHING if module else Watching()

    @property
    def conventions(self) -> "Conventions":
        """How its projects name and arrange their files."""
        from spike.languages.conventions import Conventions

        module = _module_in(self.name, "conventions")
        return module.CONVENTIONS if module else Conventions()

    @property
    def errors(self) -> "Errors":
        """What its error messages mean."""
        from spike.languages.errors import Errors

        module = _module_in(self.name, "errors")
        return module.ERRORS if module else Errors()

    @property
    def probes(self) -> Path:
        """The folder of the scripts that run inside the project's runner, where spike cannot be imported."""
        return Path(__file__).parent / self.name / "probes"


@cache
def _module_in(folder: str, name: str) -> ModuleType | None:
    """Import a module of a language's folder. Returns None if there is no such module."""
    dotted_name = f"{__package__}.{folder}.{name}"
    return importlib.import_module(dotted_name) if importlib.util.find_spec(dotted_name) else None
