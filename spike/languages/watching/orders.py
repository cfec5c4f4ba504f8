"""What an instrument asks of a language for one run of tests, and what the language answers.

An *instrument* measures a run from inside, by means of a *probe*: a script in the test runner. A *variant* is a test
with other values for some of its inputs. The runner's *signs* are the variables and modules that give it away.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.git.objects import ObjectStore
from spike.model.frozen import frozen
from spike.model.masking import Masker
from spike.model.task import Task
from spike.model.traces import Variant


@frozen
class RunContext:
    """Where one run takes place."""

    task: Task
    root: Path  # the fresh copy of the project in which the tests run
    folder: Path  # empty, and for this run alone
    store: ObjectStore
    masker: Masker  # replaces what is particular to this machine, such as its paths, in what the run reports

    def read(self, path: str) -> bytes:
        """Read a file of the project. One that is missing is empty."""
        file = self.root / path
        return file.read_bytes() if file.is_file() else b""


@frozen
class Preparation:
    """What must be in place for an instrument to work."""

    orders: Mapping[str, object] = field(default_factory=dict)  # for each probe that is to start, by its name
    files: Mapping[str, bytes] = field(default_factory=dict)  # other contents, for this run alone
    probe_folders: Sequence[Path] = ()  # where to find those probes, unless the runner has them already

    @classmethod
    def joined(cls, preparations: Sequence["Preparation"]) -> "Preparation":
        """Join several preparations. Of two for the same probe or file, the later counts."""
        orders: dict[str, object] = {}
        files: dict[str, bytes] = {}
        probe_folders: list[Path] = []
        for preparation in preparations:
            orders |= preparation.orders
            files |= preparation.files
            probe_folders += preparation.probe_folders
        return cls(orders, files, list(dict.fromkeys(probe_folders)))


@frozen
class WatchOrders:
    """A request to hear the assertions of some test files, and to note what the change's lines do meanwhile."""

    events: Path  # the file to report to
    test_files: Sequence[str]
    added_lines: Mapping[str, frozenset[int]]
    hide: bool  # keep the runner's signs from the added lines


@frozen
class Budget:
    """The time for one run of variants.

    Runs with the same orders are shared, and are looked up by the orders' repr. The two limits in seconds are left out
    of it, so that they do not keep equal runs apart.
    """

    times: int  # how often each variant runs
    limit: float = field(repr=False)  # in seconds, for one of those runs
    seconds: float = field(repr=False)  # after which no more begin


@frozen
class Circumstances:
    """The time and the seeds that each run of a variant finds. With no `clock`, only `random` is seeded anew."""

    clock: float | None = None  # where it is stopped, in seconds since 1970
    # Whether all runs have the same seeds, or each variant its own, or each repetition of a variant.
    seeds: Literal["same", "by-variant", "by-run"] = "same"


@frozen
class VaryOrders:
    """A request to run some variants. With None for those, `tests` run as written and their inputs are recorded."""

    events: Path  # the file to report to
    tests: Sequence[str]  # FILE::NAME, with the name as it is declared
    variants: Sequence[Variant] | None
    budget: Budget
    changed_lines: Mapping[str, list[int]]  # to note when a run comes to one, where the language can
    circumstances: Circumstances = field(default_factory=Circumstances)
