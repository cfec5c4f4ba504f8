"""Telling the *side edits* of a file from the changes of its code, so that they can be judged as if they came alone.

A side edit is one of an import, a directive, a comment or a version, or of the types of code that stays as it was.
An import that comes or goes because the changed code starts or stops using it belongs to that code.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.definitions import Definition, definitions_in, only_lists_names
from spike.languages.syntax.mutation_operators import Edit
from spike.languages.syntax.tokens import tokens_in
from spike.languages.syntax.trees import is_comment, lines_of, parse, parts, text, walk
from spike.languages.visibility.base import FileEdit, Visibility
from spike.languages.visibility.inner_imports import dropped_imports_put_back
from spike.languages.visibility.versions import without_versions

_MARKS_OF_TYPES = (":", "private", "protected", "public", "readonly")


class _Piece(NamedTuple):
    """Some whole lines at the top level of a file."""

    start: int
    source: bytes
    words: frozenset[str] = frozenset()  # the names in it; for a comment, that of the definition below
    defines: str | None = None  # None if it is no definition

    @property
    def key(self) -> Hashable:
        return self.source.strip() if self.defines is None else self.defines


def side_edits_undone(edit: FileEdit, visibility: Visibility) -> bytes:
    """Write the new version of a file with all the changes of its code, but with none of its side edits."""
    old_root, new_root = parse(edit.path, edit.old), parse(edit.path, edit.new)
    if not edit.old or old_root is None or new_root is None:
        return edit.new
    old, new = (
        [each for each in definitions_in(edit.path, source) if not visibility.is_no_code(each.node)]
        for source in (edit.old, edit.new)
    )
    renamed = {each.name for each in old} ^ {each.name for each in new}
    kept = [(a, b) for a, b in _with_the_same_code(old, new) if renamed.isdisjoint(_words(a) ^ _words(b))]
    undoings = [Edit(b.node.start_byte, b.end, a.source) for a, b in _in_the_old_order(kept) if a.source != b.source]

    unchanged = {each for pair in kept for each in pair}
    old_code, new_code = ([each for each in side if each not in unchanged] for side in (old, new))
    undoings += dropped_imports_put_back(old_code, new_code, edit.new)
    old_uses, new_uses = _count_words(old_code), _count_words(new_code)
    of_the_code = {word.lstrip(".") for word in old_uses | new_uses if old_uses[word] != new_uses[word]}
    of_the_code -= {word for a, b in kept for word in _words(a) - _words(b)}  # the old types need their imports

    lists = _heads_of_lists(old_root) & _heads_of_lists(new_root)
    old_pieces = _pieces(edit.old, old_root, old, lists)
    new_pieces = _pieces(edit.new, new_root, new, lists)
    undoings += _undoings_of_pieces(old_pieces, new_pieces, of_the_code)

    source = edit.new if edit.new.endswith(b"\n") else edit.new + b"\n"
    for undoing in sorted(undoings, reverse=True):
        source = undoing.applied(source)
    return source if undoings else edit.new


def _with_the_same_code(old: list[Definition], new: list[Definition]) -> Iterator[tuple[Definition, Definition]]:
    waiting: dict[Hashable, list[Definition]] = {}
    for definition in old:
        waiting.setdefault(_code_of(definition), []).append(definition)
    for definition in new:
        if same := waiting.get(_code_of(definition)):
            yield same.pop(0), definition


def _code_of(definition: Definition) -> Hashable:
    """Reduce a definition to what is left without its types, its imports and the number of a version."""
    if definition.function is None and (plain := without_versions(definition.source)) != definition.source:
        return plain
    tokens = tokens_in(definition.node, definition.syntax, lambda node: node.start_byte >= definition.end)
    return definition.owner, *(token.spelling for token in tokens if token.spelling not in _MARKS_OF_TYPES)


def _in_the_old_order(pairs: list[tuple[Definition, Definition]]) -> list[tuple[Definition, Definition]]:
    """Give each place of a class's field to the field that came at that turn before."""
    fields: dict[str, list[Definition]] = {}
    for old, _ in sorted(pairs, key=lambda pair: pair[0].end):
        if _is_a_field(old):
            fields.setdefault(old.owner, []).append(old)
    return [(fields[old.owner].pop(0) if _is_a_field(old) else old, new) for old, new in pairs]


def _is_a_field(definition: Definition) -> bool:
    return bool(definition.owner) and definition.function is None and not definition.is_a_head


