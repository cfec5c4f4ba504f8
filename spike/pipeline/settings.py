"""The options of `spike start`, as given on the command line, in a config file or in an eval case."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from spike.model.durations import parse_duration
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import MOST_REPEATS
from spike.model.strength import MOST_MUTANTS
from spike.model.text import suggestion
from spike.rules.table import RULES, WAIVABLE


@frozen
class Settings:
    """None: not given. A field's name, with hyphens, is both its option and its config key."""

    time: str | None = None
    max_steps: int | None = None
    python: str | None = None
    runner: str | None = None
    command: str | None = None
    suite: str | None = None
    no_suite: bool | None = None
    build: str | None = None
    check: list[str] | None = None
    holdout: str | None = None
    protect: list[str] | None = None
    source: list[str] | None = None
    scope: list[str] | None = None
    expose: list[str] | None = None
    repeat: int | None = None
    timeout: str | None = None
    allow: list[str] | None = None
    strict: bool | None = None
    allow_import_error: bool | None = None
    issue: str | None = None
    no_commit: bool | None = None
    sandbox: bool | None = None
    allow_host: list[str] | None = None
    env: list[str] | None = None
    mutants: int | None = None
    min_strength: float | None = None

    def given(self) -> dict[str, Any]:
        return {key: value for key, name in KEYS.items() if (value := getattr(self, name)) is not None}

    def over(self, defaults: "Settings") -> "Settings":
        if self.suite or self.no_suite:
            defaults = replace(defaults, suite=None, no_suite=None)
        return replace(defaults, **{KEYS[key]: value for key, value in self.given().items()})

    def require_coherent(self) -> None:
        """Once the defaults are in."""
        if self.min_strength is not None and self.mutants == 0:
            raise Usage("--min-strength needs mutants to count; raise --mutants, or leave one out.")
        if self.allow_host and not self.sandbox:
            raise Usage("--allow-host limits nothing outside a sandbox; add --sandbox, or leave it out.")

    def validate(self) -> None:
        for key, value in self.given().items():
            texts = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
            if any(not text.strip() or "\0" in text for text in texts):
                raise Usage(f"--{key} is blank; give it a value or leave it out.")
        for duration in filter(None, (self.time, self.timeout)):
            parse_duration(duration)
        if self.max_steps is not None and self.max_steps < 1:
            raise Usage("--max-steps must be 1 or more; leave it out for no limit.")
        if self.repeat is not None and not 1 <= self.repeat <= MOST_REPEATS:
            raise Usage(f"--repeat must be from 1 to {MOST_REPEATS}; the default is 5.")
        if self.mutants is not None and not 0 <= self.mutants <= MOST_MUTANTS:
            raise Usage(f"--mutants must be from 0 to {MOST_MUTANTS:,}; 0 tries none.")
        if self.min_strength is not None and not 0 <= self.min_strength <= 1:
            raise Usage("--min-strength is the share of mutants to catch; give a number from 0 to 1, like 0.8.")
        if self.suite and self.no_suite:
            raise Usage("--suite and --no-suite contradict each other; give one of them.")
        for host in self.allow_host or ():
            if (
                not (match := re.fullmatch(r"(?:\*\.)?\w[\w.-]*(?::(\d+))?", host))
                or not 0 < int(match[1] or 1) < 65536
            ):
                raise Usage(
                    f"--allow-host {host} is no host; write it like api.example.com, *.example.com or HOST:PORT."
                )
        for name in self.env or ():
            if not re.fullmatch(r"\w+", name):
                raise Usage("--env takes only a variable's name, like API_KEY; set its value in your environment.")
        for rule in self.allow or ():
            if rule not in WAIVABLE and any(rule == known.id for known in RULES):
                raise Usage(f"{rule} cannot be waived; --allow takes {', '.join(WAIVABLE)}.")
            if rule not in WAIVABLE:
                raise Usage(f"--allow knows no rule {rule!r}; {suggestion(rule, WAIVABLE)}")


KEYS = {field.name.replace("_", "-"): field.name for field in fields(Settings)}
_TYPES = {field.name: field.type for field in fields(Settings)}
_EXAMPLES: dict[object, str] = {
    str | None: 'text in quotes, like "90m"',
    int | None: "a whole number",
    float | None: "a number, like 0.8",
    bool | None: "true or false",
    list[str] | None: 'a list of texts, like ["a", "b"]',
}


def settings_from_table(table: Mapping[str, Any], where: str, other_keys: tuple[str, ...] = ()) -> Settings:
    """`other_keys` belong to the caller: they are passed over, and offered for a typo."""
    values = {}
    for written, value in table.items():
        key = written.replace("_", "-")
        if key in other_keys:
            continue
        if key not in KEYS:
            raise BadData(f"{where} has an unknown key {written!r}; {suggestion(key.lower(), [*KEYS, *other_keys])}")
        values[KEYS[key]] = _checked(KEYS[key], value, f"{written} in {where}")
    settings = Settings(**values)
    try:
        settings.validate()
    except Usage as error:
        raise BadData(f"In {where}: {str(error).removeprefix('--')}") from None
    return settings


def _checked(name: str, value: Any, what: str) -> Any:
    kind = _TYPES[name]
    if name in ("time", "timeout") and type(value) in (int, float):
        return str(value)
    if kind == list[str] | None:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    elif kind == type(value) | None or (kind == float | None and type(value) is int):
        return value
    raise BadData(f"{what} must be {_EXAMPLES[kind]}; correct it.")
