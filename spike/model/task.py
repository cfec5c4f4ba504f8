"""What must become true: the base, the tests, and the rules by which they are judged. No clock."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from functools import cached_property

from spike.model.frozen import frozen
from spike.model.globs import regex_of
from spike.model.limits import DEFAULT_NEARBY
from spike.model.paths import PathKinds
from spike.model.test_id import TestId, files_of
from spike.model.text import listing


@frozen
class Options:
    """The user's choices. Commands hold placeholders such as `<repo>` in place of this machine's paths."""

    command: str | None = None
    suite: str | None = None
    no_suite: bool = False
    build: str | None = None
    checks: list[str] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)
    repeat: int = 5
    timeout: float | None = None
    max_steps: int | None = None
    allow: list[str] = field(default_factory=list)
    strict: bool = False
    allow_import_error: bool = False
    sandbox: bool = False
    allow_hosts: list[str] = field(default_factory=list)  # for the agent and the checks
    env: list[str] = field(default_factory=list)  # names of variables that are passed on
    mutants: int = 0
    min_strength: float | None = None
    nearby: int = DEFAULT_NEARBY
    fix_only: bool = False
    no_comment: bool = False


@frozen
class Layout:
    """Which files are protected, as gitignore-style globs."""

    tests: list[str] = field(default_factory=list)  # tests and their data
    # Whatever steers the runner, the agent's hooks or spike.
    config: list[str] = field(default_factory=list, metadata={"key": "oracle"})
    sections: dict[str, list[str]] = field(default_factory=dict)  # file name -> its protected sections
    source: list[str] = field(default_factory=list)  # production, whatever else matches
    generated: list[str] = field(default_factory=list)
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
    """What the test ran with. `source_roots` are folders of the tree to import from."""

    name: str = ""
    version: str = ""
    platform: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    source_roots: list[str] = field(default_factory=list)
    own: list[OwnPackage] = field(default_factory=list)


@frozen
class Measured:
    """What start saw on the base."""

    selected: list[TestId] = field(default_factory=list)  # none from a file that could not be imported yet
    fatal: bool = False  # the test hung or took the runner down, so suite runs leave it out
    skipped_parts: int = 0
    canaries: list[str] = field(default_factory=list)  # those that behaved, and so can be trusted
    test_seconds: float = 0
    suite_seconds: float = 0
    build_seconds: float = 0
    baseline_sha256: str | None = None
    red: list[TestId] = field(default_factory=list)  # those selected that failed, under an id that is steady
    unguarded: list[str] = field(default_factory=list)  # tests that pass in the working tree alone, each with why
    left_alone: list[TestId] = field(default_factory=list)  # within a selector, but skipped on the base
    ignored_read: list[str] = field(default_factory=list)  # the ignored files that these runs read


@frozen
class HoldoutPin:
    """All that is kept of the hidden tests: their digest, and how many ran and skipped on the base."""

    sha256: str
    tests: int = 0
    skipped: int = 0


@frozen
class Tag:
    """One that `git describe` could name on the base. A room makes up that many commits behind its own."""

    name: str
    distance: int
    annotated: bool


@frozen
class Review:
    """A change that was written before the task was. Its tests are laid over the old code only while they run."""

    tree: str
    described: str  # which commits or patch, for people
    brings_tests: bool = True  # else the base has them, as for a benchmark's patch
    moved_config: list[str] = field(default_factory=list)  # runner config that is taken as the change has it


@frozen
class Project:
    """One of a monorepo's. `test_file` is any of its test files."""

    runner: str
    folder: str
    test_file: str


