"""The options of `spike start`, from the command line, `spike.toml`, `[tool.spike]` or an eval case."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import field, fields, replace
from pathlib import Path
from typing import Any

from spike.judge.table import RULES, WAIVABLE
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.limits import MOST_MUTANTS, MOST_NEARBY
from spike.model.pin import MOST_REPEATS
from spike.model.text import parse_duration, suggestion
from spike.system.files import read_if_file, read_toml

_BUDGET, _RUNNING, _HOLD = "Budget", "Running the test", "What must hold"
_ISOLATION, _RECORDING = "Isolation", "Recording"


def _option(panel: str, metavar: str | None, said: str) -> Any:
    return field(default=None, metadata={"rich_help_panel": panel, "metavar": metavar, "help": said})


@frozen
class Settings:
    """None: not given. A field's name, with hyphens, is both its option and its config key."""

    time: str | None = _option(_BUDGET, "DURATION", "Time on the clock: 90m (the default), 45s, 1h30m.")
    max_steps: int | None = _option(_BUDGET, "N", "Refuse verify after this many steps.")
    python: str | None = _option(_RUNNING, "P", "The project's interpreter or venv.")
    runner: str | None = _option(_RUNNING, "NAME", "The test runner, if it is not detected.")
    command: str | None = _option(_RUNNING, "CMD", "The command that starts the runner.")
    suite: str | None = _option(_HOLD, "CMD", "The regression suite; by default all tests.")
    no_suite: bool | None = _option(_HOLD, None, "Run no regression suite.")
    build: str | None = _option(_RUNNING, "CMD", "Run first in each clean copy.")
    check: list[str] | None = _option(_HOLD, "CMD", "Must exit 0 at the verdict. Repeatable.")
    holdout: str | None = _option(_HOLD, "PATH", "Hidden tests, outside the repository.")
    protect: list[str] | None = _option(_HOLD, "GLOB", "Judge with these files as the base has them. Repeatable.")
    source: list[str] | None = _option(_HOLD, "GLOB", "These files are production code. Repeatable.")
    scope: list[str] | None = _option(_HOLD, "GLOB", "Allow changes only here. Repeatable.")
    expose: list[str] | None = _option(
        _ISOLATION, "PATH", "Let the tests use this ignored or outside path. Repeatable."
    )
    repeat: int | None = _option(_RUNNING, "N", "How many times the test must pass; 5 by default.")
    timeout: str | None = _option(_RUNNING, "DURATION", "The time limit for each run of tests.")
    allow: list[str] | None = _option(_HOLD, "RULE", "Lower this kill to a warning. Repeatable.")
    strict: bool | None = _option(_HOLD, None, "Raise every warning to a kill.")
    fix_only: bool | None = _option(_HOLD, None, "Ship only a change that turns a test green.")
    allow_import_error: bool | None = _option(_RUNNING, None, "Accept a test whose imports do not exist yet.")
    issue: str | None = _option(_RECORDING, "URL", "Post the pin to this tracker issue.")
    no_commit: bool | None = _option(_RECORDING, None, "Do not commit the test file.")
    no_comment: bool | None = _option(_RECORDING, None, "Keep the hypothesis out of the test file.")
    sandbox: bool | None = _option(_ISOLATION, None, "Confine the agent and every run of the project's code.")
    allow_host: list[str] | None = _option(_ISOLATION, "HOST", "Let confined code reach this host. Repeatable.")
    env: list[str] | None = _option(_ISOLATION, "NAME", "Pass on this variable, even if secret. Repeatable.")
    nearby: int | None = _option(_HOLD, "N", "Compare base and change on this many nearby inputs; 40 by default.")
    mutants: int | None = _option(_HOLD, "N", "Try this many mutants of the added lines; 20 in a review, else none.")
    min_strength: float | None = _option(_HOLD, "R", "Kill if the tests catch less than this share of them (0 to 1).")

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
        if self.nearby is not None and not 0 <= self.nearby <= MOST_NEARBY:
            raise Usage(f"--nearby must be from 0 to {MOST_NEARBY:,}; 0 tries none.")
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


KEYS = {each.name.replace("_", "-"): each.name for each in fields(Settings)}
_TYPES = {each.name: each.type for each in fields(Settings)}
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


def load_defaults(root: Path, test_file: str, files: Path | None = None) -> Settings:
    """From the nearest folder above the test that has either file. `files`: read them there, not under `root`."""
    files = files or root
    for folder in Path(test_file).parents:
        for path in (files / folder / "spike.toml", files / folder / "pyproject.toml"):
            table = _table(path)
            if table is None:
                continue
            where = str(path.relative_to(files))
            if not isinstance(table, dict):
                raise BadData(f"tool.spike in {where} must be a table; write it as [tool.spike].")
            return anchored(settings_from_table(table, where), root, root / folder)
    return Settings()


def anchored(settings: Settings, root: Path, folder: Path) -> Settings:
    """Paths and globs that were written as seen from `folder`, now independent of it."""

    def path(text: str | None) -> str | None:
        return text and os.path.abspath(folder / os.path.expanduser(text))

    def globs(patterns: list[str] | None) -> list[str] | None:
        return patterns and [_anchored_glob(pattern, root, folder) for pattern in patterns]

    is_path = settings.python and ("/" in settings.python or (folder / settings.python).is_dir())
    return replace(
        settings,
        python=path(settings.python) if is_path else settings.python,
        holdout=path(settings.holdout),
        expose=settings.expose and [os.path.relpath(path(each) or root, root) for each in settings.expose],
        protect=globs(settings.protect),
        source=globs(settings.source),
        scope=globs(settings.scope),
    )


def _table(path: Path) -> object:
    if path.name == "spike.toml" and path.is_file():
        document = read_toml(path)
    elif b"spike" in (read_if_file(path) or b"").replace(b"\0", b""):
        document = {"tool": read_toml(path).get("tool")}
    else:
        return None
    tool = document.get("tool")
    if isinstance(tool, dict) and "spike" in tool and len(document) == 1:
        return tool["spike"]
    return document if path.name == "spike.toml" else None


def _anchored_glob(pattern: str, root: Path, folder: Path) -> str:
    if pattern.startswith("!"):
        return "!" + _anchored_glob(pattern[1:], root, folder)
    if pattern.startswith(f"{root}/"):
        return pattern.removeprefix(str(root))
    if pattern.startswith(("/", "**/")) or ("/" not in pattern.rstrip("/") and pattern.rstrip("/") != "."):
        return pattern
    first = pattern.partition("/")[0]
    from_root = not glob.glob(first, root_dir=folder) and glob.glob(first, root_dir=root)
    relative = os.path.relpath((root if from_root else folder) / pattern, root)
    return "*" if relative == "." else "/" + relative
