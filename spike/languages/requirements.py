"""Reading which versions of other people's packages a project asks for, and which of them are installed.

A *manifest*, such as `package.json`, lists what the project asks for. A *lock file* pins every package that this
leads to.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from spike.model.frozen import frozen
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem

ReadFile = Callable[[str], str]  # gives the text of a file in one version of the project, or "" if it is not there


@frozen
class Requirement:
    """One package that a manifest or a lock file asks for."""

    package: str  # as its ecosystem compares names
    versions: str  # those that will do, in the ecosystem's notation; empty if any will, or if an address is given
    file: str  # in which it is written
    is_for_run_time: bool = False  # the code needs it; it is no tool, no extra and no mere constraint


class Requirements:
    """How one language's projects ask for packages.

    The defaults find nothing. That suits Go and Rust, whose builds fetch the very versions that are asked for.
    """

    def reads(self, path: str) -> bool:
        """Tell whether this file is one of the language's manifests or lock files."""
        return False

    def may_be_included(self, path: str) -> bool:
        """Tell whether this file is of a format in which one file may include another."""
        return False

    def asked_in(self, path: str, read: ReadFile, toolchain: Toolchain) -> list[Requirement]:
        """List what a file asks for on this toolchain, with what it includes. Raises ValueError if it is malformed."""
        return []

    def installed_versions(self, wanted: list[Requirement], ecosystem: "Ecosystem") -> dict[Requirement, list[str]]:
        """Find the installed versions that could meet each requirement. The project's own packages are left out."""
        return {}

    def admits(self, requirement: Requirement, version: str) -> bool:
        """Tell whether this version of the package meets the requirement."""
        return True


REQUIREMENTS = Requirements()  # for a language without a `requirements.py`
