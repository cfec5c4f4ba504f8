"""The one protocol behind which each language lies."""

import importlib
import importlib.util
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


@frozen
class Language:
    """All that spike knows of one language. Each part is a module in the language's folder.

    A part is imported when it is first asked for, since `spike verify` needs only a runner and must start quickly.
    """

    name: str  # also its folder
    suffixes: tuple[str, ...]  # of its source files
    runners: dict[str, str]  # the module of each runner, by its name; they claim a test file in this order
    has_cases_in_brackets: bool = False  # the cases of a parametrized test are called `test_a[1]`, `test_a[2]`
    has_subtests: bool = False  # in `TestA::b`, the source declares `TestA`, which makes `b` as it runs

    def runner(self, name: str) -> "Runner":
        """How to start the test runner of this name, and to read its results."""
        return cast("Runner", self._module(self.runners[name]).RUNNER)

    @property
    def toolchains(self) -> "Toolchains":
        """How to find the interpreter or compiler, and to make it run a clean room's code."""
        return cast("Toolchains", self._module("toolchain").TOOLCHAINS)

    @property
    def syntax(self) -> "Syntax":
        """How to read the source. A language without a `syntax.py` gets the defaults, which find nothing."""
        if not self._has_module("syntax"):
            from spike.languages.syntax import default_syntax

            return default_syntax()
        return cast("Syntax", self._module("syntax").SYNTAX)

    @property
    def grammar(self) -> "Grammar":
        """Its parser, and the types of its nodes. No file of a language without a `grammar.py` can be parsed."""
        if not self._has_module("grammar"):
            from spike.languages.syntax.grammar import Grammar

            return Grammar()
        return cast("Grammar", self._module("grammar").GRAMMAR)

    @property
    def watching(self) -> "Watching":
        """How to see what a test's assertions compare, and to give the test other inputs."""
        return cast("Watching", self._module("watching").WATCHING)

    @property
    def conventions(self) -> "Conventions":
        """How its projects name and arrange their files."""
        return cast("Conventions", self._module("conventions").CONVENTIONS)

    @property
    def errors(self) -> "Errors":
        """What its error messages mean."""
        return cast("Errors", self._module("errors").ERRORS)

    @property
    def probes(self) -> Path:
        """The folder of the scripts that run inside the project's runner, where spike cannot be imported."""
        return Path(__file__).parent / self.name / "probes"

    def _has_module(self, name: str) -> bool:
        return importlib.util.find_spec(f"{__package__}.{self.name}.{name}") is not None

    def _module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.name}.{name}")
