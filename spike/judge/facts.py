"""Everything that the judge may know of a submission. A missing fact never ships.

A submission is the change that is being judged. The bundle is the folder in which the evidence is stored.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.languages.test_names import is_doctest
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.runs import Confinement, Run
from spike.model.submission import Submission
from spike.model.task import Task, Toolchain
from spike.model.test_id import files_of

T = TypeVar("T")


class MissingFact(Exception):
    """A rule cannot be evaluated, since the evidence is incomplete. The message says what it lacks."""


def known(fact: T | None) -> T:
    """Return a fact that a rule cannot do without, or raise MissingFact."""
    if fact is None:
        raise MissingFact("the evidence lacks what this rule reads")
    return fact


@frozen
class Facts:
    """The raw records of an examination, just as its bundle stores them.

    A rule does not search `runs` itself. It takes them from the record of the check that made them, as in
    `SuiteRuns.of(facts).baseline`.
    """

    task: Task
    submission: Submission
    runs: Sequence[Run] = ()  # in the order in which they were made
    observations: Mapping[type, object] = field(default_factory=dict)  # each under the type of its check's record
    packages: dict[str, str] | None = None  # as the examination saw them installed
    artifacts: dict[str, bytes | None] = field(default_factory=dict)  # files left by --check commands; None: not kept
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # files for the bundle, which no rule reads
    confinement: Confinement | None = None  # what enforced the sandbox; None if no run was in one

    def observation(self, record_type: type[T]) -> T | NotApplicable | Inconclusive:
        """Look up what the check with this type of record observed."""
        return cast(T | NotApplicable | Inconclusive, self.observations.get(record_type, NOT_APPLICABLE))

    def record(self, record_type: type[T]) -> T | None:
        """Look up a check's record. Returns None if the check did not apply, or was inconclusive."""
        observation = self.observations.get(record_type)
        return observation if isinstance(observation, record_type) else None

    def due_observation(self, record_type: type[T]) -> T | Inconclusive:
        """Look up the observation of a check that must have run. Raises MissingFact if it did not."""
        return cast(T | Inconclusive, known(self.observations.get(record_type)))

    @property
    def changes(self) -> list[Change]:
        """The changed files, each with its kind. Raises MissingFact if they are not known."""
        return known(self.submission.changes)

    def changed(self, *kinds: str) -> list[Change]:
        """List the changed files of these kinds, such as `TEST` or `PRODUCTION` of `spike.model.paths`."""
        return [change for change in self.changes if change.kind in kinds]

    def change_to(self, path: str) -> Change | None:
        """Look up the change to one file. Returns None if it did not change."""
        return self._changes_by_path.get(path)

    @property
    def pinned_sources(self) -> dict[str, bytes]:
        """The content of each of the task's test files, by its path. The file of a doctest is code, and is left out."""
        paths = files_of(test for test in self.task.selectors if not is_doctest(test))
        return {path: known(self.submission.pinned_sources.get(path)) for path in paths}

    @property
    def toolchain(self) -> Toolchain:
        """The task's toolchain, with the packages that the verdict saw, since a fix may bring a dependency."""
        return replace(self.task.toolchain, packages=self.packages or self.task.toolchain.packages)

    @cached_property
    def _changes_by_path(self) -> dict[str, Change]:
        return {change.path: change for change in self.changes}

    @cached_property
    def worked_out(self) -> dict[object, Any]:
        """The results of the functions that are marked `@once`."""
        return {}


def once(function: Callable[[Facts], T]) -> Callable[[Facts], T]:
    """Work a function of the facts out only once, for all the rules that ask. Callers must not change its result."""

    @wraps(function)
    def remembered(facts: Facts) -> T:
        if function not in facts.worked_out:
            facts.worked_out[function] = function(facts)
        return cast(T, facts.worked_out[function])

    return remembered