@frozen
class Task:
    """Paths are relative to the work tree's root. `base` and `ignored_files` are git trees of exact bytes."""

    _: KW_ONLY
    id: str
    hypothesis: str
    test: str  # the first selector; empty in a review that found no red test
    test_file: str
    test_sha256: str
    runner: str
    folder: str = "."
    started: float  # when it was fixed; what appeared later came with the work
    base: str
    ignored_files: str = field(metadata={"key": "carried"})
    commit: str | None = None
    empty_folders: list[str] = field(default_factory=list)
    converts_line_ends: bool = False
    options: Options = field(default_factory=Options)
    layout: Layout = field(default_factory=Layout)
    variables: dict[str, str] = field(default_factory=dict)
    toolchain: Toolchain = field(default_factory=Toolchain)
    measured: Measured = field(default_factory=Measured)
    holdout: HoldoutPin | None = None
    rules_version: int = 1
    tags: list[Tag] = field(default_factory=list)
    # Paths that a local room links to. They may begin with `../`.
    exposed: list[str] = field(default_factory=list, metadata={"key": "lent"})
    withheld: list[str] = field(default_factory=list)  # secrets, which only a local room holds
    sparse: list[str] = field(default_factory=list)  # what a sparse checkout left out of the base
    tests: list[str] = field(default_factory=list)  # every selector; an older pin has only `test`
    review: Review | None = None
    other_projects: list[Project] = field(default_factory=list)  # whose suites must pass too

    # All that differs between a timed spike and a review is worked out in the next properties.

    @property
    def has_clock(self) -> bool:
        """The work was done in the user's checkout, against a deadline, with a log."""
        return self.review is None

    @property
    def pins_tests(self) -> bool:
        """The tests were fixed before the work: they are part of the base, and their files may not change."""
        return self.review is None

    @property
    def tests_from(self) -> str | None:
        """The tree whose tests are laid over another while they run. None if the base has the tests."""
        return self.review.tree if self.review and self.review.brings_tests else None

    @property
    def may_change_expectations(self) -> bool:
        """An old test that asserted the bug may be rewritten."""
        return self.tests_from is not None or "expectation-changed" in self.options.allow

    @property
    def needs_red_test(self) -> bool:
        """Or else a change that is no fix may ship on other evidence."""
        return self.tests_from is None or self.options.fix_only

    @property
    def moved_config(self) -> list[str]:
        return self.review.moved_config if self.review else []

    @property
    def reviewed_tree(self) -> str | None:
        return self.review.tree if self.review else None

    @property
    def caveat(self) -> str:
        """What a reader must know of how this verdict came about; nothing for a timed spike."""
        if self.tests_from:
            return "This is a review of a finished change. Its author could also write the tests, so read them too."
        return "" if self.has_clock else "This is a review of a finished change, by tests that were given beforehand."

    @property
    def selectors(self) -> list[TestId]:
        return [TestId(test) for test in self.tests or [self.test] if test]

    @property
    def test_files(self) -> list[str]:
        return files_of(self.selectors)

    @property
    def unloaded_files(self) -> list[str]:
        """Pinned files that showed no test on the base."""
        loaded = files_of(self.measured.selected)
        return [file for file in self.test_files if file not in loaded]

    @property
    def suite_leaves_out_pinned(self) -> bool:
        return self.measured.fatal and self.pins_tests

    @property
    def shown(self) -> str:
        return listing(self.selectors, most=5) or "none"

    def selecting(self, selectors: Sequence[str]) -> "Task":
        first = next(iter(selectors), "")
        return replace(self, test=first, test_file=first.partition("::")[0] or self.test_file, tests=list(selectors))

    def singly(self) -> list["Task"]:
        """The same task for each selector alone."""
        return [self.selecting([selector]) for selector in self.selectors]

    @property
    def test_name(self) -> str:
        """The selector without its file; empty when a whole file is pinned."""
        return self.test.removeprefix(self.test_file).removeprefix("::")

    def selects(self, test_id: str) -> bool:
        return not self._selector_set.isdisjoint(selectors_of(test_id))

    @cached_property
    def _selector_set(self) -> frozenset[str]:
        return frozenset(self.selectors)

    def is_judged_apart(self, test_id: str) -> bool:
        """From the suite, as it has rules of its own. In a review the suite holds its old form, which is guarded."""
        return self.pins_tests and self.selects(test_id)

    def test_commands(self) -> list[str]:
        """What a clean room runs, for a person or a reviewer to read."""
        options, runner = self.options, self.options.command or self.runner
        commands = [f"build: {options.build}"] if options.build else []
        commands += [f"test: {runner} {selector}" for selector in self.selectors]
        commands += [f"suite: {project.runner} in {project.folder}" for project in self.other_projects]
        return commands + ([] if options.no_suite else [f"suite: {options.suite or runner}"])

    def path_kinds(self) -> PathKinds:
        return PathKinds(self.test_files if self.pins_tests else [], self.folder, *self.path_patterns)

    @cached_property
    def path_patterns(self) -> list[str]:
        layout = self.layout
        return [regex_of(globs, globs in layout.verbatim) for globs in (layout.tests, layout.config, layout.source)]


def is_within(test_id: str, selector: str) -> bool:
    return test_id == selector or test_id.startswith((selector + "::", selector + "["))


def selectors_of(test_id: str) -> list[str]:
    """All that it is within."""
    return [test_id, *(test_id[: found.start()] for found in re.finditer(r"(?=::|\[)", test_id))]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def short_id(test: str) -> str:
    """pytest names a test from its own root folder, which may not be the tree's."""
    return file_of(test).rpartition("/")[2] + test.removeprefix(file_of(test))
