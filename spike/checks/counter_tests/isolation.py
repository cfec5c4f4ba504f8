"""What a challenger can see, and which variables it gets. A challenger is a command that writes counter-tests.

It must be a witness apart from the reference and the holdout, so it sees neither, nor the history or the evidence that
could hold them. It reads a diff that may try to talk to it, so it holds no token but its own key.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path

from spike.judge.examination import Examination
from spike.model.masking import secrets_in
from spike.model.presets import PRESETS, Preset
from spike.system.installations import narrow_enough
from spike.system.locate import STATE, checkouts_of, git_dir
from spike.system.sandbox import variables_inside

# What a program needs to find its settings and reach the network.
_FOR_THE_NETWORK = r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_\w+|\w+_CA_(?:CERTS|BUNDLE)|XDG_\w+_HOME"
# Where tools keep the user's credentials, from the home folder.
_CREDENTIALS = (
    *(".git-credentials", ".config/git/credentials", ".netrc", ".ssh", ".gnupg", ".config/gh", ".config/glab-cli"),
    *(".npmrc", ".pypirc", ".cargo/credentials.toml", ".docker", ".kube", ".aws", ".azure", ".config/gcloud"),
)
_FOLDERS_OF_A_JOB = ("RUNNER_TEMP",)  # variables; GitHub keeps a checkout's token there


def challenger_variables(preset: Preset | None, passed: Collection[str], is_confined: bool) -> dict[str, str]:
    """Choose the challenger's variables. `passed` are those that --env names, of which a preset gets no secret."""
    if preset:
        passed = set(passed) - secrets_in(os.environ).keys()
    variables = variables_inside(os.environ, passed)
    if not is_confined:
        variables |= {name: value for name, value in os.environ.items() if re.fullmatch(_FOR_THE_NETWORK, name)}
    return variables


def hidden_from_challenger(exam: Examination, preset: Preset | None) -> tuple[Path, ...]:
    """List the answers, this verdict's own folders, the user's checkouts, agents' transcripts and credentials."""
    bench = exam.bench
    paths = [exam.room.scratch, bench.store.git_dir, *_private_files_of_agents(preset)]
    if bench.shared_runs:
        paths.append(bench.shared_runs.folder.parent)
    for checkout in checkouts_of(str(bench.root)) if bench.root else ():
        # The parts are named too, since a checkout that is the home folder cannot be hidden whole.
        paths += [Path(checkout), Path(git_dir(checkout)), Path(checkout, STATE), Path(checkout, "evidence")]
    exposed = bench.exposed(exam.task).values()
    credentials = [Path.home() / name for name in _CREDENTIALS]
    credentials += [Path(os.environ[name]) for name in _FOLDERS_OF_A_JOB if os.environ.get(name)]
    paths += [path for path in credentials if path.resolve() not in exposed]
    return (*bench.hidden, *narrow_enough(paths))


def _private_files_of_agents(challenger: Preset | None) -> list[Path]:
    """List the known agents' conversations, among which may be that of the change's author, and needless logins.

    A challenger that is no preset keeps every login, since it may start any of those agents.
    """
    paths: list[Path] = []
    for preset in PRESETS.values():
        patterns = list(preset.transcripts)
        if challenger and challenger.name != preset.name:
            patterns.append(preset.login)
        moved_to = [os.environ.get(name) for name in (preset.home_variable, preset.database_variable) if name]
        for folder in filter(None, [preset.default_home, *moved_to]):
            for pattern in patterns:
                paths += Path(folder).expanduser().glob(pattern)
    return paths
