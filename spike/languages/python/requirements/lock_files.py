"""Reading the versions that the lock files of uv, Poetry, PDM and Pipenv pin.

A lock file also holds tools, extras and other platforms' packages. A pin counts as needed at run time only where the
file says so.
"""

import json
import tomllib
from typing import Any

from packaging.utils import canonicalize_name

from spike.languages.python.requirements.manifests import entries_of_table
from spike.languages.python.requirements.notation import Entry, any_of

_LOCAL_SOURCES = {"editable", "virtual", "directory"}  # uv's words for a package that is built from a folder


def entries_of_uv_lock(text: str) -> list[Entry]:
    """List the pins of `uv.lock`."""
    packages = tomllib.loads(text).get("package", [])
    always_needed = _always_needed_in_uv_lock(packages)
    entries = []
    for package in packages:
        if "version" in package and _LOCAL_SOURCES.isdisjoint(package.get("source", {})):
            marker = any_of(package.get("resolution-markers", []))
            entries.append(_pin(package, package["name"] in always_needed, marker))
    return entries


def entries_of_poetry_or_pdm_lock(text: str) -> list[Entry]:
    """List the pins of `poetry.lock` or `pdm.lock`. Older ones name no groups, and have no markers."""
    entries = []
    for package in tomllib.loads(text).get("package", []):
        if "path" in package or package.get("source", {}).get("type") == "directory":
            continue
        groups = package.get("groups", [])
        is_for_run_time = ("main" in groups or "default" in groups) and not package.get("optional")
        marker = package.get("markers") or package.get("marker") or ""
        if isinstance(marker, dict):  # one for each group that has any
            is_for_run_time = is_for_run_time and "main" not in marker
            marker = any_of(marker.values()) if marker.keys() >= set(groups) else ""
        if "extra" in marker:
            # Which extras were installed is not known, so the pin is compared if its package is there.
            is_for_run_time = False
            marker = ""
        entries.append(_pin(package, is_for_run_time, marker))
    return entries


def entries_of_pipfile_lock(text: str) -> list[Entry]:
    """List the pins of `Pipfile.lock`, which has a table for each group."""
    entries = []
    for group, table in json.loads(text or "{}").items():
        if group != "_meta":
            entries += entries_of_table(table, is_for_run_time=group == "default")
    return entries


def _pin(package: dict[str, Any], is_for_run_time: bool, marker: str) -> Entry:
    return Entry(canonicalize_name(package["name"]), f"=={package['version']}", is_for_run_time, marker)


def _always_needed_in_uv_lock(packages: list[dict[str, Any]]) -> set[str]:
    """Name what the project in the lock file's folder needs on every platform, directly or not."""
    by_name = {package["name"]: package for package in packages}
    waiting = [package for package in packages if "." in package.get("source", {}).values()]
    needed = set()
    while waiting:
        package = waiting.pop()
        if "resolution-markers" in package:
            continue  # what it needs holds for some platforms only
        for dependency in package.get("dependencies", []):
            name = dependency["name"]
            if "marker" not in dependency and name not in needed and name in by_name:
                needed.add(name)
                waiting.append(by_name[name])
    return needed
