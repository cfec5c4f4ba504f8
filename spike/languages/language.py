"""The one protocol behind which each language lies.

A *runner* is spike's adapter for a test runner such as pytest. A *clean room* is a fresh copy of the project, in which
spike runs the tests for a verdict.
"""

import importlib
import importlib.util
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

from spike.model.frozen import frozen

if TYPE_CHECKING:
    from spike.languages.conventions import Conventions
    from spike.languages.distribution import Distribution
    from spike.languages.errors import Errors
    from spike.languages.requirements import Requirements
    from spike.languages.runners.base import Runner
    from spike.languages.syntax.base import Syntax
    from spike.languages.syntax.grammar import Grammar
    from spike.languages.toolchains import Toolchains
    from spike.languages.visibility.base import Visibility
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
    # Its runners set environment variables in the processes that they start. These are the prefixes of their names.
    run_markers: tuple[str, ...] = ()
    has_cases_in_brackets: bool = False  # the cases of a parametrized test are called `test_a[1]`, `test_a[2]`
    # A doctest is named after what it documents, as in `prices.py::shop.prices.cents`.
    has_dotted_doctests: bool = False
    has_subtests: bool = False  # in `TestA::b`, the source declares `TestA`, which makes `b` as it runs
    reported_space: str = " "  # what its runners report in place of a space in a test's name

    def runner(self, name: str) -> "Runner":
        """Load one of its runners, from the module of that name or else from `runner.py`."""
        return cast("Runner", self._part(name, default=f"{self.name}.runner").RUNNER)

    @property
    def toolchains(self) -> "Toolchains":
        """How to find the interpreter or compiler, and to make it run a clean room's code.

        Without a `toolchain.py`, the runner's command finds its programs on PATH.
        """
        return cast("Toolchains", self._part("toolchain", default=f"{LAST_RESORT}.toolchain").TOOLCHAINS)

    @property
    def syntax(self) -> "Syntax":
        """How to read the source."""
        return cast("Syntax", self._part("syntax", default="syntax.base").SYNTAX)

    @property
    def grammar(self) -> "Grammar":
        """Its parser, and the types of its nodes. Without a `grammar.py`, none of its files can be parsed."""
        return cast("Grammar", self._part("grammar", default="syntax.grammar").GRAMMAR)

    @property
    def visibility(self) -> "Visibility":
        """How to tell whether the program can see an edit of comments, types or imports."""
        return cast("Visibility", self._part("visibility", default="visibility.base").VISIBILITY)

    @property
    def distribution(self) -> "Distribution":
        """How to read what its manifests give to those who install a project."""
        return cast("Distribution", self._part("distribution", default="distribution").DISTRIBUTION)

    @property
    def watching(self) -> "Watching":
        """How to see what a test's assertions compare, and to give the test other inputs."""
        return cast("Watching", self._part("watching", default="watching.base").WATCHING)

    @property
    def conventions(self) -> "Conventions":
        """How its projects name and arrange their files."""
        return cast("Conventions", self._part("conventions", default="conventions").CONVENTIONS)

    @property
    def requirements(self) -> "Requirements":
        """How to read which versions of packages a project asks for, and to find those that are installed."""
        return cast("Requirements", self._part("requirements", default="requirements").REQUIREMENTS)

    @property
    def errors(self) -> "Errors":
        """What its error messages mean."""
        return cast("Errors", self._part("errors", default="errors").ERRORS)

    @property
    def probes(self) -> Path:
        """The folder of the scripts that run inside the project's runner, where spike cannot be imported."""
        return Path(__file__).parent / self.name / "probes"

    def _part(self, module: str, default: str) -> ModuleType:
        return _import_either(f"{__package__}.{self.name}.{module}", f"{__package__}.{default}")


@cache
def _import_either(module: str, default: str) -> ModuleType:
    """Import a module, or `default` if there is no such module."""
    return importlib.import_module(module if importlib.util.find_spec(module) else default)
