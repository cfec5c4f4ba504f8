"""Fitting a preset (a tested way to run a maker's coding agent) to this machine and to the folders of one run."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from spike.model.frozen import frozen
from spike.model.presets import Preset
from spike.system.sandbox import Sandbox, confinement


@frozen
class PresetLaunch:
    """An agent's whole command, and its own variables."""

    words: list[str]
    variables: dict[str, str]


def launch_as_worker(preset: Preset, sandbox: Sandbox | None, home: Path, project: Path) -> PresetLaunch:
    """Get an agent ready to work under this project's hooks. `home` is a scratch folder that it may write."""
    words = preset.command(is_challenger=False, has_own_sandbox=not _bars_another_sandbox(sandbox))
    words += _filled_in(preset.to_trust_project, str(project))
    return _with_settings(preset, words, home)


def launch_as_challenger(preset: Preset, sandbox: Sandbox, home: Path, folders: Iterable[Path]) -> PresetLaunch:
    """Get an agent ready to write tests in these folders. `home` is a scratch folder that it may write."""
    words = preset.command(is_challenger=True, has_own_sandbox=not _bars_another_sandbox(sandbox))
    for folder in folders:
        words += _filled_in(preset.to_add_folder, str(folder))
    launch = _with_settings(preset, words, home)
    if preset.database_variable:  # the user's databases are hidden from it
        home.mkdir(exist_ok=True)
        launch.variables[preset.database_variable] = str(home)
    return launch


def _bars_another_sandbox(sandbox: Sandbox | None) -> bool:
    """Whether an agent can make no sandbox of its own. Landlock is in use only where bubblewrap fails."""
    return confinement() == "landlock" or (sandbox is not None and not sandbox.only_hides)


def _with_settings(preset: Preset, words: list[str], home: Path) -> PresetLaunch:
    """Add the user's key and settings, and write the files of a scratch home if the agent is to have one."""
    for name, template in preset.for_variables.items():
        if value := os.environ.get(name):
            words = [*words, *_filled_in(template, value)]
    variables = preset.environment(os.environ)
    if preset.home_files and preset.key in variables:  # without a key it needs the login in the user's home
        for name, content in preset.home_files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content, "utf-8")
        variables[preset.home_variable] = str(home)
    return PresetLaunch(words, variables)


def _filled_in(template: Sequence[str], value: str) -> list[str]:
    forms = {"{}": value, "{quoted}": json.dumps(value, ensure_ascii=False)}
    return [re.sub(r"\{(?:quoted)?\}", lambda placeholder: forms[placeholder[0]], word) for word in template]
