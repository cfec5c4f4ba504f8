"""The variables and pinned commands of a task, as a run on this machine gets them.

A pinned command was stored before the work, with placeholders such as `<repo>` for paths. `places` maps each path to
its placeholder, and `ambient` is the environment that a run would otherwise inherit.
"""

from collections.abc import Mapping
from pathlib import Path

from spike.git.command import REDIRECTING
from spike.languages.runners import OUTER_RUN_VARIABLES
from spike.languages.runners.base import Runner
from spike.model.masking import REPO, expand
from spike.model.task import Task

# Variables whose names begin like this were left by an outer test run, spike or git hook, and are dropped.
# SPIKE_OWNER_* is not among them, since by that an outer spike finds and ends what this one starts.
_DROPPED_PREFIXES = (
    *OUTER_RUN_VARIABLES,
    "SPIKE_PROBE",
    "SPIKE_INSTRUMENTS",
    "SPIKE_DIFF",
    "SPIKE_ARTIFACTS",
    "SPIKE_PROMPT_FILE",
    *REDIRECTING,
)


def filled_in(text: str, root: Path, places: Mapping[str, str], ambient: Mapping[str, str]) -> str:
    """Replace the placeholders in a pinned command or value, with `root` for the repository."""
    paths = {placeholder: path for path, placeholder in places.items()}
    paths[REPO] = str(root)
    return expand(text, paths, ambient)


def runner_variables(
    task: Task, runner: Runner, root: Path, places: Mapping[str, str], ambient: Mapping[str, str]
) -> dict[str, str]:
    """Return the ambient variables, with those that steer the runner as they were at start."""
    variables = {name: value for name, value in ambient.items() if not name.startswith(_DROPPED_PREFIXES)}
    for name in runner.steering:
        variables.pop(name, None)
        if name in task.variables:
            variables[name] = filled_in(task.variables[name], root, places, ambient)
    return variables
