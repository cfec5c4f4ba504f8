"""Reading what `pyproject.toml`, `setup.cfg`, `setup.py` and `Pipfile` ask for."""

import ast
import configparser
import re
import tomllib
from typing import Any

from packaging.utils import canonicalize_name

from spike.languages.python.requirements.notation import (
    Entry,
    all_of,
    entries_from,
    marker_for_pythons,
    versions_from_poetry,
)

_SEMICOLON_BEFORE_A_PACKAGE = r";(?!\s*\(*\s*(?:python|platform|sys|os|implementation)[_.])"  # and not before a marker


def entries_of_pyproject(text: str) -> list[Entry]:
    """List what the standard tables ask for, and those of uv, PDM and Poetry. Build requirements are left out."""
    document = tomllib.loads(text)
    project = document.get("project", {})
    tools = document.get("tool", {})
    uv = tools.get("uv", {})
    other_lists = [
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
        uv.get("dev-dependencies", []),
        uv.get("constraint-dependencies", []),
    ]
    entries = entries_from(project.get("dependencies", []), is_for_run_time=True)
    for lines in other_lists:
        # A table among the lines includes another group, which is read by itself.
        entries += entries_from([line for line in lines if isinstance(line, str)], is_for_run_time=False)
    entries += _entries_of_poetry(tools.get("poetry", {}))

    # An override takes the place of whatever else is asked of its package.
    overrides = entries_from(uv.get("override-dependencies", []), is_for_run_time=False)
    left_out = {override.package for override in overrides}
    for name, source in uv.get("sources", {}).items():
        if "workspace" in source or "path" in source:
            left_out.add(canonicalize_name(name))
    return overrides + [entry for entry in entries if entry.package not in left_out]


def entries_of_setup_cfg(text: str) -> list[Entry]:
    """List what `install_requires`, `tests_require` and the extras ask for."""
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        config.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    other_lists = [config.get("options", "tests_require", fallback="")]
    if config.has_section("options.extras_require"):
        other_lists += config["options.extras_require"].values()

    needed = config.get("options", "install_requires", fallback="")
    entries = entries_from(_lines_of_setup_cfg(needed), is_for_run_time=True)
    for value in other_lists:
        entries += entries_from(_lines_of_setup_cfg(value), is_for_run_time=False)
    return entries


def entries_of_setup_py(text: str) -> list[Entry]:
    """List what the call of `setup` asks for in plain lists, or in variables that hold such. The file is not run."""
    try:
        module = ast.parse(text)
    except SyntaxError as error:
        raise ValueError(str(error)) from error
    variables = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    entries = []
    for node in ast.walk(module):
        if not (isinstance(node, ast.keyword) and node.arg in ("install_requires", "tests_require", "extras_require")):
            continue
        value = variables.get(ast.unparse(node.value), node.value)
        for listed in value.values if isinstance(value, ast.Dict) else [value]:
            if isinstance(listed, ast.List | ast.Tuple):
                lines = [str(item.value) for item in listed.elts if isinstance(item, ast.Constant)]
                entries += entries_from(lines, is_for_run_time=node.arg == "install_requires")
    return entries


def entries_of_pipfile(text: str) -> list[Entry]:
    """List what Pipenv's manifest asks for."""
    document = tomllib.loads(text)
    needed = entries_of_table(document.get("packages", {}), is_for_run_time=True)
    return needed + entries_of_table(document.get("dev-packages", {}), is_for_run_time=False)


def entries_of_table(table: dict[str, Any], is_for_run_time: bool) -> list[Entry]:
    """Read a table of Poetry's or Pipenv's. It gives each package a constraint, a table, or a list of tables."""
    entries = []
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            details = {"version": choice} if isinstance(choice, str) else choice
            if name.lower() == "python" or "path" in details:
                continue
            entry = Entry(
                package=canonicalize_name(name),
                versions=versions_from_poetry(details.get("version", "")),
                is_for_run_time=is_for_run_time and not details.get("optional"),
                marker=_marker_of(details),
            )
            entries.append(entry)
    return entries


def _entries_of_poetry(poetry: dict[str, Any]) -> list[Entry]:
    entries = entries_of_table(poetry.get("dependencies", {}), is_for_run_time=True)
    entries += entries_of_table(poetry.get("dev-dependencies", {}), is_for_run_time=False)
    for name, group in poetry.get("group", {}).items():
        entries += entries_of_table(group.get("dependencies", {}), is_for_run_time=name == "main")
    return entries


def _marker_of(details: dict[str, Any]) -> str:
    markers = [details.get("markers", ""), marker_for_pythons(details.get("python", ""))]
    if "platform" in details:
        markers.append(f"sys_platform == '{details['platform']}'")
    # Pipenv also allows `sys_platform = "== 'win32'"`.
    for variable in ("sys_platform", "os_name", "platform_system", "platform_machine", "python_version"):
        if variable in details:
            markers.append(f"{variable} {details[variable]}")
    return all_of(*markers)


def _lines_of_setup_cfg(value: str) -> list[str]:
    """Split a list that has a requirement on each line, or all on one line between semicolons."""
    return value.splitlines() if "\n" in value else re.split(_SEMICOLON_BEFORE_A_PACKAGE, value)
