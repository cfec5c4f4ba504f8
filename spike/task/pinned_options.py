"""Turning the options that were given into those that the pin stores.

The pin is all that is fixed before a change is judged. It may be replayed on another machine, so its commands hold
placeholders in place of this machine's paths.
"""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from spike.languages.runners import without_fail_fast
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.masking import Masker
from spike.model.options import Options
from spike.model.text import parse_duration
from spike.task.settings import KEYS, Settings

# A word of a shell command that begins with a path to a `bin` folder, as `.venv/bin/ruff` does.
_PATH_TO_BIN = r"(?<![^\s;&|(])(?P<environment>[\w./-]+)/bin/"


def options_from(settings: Settings, masker: Masker, project: Path) -> Options:
    """Convert each given option that the pin stores. `project` is the folder in which its commands run."""
    if settings.suite:
        settings = replace(settings, suite=without_fail_fast(settings.suite))
    if settings.min_strength is not None and settings.mutants is None:
        settings = replace(settings, mutants=DEFAULT_MUTANTS)
    stored = {}
    for key, value in settings.given().items():
        option = KEYS[key]
        if option.pin_key is None:
            continue
        if option.is_command:
            value = option.converted(value, partial(_portable, masker=masker, project=project))
        if option.is_duration:
            value = parse_duration(value)
        if option.is_set:
            value = sorted(set(value))
        stored[option.pin_key] = value
    return Options(**stored)


def _portable(command: str, masker: Masker, project: Path) -> str:
    """Put placeholders in place of this machine's paths, and of a relative path to the project's environment.

    git ignores `.venv/bin/ruff`, so a fresh copy of the project has nothing at that path.
    """

    def with_placeholder(match: re.Match[str]) -> str:
        environment = masker.reversibly(os.path.normpath(project / match["environment"]))
        return "<env>/bin/" if environment == "<env>" else match[0]

    return re.sub(_PATH_TO_BIN, with_placeholder, masker.reversibly(command))
