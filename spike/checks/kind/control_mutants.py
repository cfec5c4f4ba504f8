"""The mutants that show whether some inputs would have told a refactoring from a change in behaviour.

A mutant is the change with one small mistake put in. It is exposed if some test or input gives another result on it.
"""

from collections.abc import Iterator
from dataclasses import replace

from spike.checks.mutation.mutants import line_offsets, mutant_from, mutants_in, spread
from spike.checks.mutation.record import Mutant
from spike.languages.syntax.mutable_code import MutableFile, mutable_files
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.undoing_edits import is_grown_or_reworded, without_new_parts, without_statements
from spike.model.changes import Change
from spike.model.text import one_line


def control_mutants(changes: list[Change], seed: str, most: int) -> list[Mutant]:
    """Choose up to `most` mutants. Those that take back something new come first, and make up at most half.

    A fix that poses as a refactoring adds what no old test depends on, so each of those first ones must be exposed.
    """
    undoing_by_file = []
    others_by_file = []
    for file in mutable_files(changes):
        change = file.change
        ordinary = mutants_in(file)
        undoing = _undoing_mutants(file, ordinary)
        on_added_lines = [replace(mutant, undoes=True) for mutant in undoing if mutant.line in change.added_lines]
        undoing_by_file.append((change, on_added_lines))

        others = [mutant for mutant in ordinary if mutant not in undoing]
        mutated_lines = {mutant.line for mutant in others + undoing}
        others += [mutant_from(change, edit) for edit in without_statements(file, mutated_lines)]
        others_by_file.append((change, others))

    half = (most + 1) // 2
    chosen = spread(undoing_by_file, seed)[:half] + spread(others_by_file, seed)
    return chosen[:most]


def _undoing_mutants(file: MutableFile, ordinary: list[Mutant]) -> list[Mutant]:
    """List the mutants that take back something that the change added.

    They drop a new part of a line, or put an old line back, or are `ordinary` ones that happen to give an old line.
    """
    change = file.change
    old_lines = (change.old or change.before_move or b"").decode(errors="replace").splitlines()
    replaced_lines = []
    for hunk in change.hunks:
        replaced_lines += [one_line(line) for line in old_lines[hunk.old.start - 1 : hunk.old.stop - 1]]

    mutants = [mutant_from(change, edit) for edit in without_new_parts(file, " ".join(replaced_lines))]
    mutants += [mutant for mutant in ordinary if mutant.after in replaced_lines]
    mutants += [mutant_from(change, edit) for edit in _lines_put_back(file, old_lines)]
    return mutants


def _lines_put_back(file: MutableFile, old_lines: list[str]) -> Iterator[Edit]:
    """Put back each line that only gained something other than a type, or in which only a string changed."""
    change = file.change
    new_lines = (change.new or b"").splitlines()
    offsets = line_offsets(change.new or b"")
    for hunk in change.hunks:
        if len(hunk.old) != len(hunk.new):
            continue  # its lines cannot be paired
        for old_number, new_number in zip(hunk.old, hunk.new, strict=True):
            if new_number not in change.added_lines:
                continue
            old_line = old_lines[old_number - 1]
            new_line = new_lines[new_number - 1].rstrip()
            if is_grown_or_reworded(old_line, new_line.decode(errors="replace"), file.operators):
                start = offsets[new_number - 1]
                indent = len(new_line) - len(new_line.lstrip())
                yield Edit(start + indent, start + len(new_line), old_line.strip().encode())
