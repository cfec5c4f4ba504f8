"""What is offered for judging, and everything that the judge may know of it. A missing fact never ships."""

import re
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TypeVar

from spike.checks.mutation.record import MutantResults
from spike.checks.nearby.record import Nearby
from spike.checks.reference.record import ReferenceResults, RelatedTests
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.masking import REPO
from spike.model.paths import DOCS, PRODUCTION
from spike.model.runs import Confinement, Run
from spike.model.submission import Submission
from spike.model.task import Task, Toolchain

T = TypeVar("T")


@frozen
class Facts:
    """`packages` are those that the examination saw. `artifacts` are files that checks left; None: not kept."""

    task: Task
    submission: Submission
    runs: Sequence[Run] = ()
    packages: dict[str, str] | None = None
    artifacts: dict[str, bytes | None] = field(default_factory=dict)
    mutants: MutantResults | None = None
    nearby: Nearby | None = None
    reference: ReferenceResults | None = None
    related: RelatedTests | None = None
    confinement: Confinement | None = None  # None if no run was confined

    @property
    def changes(self) -> list[Change]:
        return known(self.submission.changes)

    @property
    def toolchain(self) -> Toolchain:
        """With the packages that the verdict saw, since a fix may bring a dependency."""
        return replace(self.task.toolchain, packages=self.packages or self.task.toolchain.packages)

    @cached_property
    def production(self) -> list[Change]:
        """With the docs that turn out to be part of it: loaded by the test, named by the code, or all that changed."""
        code, docs = self.changed(PRODUCTION), self.changed(DOCS)
        loaded = {path for run in self.runs_of("pinned") for path in run.results.modules.values()}
        quoted = " ".join(change.added_text for change in code) if docs else ""
        return code + [doc for doc in docs if not code or f"{REPO}/{doc.path}" in loaded or _names(quoted, doc.path)]

    @property
    def suite_seconds(self) -> float:
        return self.task.measured.suite_seconds or sum(run.seconds for run in self.runs_of("baseline"))

    @property
    def pinned_sources(self) -> dict[str, bytes]:
        return {path: known(self.submission.pinned_sources.get(path)) for path in self.task.test_files}

    def runs_of(self, role: str, subject: str | None = None) -> list[Run]:
        return [run for run in self.runs if run.label == role and subject in (None, run.subject)]

    def changed(self, *kinds: str) -> list[Change]:
        return [change for change in self.changes if change.kind in kinds]


def _names(code: str, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    module = rf"{re.escape(folder.rpartition('/')[2])}[./]{re.escape(name.partition('.')[0])}\b" if folder else "(?!)"
    return re.search(rf"""{module}|["'/]{re.escape(name)}["']""", code) is not None


class MissingFact(Exception):
    """A rule cannot be evaluated. The message says what is lacking."""


def known(fact: T | None) -> T:
    if fact is None:
        raise MissingFact("the evidence lacks what this rule reads")
    return fact
