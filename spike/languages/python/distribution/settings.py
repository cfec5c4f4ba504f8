"""Reading the entry points and the choice of files out of `pyproject.toml`, `setup.cfg` and `setup.py`."""

import ast
import configparser
import tomllib
import warnings
from dataclasses import dataclass, field
from typing import Any

_FOR_COMMANDS = ("console_scripts", "gui_scripts", "scripts", "gui-scripts")
_OF_SETUPTOOLS = (
    "packages",
    "package_dir",
    "py_modules",
    "package_data",
    "include_package_data",
    "exclude_package_data",
)


@dataclass
class Settings:
    """What a project's manifests say, in the form that `pyproject.toml` has."""

    entry_points: dict[str, tuple[str, str]] = field(default_factory=dict)  # by a label: the manifest and the target
    setuptools: dict[str, Any] = field(default_factory=dict)
    source_of_setuptools: str = "pyproject.toml"  # the manifest that names the packages
    tools: dict[str, Any] = field(default_factory=dict)
    backend: str = "setuptools"
    is_whole: bool = True  # `setup.py` works none of this out as it runs

    def add_entry_points(self, manifest: str, group: str, entries: dict[str, Any] | list[str] | str) -> None:
        """Note a group's entry points, which are a table or lines such as `shop = shop.cli:main`."""
        if not isinstance(entries, dict):
            lines = entries.splitlines() if isinstance(entries, str) else entries
            entries = _table_of(lines)
        for name, target in entries.items():
            label = f"the command `{name}`" if group in _FOR_COMMANDS else f"the entry point `{name}` of `{group}`"
            if isinstance(target, str):
                self.entry_points[label] = (manifest, target)


def read_settings(pyproject: str, setup_cfg: str, setup_py: str) -> Settings:
    """Put together what the three files say. Raises ValueError if one is malformed."""
    settings = Settings()
    _read_setup_py(setup_py, settings)
    _read_setup_cfg(setup_cfg, settings)
    _read_pyproject(pyproject, settings)
    return settings


def _table_of(lines: list[str]) -> dict[str, str]:
    """Read lines such as `key = value`."""
    pairs = [line.partition("=") for line in lines]
    return {key.strip(): value.strip() for key, sign, value in pairs if sign}


def _read_pyproject(source: str, settings: Settings) -> None:
    document = tomllib.loads(source)
    settings.tools = document.get("tool", {})
    settings.backend = document.get("build-system", {}).get("build-backend", "setuptools")
    project = document.get("project", {})
    poetry = settings.tools.get("poetry", {})
    groups = [*project.get("entry-points", {}).items(), *poetry.get("plugins", {}).items()]
    groups += [(key, table.get(key, {})) for table in (project, poetry) for key in ("scripts", "gui-scripts")]
    for group, entries in groups:
        settings.add_entry_points("pyproject.toml", group, entries)
    if project:
        settings.setuptools.setdefault("include_package_data", True)
    for key, value in settings.tools.get("setuptools", {}).items():
        settings.setuptools[key.replace("-", "_")] = value


def _read_setup_cfg(source: str, settings: Settings) -> None:
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    config.optionxform = str  # type: ignore[assignment, method-assign]  # names keep their case
    try:
        config.read_string(source)
    except configparser.Error as error:
        raise ValueError(error.message) from error

    def section(name: str) -> dict[str, list[str]]:
        items = config[name].items() if config.has_section(name) else ()
        return {key: value.replace(",", " ").split() for key, value in items}

    for group in section("options.entry_points"):
        settings.add_entry_points("setup.cfg", group, config["options.entry_points"][group])
    options = section("options")
    found: dict[str, Any] = {key: options[key] for key in ("packages", "py_modules") if key in options}
    if found.get("packages") in (["find:"], ["find_namespace:"]):
        found["packages"] = {"find": section("options.packages.find")}
    if found:
        settings.source_of_setuptools = "setup.cfg"
    if "package_dir" in options:
        found["package_dir"] = _table_of(config["options"]["package_dir"].splitlines())
    if "include_package_data" in options:
        found["include_package_data"] = config.getboolean("options", "include_package_data")
    found |= {key: section(f"options.{key}") for key in _OF_SETUPTOOLS if config.has_section(f"options.{key}")}
    settings.setuptools |= found


def _read_setup_py(source: str, settings: Settings) -> None:
    """Read the plain values among the arguments of `setup`. The file is not run."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            module = ast.parse(source)
    except SyntaxError:
        settings.is_whole = False
        return
    variables = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    calls = [
        node for node in ast.walk(module) if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup")
    ]
    for keyword in (keyword for call in calls for keyword in call.keywords):
        if keyword.arg not in (None, "entry_points", *_OF_SETUPTOOLS):
            continue
        value = _plain_value(variables.get(ast.unparse(keyword.value), keyword.value))
        if keyword.arg is None or value is None or isinstance(value, str):
            settings.is_whole = False
        elif keyword.arg == "entry_points":
            for group, entries in value.items():
                settings.add_entry_points("setup.py", group, entries)
        else:
            settings.setuptools[keyword.arg] = value
            settings.source_of_setuptools = "setup.py"


def _plain_value(node: ast.expr) -> Any:
    """Evaluate a literal, or spell a call of `find_packages` as a table. Returns None for anything else."""
    try:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("find_packages", "find_namespace_packages")):
            arguments = dict(zip(("where", "exclude", "include"), node.args, strict=False))
            arguments |= {str(keyword.arg): keyword.value for keyword in node.keywords}
            found = {name: ast.literal_eval(value) for name, value in arguments.items()}
            return {"find": found | {"where": [found.get("where", ".")]}}
        return ast.literal_eval(node)
    except ValueError:
        return None