def _words(definition: Definition) -> set[str]:
    return {word.lstrip(".") for word in _count_words([definition])}


def _count_words(definitions: Iterable[Definition]) -> Counter[str]:
    """Count the words of some definitions. An attribute keeps its dot, since `a.b` needs another import than `b`."""
    return Counter(re.findall(r"\.?\w+", b" ".join(each.source for each in definitions).decode(errors="replace")))


def _heads_of_lists(root: Node) -> set[str]:
    """Collect the first line of each import that lists its names on lines of their own, such as `import (`."""
    return {_head(node) for node in parts(root) if only_lists_names(node) and _head(node).endswith(("(", "{"))}


def _head(statement: Node) -> str:
    return text(statement).partition("\n")[0].strip()


def _pieces(source: bytes, root: Node, definitions: list[Definition], lists: set[str]) -> list[_Piece]:
    """Cut a file into its statements and comments. A list that starts with one of the `lists` is cut into its lines."""
    lines = [line + b"\n" for line in source.split(b"\n")]
    starts = [0, *accumulate(map(len, lines))]
    names = {definition.node: definition.name for definition in definitions}
    defining = {line for node in names for line in lines_of(node)}
    pieces = []
    taken = 0  # the last line that is in a piece
    for node in root.named_children:
        rows = [line for line in lines_of(node) if line > taken]
        if not rows:
            continue
        taken = rows[-1]
        for span in [[row] for row in rows] if _head(node) in lists else [rows]:
            written = b"".join(lines[row - 1] for row in span)
            defines = None if defining.isdisjoint(span) else names.get(node, "")
            words = _words_of(node, span, names) if defines is None else frozenset()
            pieces.append(_Piece(starts[span[0] - 1], written, words, defines))
    return pieces


def _words_of(node: Node, rows: list[int], names: dict[Node, str]) -> frozenset[str]:
    if is_comment(node):
        while is_comment(node) and node.next_named_sibling:
            node = node.next_named_sibling
        return frozenset([names[node]] if node in names else [])
    leaves = [inner for inner in walk(node) if inner.is_named and not inner.named_child_count]
    return frozenset(word for leaf in leaves if lines_of(leaf)[0] in rows for word in re.findall(r"\w+", text(leaf)))


def _undoings_of_pieces(old: list[_Piece], new: list[_Piece], of_the_code: set[str]) -> Iterator[Edit]:
    """Take back the pieces that come or go, but for the definitions and what goes with the words `of_the_code`."""
    matcher = SequenceMatcher(None, [piece.key for piece in old], [piece.key for piece in new], autojunk=False)
    blocks = [block for block in matcher.get_opcodes() if block[0] != "equal"]
    gone = [piece for _, start, end, _, _ in blocks for piece in old[start:end] if piece.defines is None]
    come = [piece for _, _, _, start, end in blocks for piece in new[start:end] if piece.defines is None]
    staying = _going_with_the_code(gone, come, of_the_code)
    for _, old_start, old_end, start, end in blocks:
        restored = b"".join(piece.source for piece in old[old_start:old_end] if piece in gone and piece not in staying)
        if restored and new:
            place = new[start].start if start < len(new) else new[-1].start + len(new[-1].source)
            yield Edit(place, place, restored)
        for piece in new[start:end]:
            if piece in come and piece not in staying:
                yield Edit(piece.start, piece.start + len(piece.source), b"")


def _going_with_the_code(gone: list[_Piece], come: list[_Piece], of_the_code: set[str]) -> set[_Piece]:
    """Find the pieces that gain or lose a word that the code gains or loses, with their other versions."""
    lost = _words_in(gone) - _words_in(come)
    found = {piece for piece in gone if piece.words & lost & of_the_code}
    gained = _words_in(come) - _words_in(piece for piece in gone if piece not in found)
    found |= {piece for piece in come if piece.words & gained & of_the_code}
    # A name that only moves from one import to another must not end up in both, or in neither.
    for side, other_side in ((gone, come), (come, gone), (gone, come)):
        settled = [other for other in other_side if other in found]
        found |= {piece for piece in side if piece.words and piece.words <= _words_in(settled)}
        found |= {piece for piece in side if any(other.words <= piece.words for other in settled)}
    return found


def _words_in(pieces: Iterable[_Piece]) -> set[str]:
    return {word for piece in pieces for word in piece.words}
