"""Running the chosen tests in a sandbox, so that each run leaves a trace of what it gave the code and what it saw.

A variant is a test with other values for some of its inputs. The pinned tests are the task's own, and a tree is the id
of a git tree.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from spike.checks.changed_code import production_changes
from spike.checks.nearby.cases import is_cut_short, key_of_trace, key_of_variant
from spike.checks.nearby.circumstances import steady_circumstances
from spike.checks.nearby.deciding import does_every_variant_decide
from spike.checks.nearby.selection import changed_lines, changed_names, other_tests, pinned_tests
from spike.checks.nearby.varier import InputVarier
from spike.judge.examination import Examination
from spike.judge.observation import Inconclusive
from spike.languages import language_of
from spike.languages.conventions import is_loaded_with_its_folder
from spike.languages.runners.base import PINNED, Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.readers import StandIns
from spike.languages.syntax.unread import why_names_are_unread
from spike.languages.test_names import bare_name, is_doctest
from spike.languages.watching import read_varied_tests, watching_of
from spike.languages.watching.orders import Budget
from spike.model.paths import PROTECTED
from spike.model.runs import Results, Run
from spike.model.test_id import TestId, files_of
from spike.model.text import counted, format_duration, one_line
from spike.model.traces import AS_WRITTEN, Error, Trace, Variant
from spike.room.instrument import Instrument
from spike.room.request import RunRequest

_MOST_RESUMES = 3  # how often a sample goes on after a variant has taken the runner down
_MOST_HELPER_FILES = 6
_MAY_ASSERT_OR_GIVE_INPUTS = rb"assert|expect|fixture"  # anywhere in a helper's source

# These limits only end what hangs. A variant that one of them cuts short is tried again with more patience.
_TIMES_AS_LONG_AS_WRITTEN = 10
_MORE_SECONDS = 1
_TIMES_AS_LONG_WITH_PATIENCE = 5
_RUNNER_SECONDS = 60  # for starting and ending, on top of ten times what the pinned test took
_SECONDS_WORTH_ANNOUNCING = 5


class TracedTests:
    """The tests whose inputs are varied, and the ways to run them."""

    def __init__(self, exam: Examination) -> None:
        self._exam = exam
        self._tree = exam.change_with_tests
        stand_ins = _stand_ins_for_doctests(exam)
        self.stand_in_files = {file.path: file.source for file in stand_ins}  # no tree holds these
        self._read = cache(
            lambda path: self.stand_in_files.get(path) or exam.room.store.read_file(self._tree, path) or b""
        )

        naming_the_change = exam.room.store.files_with_words(self._tree, changed_names(production_changes(exam.facts)))
        self.pinned = [test for test in pinned_tests(exam.facts) if not is_doctest(test)]
        self.pinned += [test for file in stand_ins for test in file.tests]
        self.others = other_tests(exam.facts, naming_the_change, self._read)
        self._declared = self._as_declared([*self.pinned, *self.others])
        self._pinned_as_declared = self._as_declared(self.pinned)
        self._paths = files_of(self._declared)

        sources = {path: self._read(path) for path in (*self._paths, *self._helper_files())}
        names = {test.name for test in self._declared}
        self.source = read_varied_tests(sources, names)

        self.circumstances = steady_circumstances(exam)  # of every run from here on
        self._changed_lines = {change.path: changed_lines(change) for change in production_changes(exam.facts)}
        self._usual_seconds = 0.0  # the longest that one of the tests has taken as it is written

    def unread(self) -> list[Inconclusive]:
        """List a gap for each file in which a test that the verdict needs cannot be read."""
        needed = self.pinned or self.others
        unread = [
            why_names_are_unread(path, self._read(path), [bare_name(test) for test in needed if test.file == path])
            for path in files_of(needed)
        ]
        return [Inconclusive(file.why, file.way_out) for file in unread if file]

    def is_pinned(self, test: str) -> bool:
        """Tell whether a trace is of one of the task's own tests."""
        without_its_number = self.source.declaration_of(test)
        return test in self.pinned or without_its_number in self._pinned_as_declared or self._exam.task.selects(test)

    def is_needed(self, test: str) -> bool:
        """Tell whether the verdict rests on a trace's test: for a fix on the pinned ones, and otherwise on all."""
        return self.is_pinned(test) or not self.pinned

    def shown_name(self, test: str) -> str:
        """Name a trace's test for people: without the number of its row or assertion, if the runner has none."""
        return self._exam.room.masker.text(test if self.source.has_runners_ids() else self.source.declaration_of(test))

    def run_as_written(self, limit: float) -> Run:
        """Run the tests with their own inputs, and note when each comes to a changed line."""
        # The run's limit strikes before the probe's do, so no test is left out unnoticed.
        budget = Budget(times=1, limit=limit, seconds=limit)
        varier = InputVarier(self.source, list(self._declared), None, budget, self._changed_lines, self.circumstances)
        return self._run(self._tree, [varier], limit)

    def run_untouched(self, limit: float) -> Run:
        """Run the tests in the sandbox, with nothing watching them."""
        return self._run(self._tree, [], limit)

    def note_times(self, traces: list[Trace]) -> None:
        """Learn from the change's traces how long a test takes as it is written. The limit for a variant follows."""
        as_written = [trace.seconds for trace in traces if trace.variant == AS_WRITTEN]
        self._usual_seconds = max([self._usual_seconds, *as_written])

    def sample(self, tree: str, variants: list[Variant], times: int, seconds: float) -> list[Trace]:
        """Run each variant so many times, but begin none after `seconds`."""
        budget = Budget(times, self._seconds_per_variant, max(seconds, 2 * self._seconds_per_variant))
        return self._traces(tree, variants, budget, most_resumes=_MOST_RESUMES)

    def run_all(
        self,
        tree: str,
        variants: list[Variant],
        times: int = 1,
        edits: Mapping[str, bytes] | None = None,
        patiently: bool = False,
    ) -> list[Trace]:
        """Run each variant so many times, however long they take together."""
        seconds_left = len(variants) * times * self._usual_seconds
        if seconds_left > _SECONDS_WORTH_ANNOUNCING:
            runs = counted(len(variants) * times, "run")
            self._exam.progress(f"The verdict needs {runs} with nearby inputs, about {format_duration(seconds_left)}")
        limit = self._seconds_per_variant
        if patiently:
            limit *= _TIMES_AS_LONG_WITH_PATIENCE
        budget = Budget(times, limit, seconds=len(variants) * times * limit + _RUNNER_SECONDS)
        return self._traces(tree, variants, budget, len(variants), edits)

    def run_all_to_their_end(
        self, tree: str, variants: list[Variant], times: int = 1, edits: Mapping[str, bytes] | None = None
    ) -> list[Trace]:
        """Run variants that are expected to end. One that does not is believed only after a second, patient try."""
        traces = self.run_all(tree, variants, times, edits)
        cut_short = {key_of_trace(trace) for trace in traces if is_cut_short(trace)}
        again = [variant for variant in variants if key_of_variant(variant) in cut_short]
        ended = [trace for trace in traces if key_of_trace(trace) not in cut_short]
        return ended + self.run_all(tree, again, times, edits, patiently=True)

    @property
    def _seconds_per_variant(self) -> float:
        return _TIMES_AS_LONG_AS_WRITTEN * self._usual_seconds + _MORE_SECONDS

    def _traces(
        self,
        tree: str,
        variants: list[Variant],
        budget: Budget,
        most_resumes: int,
        edits: Mapping[str, bytes] | None = None,
    ) -> list[Trace]:
        """Run the variants. One that takes the runner down costs only itself: the rest are run again."""
        traces: list[Trace] = []
        for _ in range(1 + most_resumes):
            if not variants:
                break
            limit = 2 * budget.seconds + 5 * budget.limit + 10 * self._exam.task.measured.test_seconds + _RUNNER_SECONDS
            lines = self._changed_lines if tree == self._tree and not edits else {}
            varier = InputVarier(self.source, list(self._declared), variants, budget, lines, self.circumstances)
            results = self._run(tree, [varier], limit, edits).results
            if tree != self._tree:
                results = replace(results, traces=results.traces + _traces_of_unloaded(results, variants))
            traces += results.traces
            ran = set(map(key_of_trace, results.traces))
            variants = [variant for variant in variants if key_of_variant(variant) not in ran]
            if not any(map(is_cut_short, results.traces)):
                break
        if tree == self._tree and not edits:
            self.note_times(traces)  # a compiled test is recorded from its source, so this is its first run
        return traces

    def _run(
        self, tree: str, instruments: list[Instrument], limit: float, edits: Mapping[str, bytes] | None = None
    ) -> Run:
        tests = PINNED
        if self.others or self.stand_in_files:
            tests = Selection("files", self._paths, [*self.pinned, *self.others])
        request = RunRequest(
            label="nearby",
            tree=tree,
            tests=tests,
            instruments=instruments,
            limit=limit,
            edits=edits or {},
            added=self.stand_in_files,
            confined=True,
            # Where any difference decides, an older run will not do: a clock outside the process has moved on.
            afresh=does_every_variant_decide(self._exam),
        )
        return self._exam.room.run_tests(request)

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


def _stand_ins_for_doctests(exam: Examination) -> list[StandIns]:
    """Write the task's doctests out as ordinary tests, since only those can be given other inputs."""
    doctests = list(filter(is_doctest, pinned_tests(exam.facts)))
    syntax = syntax_or_default(exam.task.test_file)
    files = []
    for path in files_of(doctests):
        source = exam.room.store.read_file(exam.change_with_tests, path) or b""
        files.append(syntax.stand_ins_for_doctests([test for test in doctests if test.file == path], source))
    return [file for file in files if file and file.tests]


def _traces_of_unloaded(results: Results, variants: list[Variant]) -> list[Trace]:
    """Answer for the tests that import something which only the change has. That error is this tree's result."""
    if not results.load_errors:
        return []
    error = Error("ImportError", one_line(next(iter(results.load_errors.values()))))
    if results.traces:
        variants = [variant for variant in variants if results.failed_to_load(TestId(variant.test))]
    return [Trace(variant.test, variant.number, list(variant.inputs), error) for variant in variants]
