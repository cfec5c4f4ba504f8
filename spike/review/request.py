"""What a caller asks `spike review` to judge, and how."""

from dataclasses import field
from pathlib import Path

from spike.evidence.bundle.delivery import Delivery
from spike.model.frozen import frozen
from spike.model.submission import Guard
from spike.model.task import Project
from spike.room.workbench import Withheld
from spike.task.settings import Settings


@frozen
class ReviewRequest:
    """The arguments of a review. With none given, it judges the working tree against the default branch."""

    commits: str | None = None  # BASE or BASE..HEAD
    patch: bytes | None = None  # takes the place of HEAD
    tests: list[str] = field(default_factory=list)  # if empty, the review finds the red tests itself
    hypothesis: str | None = None  # by default, the commit's subject
    settings: Settings = field(default_factory=Settings)
    delivery: Delivery | None = field(default_factory=Delivery)  # how to write the evidence; None writes none
    withheld: Withheld = field(default_factory=Withheld)  # what the judged code must not get at
    brings_tests: bool = True  # False: the base has the tests already, as in an eval's case
    jobs: int | None = None  # how many copies of the project may run tests at a time
    reference: str | bytes | None = None  # a solution that is known to be right: a commit, or a patch for the base
    guard: Guard = "row"  # which old tests must still pass: the suite's ("row"), also the "related" files, or "all"
    cache: Path | None = None  # a folder that keeps the base's runs
    project: Project | None = None  # of a monorepo: the one to judge in full, in place of that with most changed tests
    task_text: str = ""  # what the author was told beyond the hypothesis
