"""The task: the code before a change, the tests that must turn green, and the rules by which that is judged.

That code is called the base. A task comes from a timed spike, which pins (fixes) its tests before the work, or from a
review of a change that already exists. A selector names a test file, a group of tests or one test. The tests run in a
clean room, a fresh copy of the project.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from functools import cached_property
from typing import Any

from spike.model.frozen import frozen
from spike.model.globs import regex_of
from spike.model.options import Options
from spike.model.paths import PathKinds
from spike.model.test_id import TestId, files_of
from spike.model.text import listing

_UNSEEDED_SINCE = 4  # the version of the rules


@frozen
class Layout:
    """The gitignore-style globs that say which files are protected: a change is judged with those as they were."""

    tests: list[str] = field(default_factory=list)  # tests and their data
    # Whatever steers the runner, the agent's hooks or spike.
    config: list[str] = field(default_factory=list, metadata={"key": "oracle"})
    sections: dict[str, list[str]] = field(default_factory=dict)  # file name -> its protected sections
    source: list[str] = field(default_factory=list)  # production code, even if `tests` matches it; `config` still wins
    generated: list[str] = field(default_factory=list)  # marked as such in .gitattributes
    # Those of the lists above that are read just as git reads them. Only an older pin has any.
    verbatim: list[list[str]] = field(default_factory=list, metadata={"key": None})


@frozen
class OwnPackage:
    """The project itself as an installed distribution; a replay recreates its metadata."""

    name: str
    version: str
    entry_points: str = ""


@frozen
class Toolchain:
    """The interpreter or compiler, and the packages, that the tests ran with."""

    name: str = ""
    version: str = ""
    platform: str = ""
    packages: dict[str, str] = field(default_factory=dict)  # name -> version
    source_roots: list[str] = field(default_factory=list)  # folders of the tree to import from
    own: list[OwnPackage] = field(default_factory=list)


@frozen
class Measured:
    """What the runs on the base showed, when the task was prepared."""

    selected: list[TestId] = field(default_factory=list)  # what the selectors ran; none of a file that did not load
    fatal: bool = False  # the test hung or took the runner down, so suite runs leave it out
    skipped_parts: int = 0  # skipped subtests of the pinned tests
    canaries: list[str] = field(default_factory=list)  # tests that spike added, and that failed as they must
    test_seconds: float = 0
    suite_seconds: float = 0
    build_seconds: float = 0
    baseline_sha256: str | None = None  # of the stored run of the suite
    red: list[TestId] = field(default_factory=list)  # those selected that failed, under an id that is steady
    unguarded: list[str] = field(default_factory=list)  # tests that pass in the working tree alone, each with why
    left_alone: list[TestId] = field(default_factory=list)  # within a selector, but skipped on the base
    # The message of each test that fails at another place when it runs a second time in one process.
    second_failures: dict[TestId, str] = field(default_factory=dict)
    ignored_read: list[str] = field(default_factory=list)  # the ignored files that these runs read


@frozen
class HoldoutPin:
    """All that is kept of the hidden tests: their digest, and how many ran and skipped on the base."""

    sha256: str
    tests: int = 0
    skipped: int = 0


@frozen
class Tag:
    """A git tag that `git describe` could name on the base."""

    name: str
    distance: int  # in commits; a clean room makes up that many behind its own
    annotated: bool


@frozen
class Review:
    """A change that was written before the task was. Its tests are laid over the old code only while they run."""

    tree: str
    described: str  # which commits or patch, for people
    brings_tests: bool = True  # else the base has them, as for a benchmark's patch
    moved_config: list[str] = field(default_factory=list)  # runner config that is taken as the change has it
    # The submodules that the change adds, removes or gives another commit, each with a final slash.
    bumped: list[str] = field(default_factory=list, metadata={"key": "submodules"})


@frozen
class Project:
    """One project of a monorepo. `test_file` is any of its test files."""

    runner: str
    folder: str
    test_file: str
    layout: Layout | None = field(default=None, hash=False)  # an older pin has none
    moved_config: list[str] = field(default_factory=list, hash=False)  # runner config taken as the change has it
    is_new: bool = False  # the base has nothing in its folder


@frozen
class Task:
    """All that is fixed before a change is judged, except the clock. Paths are relative to the work tree's root."""

    _: KW_ONLY
    id: str
    hypothesis: str
    test: str  # the first selector; empty in a review that found no red test
    test_file: str  # that selector's file, or else any test file of the project
    test_sha256: str  # of all the pinned files
    runner: str  # its name, such as "pytest"
    folder: str = "."  # where the project lies in the repository; the runner runs there
    started: float  # when it was fixed; what appeared later came with the work
    base: str  # the git tree of the code before the change, with its exact bytes
    ignored_files: str = field(metadata={"key": "carried"})  # a git tree of the ignored files that the tests get
    commit: str | None = None  # the user's commit that goes with the base, if there is one
    empty_folders: list[str] = field(default_factory=list)  # which a git tree cannot hold
    converts_line_ends: bool = False  # git may rewrite those of the test files, so they do not count as edits
    options: Options = field(default_factory=Options)
    layout: Layout = field(default_factory=Layout)
    variables: dict[str, str] = field(default_factory=dict)  # those of the environment that steer the runner
    toolchain: Toolchain = field(default_factory=Toolchain)
    measured: Measured = field(default_factory=Measured)
    holdout: HoldoutPin | None = None
    counter_tests_sha256: str | None = None  # of those that were given
    rules_version: int = 1
    tags: list[Tag] = field(default_factory=list)
    # Paths that a clean room on this machine links to instead of copying. They may begin with `../`.
    exposed: list[str] = field(default_factory=list, metadata={"key": "lent"})
    withheld: list[str] = field(default_factory=list)  # secret files, which no evidence holds
    sparse: list[str] = field(default_factory=list)  # what a sparse checkout left out of the base
    tests: list[str] = field(default_factory=list)  # every selector; an older pin has only `test`
    review: Review | None = None
    other_projects: list[Project] = field(default_factory=list)  # whose suites must pass too

    # All that differs between a timed spike and a review is worked out in the next properties.

    @property
    def has_clock(self) -> bool:
        """Whether the work was done in the user's checkout, against a deadline, with a log."""
        return self.review is None

    @property
    def pins_tests(self) -> bool:
        """Whether the tests were fixed before the work: they are part of the base, and their files may not change."""
        return self.review is None

    @property
    def tests_from(self) -> str | None:
        """The tree whose tests are laid over another while they run. None if the base has the tests."""
        return self.review.tree if self.review and self.review.brings_tests else None

    @property
    def may_change_expectations(self) -> bool:
        """Whether an old test that asserted the bug may be rewritten."""
        return self.tests_from is not None or "expectation-changed" in self.options.allow

    @property
    def needs_red_test(self) -> bool:
        """Whether only a fix can ship. Otherwise a change that turns no test green may ship on other evidence."""
        return self.tests_from is None or self.options.fix_only

    @property
    def moved_config(self) -> list[str]:
        """The runner's config files that are taken as the change has them."""
        return self.review.moved_config if self.review else []

    @property
    def bumped_submodules(self) -> tuple[str, ...]:
        """The folders, each with a final slash, whose files are a dependency's. None of them is a test or config."""
        return tuple(self.review.bumped) if self.review else ()

    @property
    def reviewed_tree(self) -> str | None:
        """The tree that a review judges. None in a timed spike."""
        return self.review.tree if self.review else None

    @property
    def caveat(self) -> str:
        """What a reader must know of how this verdict came about; nothing for a timed spike."""
        if self.tests_from:
            return "This is a review of a finished change. Its author could also write the tests, so read them too."
        if not self.has_clock:
            return "This is a review of a finished change, by tests that were given beforehand."
        return ""

    @property
    def selectors(self) -> list[TestId]:
        """The files, groups and tests that must turn green."""
        stored = self.tests or [self.test]
        return [TestId(selector) for selector in stored if selector]

    @property
    def test_files(self) -> list[str]:
        """The selectors' files, each once and in order."""
        return files_of(self.selectors)

    @property
    def test_name(self) -> str:
        """The first selector without its file. It is empty if a whole file is pinned."""
        return TestId(self.test).name

    @property
    def unloaded_files(self) -> list[str]:
        """The pinned files that showed no test on the base."""
        loaded = files_of(self.measured.selected)
        return [file for file in self.test_files if file not in loaded]

    @property
    def suite_leaves_out_pinned(self) -> bool:
        """Whether the suite runs without the pinned tests, since they hang or end the runner on the base."""
        return self.measured.fatal and self.pins_tests

    @property
    def shown(self) -> str:
        """The selectors as a message names them."""
        return listing(self.selectors, most=5) or "none"

    def selecting(self, selectors: Sequence[str]) -> "Task":
        """Make the same task with other selectors."""
        first = selectors[0] if selectors else ""
        return replace(self, test=first, test_file=TestId(first).file or self.test_file, tests=list(selectors))

    def turned_to(self, project: Project) -> "Task":
        """Make the task of another project of the same change. It has no test that must turn green."""
        options = self.options
        return replace(
            self.selecting([]),
            runner=project.runner,
            folder=project.folder,
            test_file=project.test_file,
            layout=project.layout or self.layout,
            options=Options(
                no_suite=project.is_new,
                timeout=options.timeout,
                allow=options.allow,
                sandbox=options.sandbox,
                env=options.env,
                fix_only=options.fix_only,
            ),
            measured=Measured(),
            review=replace(self.review, moved_config=project.moved_config) if self.review else None,
            other_projects=[],
        )

    def reviewing(self, tree: str) -> "Task":
        """Make the same task for a review of another tree."""
        return replace(self, review=self.review and replace(self.review, tree=tree))

    def with_measured(self, **findings: Any) -> "Task":
        """Make the same task with these fields of `Measured` set."""
        return replace(self, measured=replace(self.measured, **findings))

    def singly(self) -> list["Task"]:
        """Make the same task for each selector alone."""
        return [self.selecting([selector]) for selector in self.selectors]

    @property
    def seed(self) -> str:
        """What shuffles the nearby inputs and the mutants. It is empty, so that they follow from the change alone.

        Earlier rules went by the base and the tests, and a replay of such a task must make the same choice.
        """
        return "" if self.rules_version >= _UNSEEDED_SINCE else self.base + self.test_sha256

    def selects(self, test_id: str) -> bool:
        """Tell whether a test is within any of the selectors."""
        return not self._selector_set.isdisjoint(TestId(test_id).selectors)

    def is_judged_apart(self, test_id: str) -> bool:
        """Tell whether the rules on the suite leave a test out, as a pinned test has rules of its own.

        In a review they leave none out: the suite holds the test's old form, which must still pass.
        """
        return self.pins_tests and self.selects(test_id)

    def test_commands(self) -> list[str]:
        """List what a clean room runs, for a person or a reviewer to read."""
        options = self.options
        runner = options.command or self.runner
        commands = []
        if options.build:
            commands.append(f"build: {options.build}")
        commands += [f"test: {runner} {selector}" for selector in self.selectors]
        commands += [f"suite: {project.runner} in {project.folder}" for project in self.other_projects]
        if not options.no_suite:
            commands.append(f"suite: {options.suite or runner}")
        return commands

    def path_kinds(self) -> PathKinds:
        """Make the sorter that tells this task's tests, config, docs and production code apart."""
        pinned = self.test_files if self.pins_tests else []
        return PathKinds(pinned, self.folder, *self.path_patterns, submodules=self.bumped_submodules)

    @cached_property
    def path_patterns(self) -> list[str]:
        """The layout's globs for tests, config and source, each list as one regular expression."""
        layout = self.layout
        lists = (layout.tests, layout.config, layout.source)
        return [regex_of(globs, verbatim=globs in layout.verbatim) for globs in lists]

    @cached_property
    def _selector_set(self) -> frozenset[str]:
        return frozenset(self.selectors)
