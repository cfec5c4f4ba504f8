"""The options that a pin stores. `make docs` writes this file from spike/task/options.py."""

from dataclasses import field

from spike.model.frozen import frozen


@frozen
class Options:
    """The user's choices. Commands hold placeholders such as `<repo>` in place of this machine's paths."""

    command: str | None = None
    suite: str | None = None
    no_suite: bool = False
    build: str | None = None
    checks: list[str] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)
    repeat: int = 5
    timeout: float | None = None
    max_steps: int | None = None
    allow: list[str] = field(default_factory=list)
    strict: bool = False
    allow_import_error: bool = False
    sandbox: bool = False
    allow_hosts: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    mutants: int = 0
    min_strength: float | None = None
    nearby: int = 40
    fix_only: bool = False
    no_comment: bool = False
    challenger: str | None = None


# The least and the most that spike ever writes.
RANGES = {
    "repeat": (1, 1000),
    "mutants": (0, 10000),
    "nearby": (0, 10000),
}
