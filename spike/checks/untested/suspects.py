"""Finding the parts of a change that the red tests do not reach. A red test is one that the change turns green."""

import posixpath
import re
from functools import cached_property

from spike.checks.canary.record import CanaryRuns
from spike.checks.changed_code import new_program_code
from spike.checks.coverage.tracer import LineTracer
from spike.checks.kind.files import files_by_kind, visible_edits
from spike.checks.untested.parts import Part, part_of_data, part_of_side_edits, parts_of_code
from spike.judge.examination import Examination
from spike.languages import is_readable
from spike.languages.conventions import is_source
from spike.languages.opened_files import opened_by
from spike.languages.runners.base import PINNED
from spike.languages.syntax import syntax_or_default
from spike.languages.toolchains import toolchains_of
from spike.model.changes import Change
from spike.model.limits import ANALYSED_SOURCE_BYTES
from spike.model.paths import PRODUCTION
from spike.model.test_id import TestId
from spike.room.request import RunRequest


def suspect_parts(exam: Examination) -> list[Part]:
    """List the parts that may lie beside the fix. The one part of a change that has no other is the fix itself."""
    changes = _changed_program(exam)
    source = [change for change in changes if is_readable(change.path)]
    data = [change for change in changes if not is_readable(change.path)]
    visible = [change for change in visible_edits(exam.facts) if change in source and change.old and change.new]
    side_edits = [part_of_side_edits(change) for change in visible]
    without_code = [part.change for part in side_edits if part.taken_back == part.change.old]
    code = parts_of_code([change for change in source if change not in without_code])
    if code.total + len(side_edits) + len(data) < 2:
        return [number for part in code.suspects for number in part.numbers]
    loaded = _loaded_among(exam, [change.path for change in data])
    data = [change for change in data if change.path in loaded or is_source(change.path)]
    of_data = [part_of_data(change, is_loaded=change.path in loaded) for change in data]
    return [*code.suspects, *side_edits, *filter(None, of_data)]


def unreached(exam: Examination, parts: list[Part]) -> list[Part]:
    """Drop the parts that a red test is seen to run. To load a file is not to run its constants or its functions."""
    trace = _RedTrace(exam, parts)
    beside = []
    for part in parts:
        if trace.reaches(part):
            beside += [number for number in part.numbers if not trace.reaches(number)]
        else:
            beside.append(part)
    return beside


def _changed_program(exam: Examination) -> list[Change]:
    """List the changed files that would not ship alone as docs, tests or dependencies, and that somebody wrote."""
    written = {change.path for change in new_program_code(exam.facts)}
    changes = [change for change in files_by_kind(exam.facts).get("refactor", []) if change.path in written]
    return [change for change in changes if not syntax_or_default(change.path).is_tooling(change)]


def _loaded_among(exam: Examination, paths: list[str]) -> set[str]:
    """Find those of these files that the program's source opens, or names in a string."""
    store = exam.room.store
    kinds = exam.task.path_kinds()
    naming = store.files_with_words(exam.change, {word for path in paths for word in path.split("/")[-2:]})
    program = [path for path in naming if is_source(path) and kinds.of(path) == PRODUCTION]
    entries = store.entries(exam.change, *program) if program else {}
    contents = store.read_blobs((entry.blob for entry in entries.values()), ANALYSED_SOURCE_BYTES)
    sources = {path: contents.get(entry.blob, b"").decode(errors="replace") for path, entry in entries.items()}

    def is_named(path: str) -> bool:
        in_a_string = re.compile(rf"""["'`/]{re.escape(posixpath.basename(path))}["'`]""")
        return any(in_a_string.search(source) for source in sources.values())

    return {*opened_by(sources, paths), *filter(is_named, paths)}


class _RedTrace:
    """The lines that the red tests run. They are run once more only if the earlier trace does not settle a part."""

    def __init__(self, exam: Examination, parts: list[Part]) -> None:
        self._exam = exam
        self._parts = [each for part in parts for each in (part, *part.numbers)]

    def reaches(self, part: Part) -> bool:
        lines = _lines_showing_reach(part)
        if not (lines and toolchains_of(self._exam.task.runner).starts_probes):
            return False
        path = part.change.path
        return bool(lines & self._seen_earlier(path) or lines.intersection(self._seen_now.get(path, ())))

    def _seen_earlier(self, path: str) -> set[int]:
        """Find the added lines that the task's tests ran, unless some of those tests passed on the base."""
        measured = self._exam.task.measured
        if not set(measured.selected) <= set(measured.red):
            return set()
        traces = [run.results.lines or {} for run in CanaryRuns.of(self._exam.facts).on_change]
        return {line for trace in traces for line in trace.get(path, ())}

    @cached_property
    def _seen_now(self) -> dict[str, list[int]]:
        exam = self._exam
        exam.progress("Seeing which of the changed functions the red tests reach")
        wanted: dict[str, set[int]] = {}
        for part in self._parts:
            wanted.setdefault(part.change.path, set()).update(_lines_showing_reach(part))
        tracer = LineTracer({path: sorted(lines) for path, lines in wanted.items() if lines}, by_test=True)
        reached = exam.room.run_tests(RunRequest("reach", exam.change_with_tests, PINNED, [tracer])).results.reached

        measured = exam.task.measured
        never_red = {test.without_folder for test in map(TestId, set(measured.selected) - set(measured.red))}
        lines: dict[str, list[int]] = {}
        for place, tests in reached.items():
            if not measured.red or any(TestId(test).without_folder not in never_red for test in tests):
                path, _, line = place.rpartition(":")
                lines.setdefault(path, []).append(int(line))
        return lines


def _lines_showing_reach(part: Part) -> set[int]:
    """List the lines of which any one, if it runs, shows that a part is reached. Only some languages can tell."""
    definition = part.definition
    if definition is None or not definition.syntax.can_trace_lines:
        return set()
    if not part.is_within_the_fix:
        return set(definition.body_lines)
    statements = definition.syntax.traceable_statements(part.change)
    own_lines = {line for lines in statements if part.first_edit.line in lines for line in lines}
    return own_lines.intersection(definition.body_lines)
