"""Noticing what an agent with no sandbox did to the packages on which its judge, or a later trial, would run.

A trial is one attempt by one agent at one case. A fingerprint is the time at which each file last changed.
"""

import os
from pathlib import Path

from spike.evals.trials.fingerprints import Fingerprint, changed_paths, digest_of, fingerprint
from spike.evals.trials.ports import running_trials
from spike.evals.trials.workspace import Workspace
from spike.languages.conventions import is_in_installed_package, run_caches
from spike.languages.toolchains import ecosystem_of, toolchain_paths
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.text import listing
from spike.session.start import Started
from spike.system.files import read_if_file
from spike.system.locks import locked
from spike.system.removal import remove_tree

_ADVICE = "repair it, then give each trial its own with `setup`, or use --sandbox"
_CACHE_KEY_LENGTH = 20


@frozen
class EnvironmentChanges:
    """What an agent did to its environment, in words for the verdict."""

    damage: list[str]  # harm for which the trial is killed
    restored: list[str]  # the files that it changed, and that were put back as `setup` left them


class EnvironmentWatch:
    """A watch on a trial's packages. It is made before an agent begins, and consulted when the agent has ended.

    Packages are private if they lie in the trial's repository, and so can be restored. All others are shared.
    """

    def __init__(self, started: Started, workspace: Workspace) -> None:
        self._bench = started.bench
        self._task = started.spike.task
        self._workspace = workspace
        self._run_caches = set(run_caches())
        folders = self._package_folders()
        self._private_folders = self._private_among(folders)
        self._shared_folders = self._shared_among(folders)
        self._private_before = fingerprint(self._private_folders)
        self._shared_before = self._fingerprint_of_shared()
        self._began_alone = self._is_alone()
        self._require_shared_as_first_seen()

    def restore_and_report(self) -> EnvironmentChanges:
        """Restore the trial's private packages, and say what the agent did to them and to the shared ones."""
        private_now = fingerprint(self._private_folders)
        changed = changed_paths(self._private_before, private_now)
        damage = self._damage_to_shared()
        edited = [os.path.relpath(path, self._workspace.root) for path in changed if not self._is_cache(path)]
        can_run_tests = self._has_program() and not self._has_lost_the_runner(private_now)
        if edited and not can_run_tests:
            damage.append(f"the agent broke its environment, at {listing(edited)}")

        for path in changed:
            remove_tree(path)
        if edited:
            self._workspace.restore(self._private_folders)
        for folder in self._private_among(self._package_folders()):
            if folder not in self._private_folders:  # the agent made it
                remove_tree(folder)
        return EnvironmentChanges(damage, restored=[listing(edited)] if edited else [])

    def _require_shared_as_first_seen(self) -> None:
        """Refuse to begin if the shared packages are not as the run's first trial on this host found them."""
        key = sha256(os.fsencode(str(self._shared_folders)))[:_CACHE_KEY_LENGTH]
        first_seen = self._workspace.cache / f"shared-{key}"
        digest = digest_of(self._shared_before)
        with locked(self._workspace.cache):
            if not first_seen.exists():
                first_seen.write_text(digest)
        if read_if_file(first_seen) != digest.encode():
            folder = self._shared_folders[0]
            raise CannotRun(f"{folder}, which trials share, has changed since the eval began; {_ADVICE}.")

    def _damage_to_shared(self) -> list[str]:
        """Describe a change to the shared packages. It is an error if another trial's agent may have made it."""
        changed = changed_paths(self._shared_before, self._fingerprint_of_shared())
        if not changed:
            return []
        what = f"{listing([Path(path).name for path in changed])} changed in the environment that trials share"
        if not (self._began_alone and self._is_alone()):
            raise CannotRun(f"{what}, by this agent or one beside it; {_ADVICE}.")
        return [f"{what}; {_ADVICE}"]

    def _is_alone(self) -> bool:
        return running_trials(self._workspace.cache) <= 1

    def _has_program(self) -> bool:
        """Tell whether the interpreter or compiler, if the project has one, is still there."""
        program = ecosystem_of(self._bench, self._task.runner, self._task.folder).program
        return not program or os.path.exists(program)

    def _has_lost_the_runner(self, private_now: Fingerprint) -> bool:
        return self._holds_the_runner(self._private_before) and not self._holds_the_runner(private_now)

    def _holds_the_runner(self, files: Fingerprint) -> bool:
        """Look for the test runner's folder among these files. Asking the agent's environment would run its code."""
        return any(is_in_installed_package(path, self._task.runner) for path in files)

    def _package_folders(self) -> list[Path]:
        """List the folders from which the tests import, and the paths that --expose gives them."""
        return [*toolchain_paths(self._bench, self._task).packages, *self._bench.exposed(self._task).values()]

    def _private_among(self, folders: list[Path]) -> list[Path]:
        return [folder for folder in folders if folder.is_relative_to(self._workspace.root)]

    def _shared_among(self, folders: list[Path]) -> list[Path]:
        """Find the folders outside the repository. A link in the repository may lead to one."""
        targets = [folder.resolve() for folder in folders]
        return [target for target in targets if not target.is_relative_to(self._workspace.root)]

    def _fingerprint_of_shared(self) -> Fingerprint:
        return {path: ctime for path, ctime in fingerprint(self._shared_folders).items() if not self._is_cache(path)}

    def _is_cache(self, path: str) -> bool:
        """Tell whether any run of the tests may write this file. Only the names from the watched folder down count."""
        watched = next(
            folder for folder in self._private_folders + self._shared_folders if path.startswith(str(folder))
        )
        names = path.removeprefix(str(watched.parent)).split("/")
        return not self._run_caches.isdisjoint(names)
