"""Finding out whether a check that no longer refuses some inputs still refuses others, which the tests give it.

A check here is the project's own validation of an input. The statement with which it refuses is taken out, and the
tests run again. If one then fails, the check is in force.
"""

from collections.abc import Iterator
from contextlib import suppress

from spike.checks.changed_code import production_changes
from spike.checks.mutation.mutant_runs import NoScore
from spike.checks.mutation.mutants import mutant_from
from spike.checks.mutation.mutator import Mutator, traced_suite
from spike.checks.mutation.record import Mutant
from spike.checks.nearby.record import Nearby
from spike.checks.nearby.removed_check import line_at, seemingly_removed
from spike.judge.examination import Examination
from spike.languages.syntax.mutable_code import mutable_files
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.trees import line_of, walk
from spike.model.changes import Change

_MOST_STATEMENTS = 3
_REFUSALS = ("raise_statement", "throw_statement")
_IN_ITS_PLACE = "0;"  # a statement that does nothing, in Python and JavaScript alike


def checks_in_force(exam: Examination, nearby: Nearby) -> list[str]:
    """List the places on the base of the checks that seem to be gone, and that some test shows to be at work."""
    changes = production_changes(exam.facts)
    places = dict.fromkeys(case.before.place for case, _ in seemingly_removed(exam.facts, nearby) if case.before.place)
    in_force = []
    for place in places:
        mutants = list(_without_the_refusal(changes, place))[:_MOST_STATEMENTS]
        mutator = Mutator(exam.room, exam.submission, traced_suite(exam.facts))
        with suppress(NoScore):  # the warning then stands
            if any(mutator.try_mutant(mutant, confirms_survivors=False).fate == "caught" for mutant in mutants):
                in_force.append(place)
    return in_force


def _without_the_refusal(changes: list[Change], place: str) -> Iterator[Mutant]:
    """Take out each statement that may be the old refusal: one that reads the same, or that the change wrote."""
    old_line = line_at(place, {change.path: change.old for change in changes})
    for file in mutable_files(changes):
        change = file.change
        for node in walk(file.root):
            if node.type not in _REFUSALS:
                continue
            number = line_of(node)
            new_line = line_at(f"{change.path}:{number}", {change.path: change.new})
            if number in change.added_lines or new_line == old_line:
                yield mutant_from(change, Edit.replacing(node, _IN_ITS_PLACE))
