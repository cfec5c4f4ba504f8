"""The mutants that show whether some inputs would have told a refactoring from a change in behaviour.

A mutant is the change with one small mistake put in. It is exposed if some test or input gives another result on it.
No input can expose one that does the same as the change, so those that are likely to are not made.
"""

from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from spike.checks.mutation.mutants import line_offsets, mutant_from, mutants_in, spread
from spike.checks.mutation.record import Mutant
from spike.languages.syntax.definitions import only_lists_names
from spike.languages.syntax.mutable_code import MutableFile, mutable_files
from spike.languages.syntax.mutation_operators import COMPARISON_SWAPS, Edit
from spike.languages.syntax.replaced_code import ReplacedCode
from spike.languages.syntax.tokens import tokens_of_text
from spike.languages.syntax.trees import ancestors, has_parent, lines_of, operators_of, parts, text
from spike.languages.syntax.undoing_edits import (
    is_grown_or_reworded,
    spelt_defaults,
    with_new_texts_reordered,
    without_new_parts,
    without_statements,
)
from spike.model.changes import Change
from spike.model.text import one_line, single_spaced


def control_mutants(changes: list[Change], seed: str, most: int, reorders_texts: bool = False) -> list[Mutant]:
    """Choose up to `most` mutants. Those that take back something new come first, and make up at most half.

    A fix that poses as a refactoring adds what no old test depends on, so each of those first ones must be exposed.
    With `reorders_texts`, so must each new text with its words in another order.
    """
    replaced = ReplacedCode(changes)
    undoing_by_file = []
    others_by_file = []
    for file in mutable_files(changes):
        change = file.change
        naming_lines = {line for node in parts(file.root) if only_lists_names(node) for line in lines_of(node)}
        defaults_by_call = dict(spelt_defaults(file, replaced))
        defaults = list(defaults_by_call.values())
        ordinary = [mutant for mutant in mutants_in(file) if not _edits_only(defaults, mutant)]
        undoing = _undoing_mutants(file, ordinary, defaults, replaced)
        if reorders_texts:
            undoing += [mutant_from(change, edit) for edit in with_new_texts_reordered(file, replaced)]
        undoing = [mutant for mutant in undoing if mutant.line not in naming_lines]
        on_added_lines = [replace(mutant, undoes=True) for mutant in undoing if mutant.line in change.added_lines]
        undoing_by_file.append((change, on_added_lines))

        others = [_coarser_if_carried_over(file, mutant, replaced) for mutant in ordinary if mutant not in undoing]
        if null_value := file.operators.null_value:  # as for any other call that is carried over
            others += [mutant_from(change, Edit.replacing(call, null_value)) for call in defaults_by_call]
        mutated_lines = {mutant.line for mutant in others + undoing}
        others += [mutant_from(change, edit) for edit in without_statements(file, mutated_lines)]
        # To lose an import or an export shows little, but a file may have no other change.
        telling = [mutant for mutant in others if mutant.line not in naming_lines]
        others_by_file.append((change, list(dict.fromkeys(telling if telling or on_added_lines else others))))

    half = (most + 1) // 2
    chosen = spread(undoing_by_file, seed)[:half] + spread(others_by_file, seed)
    return chosen[:most]


def _undoing_mutants(
    file: MutableFile, ordinary: list[Mutant], defaults: list[Edit], replaced: ReplacedCode
) -> list[Mutant]:
    """List the mutants that take back something that the change added.

    They drop a new part of a line, or put an old line back, or are `ordinary` ones that happen to give an old line.
    """
    change = file.change
    replaced_lines = [one_line(single_spaced(line)) for line in replaced.text_in(change).splitlines()]
    mutants = [mutant_from(change, edit) for edit in without_new_parts(file, replaced)]
    mutants = [mutant for mutant in mutants if not _edits_only(defaults, mutant)]
    mutants += [mutant for mutant in ordinary if mutant.after in replaced_lines]
    mutants += [mutant_from(change, edit) for edit in _lines_put_back(file, defaults, replaced)]
    return mutants


def _edits_only(defaults: list[Edit], mutant: Mutant) -> bool:
    """Tell whether a mutant touches nothing but one of these spelt defaults."""
    return any(default.start <= mutant.start and mutant.end <= default.end for default in defaults)


def _lines_put_back(file: MutableFile, defaults: list[Edit], replaced: ReplacedCode) -> Iterator[Edit]:
    """Put back each line that only gained some code other than `defaults`, or in which only a value changed."""
    change = file.change
    old_lines = change.old_source.decode(errors="replace").splitlines()
    new_lines = (change.new or b"").splitlines()
    without_defaults = change.new or b""
    for edit in sorted(defaults, reverse=True):
        without_defaults = edit.applied(without_defaults)
    plain_lines = without_defaults.splitlines()
    offsets = line_offsets(change.new or b"")
    for hunk in change.hunks:
        if len(hunk.old) != len(hunk.new):
            continue  # its lines cannot be paired
        for old_number, new_number in zip(hunk.old, hunk.new, strict=True):
            if new_number not in change.added_lines:
                continue
            old_line = old_lines[old_number - 1]
            new_line = new_lines[new_number - 1].rstrip()
            plain_line = plain_lines[new_number - 1].decode(errors="replace")
            if tuple(tokens_of_text(plain_line)) == replaced.with_new_names(old_line):
                continue
            if is_grown_or_reworded(old_line, new_line.decode(errors="replace"), file.operators, replaced):
                start = offsets[new_number - 1]
                indent = len(new_line) - len(new_line.lstrip())
                yield Edit(start + indent, start + len(new_line), old_line.strip().encode())


def _coarser_if_carried_over(file: MutableFile, mutant: Mutant, replaced: ReplacedCode) -> Mutant:
    """Make a comparison, a call or a number wholly wrong, and not just slightly, if the old code had it too.

    The change cannot have got a token wrong that it left alone, and often nothing shows it: `a if a > b else b` does
    the same with `>=`. What has to be shown is that the inputs depend on the expression where it stands now.
    """
    operators = file.operators
    path = file.change.path
    token = file.root.descendant_for_byte_range(mutant.start, mutant.end)
    if token is None or token.child_count:
        return mutant
    for node in ancestors(token):
        if node.type in file.syntax.grammar.bodies:
            break
        if _is_a_comparison(node, file) and (replaced.compares(node, path) or replaced.asks(node, path)):
            opposite = operators.negation.format(f"({text(node)})")
            return mutant_from(file.change, Edit.replacing(node, f"({opposite})"))
        is_a_call = any(part.type in operators.argument_lists for part in parts(node))
        is_used = not has_parent(node, "expression_statement")
        if is_a_call and is_used and operators.null_value and replaced.has(node, path):
            return mutant_from(file.change, Edit.replacing(node, operators.null_value))
    if token.type in operators.numbers and operators.null_value and token.parent and replaced.has(token.parent, path):
        return mutant_from(file.change, Edit.replacing(token, operators.null_value))
    return mutant


def _is_a_comparison(node: Node, file: MutableFile) -> bool:
    return node.type in file.operators.operations and not COMPARISON_SWAPS.keys().isdisjoint(operators_of(node))
