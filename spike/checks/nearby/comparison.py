"""Running the tests on nearby inputs, on the base and on the change."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from spike.checks.assertions.rules import can_be_watched
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.signs import next_suspect
from spike.checks.kind.control_mutants import control_mutants
from spike.checks.kind.files import LEAST_EXPOSED, code_to_compare, unexecuted_code
from spike.checks.mutation.mutator import Mutator, seconds_for_mutants, traced_suite
from spike.checks.mutation.record import MutantResult
from spike.checks.nearby.cases import Check, Planned, Runs, checks_in, compare, refused
from spike.checks.nearby.copies import Copies
from spike.checks.nearby.planning import PER_GROUP, Planner
from spike.checks.nearby.record import NOT_GIVEN, Alteration, Case, Nearby, Result
from spike.checks.nearby.scripts import Scripts
from spike.checks.nearby.selection import changed_lines, changed_names, names_of_tests, other_tests, pinned_tests
from spike.checks.nearby.varier import Budget, CopyRunner, InputVarier
from spike.checks.red_green import unexecuted
from spike.checks.reference.record import Answers
from spike.judge.examination import Examination
from spike.languages import language_of
from spike.languages.runners.base import PINNED, Selection
from spike.model.errors import CannotRun
from spike.model.limits import DEFAULT_NEARBY
from spike.model.paths import PROTECTED
from spike.model.runs import Run
from spike.model.task import file_of
from spike.model.test_id import files_of
from spike.model.text import one_line
from spike.model.traces import AS_WRITTEN, Error, Seen, Trace, Variant
from spike.room.instrument import Instrument
from spike.room.request import RunRequest
from spike.room.room import BuildFailed

_LEAST_SECONDS = 4
_SHARE_OF_THE_SUITE = 1 / 6
_RUNS_OF_A_VARIANT = 3  # twice on the change, to see whether it is steady, and once on the base
_FORK_SECONDS = 0.004
_MOST_RESUMES = 3
_ARBITRARY = r"\b(?:hash|id)\("  # two right solutions may give any result
_LEAST_MUTANTS = 5  # of a control, however slow
_MOST_HELPER_FILES = 6


def compare_nearby(exam: Examination, at_least: int) -> tuple[Nearby, list[Answers]]:
    """Also returns what any reference answers. `at_least`: as many variants as a recorded verdict had time for."""
    if not exam.room.runner.selects_files or not (exam.room.runner.compiles or can_be_watched(exam.facts())):
        return Nearby(why_not="spike cannot give other inputs to this runner's tests"), []
    exam.progress("Trying inputs near the tests' own on the base and on the change")
    try:
        exam.room.expect_confined_runs()
        return _Comparison(exam).run(at_least)
    except CannotRun as error:
        return Nearby(why_not=one_line(str(error).partition("; ")[0])), []


class _Comparison:
    def __init__(self, exam: Examination) -> None:
        self._exam, self._room, self._facts, task = exam, exam.room, exam.facts(), exam.task
        self._tree = exam.change_with_tests
        self._read = cache(lambda path: exam.room.store.read_file(self._tree, path) or b"")
        naming = exam.room.store.files_with_words(self._tree, changed_names(self._facts.production))
        self._pinned = pinned_tests(self._facts)
        self._ids = [*self._pinned, *other_tests(self._facts, naming, self._read)]
        self._keys, self._pinned_keys = (
            [f"{path}::{name}" for path in files_of(ids) for name in names_of_tests(path, self._read(path), ids)]
            for ids in (self._ids, self._pinned)
        )
        self._paths, names = files_of(self._keys), {key.partition("::")[2] for key in self._keys}
        sources = {path: self._read(path) for path in (*self._paths, *self._helper_files())}
        self._tests = Copies(sources, names) if exam.room.runner.compiles else Scripts(sources, names)
        self._added = AddedValues(self._facts.production)
        scale = max(task.options.nearby / DEFAULT_NEARBY, 1)
        self._seconds = max(self._facts.suite_seconds * _SHARE_OF_THE_SUITE, _LEAST_SECONDS) * scale
        self._limit = max(2 * task.measured.test_seconds, 10)

    def run(self, at_least: int) -> tuple[Nearby, list[Answers]]:
        task, began = self._exam.task, time.monotonic()
        if not self._tests.sites:
            raise CannotRun("the tests give the code no input that spike can vary")
        traces = self._recorded()
        start_up = max(time.monotonic() - began - sum(trace.seconds for trace in traces), 0)
        self._limit = 10 * max(trace.seconds for trace in traces) + 1
        checks = [check for trace in traces for check in checks_in(trace)]
        pinned = {trace.test for trace in traces if self._is_pinned(trace.test)}
        planner = Planner(self._tests, self._added, task.base + task.test_sha256)
        own, others = ([each for each in checks if (each.test in pinned) == wanted] for wanted in (True, False))
        if not (wanted := planner.plan(own, others, task.options.nearby, self._was_red)):
            raise CannotRun("the tests give the code no input that spike can vary")
        least = PER_GROUP if any(map(planner.is_spelt, own)) else 1
        seconds = max(self._seconds - 3 * start_up, self._seconds / 2)  # a slow start is paid for however few are tried
        plan = wanted[: max(self._affordable(wanted, traces, seconds), at_least, least)]

        self._seconds = max(self._seconds, self._limit * len(plan) if at_least else 2 * self._limit)
        after = Runs(self._tests, self._traces(self._tree, _variants(plan), times=2))
        before = Runs(self._tests, self._traces(self._room.base_with_tests, _variants(plan)))
        compared = compare(self._tests, checks, plan, before, after, pinned)
        if not compared:
            raise CannotRun("the tests did not run with other inputs")
        cases = [replace(case, test=self._shown(case.test)) for _, case in compared]
        alterations = self._alterations(cases, [check for check, _ in compared], plan, after)
        nearby = Nearby(cases, alterations, confined=True, planned=len(plan), wanted=len(wanted))
        is_alike = not (task.needs_red_test or task.selectors or any(n.differs for c in cases for n in c.neighbours))
        is_due = is_alike and not unexecuted_code(self._facts, unexecuted(self._facts))
        nearby = replace(nearby, control=[*self._control(checks, plan, after)]) if is_due else nearby
        return nearby, [*self._with_the_reference(cases, [check for check, _ in compared], plan)]

    def _with_the_reference(self, cases: list[Case], checks: list[Check], plan: list[Planned]) -> Iterator[Answers]:
        """A test that does not pass on the reference is about something that the change alone has."""
        exam, traces = self._exam, list[Trace]()
        with suppress(BuildFailed):
            traces = self._traces(exam.reference_with_tests, _variants(plan), 2) if exam.submission.reference else []
        theirs = Runs(self._tests, traces)
        passing = {trace.test for trace in traces if trace.variant == AS_WRITTEN and _has_passed(trace)}
        for case, check in ((case, check) for case, check in zip(cases, checks, strict=True) if check.test in passing):
            for each in (each for each in case.neighbours if each.steady and not re.search(_ARBITRARY, each.input)):
                first = next(iter(theirs.results(check, each.variant)), NOT_GIVEN)
                if first != NOT_GIVEN and not theirs.moved(check, each.variant, first):
                    near = case.input * (each.edit == "near")
                    yield Answers(case.test, each.input, each.before, _unseen(first), each.after, near)

    def _control(self, checks: list[Check], plan: list[Planned], after: Runs) -> Iterator[MutantResult]:
        """Whether the suite or these inputs tell mutants of the changed lines apart. It stops once too many pass."""
        task, code = self._exam.task, {change.path: change for change in code_to_compare(self._facts)}
        mutants = control_mutants([*code.values()], task.base + task.test_sha256, task.options.mutants)
        variants, unseen, until = _variants(plan), 0, time.monotonic() + seconds_for_mutants(self._facts) / 2
        mutator = Mutator(self._room, self._exam.submission, traced_suite(self._facts))
        steady = [
            (check, each.number, results[0])
            for each in variants
            for check in checks
            if check.test == each.test and (results := after.results(check, each.number))
            if not after.moved(check, each.number, results[0])
        ]
        for number, mutant in enumerate(mutants, 1):
            self._exam.progress(f"Trying the same inputs on wrong versions of the change, {number} of {len(mutants)}")
            edits, traces = {mutant.file: mutant.applied(code[mutant.file].new or b"")}, []
            if (result := mutator.try_(mutant, confirms=False)).fate == "survived":
                with suppress(BuildFailed):
                    traces = self._traces(self._tree, variants, edits=edits)
                altered = Runs(self._tests, traces)
                result = replace(result, fate="caught") if any(altered.moved(*each) for each in steady) else result
            yield result
            unseen += (result.fate == "survived") * (len(mutants) if mutant.undoes else 1)
            if len(mutants) - unseen < LEAST_EXPOSED * len(mutants):
                break
            is_enough = {each.file for each in mutants[:number]} == {
                each.file for each in mutants
            } and not mutant.undoes
            if number >= _LEAST_MUTANTS and is_enough and time.monotonic() > until:
                break

    def _recorded(self) -> list[Trace]:
        """The tests as they are written, if they pass here and reach the change."""
        if isinstance(self._tests, Copies):
            return [*self._tests.as_written()]
        lines = {change.path: changed_lines(change) for change in self._facts.production if change.path.endswith(".py")}
        budget = Budget(1, self._limit, self._seconds / 3)
        # With no red test, the suite's trace has chosen the tests, and the control will judge that choice.
        watched = lines if self._pinned and self._ids != self._pinned else {}
        run = self._run(self._tree, InputVarier(self._tests, self._keys, None, budget, watched))
        passing = [*filter(_has_passed, run.results.traces)]
        if not (found := [trace for trace in passing if trace.reached or not watched or self._is_pinned(trace.test)]):
            raised = [f"{trace.error.name} {trace.error.message}" for trace in run.results.traces if trace.error]
            errors = (f" ({each})" for each in (*raised, *run.results.load_errors.values()))
            said = (
                f"the tests do not pass in a sandbox with no network while spike records their inputs{next(errors, '')}"
            )
            raise CannotRun("no test reaches the changed lines" if passing else said)
        return found

    @staticmethod
    def _affordable(plan: list[Planned], traces: list[Trace], seconds: float) -> int:
        costs = {trace.test: _RUNS_OF_A_VARIANT * (trace.seconds + _FORK_SECONDS) for trace in traces}
        for count, planned in enumerate(plan):
            if (seconds := seconds - costs[planned.variant.test]) < 0:
                return count
        return len(plan)

    def _traces(
        self, tree: str, variants: list[Variant], times: int = 1, edits: Mapping[str, bytes] | None = None
    ) -> list[Trace]:
        """A variant that takes the runner down costs only itself: the rest are run again."""
        found, budget = list[Trace](), Budget(times, self._limit, self._seconds)
        for _ in range(_MOST_RESUMES + 1):
            instrument: Instrument
            if isinstance(self._tests, Copies):
                instrument = CopyRunner(self._tests, self._paths, variants, budget)
            else:
                instrument = InputVarier(self._tests, self._keys, variants, budget)
            run = self._run(tree, instrument, edits)
            found += run.results.traces
            if not found and run.results.load_errors and tree != self._tree:
                error = Error("ImportError", one_line(next(iter(run.results.load_errors.values()))))
                return [Trace(each.test, each.number, [*each.inputs], error) for each in variants]
            ran = {(trace.test, trace.variant) for trace in run.results.traces}
            variants = [each for each in variants if (each.test, each.number) not in ran]
            if not (variants and ran and found[-1].error and not found[-1].error.name):
                break
        return found

    def _run(self, tree: str, instrument: Instrument, edits: Mapping[str, bytes] | None = None) -> Run:
        tests = PINNED if self._ids == self._pinned else Selection("files", self._paths, self._ids)
        limit = 2 * self._seconds + 5 * self._limit + 10 * self._exam.task.measured.test_seconds + 60
        return self._room.run_tests(RunRequest("nearby", tree, tests, [instrument], limit, edits or {}, confined=True))

    def _alterations(
        self, cases: list[Case], checks: list[Check], plan: list[Planned], after: Runs
    ) -> list[Alteration]:
        """Changes each literal that may hold an answer, to see which inputs depend on it."""
        found: list[Alteration] = []
        while suspect := next_suspect(cases, found, self._added):
            self._exam.progress("Changing a literal that may be a hard-coded answer")
            case, check, traces = cases[suspect.case], checks[suspect.case], []
            own = [each for each in plan if each.variant.number in {n.variant for n in case.neighbours}]
            with suppress(BuildFailed):
                traces = self._traces(self._tree, _variants(own), edits=self._added.altered(suspect.literals))
            altered = Runs(self._tests, traces)
            reached = [each.variant for each in case.neighbours if altered.moved(check, each.variant, each.after)]
            needed = altered.moved(check, AS_WRITTEN, case.after)
            found.append(Alteration(suspect.case, suspect.place, needed, reached, bool(suspect.key)))
        return found

    def _helper_files(self) -> list[str]:
        """The tests' own modules that they name, and the conftest.py and __init__.py files above them."""
        if self._room.runner.compiles or not self._paths:
            return []
        store, kinds = self._room.store, self._exam.task.path_kinds()
        words = {word for path in self._paths for word in re.findall(r"[\w-]+", self._read(path).decode("latin-1"))}
        folders = {folder for path in self._paths for folder in PurePosixPath(path).parents}

        def is_named(path: PurePosixPath) -> bool:
            if path.parent in folders and path.name in ("conftest.py", "__init__.py"):
                return True
            return path.stem in words and (path.parent in folders or path.parent.name in words)

        own = {
            path: entry.blob
            for path, entry in store.entries(self._tree).items()
            if language_of(path) is language_of(self._paths[0]) and is_named(PurePosixPath(path))
            if kinds.of(path) in PROTECTED and path not in self._paths
        }
        sources = store.read_blobs(own.values())
        asserting = [path for path, blob in own.items() if re.search(rb"assert|expect|fixture", sources[blob])]
        return sorted(asserting, key=lambda path: PurePosixPath(path).parent not in folders)[:_MOST_HELPER_FILES]

    def _is_pinned(self, test: str) -> bool:
        return test in self._pinned or test.rpartition("[")[0] in self._pinned_keys or self._exam.task.selects(test)

    def _was_red(self, check: Check) -> bool:
        """As far as the runs on the base have shown."""
        watch = next((run.results.watch for run in self._facts.runs_of("base") if run.results.watch), None)
        ran = [(f"{each.file}:{each.number}", each.held) for each in (watch.assertions if watch else ())]
        # Where an error outside the assertions ended the test, the base never comes to the later ones.
        is_reached = not check.seen or check.seen.turn <= ran.count((check.key or "", True))
        is_red = is_reached if all(held for _, held in ran) else (check.key, False) in ran
        return is_red and (check.test in self._exam.task.measured.red or not file_of(check.test).endswith(".py"))

    def _shown(self, test: str) -> str:
        """Without the number that tells a row or an assertion from the others, where the runner has no name for it."""
        return self._room.masker.text(test if file_of(test).endswith(".py") else test.rpartition("[")[0])


def _has_passed(trace: Trace) -> bool:
    return not trace.error and all(event.held for event in trace.events if isinstance(event, Seen))


def _unseen(result: Result) -> Result:
    """Without the place and the words of an error, which would show the reference's source."""
    return refused(Error(result.error)) if result.error else replace(result, place="")


def _variants(plan: Sequence[Planned]) -> list[Variant]:
    """With each test as it is written, to compare with."""
    tests = dict.fromkeys(planned.variant.test for planned in plan)
    return [*(Variant(AS_WRITTEN, test, []) for test in tests), *(planned.variant for planned in plan)]
