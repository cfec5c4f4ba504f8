"""What is offered for judging: a tree, with its clock and log if it came from a timed spike.

The tree is a git tree of the code after the change, and the base is the one before it. The pin id identifies the task
as it was fixed before the work. A step is one `spike verify`.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Literal

from spike.model.changes import Change, Delta
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.task import Task
from spike.model.timebox import Step, Timebox, flickering

Progress = Callable[[str], None]  # tells the user what is being done now

# Which old tests must still pass:
#   row      those of the suite alone, which in a benchmark are the files that its row of data names
#   related  also the test files that may reach the change
#   all      every test file
Guard = Literal["row", "related", "all"]

_MORE_REPEATS_AFTER_A_FLICKER = 4


@frozen
class Holdout:
    """Hidden tests: the content of each file, by its name."""

    files: dict[str, bytes]

    @property
    def sha256(self) -> str:
        """One digest of all the names and contents, which is what the pin holds."""
        return digest_of(self.files)


def digest_of(files: Mapping[str, bytes]) -> str:
    """Make one digest of some files' names and contents."""
    return sha256(list_of_digests(files))


def list_of_digests(files: Mapping[str, bytes]) -> bytes:
    """List each file's name and digest, as JSON."""
    return json.dumps(sorted((name, sha256(content)) for name, content in files.items())).encode()


@frozen
class Submission:
    """A git tree, and how it differs from the base of the task that has this pin id."""

    pin_id: str
    tree: str
    deltas: list[Delta]  # the paths that differ
    changes: list[Change] | None  # the same, each with its kind and contents; None if those are not known
    pinned_sources: dict[str, bytes] = field(default_factory=dict)  # the task's test files, by path
    timebox: Timebox | None = None  # if it came from a spike
    holdout: Holdout | None = None
    preview: bool = False  # the verdict is only shown, and the spike stays open
    reference: bytes | None = None  # a solution known to be right, as a patch for the base; no evidence holds it
    guard: Guard = "row"
    counter_tests: Mapping[str, bytes] = field(
        default_factory=dict
    )  # the files that were given, or a bundle's, by name
    task_text: str = ""  # what is said of the aim beyond the hypothesis, for a challenger

    @property
    def steps(self) -> list[Step]:
        """The steps of a timed spike. A review has none."""
        return list(self.timebox.steps) if self.timebox else []

    def repeats_due(self, task: Task) -> int:
        """Count how often the test must pass. It is more often if the log shows it passing and failing by chance."""
        if flickering(self.steps):
            return task.options.repeat * _MORE_REPEATS_AFTER_A_FLICKER
        return task.options.repeat
