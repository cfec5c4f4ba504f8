"""How Python's tools write one requirement: as PEP 508 has it, or in Poetry's shorthand.

A *marker* is a condition on the platform, such as `sys_platform == "win32"`.
"""

import re
from collections.abc import Iterable

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from spike.model.frozen import frozen
from spike.model.task import Toolchain

_OR = " || "  # between ranges of which any will do; only Poetry has this
_POETRY_CLAUSE = r"(?P<operator>[\^~<>=!]*)\s*(?P<version>\d[\w.*+!-]*)"  # `^1.2`, `>= 1.2` or `1.2.*`


@frozen
class Entry:
    """A requirement as a file has it, whichever platform it is for."""

    package: str
    versions: str
    is_for_run_time: bool
    marker: str = ""
    file: str = ""  # if it may be another than the one that was asked about


def entries_from(lines: Iterable[str], is_for_run_time: bool) -> list[Entry]:
    """Read requirements such as `attrs>=23; os_name == "posix"`. A line that names no package is passed over."""
    entries = []
    for line in lines:
        try:
            parsed = Requirement(line.strip())
        except InvalidRequirement:
            continue  # a path, an address or an installer's option
        marker = str(parsed.marker or "")
        entries.append(Entry(canonicalize_name(parsed.name), str(parsed.specifier), is_for_run_time, marker))
    return entries


def is_in_range(version: str, versions: str) -> bool:
    """Tell whether a version is among these. An installed pre-release counts like any other, as it does for pip."""
    if not versions:
        return True
    try:
        parsed = Version(version)
    except InvalidVersion:
        return versions.lstrip("=") == version
    return any(SpecifierSet(part).contains(parsed, prereleases=True) for part in versions.split(_OR))


def is_meant_for(marker: str, toolchain: Toolchain) -> bool:
    """Tell whether a marker holds for the project's Python, which may be another than spike's."""
    if not marker:
        return True
    project_python = {
        "python_full_version": toolchain.version,
        "implementation_version": toolchain.version,
        "python_version": ".".join(toolchain.version.split(".")[:2]),
    }
    return Marker(marker).evaluate(project_python)


def all_of(*markers: str) -> str:
    """Make a marker that holds where all of these do. Empty ones always hold."""
    return " and ".join(f"({marker})" for marker in markers if marker)


def any_of(markers: Iterable[str]) -> str:
    """Make a marker that holds where one of these does. Without any, it is empty."""
    return " or ".join(f"({marker})" for marker in markers)


def versions_from_poetry(constraint: str) -> str:
    """Turn Poetry's `^1.2 || 3.0` into the standard `<2,>=1.2 || ==3.0`."""
    return _OR.join(str(SpecifierSet(",".join(clauses))) for clauses in _poetry_ranges(constraint))


def marker_for_pythons(constraint: str) -> str:
    """Turn Poetry's constraint on the version of Python into a marker."""
    ranges = []
    for clauses in _poetry_ranges(constraint):
        conditions = []
        for specifier in SpecifierSet(",".join(clauses)):
            variable = "python_full_version" if specifier.version.count(".") > 1 else "python_version"
            conditions.append(f"{variable} {specifier.operator} '{specifier.version}'")
        if not conditions:
            return ""
        ranges.append(all_of(*conditions))
    return any_of(ranges)


def _poetry_ranges(constraint: str) -> list[list[str]]:
    """Split a constraint into its alternatives, each as a list of standard clauses."""
    ranges = []
    for alternative in re.split(r"\|+", constraint):
        clauses = []
        for operator, version in re.findall(_POETRY_CLAUSE, alternative):
            if operator in ("^", "~"):
                clauses += [f">={version}", f"<{_upper_bound(operator, Version(version).release)}"]
            elif operator in ("", "="):
                clauses.append(f"=={version}")
            else:
                clauses.append(operator + version)
        ranges.append(clauses)
    return ranges


def _upper_bound(operator: str, release: tuple[int, ...]) -> str:
    """Give the first version that is too new. `~` keeps the minor version, and `^` the first number that is not 0."""
    last = len(release) - 1
    first_above_zero = next((index for index, number in enumerate(release) if number), last)
    place = min(1, last) if operator == "~" else first_above_zero
    return ".".join(map(str, [*release[:place], release[place] + 1]))
