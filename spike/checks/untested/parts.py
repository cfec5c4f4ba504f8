"""Cutting a change into parts that can be taken back one at a time: a function, a constant, a data file.

Left out is whatever would ship alone, such as comments and moved code, and whatever only follows from another part,
such as the callers of a function that has other parameters now.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

from spike.checks.untested.pairing import pair_definitions
from spike.git.added_lines import with_added_lines
from spike.languages.syntax import tokens
from spike.languages.syntax.behaviour import does_the_same
from spike.languages.syntax.definitions import Definition, definitions_in
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.tokens import Token, Tokens
from spike.languages.syntax.trees import ancestors, line_of
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.reasons import without_side_edits
from spike.model.changes import Change
from spike.model.frozen import frozen

# altered: the source shows that it does something else. rewritten: only runs can tell. new: nothing uses it yet.
Nature = Literal["altered", "rewritten", "new"]

_COMMENT = re.compile(r"""(?m)(?:^|\s)(?:\#|//|--\ ).*|/\*(?s:.*?)\*/|<!--(?s:.*?)-->""")
_ABOUT_THE_RELEASE = re.compile(r"(?i)\W*_*version(?:_info)?_*\b")


class LineEdit(NamedTuple):
    """A line of the new file, as it read before and as it reads now. One of the two may be empty."""

    line: int
    before: str
    after: str


@frozen
class Part:
    """One part of a change."""

    change: Change  # of its file
    undoing: Edit  # takes it back
    nature: Nature
    definition: Definition | None = None  # what it lies in; None for a whole file
    # The numbers that it swaps amid other edits. Each is a part of its own if the rest turns out to be the fix.
    numbers: Sequence["Part"] = ()
    is_within_the_fix: bool = False  # it is such a number

    @property
    def taken_back(self) -> bytes:
        """Its file as the change has it, but for this part."""
        return self.undoing.applied(self.change.new or b"")

    @cached_property
    def alone(self) -> Change:
        """The change that consists of just this part."""
        [change] = with_added_lines([replace(self.change, old=self.taken_back, existed=True, before_move=None)])
        return change

    @cached_property
    def first_edit(self) -> LineEdit:
        """Its first changed line that holds code. If it only indents, that is the line at which it begins."""
        new_lines = (self.change.new or b"").decode("utf-8-sig", errors="replace").split("\n")
        old_lines = self.taken_back.decode("utf-8-sig", errors="replace").split("\n")
        edits = []
        for hunk in self.alone.hunks:
            for old, new in zip_longest(hunk.old, hunk.new):
                before = "".join(old_lines[old - 1 : old]) if old else ""
                after = "".join(new_lines[new - 1 : new]) if new else ""
                edits.append(LineEdit(new or hunk.new.start, before.strip(), after.strip()))
        code_lines = {_line(token) for token in self.definition.tokens} if self.definition else None
        in_code = [
            edit
            for edit in edits
            if _tokens_of_data(edit.before) != _tokens_of_data(edit.after)
            if code_lines is None or edit.line in code_lines or not edit.after
        ]
        first_line = (self.change.new or b"").count(b"\n", 0, self.undoing.start) + 1
        return next(iter(in_code + edits), LineEdit(first_line, "", ""))


@frozen
class Parts:
    """The parts of a change that may do something which no test asks for."""

    suspects: list[Part]
    total: int  # how many parts there are, with those that are above suspicion


def parts_of_code(changes: list[Change]) -> Parts:
    """Cut the changes of some source files into parts."""
    cutter = _Cutter(changes)
    return Parts([*cutter.edited(), *cutter.added()], cutter.total)


def part_of_data(change: Change, is_loaded: bool) -> Part | None:
    """Make one part of a file that spike cannot parse. Unless the code loads it, only other numbers count."""
    if change.old is None or change.new is None:
        return None
    old = _tokens_of_data(change.old.decode("utf-8-sig", errors="replace"))
    new = _tokens_of_data(change.new.decode("utf-8-sig", errors="replace"))
    if is_loaded:
        is_altered = _entries(old) != _entries(new)
    else:
        is_altered = tokens.swaps_values(old, new) and tokens.replaces_numbers(old, new)
    return Part(change, Edit(0, len(change.new), change.old), "altered") if is_altered else None


def part_of_side_edits(change: Change) -> Part:
    """Make one part of a file's edits of imports, types and the like, which the program is known to see."""
    edit = FileEdit(change.path, change.old or b"", change.new or b"")
    undone = without_side_edits(edit)
    return Part(change, Edit(0, len(edit.new), edit.old if undone == edit.new else undone), "altered")


def _tokens_of_data(content: str) -> list[str]:
    """List the tokens of a file without its comments, its commas and the version of the release."""
    lines = [line for line in _COMMENT.sub("", content).splitlines() if not _ABOUT_THE_RELEASE.match(line)]
    return [token for token in tokens.tokens_of_text("\n".join(lines)) if token != ","]


def _entries(data: list[str]) -> Counter[tuple[str, ...]]:
    """Count the tokens of a table, and each key with its value, so that their order makes no difference."""
    keyed = [tuple(data[at - 1 : at + 2]) for at, token in enumerate(data) if token in (":", "=")]
    return Counter([*keyed, *((token,) for token in data)])


class _Cutter:
    """Makes parts of the definitions that a change edits or adds."""

    def __init__(self, changes: list[Change]) -> None:
        self._changes = {change.path: change for change in changes}
        self._pairing = pairing = pair_definitions(changes)
        self.total = len(pairing.edited) + len(pairing.added) + len(pairing.removed)

        # The names that other code must use otherwise now.
        self._reshaped = {old.name for old in pairing.removed}
        for old, new in pairing.edited:
            if old.signature != new.signature:
                self._reshaped.add(new.owner if new.name in ("__init__", "constructor") else new.name)

        # The definitions whose new code mentions each name.
        self._users: dict[str, set[Definition]] = {}
        for new in pairing.added:
            self._note_uses(new, new.spelling)
        for old, new in pairing.edited:
            for difference in tokens.differences(old.spelling, new.spelling):
                self._note_uses(new, new.spelling[difference.new])

    def edited(self) -> Iterator[Part]:
        """Make a part of each edited definition that may do something else by its own choice."""
        for old, new in self._pairing.edited:
            before = tokens.with_names(old.spelling, self._pairing.renamed)
            before = tokens.with_names(before, tokens.renamings(before, new.spelling))
            is_only_nested_otherwise = old.spelling == new.spelling and _indents(old) != _indents(new)
            if before == new.spelling and not is_only_nested_otherwise:
                continue
            part = Part(self._changes[new.path], _undoing(old, new), "rewritten", new)
            if _would_ship_as_no_code(part):
                continue
            numbers = list(self._swapped_numbers(old, new, before))
            if tokens.swaps_values(before, new.spelling) or self._replaces_numbers(old, new):
                yield replace(part, nature="altered", numbers=numbers)
            elif self._follows_another_part(old, new):
                yield from numbers
            else:
                signs = (tokens.swaps_operators, tokens.gains_code, tokens.loses_a_check, tokens.stops_asking)
                # The head of a class mostly grows by what only a type checker reads.
                is_altered = not new.is_a_head and any(sign(before, new.spelling) for sign in signs)
                yield replace(part, nature="altered" if is_altered else "rewritten", numbers=numbers)

    def added(self) -> Iterator[Part]:
        """Make a part of each new function that no other new code uses, and each statement that overrules another."""
        new_classes = {new.name for new in self._pairing.added}
        for new in self._pairing.added:
            change = self._changes[new.path]
            if (new.owner and new.owner in new_classes) or self._is_used(new):
                continue
            undoing = Edit(new.node.start_byte, new.end, b"")
            if new.function:
                yield Part(change, undoing, "new", new)
            elif new.name and not new.is_a_head and self._was_defined(new):
                part = Part(change, undoing, "altered", new)
                if not _would_ship_as_no_code(part):
                    yield part

    def _note_uses(self, user: Definition, spelling: Tokens) -> None:
        for name in filter(tokens.is_name, spelling):
            if name != user.name:
                self._users.setdefault(name, set()).add(user)

    def _is_used(self, definition: Definition) -> bool:
        return definition.name in self._users

    def _was_defined(self, new: Definition) -> bool:
        old_ones = definitions_in(new.path, self._changes[new.path].old)
        return any((old.owner, old.name) == (new.owner, new.name) for old in old_ones)

    def _follows_another_part(self, old: Definition, new: Definition) -> bool:
        """Tell whether this is a helper of other new code, or has to follow what another definition became."""
        if self._is_used(new) or not (self._reshaped - {new.name, new.owner, ""}).isdisjoint(old.spelling):
            return True
        if old.signature == new.signature:
            return False
        # It takes other parameters, which a changed caller may pass, or which its namesake in another class takes too.
        others = [other for _, other in self._pairing.edited if other is not new]
        return any(new.name in other.spelling or new.owner in other.spelling for other in others)

    def _replaces_numbers(self, old: Definition, new: Definition) -> bool:
        """Compare the numbers of a definition, with those of what was extracted from it or inlined into it."""
        before = _with_what_it_uses(old, self._pairing.removed)
        after = _with_what_it_uses(new, self._pairing.added)
        return tokens.replaces_numbers(before, after)

    def _swapped_numbers(self, old: Definition, new: Definition, before: Tokens) -> Iterator[Part]:
        """Make a part of each number in a function that is all that changed on its line."""
        found = tokens.differences(before, new.spelling) if new.function else []
        changed_lines = [_line(token) for difference in found for token in new.tokens[difference.new]]
        for difference in found if len(found) > 1 else ():
            swapped = [*old.tokens[difference.old], *new.tokens[difference.new]]
            is_one_for_one = len(swapped) == 2 and len(new.tokens[difference.new]) == 1
            if is_one_for_one and all(tokens.is_number(token.spelling) for token in swapped):
                old_number, new_number = swapped
                if changed_lines.count(_line(new_number)) == 1:
                    undoing = Edit.replacing(new_number.node, old_number.node.text or b"")
                    yield Part(self._changes[new.path], undoing, "altered", new, is_within_the_fix=True)


def _would_ship_as_no_code(part: Part) -> bool:
    return does_the_same(part.change.path, part.taken_back, part.change.new)


def _line(token: Token) -> int:
    return line_of(token.node)


def _indents(definition: Definition) -> list[int]:
    """List how many bodies lie around each token, which tells `if a: b; c` from `if a: b` and then `c`."""
    bodies = definition.syntax.grammar.bodies
    depths = [sum(node.type in bodies for node in ancestors(token.node)) for token in definition.tokens]
    return [depth - depths[0] for depth in depths]


def _with_what_it_uses(definition: Definition, others: list[Definition]) -> list[str]:
    used = [other for other in others if other.name in definition.spelling]
    return [token for each in (definition, *used) for token in each.spelling]


def _undoing(old: Definition, new: Definition) -> Edit:
    """Make the edit that puts the old definition in the place of the new, at the new one's indentation."""
    old_indent = old.node.start_point[1]
    new_indent = new.node.start_point[1]
    source = old.source
    if old_indent != new_indent:
        source = re.sub(rb"\n[ \t]{%d}" % old_indent, b"\n" + b" " * new_indent, source)
    return Edit(new.node.start_byte, new.end, source)
