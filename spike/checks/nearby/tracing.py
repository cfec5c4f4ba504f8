"""Running the chosen tests in a sandbox, so that each run leaves a trace of what it gave the code and what it saw.

A variant is a test with other values for some of its inputs. The pinned tests are the task's own, and a tree is the id
of a git tree.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import PurePosixPath

from spike.checks.changed_code import production_changes
from spike.checks.nearby.selection import changed_lines, changed_names, other_tests, pinned_tests
from spike.checks.nearby.varier import InputVarier
from spike.checks.suite.record import suite_seconds
from spike.judge.examination import Examination
from spike.languages import language_of
from spike.languages.conventions import is_loaded_with_its_folder
from spike.languages.runners.base import PINNED, Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.watching import read_varied_tests, watching_of
from spike.languages.watching.orders import Budget
from spike.model.errors import CannotRun
from spike.model.limits import DEFAULT_NEARBY
from spike.model.paths import PROTECTED
from spike.model.runs import Results
from spike.model.test_id import TestId, files_of
from spike.model.text import one_line
from spike.model.traces import Error, Seen, Trace, Variant
from spike.room.instrument import Instrument
from spike.room.request import RunRequest

_LEAST_SECONDS = 4
_SHARE_OF_THE_SUITE = 1 / 6
_MOST_RESUMES = 3  # how often the remaining variants are run again after one has taken the runner down
_MOST_HELPER_FILES = 6
_MAY_ASSERT_OR_GIVE_INPUTS = rb"assert|expect|fixture"  # anywhere in a helper's source


class TracedTests:
    """The tests whose inputs are varied, and the time that they may take."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._tree = exam.change_with_tests
        self._read = cache(lambda path: exam.room.store.read_file(self._tree, path) or b"")

        naming_the_change = exam.room.store.files_with_words(self._tree, changed_names(production_changes(exam.facts)))
        self._pinned = pinned_tests(exam.facts)
        self._ids = [*self._pinned, *other_tests(exam.facts, naming_the_change, self._read)]
        self._declared = self._as_declared(self._ids)
        self._pinned_as_declared = self._as_declared(self._pinned)
        self._paths = files_of(self._declared)

        sources = {path: self._read(path) for path in (*self._paths, *self._helper_files())}
        names = {test.name for test in self._declared}
        self.source = read_varied_tests(sources, names)

        scale = max(exam.task.options.nearby / DEFAULT_NEARBY, 1)
        self.seconds = max(suite_seconds(exam.facts) * _SHARE_OF_THE_SUITE, _LEAST_SECONDS) * scale  # for one run
        self._seconds_per_variant = max(2 * exam.task.measured.test_seconds, 10)

    def is_pinned(self, test: str) -> bool:
        """Tell whether a trace is of one of the task's own tests."""
        without_its_number = self.source.declaration_of(test)
        return test in self._pinned or without_its_number in self._pinned_as_declared or self._exam.task.selects(test)

    def record(self) -> list[Trace]:
        """Trace the tests as they are written. Raises CannotRun unless some pass here and reach the change."""
        traces = self.source.as_written()
        if traces is None:
            traces = self._run_as_written()
        self._seconds_per_variant = 10 * max(trace.seconds for trace in traces) + 1
        return traces

    def allow_time_for(self, variants: int) -> None:
        """Make each run long enough for this many variants, however slow they are."""
        self.seconds = max(self.seconds, variants * self._seconds_per_variant)

    def traces(
        self, tree: str, variants: list[Variant], times: int = 1, edits: Mapping[str, bytes] | None = None
    ) -> list[Trace]:
        """Run each variant so many times. One that takes the runner down costs only itself: the rest are run again."""
        traces: list[Trace] = []
        for _ in range(1 + _MOST_RESUMES):
            results = self._run(tree, self._varier(variants, times), edits)
            traces += results.traces
            if not traces and results.load_errors and tree != self._tree:
                # The tests import something that only the change has, so that is this tree's answer to every input.
                error = Error("ImportError", one_line(next(iter(results.load_errors.values()))))
                return [Trace(variant.test, variant.number, list(variant.inputs), error) for variant in variants]
            ran = {(trace.test, trace.variant) for trace in results.traces}
            variants = [variant for variant in variants if (variant.test, variant.number) not in ran]
            if not (variants and ran and _ended_the_runner(traces[-1])):
                break
        return traces

    def _varier(self, variants: list[Variant], times: int) -> Instrument:
        budget = Budget(times, self._seconds_per_variant, self.seconds)
        return InputVarier(self.source, list(self._declared), variants, budget)

    def _run_as_written(self) -> list[Trace]:
        lines = {}
        # With no red test, the suite's trace has chosen the tests already, and mutants will show if it chose well.
        if self._pinned and self._ids != self._pinned:
            code = production_changes(self._exam.facts)
            traceable = [change for change in code if syntax_or_default(change.path).can_trace_lines]
            lines = {change.path: changed_lines(change) for change in traceable}
        budget = Budget(1, self._seconds_per_variant, self.seconds / 3)
        results = self._run(
            self._tree,
            InputVarier(tests=self.source, keys=list(self._declared), variants=None, budget=budget, lines=lines),
        )

        passing = [trace for trace in results.traces if is_passing_trace(trace)]
        if not passing:
            raise CannotRun(_why_none_passes(results))
        reaching = [trace for trace in passing if trace.reached or not lines or self.is_pinned(trace.test)]
        if not reaching:
            raise CannotRun("no test reaches the changed lines")
        return reaching

    def _run(self, tree: str, instrument: Instrument, edits: Mapping[str, bytes] | None = None) -> Results:
        tests = PINNED if self._ids == self._pinned else Selection("files", self._paths, self._ids)
        # The probe keeps to its own budget. This limit is only for a runner that hangs outside the tests.
        limit = 2 * self.seconds + 5 * self._seconds_per_variant + 10 * self._exam.task.measured.test_seconds + 60
        request = RunRequest(
            label="nearby",
            tree=tree,
            tests=tests,
            instruments=[instrument],
            limit=limit,
            edits=edits or {},
            confined=True,
        )
        return self._exam.room.run_tests(request).results

    def _as_declared(self, tests: list[TestId]) -> list[TestId]:
        """Name each test by its file and its declaration, without its groups and cases."""
        declared = []
        for path in files_of(tests):
            names = watching_of(path).declared_names(path, self._read(path), tests)
            declared += [TestId.of(path, name) for name in names]
        return declared

    def _helper_files(self) -> list[str]:
        """List the tests' own modules that may hold assertions or inputs: those they name, and those above them."""
        if self._exam.room.runner.compiles or not self._paths:
            return []
        store = self._exam.room.store
        kinds = self._exam.task.path_kinds()
        language = language_of(self._paths[0])
        words = {word for path in self._paths for word in re.findall(r"[\w-]+", self._read(path).decode("latin-1"))}
        folders = {folder for path in self._paths for folder in PurePosixPath(path).parents}

        def is_used(path: str) -> bool:
            file = PurePosixPath(path)
            if file.parent in folders:
                return is_loaded_with_its_folder(path) or file.stem in words
            return file.stem in words and file.parent.name in words

        blobs = {
            path: entry.blob
            for path, entry in store.entries(self._tree).items()
            if language_of(path) is language and is_used(path) and kinds.of(path) in PROTECTED
        }
        sources = store.read_blobs(blobs.values())
        helpers = [path for path in blobs if path not in self._paths]
        asserting = [path for path in helpers if re.search(_MAY_ASSERT_OR_GIVE_INPUTS, sources[blobs[path]])]
        nearest_first = sorted(asserting, key=lambda path: PurePosixPath(path).parent not in folders)
        return nearest_first[:_MOST_HELPER_FILES]


def is_passing_trace(trace: Trace) -> bool:
    """Tell whether a test came to its end with every assertion holding."""
    return not trace.error and all(event.held for event in trace.events if isinstance(event, Seen))


def _ended_the_runner(trace: Trace) -> bool:
    """Tell whether a test never reported its end. Its error then has no name."""
    return trace.error is not None and not trace.error.name


def _why_none_passes(results: Results) -> str:
    why = "the tests do not pass in a sandbox with no network while spike records their inputs"
    errors = [f"{trace.error.name} {trace.error.message}" for trace in results.traces if trace.error]
    errors += results.load_errors.values()
    return f"{why} ({errors[0]})" if errors else why
