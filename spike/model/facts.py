"""Everything that the judge may know. None means that the fact is missing, which never ships."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.loop import Step
from spike.model.pin import Pin, Toolchain
from spike.model.records import Abandoned, Close
from spike.model.runs import Role, Run

T = TypeVar("T")


@frozen
class Facts:
    pin: Pin
    pin_id: str
    steps: Sequence[Step] = ()
    log_faults: list[str] | None = None
    close: Close | None = None
    elapsed: float | None = None
    changes: list[Change] | None = None
    pinned_source: bytes | None = None
    runs: Sequence[Run] = ()
    torn_records: int = 0
    abandoned: Abandoned | None = None
    preview: bool = False

    @property
    def toolchain(self) -> Toolchain:
        """With the packages that the verdict saw, since a fix may bring a dependency."""
        return replace(self.pin.toolchain, packages=(self.close and self.close.packages) or self.pin.toolchain.packages)

    def runs_of(self, role: Role) -> list[Run]:
        return [run for run in self.runs if run.role == role]

    def changed(self, *kinds: str) -> list[Change]:
        return [change for change in known(self.changes) if change.kind in kinds]


class MissingFact(Exception):
    """A rule cannot be evaluated. The message says what is lacking."""


def known(fact: T | None) -> T:
    if fact is None:
        raise MissingFact("the evidence lacks what this rule reads")
    return fact
