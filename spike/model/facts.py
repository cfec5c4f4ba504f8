"""What is offered for judging, and everything that the judge may know of it. A missing fact never ships."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TypeVar

from spike.model.changes import Change, Delta
from spike.model.frozen import frozen
from spike.model.masking import REPO
from spike.model.nearby import Nearby
from spike.model.paths import DOCS, PRODUCTION
from spike.model.pin import sha256
from spike.model.reference import Guard, ReferenceResults, RelatedTests
from spike.model.runs import Role, Run
from spike.model.strength import MutantResults
from spike.model.task import Task, Toolchain
from spike.model.timebox import Step, Timebox, flickering
from spike.model.verdict import Confinement

T = TypeVar("T")
Progress = Callable[[str], None]


@frozen
class Holdout:
    """Hidden tests, by their names."""

    files: dict[str, bytes]

    @property
    def sha256(self) -> str:
        return sha256(json.dumps(sorted((name, sha256(content)) for name, content in self.files.items())).encode())


@frozen
class Submission:
    """A tree, and how it differs from the base of the task whose pin id this is."""

    pin_id: str
    tree: str
    deltas: list[Delta]
    changes: list[Change] | None
    pinned_sources: dict[str, bytes] = field(default_factory=dict)  # by path
    timebox: Timebox | None = None  # if it came from a spike
    holdout: Holdout | None = None
    preview: bool = False
    reference: bytes | None = None  # a right solution, as a patch for the base; no bundle holds it
    guard: Guard = "row"  # which old tests beyond the suite must still pass

    @property
    def steps(self) -> list[Step]:
        return list(self.timebox.steps) if self.timebox else []

    def repeats_due(self, task: Task) -> int:
        return task.options.repeat * (4 if flickering(self.steps) else 1)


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

    def runs_of(self, role: Role, subject: str | None = None) -> list[Run]:
        return [run for run in self.runs if run.role == role and subject in (None, run.subject)]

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
