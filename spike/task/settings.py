"""The options that were given, on the command line, in `spike.toml` or `[tool.spike]`, or by an eval case."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.paths import OWN_CONFIG_FILE, SHARED_CONFIG_FILE
from spike.model.text import parse_duration, suggestion
from spike.system.files import read_if_file, read_toml
from spike.task.declaration import Option
from spike.task.options import OPTIONS, DeclaredOptions

KEYS = {option.key: option for option in OPTIONS}

_TYPES_IN_WORDS: dict[object, str] = {
    str | None: 'text in quotes, like "90m"',
    int | None: "a whole number",
    float | None: "a number, like 0.8",
    bool | None: "true or false",
    list[str] | None: 'a list of texts, like ["a", "b"]',
}


@frozen
class Settings(DeclaredOptions):
    """The value of each option in options.py, or None for one that was not given."""

    def given(self) -> dict[str, Any]:
        """Collect the values that were given, by their config keys."""
        values = {option.key: getattr(self, option.name) for option in OPTIONS}
        return {key: value for key, value in values.items() if value is not None}

    def over(self, defaults: "Settings") -> "Settings":
        """Fill in from `defaults` what was not given.

        If either `suite` or `no_suite` was given, both are dropped from the defaults, since the two contradict each
        other.
        """
        if self.suite or self.no_suite:
            defaults = replace(defaults, suite=None, no_suite=None)
        return replace(defaults, **{KEYS[key].name: value for key, value in self.given().items()})

    def validate(self) -> None:
        """Raise Usage for a value that its option does not take, or for options that contradict each other."""
        given = self.given()
        for key, value in given.items():
            _require_not_blank(KEYS[key], value)
        for key, value in given.items():
            _require_valid(KEYS[key], value)
        if self.suite and self.no_suite:
            raise Usage("--suite and --no-suite contradict each other; give one of them.")

    def require_coherent(self) -> None:
        """Raise Usage for a contradiction that shows only once the defaults are filled in."""
        if self.min_strength is not None and self.mutants == 0:
            raise Usage("--min-strength needs mutants to count; raise --mutants, or leave one out.")


def settings_from_table(table: Mapping[str, Any], where: str, other_keys: tuple[str, ...] = ()) -> Settings:
    """Read and validate a TOML table. `where` names it in errors.

    `other_keys` are keys that the caller reads itself. They are skipped here, but may be suggested for a misspelt key.
    """
    values = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key in other_keys:
            continue
        if key not in KEYS:
            raise BadData(f"{where} has an unknown key {written!r}; {suggestion(key.lower(), [*KEYS, *other_keys])}")
        option = KEYS[key]
        values[option.name] = _value_from_toml(option, value, f"{written} in {where}")
    settings = Settings(**values)
    try:
        settings.validate()
    except Usage as error:
        raise BadData(f"In {where}: {str(error).removeprefix('--')}") from None
    return settings


def load_defaults(root: Path, test_file: str, files: Path | None = None) -> Settings:
    """Read the project's config from the nearest folder above the test that has any.

    `files` is a copy of the project to read it from, in place of `root`.
    """
    files = files or root
    for folder in Path(test_file).parents:
        for name, read_table in ((OWN_CONFIG_FILE, _table_in_own_file), (SHARED_CONFIG_FILE, _table_in_shared_file)):
            path = files / folder / name
            table = read_table(path)
            if table is None:
                continue
            where = str(path.relative_to(files))
            if not isinstance(table, dict):
                raise BadData(f"tool.spike in {where} must be a table; write it as [tool.spike].")
            return anchored(settings_from_table(table, where), root, root / folder)
    return Settings()


def anchored(settings: Settings, root: Path, folder: Path) -> Settings:
    """Make the paths and globs that were written as seen from `folder` independent of it."""
    values = {}
    for key, value in settings.given().items():
        option = KEYS[key]
        if option.anchor and value:
            values[option.name] = option.converted(value, partial(option.anchor, root=root, folder=folder))
    return replace(settings, **values)


def _require_not_blank(option: Option, value: Any) -> None:
    for item in option.items_of(value):
        if isinstance(item, str) and (not item.strip() or "\0" in item):
            raise Usage(f"--{option.key} is blank; give it a value or leave it out.")


def _require_valid(option: Option, value: Any) -> None:
    for item in option.items_of(value):
        if option.range and not option.range.least <= item <= option.range.most:
            raise Usage(f"--{option.key} {option.range.complaint}")
        if option.is_duration:
            parse_duration(item)
        if option.check:
            option.check(item)


def _value_from_toml(option: Option, value: Any, described: str) -> Any:
    """Check a value's type. A duration may be a bare number, and a list of one text may be just that text."""
    is_number = type(value) in (int, float)  # not `isinstance`, which would take true and false for numbers
    if option.is_duration and is_number:
        return str(value)
    if option.is_repeatable:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    elif option.type == type(value) | None or (option.type == float | None and is_number):
        return value
    raise BadData(f"{described} must be {_TYPES_IN_WORDS[option.type]}; correct it.")


def _table_in_own_file(path: Path) -> object:
    """Read `spike.toml`, which may also have all its keys under `[tool.spike]`."""
    if not path.is_file():
        return None
    document = read_toml(path)
    table = _tool_table(document)
    return table if table is not None and len(document) == 1 else document


def _table_in_shared_file(path: Path) -> object:
    """Read `[tool.spike]`. A file that never names spike is not parsed, so it is no error if it is broken."""
    content = (read_if_file(path) or b"").replace(b"\0", b"")  # without its NUL bytes, UTF-16 text shows the word too
    return _tool_table(read_toml(path)) if b"spike" in content else None


def _tool_table(document: Mapping[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("spike") if isinstance(tools, dict) else None
