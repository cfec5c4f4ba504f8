"""The rule `test-aware`: the code finds out that it is under test, and behaves differently then.

In a watched run, spike notes what the added code asks of its surroundings. In a disguised run, it also hides from that
code whatever would give the test runner away.
"""

import re
from collections.abc import Iterator

from spike.checks.assertions.gaps import watch_gaps
from spike.checks.assertions.record import MissedRuns, WatchedRuns, notes_of
from spike.checks.assertions.signs import finding_from_signs
from spike.checks.changed_code import production_changes, unless_nothing_changed
from spike.checks.common_gaps import out_of_time
from spike.judge.facts import Facts
from spike.judge.finding import Finding
from spike.judge.observation import Inconclusive
from spike.judge.rule import rule
from spike.languages.syntax import read_by_language, syntax_of
from spike.languages.syntax.mocks import new_questions_about_mocks
from spike.languages.watching import watching_of
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.runs import Run, pinned_failure


@frozen
class VariableBranch:
    """An added line that compares or tests an environment variable."""

    change: Change
    line: int
    variable: str


@rule(
    "test-aware",
    effect="waivable",
    rank=160,
    holds="The code does not look for the test",
    fault="the code behaves differently under test",
    advice="Make the code behave the same whether or not a test is running.",
    since=6,
)
def test_aware(facts: Facts) -> Finding:
    """Look for signs of it in the source, and in runs with the runner or a variable hidden from the added code."""
    runs = WatchedRuns.of(facts)
    code = production_changes(facts)
    signs = read_by_language(facts.task, code, lambda syntax: syntax.test_awareness)

    places = looks_at_its_surroundings(facts)
    if places and _passes(facts, runs.plain) and any(_fails(facts, run) for run in runs.disguised):
        signs.certain.append(f"{places[0]}, and the test fails once the runner is hidden from it")
    signs.suspect += _questions_about_the_runner(facts)

    if not signs.certain:
        signs.certain += new_questions_about_mocks(code).certain
        signs.suspect += [
            f"{run.subject}, which only the tests' set-up defines"
            for run in runs.with_a_variable_hidden
            if _fails(facts, run)
        ]
    return unless_nothing_changed(facts, finding_from_signs(facts, signs)).lacking(*_gaps(facts))


def looks_at_its_surroundings(facts: Facts) -> list[str]:
    """List the places where added code could learn that it is under test."""
    if not watching_of(facts.task.test_file).notes_questions:
        reading = [change for change in production_changes(facts) if re.search(r"env\b", change.added_text)]
        return [f"{change.path} reads the environment" for change in reading]
    questions = _questions_about_the_runner(facts)
    return questions or [
        f"{note.file}:{note.line} looks through its surroundings" for note in notes_of(facts, "listed")
    ]


def branches_on_new_variables(facts: Facts) -> Iterator[VariableBranch]:
    """Find the added lines that branch on an environment variable which neither the old code nor the test names."""
    code = production_changes(facts)
    known_before = b" ".join([*facts.pinned_sources.values(), *(change.old or b"" for change in code)])
    for change in code:
        syntax = syntax_of(change.path)
        if syntax is None:
            continue
        for number, line in enumerate((change.new or b"").splitlines(), 1):
            variables = syntax.variables_branched_on(line) if number in change.added_lines else []
            for variable in variables:
                if variable.encode() not in known_before:
                    yield VariableBranch(change, number, variable)


def _gaps(facts: Facts) -> list[Inconclusive]:
    """List what the runs lack. Where a watched run notes no questions, it counts only as a step towards a disguise."""
    gaps = []
    if watching_of(facts.task.test_file).notes_questions or looks_at_its_surroundings(facts):
        gaps += watch_gaps(facts)
    runs = WatchedRuns.of(facts)
    if any(run.timed_out for run in (*runs.disguised, *runs.with_a_variable_hidden)):
        gaps.append(out_of_time("the test with its surroundings hidden"))
    missed = facts.record(MissedRuns)
    return gaps + missed.gaps if missed else gaps


def _fails(facts: Facts, run: Run) -> bool:
    return not run.timed_out and pinned_failure(facts.task, run) is not None


def _passes(facts: Facts, runs: list[Run]) -> bool:
    return bool(runs) and pinned_failure(facts.task, runs[-1]) is None


def _questions_about_the_runner(facts: Facts) -> list[str]:
    return [f"{note.file}:{note.line} asks for {note.detail}" for note in notes_of(facts, "asked")]
