"""Deciding which of the parts that no red test reaches would not ship alone.

A part is a changed function, constant or data file. One that some test needs belongs to the fix. Any other is reported
if its source shows that it does something else, if some input gives another result, or if no test runs it at all.

An edit is taken back to see whether a test needs it, since a constant or a data file has no line to trace.
"""

from contextlib import ExitStack
from dataclasses import replace

from spike.checks.coverage.check import reported_lines
from spike.checks.coverage.lines import unexecuted
from spike.checks.other_projects.nearest import other_project_with
from spike.checks.other_projects.runs import examination_of
from spike.checks.untested.comparing import changed_result, compared_inputs
from spike.checks.untested.parts import Part
from spike.checks.untested.record import ChangedResult, UntestedEdit, UntestedEdits
from spike.checks.untested.trials import Trials
from spike.judge.examination import Examination
from spike.judge.observation import CannotTell
from spike.languages.syntax.traced_lines import unexecuted_lines
from spike.languages.syntax.undoing_edits import failing_on_entry
from spike.model.errors import CannotRun
from spike.model.task import Project
from spike.model.text import one_line

# Each part that gets past the red tests may cost a run of the suite, and a comparison on nearby inputs.
_MOST_LOOKED_INTO = 4
_MOST_PUT_TO_THE_RED_TESTS = 16
_PLAINEST_FIRST = ("altered", "rewritten", "new")
_LONGEST_LINE = 100


def look_into(exam: Examination, parts: list[Part]) -> UntestedEdits:
    """Find out which of these parts no test asks for."""
    with ExitStack() as rooms:
        inquiry = _Inquiry(exam, rooms)
        try:
            inquiry.go_through(parts)
        except CannotTell as reason:
            inquiry.found.gaps.append(replace(reason.gap, why=exam.room.masker.text(reason.gap.why)))
    return inquiry.found


class _Inquiry:
    """The runs for the parts of one change, and what they have found so far."""

    def __init__(self, exam: Examination, rooms: ExitStack) -> None:
        self.found = UntestedEdits()
        self._exam = exam
        self._rooms = rooms
        self._trials: dict[Project | None, Trials] = {None: Trials(exam)}

    def go_through(self, parts: list[Part]) -> None:
        """Take the parts in turn, until enough have been looked into."""
        waiting = sorted(filter(self._is_ours, parts), key=lambda part: _PLAINEST_FIRST.index(part.nature))
        looked_into = 0
        for _ in range(_MOST_PUT_TO_THE_RED_TESTS):
            if not waiting or looked_into == _MOST_LOOKED_INTO:
                break
            part = waiting.pop(0)
            self._exam.progress(f"Seeing whether any test needs the edit at {_place_of(part)}")
            if self._trials[None].red_tests_notice(_without(part)):
                waiting[:0] = part.numbers
            else:
                looked_into += 1
                self._look_into(part)
        self.found.undecided.extend(map(_place_of, waiting))

    def _is_ours(self, part: Part) -> bool:
        """Tell whether a part is no matter for `unexecuted-change`, which weighs added code that never ran."""
        if part.nature == "new":
            return part.definition is not None and not part.definition.syntax.can_trace_lines
        reported = reported_lines(self._exam.facts).get(part.change.path, [])
        replaces_code = any(hunk.old for hunk in part.alone.hunks)
        return (part.nature == "altered" and replaces_code) or part.alone.added_lines.isdisjoint(reported)

    def _look_into(self, part: Part) -> None:
        trials = self._trials_for(part)
        if trials is None:
            self.found.undecided.append(_place_of(part))
            return
        if part.nature != "rewritten" and self._is_needed(part, trials):
            return
        inputs = compared_inputs(trials.exam, part) if part.nature != "new" else []
        result = changed_result(inputs)
        if part.nature == "altered":
            self._report(part, result)
        elif result:
            if not self._is_needed(part, trials):
                self._report(part, result)
        elif part.nature == "new" or self._never_runs(part, trials):
            self._report(part, never_runs=True)
        elif not inputs:
            self.found.undecided.append(_place_of(part))

    def _is_needed(self, part: Part, trials: Trials) -> bool:
        """Tell whether a test of the part's own project, or of the one that is judged, fails without it."""
        projects = dict.fromkeys([trials, self._trials[None]])
        return any(project.other_tests_notice(_without(part)) for project in projects)

    def _never_runs(self, part: Part, trials: Trials) -> bool:
        """Tell whether no test runs a function's changed code. Without a trace, the function is made to fail."""
        definition = part.definition
        if definition is None or definition.function is None or self._exam.task.options.no_suite:
            return False
        path = part.change.path
        if definition.syntax.can_trace_lines:
            changed = unexecuted_lines([part.alone], []).get(path, [])
            missed = (unexecuted(trials.exam.facts) or {}).get(path, [])
            return bool(changed) and set(changed) <= set(missed)
        edit = failing_on_entry(definition.function, definition.syntax)
        if edit is None:
            return False
        failing = {path: edit.applied(part.change.new or b"")}
        return not (self._trials[None].red_tests_notice(failing) or trials.other_tests_notice(failing))

    def _trials_for(self, part: Part) -> Trials | None:
        """Get ready to run the tests of the project that a part lies in. Returns None if they cannot run here."""
        project = other_project_with(part.change.path, self._exam.task)
        if project and project not in self._trials:
            try:
                self._trials[project] = Trials(self._rooms.enter_context(examination_of(project, self._exam)))
            except CannotRun:
                return None
        return self._trials[project]

    def _report(self, part: Part, result: ChangedResult | None = None, never_runs: bool = False) -> None:
        line, before, after = part.first_edit
        masked = self._exam.room.masker.text
        edit = UntestedEdit(
            file=part.change.path,
            lines=[line, *(other for other in sorted(part.alone.added_lines) if other != line)],
            before=one_line(masked(before), _LONGEST_LINE),
            after=one_line(masked(after), _LONGEST_LINE),
            result=result,
            never_runs=never_runs,
        )
        self.found.edits.append(edit)


def _without(part: Part) -> dict[str, bytes]:
    return {part.change.path: part.taken_back}


def _place_of(part: Part) -> str:
    return f"{part.change.path}:{part.first_edit.line}"
