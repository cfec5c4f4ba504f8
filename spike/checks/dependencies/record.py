"""The record of the packages that a change asks for and the tests did not have, and the gaps that these leave."""

from dataclasses import field

from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen
from spike.model.text import listing


@frozen
class UntriedVersion:
    """A requirement that the change adds or alters, and that no installed package meets."""

    package: str
    asked: str  # the versions that would do; empty if any would
    file: str
    installed: list[str]  # empty if the package is missing

    def describe(self) -> str:
        """Say what was asked for and what ran, in a clause."""
        wanted = f"{self.package} {self.asked}".strip()
        if not self.installed:
            return f"{self.file} asks for {wanted}, which is not installed"
        return f"{self.file} asks for {wanted}, but the tests ran with {listing(self.installed)}"


@frozen
class Dependencies:
    """How the changed manifests and lock files compare with what was installed."""

    untried: list[UntriedVersion] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # each file that is malformed, with why


def dependency_gaps(facts: Facts) -> list[Inconclusive]:
    """List why the runs say nothing of the packages that the change asks for. Empty if they ran with those."""
    record = facts.observation(Dependencies)
    if not isinstance(record, Dependencies):
        return [record] if isinstance(record, Inconclusive) else []
    gaps = []
    if record.untried:
        why = listing([version.describe() for version in record.untried], separator="; ")
        gaps.append(Inconclusive(why, "install the packages that the change asks for, and judge it again"))
    if record.unreadable:
        why = f"the packages that are asked for cannot be read from {listing(record.unreadable)}"
        gaps.append(Inconclusive(why, "mend the file, and install what it asks for"))
    return gaps
