"""Choosing the mutants of the lines that a change adds, and the hunks of it to undo.

A mutant is the change with one small mistake put in, such as `<=` for `<`. The tests ought to fail on it. Undoing a
hunk (a run of changed lines) asks instead whether any test needs that hunk. Each `seed` is a text that decides which
mutants are chosen, so that the same seed always gives the same ones.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, zip_longest

from spike.checks.mutation.record import MUTATED, Mutant, MutantResult
from spike.languages.syntax.mutable_code import MutableFile, mutable_files
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.statements import added_statements
from spike.languages.syntax.trees import parse
from spike.model.changes import Change, Hunk
from spike.model.pin import sha256
from spike.model.text import one_line, single_spaced

_LONGEST_SHOWN = 200  # characters of a mutated line
_TRIES_PER_HUNK_WANTED = 2  # some hunks turn out to change nothing, or not to parse when undone

# The reasons why an added statement was not mutated, as the report words them. Code is *spared*, that is left unmutated
# on purpose, if it only logs or words an error, or if a pragma that was there before the change says so.
_LEFT_OUT = "left out for want of time or of --mutants"
_SPARED = "spared as logging, wording or by an old pragma"
_NOT_MUTABLE = "with nothing that spike can mutate"


def mutants_of(changes: Iterable[Change], seed: str, most: int) -> list[Mutant]:
    """Choose up to `most` mutants of the added lines, spread over the whole change."""
    mutants_by_file = [(file.change, mutants_in(file)) for file in mutable_files(changes)]
    return spread(mutants_by_file, seed)[:most]


def undone_hunks(changes: list[Change], seed: str, most: int) -> list[Mutant]:
    """Choose up to `most` mutants that each undo a hunk which changes what the code does."""
    if sum(len(change.hunks) for change in changes) < 2:
        return []  # undoing the only hunk gives the base, which has been run already
    mutants = []
    for file in mutable_files(changes):
        change = file.change
        tokens_of_the_change = file.meaningful_tokens(file.root)
        # Keep the hunks that only delete, and those with a line that counts as added. Then shuffle them by the seed.
        hunks = [hunk for hunk in change.hunks if not hunk.new or not change.added_lines.isdisjoint(hunk.new)]
        hunks.sort(key=lambda hunk: sha256(f"{seed} {hunk.new}".encode()))
        for hunk in hunks[: _TRIES_PER_HUNK_WANTED * most]:
            mutant = _mutant_undoing(change, hunk)
            undone_syntax = parse(change.path, mutant.applied(change.new or b""))
            if (
                undone_syntax
                and not undone_syntax.has_error
                and file.meaningful_tokens(undone_syntax) != tokens_of_the_change
            ):
                mutants.append(mutant)
    return sorted(mutants, key=lambda mutant: _shuffle_key(seed, mutant))[:most]


def statements_by_fate(changes: Iterable[Change], tried: Iterable[MutantResult]) -> dict[str, int]:
    """Count the added statements that were mutated, and the others by the reason why they were not.

    A statement counts once, under the first of these that fits any of its lines: mutated, left out, spared, not
    mutable.
    """
    # A result's kind is "mutant", or else "hunk" for an undone hunk, which does not count here.
    mutated = {(result.file, result.line) for result in tried if result.kind == "mutant"}
    counts = Counter[str]()
    for file in mutable_files(changes):
        # The order matters, since a line may be in several of these sets, and the first wins.
        lines_by_fate = {
            MUTATED: {line for path, line in mutated if path == file.change.path},
            _LEFT_OUT: {mutant.line for mutant in mutants_in(file)},
            _SPARED: {mutant.line for mutant in mutants_in(file, include_spared=True)},
        }
        for statement in added_statements(file.change):
            fates = [fate for fate, lines in lines_by_fate.items() if lines & statement.lines]
            counts[fates[0] if fates else _NOT_MUTABLE] += 1
    return dict(counts)


def mutants_in(file: MutableFile, include_spared: bool = False) -> list[Mutant]:
    """List all the mutants of a file's added lines. With `include_spared`, logging and the like are mutated too."""
    mutants = [mutant_from(file.change, edit) for edit in file.edits(include_spared)]
    return [mutant for mutant in mutants if mutant.line in file.change.added_lines]


def mutant_from(change: Change, edit: Edit) -> Mutant:
    """Make the mutant of an edit, which shows the edited lines before and after."""
    source = change.new or b""
    lines_start = source.rfind(b"\n", 0, edit.start) + 1
    lines_end = source.find(b"\n", edit.end)
    if lines_end == -1:
        lines_end = len(source)
    before = source[lines_start:lines_end]
    after = source[lines_start : edit.start] + edit.replacement + source[edit.end : lines_end]
    line = source.count(b"\n", 0, edit.start) + 1
    return Mutant(
        file=change.path,
        line=line,
        start=edit.start,
        end=edit.end,
        replacement=edit.replacement,
        before=_shortened_for_display(before),
        after=_shortened_for_display(after),
    )


def spread(mutants_by_file: Iterable[tuple[Change, list[Mutant]]], seed: str) -> list[Mutant]:
    """Order mutants so that the first few already cover as many hunks and lines as they can.

    Each hunk gives one mutant before any gives a second, and so does each line within a hunk. The seed decides the
    rest.
    """
    mutants_by_hunk = []
    for change, mutants in mutants_by_file:
        by_line: dict[int, list[Mutant]] = {}
        for mutant in sorted(mutants, key=lambda mutant: _shuffle_key(seed, mutant)):
            by_line.setdefault(mutant.line, []).append(mutant)
        for hunk in change.hunks:
            in_hunk = _interleave([on_line for line, on_line in by_line.items() if line in hunk.new])
            if in_hunk:
                mutants_by_hunk.append(in_hunk)
    mutants_by_hunk.sort(key=lambda in_hunk: _shuffle_key(seed, in_hunk[0]))
    return _interleave(mutants_by_hunk)


def line_offsets(source: bytes) -> list[int]:
    """List the byte at which each line starts, and last the end of the file."""
    return [0, *accumulate(len(line) for line in source.splitlines(keepends=True))]


def _mutant_undoing(change: Change, hunk: Hunk) -> Mutant:
    """Make the mutant that puts a hunk's old lines back in place of its new ones."""
    offsets = line_offsets(change.new or b"")

    def start_of(line: int) -> int:
        """Give the byte at which a line starts. A number beyond either end of the file stands for that end."""
        return offsets[min(max(line, 1), len(offsets)) - 1]

    old_lines = change.old_source.splitlines(keepends=True)
    old_text = b"".join(old_lines[hunk.old.start - 1 : hunk.old.stop - 1])
    return Mutant(
        file=change.path,
        line=hunk.new.start,
        start=start_of(hunk.new.start),
        end=start_of(hunk.new.stop),
        replacement=old_text,
        undoes=True,
    )


def _shortened_for_display(lines: bytes) -> str:
    # Single spaces, since this text also decides the shuffle, which must not depend on the layout.
    return one_line(single_spaced(lines.decode(errors="replace")), _LONGEST_SHOWN)


def _shuffle_key(seed: str, mutant: Mutant) -> str:
    """Give a mutant a place in a shuffled order. Its file's name counts only for the older tasks that have a seed."""
    code = mutant.file if seed else mutant.before
    return sha256(ascii((seed, code, mutant.start, mutant.replacement)).encode())


def _interleave(groups: list[list[Mutant]]) -> list[Mutant]:
    """Take the first of each group, then the second of each, and so on."""
    mutants = []
    for turn in zip_longest(*groups):
        mutants += [mutant for mutant in turn if mutant is not None]
    return mutants
