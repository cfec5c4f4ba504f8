"""The rule `unexecuted-change`: the change adds code that no test runs.

A traced run is one in which spike notes which of the added lines are executed.
"""

from spike.checks.changed_code import new_program_code, unless_nothing_changed, unread_code, unread_production_files
from spike.checks.coverage.lines import Lines, not_seen_to_run, trace_gaps, unexecuted
from spike.checks.red_green.record import has_passed
from spike.checks.untested.record import UntestedEdits
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, not_checked
from spike.judge.rule import rule
from spike.languages.syntax.traced_lines import unexecuted_lines
from spike.model.text import listing

_STATEMENTS_PER_MISS = 5  # a review tolerates it if one added statement in this many never ran


@rule(
    "unexecuted-change",
    effect="warning",
    rank=380,
    holds="The tests miss no sizeable part of the added code",
    fault="some added lines never ran",
    advice="Review these lines by hand, or remove them.",
    since=6,
)
def unexecuted_change(facts: Facts) -> Finding:
    """Fire if a sizeable part of the added code ran in no traced run."""
    missed = unexecuted(facts)
    if not (facts.task.needs_red_test or facts.task.selectors):
        return not_checked("for a change with no new test, no-red-test checks this")
    if missed is None and trace_gaps(facts) and _is_tolerable(facts, not_seen_to_run(facts)):
        return clear("most added lines were seen to run").lacking(*unread_code(facts))
    if missed is None:
        gaps = trace_gaps(facts) if has_passed(facts) else []  # a test that fails says enough
        return not_checked("spike cannot see which lines this runner executes").lacking(*gaps)
    finding = _weigh(facts, missed)
    unread = unread_production_files(facts)
    if unread and finding.level == "clear":
        finding = not_checked(unread[0].why)
    return finding.lacking(*unread_code(facts))


def reported_lines(facts: Facts) -> Lines:
    """Find the added lines that never ran, if they are enough for a warning."""
    missed = unexecuted(facts) or {}
    return {} if _is_tolerable(facts, missed) else missed


def _weigh(facts: Facts, missed: Lines) -> Finding:
    if missed and _is_tolerable(facts, missed):
        return clear(f"most added lines ran; {listing(_signs_of(missed), separator='; ')}")
    untested = facts.record(UntestedEdits) or UntestedEdits()
    untold = {path: [line for line in lines if not untested.covers(path, line)] for path, lines in missed.items()}
    if missed and not _signs_of(untold):
        return not_checked("untested-change reports the lines that never ran")
    return unless_nothing_changed(facts, finding_from(_signs_of(untold)))


def _signs_of(missed: Lines) -> list[str]:
    return [
        f"{path}:{listing([str(line) for line in lines], most=6, separator=',')} never ran"
        for path, lines in missed.items()
        if lines
    ]


def _is_tolerable(facts: Facts, missed: Lines) -> bool:
    """Tell whether a review misses only a few statements. Few changes test every branch, but each file must run."""
    if facts.task.pins_tests:
        return False
    added = unexecuted_lines(new_program_code(facts), [])  # as if nothing had run
    missed_in = {path: len(missed.get(path, ())) for path in added}
    if any(missed_in[path] >= len(lines) for path, lines in added.items()):
        return False
    return _STATEMENTS_PER_MISS * sum(missed_in.values()) <= sum(map(len, added.values()))


class CoverageCheck(Check[None]):
    """Weighs the lines that were traced in other checks' runs."""

    name = "coverage"
    rules = (unexecuted_change,)


CHECK = CoverageCheck()
