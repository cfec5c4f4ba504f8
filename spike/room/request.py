"""A request for one run of tests, as a plain value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field

from spike.languages.runners.base import Selection
from spike.model.frozen import frozen
from spike.room.instrument import Instrument


@frozen
class RunRequest:
    """Which tests to run, on which tree, and how."""

    label: str  # stored with the run, so that the rules can find it
    tree: str  # the id of a git tree
    tests: Selection
    instruments: Sequence[Instrument] = ()  # what observes the run, as for coverage
    limit: float | None = None  # in seconds; None goes by what was measured at start
    silence: float = math.inf  # the seconds without any output after which it counts as timed out too
    edits: Mapping[str, bytes] = field(default_factory=dict)  # files in which this run's tree differs from `tree`
    added: Mapping[str, bytes] = field(default_factory=dict)  # files that are laid over the tree, with no new build
    confined: bool = False  # run in a sandbox and with a fixed hash seed, for code or input that spike made up
    seed: int = 0  # that hash seed
    afresh: bool = False  # never take it from the shared runs, since it is to show how things stand now
