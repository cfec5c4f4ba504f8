"""The options that `spike.api.review` takes. `make docs` writes this file from options.py."""

import os
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

AnyPath: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = AnyPath | Sequence[AnyPath] | None  # for an option that can be repeated


class ReviewSettings(TypedDict, total=False):
    """The options of `spike review` that are also config keys."""

    python: AnyPath | None
    runner: str | None
    command: str | None
    suite: str | None
    no_suite: bool | None
    build: str | None
    check: Texts
    holdout: AnyPath | None
    counter_tests: AnyPath | None
    challenger: AnyPath | None
    protect: Texts
    source: Texts
    scope: Texts
    expose: Texts
    repeat: int | None
    timeout: str | None
    allow: Texts
    strict: bool | None
    fix_only: bool | None
    sandbox: bool | None
    allow_host: Texts
    env: Texts
    nearby: int | None
    mutants: int | None
    min_strength: float | None


# Those that name a path outside the repository.
OUTSIDE_PATHS = [
    "holdout",
    "counter_tests",
]
