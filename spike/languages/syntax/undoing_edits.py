"""The edits that take back one thing which a change added: a branch, a member, an argument, a whole statement.

They serve to check a refactoring. If taking back something new changes no result, then the inputs that were tried could
not have shown that it changes behaviour. Code is *new* if it has a word that the replaced lines lack.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax import tokens
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.mutable_code import MutableFile
from spike.languages.syntax.mutation_operators import Edit, OperatorTable
from spike.languages.syntax.regex_edits import is_a_regex, regex_edits
from spike.languages.syntax.replaced_code import ReplacedCode
from spike.languages.syntax.trees import (
    ancestors,
    code,
    field_text,
    is_docstring,
    line_of,
    lines_of,
    parts,
    text,
    walk,
)

_WORD = re.compile(r"\w+")
_LAST_TWO_WORDS = re.compile(r"""\b(\w+)([^\w"'`]+)(\w+)(?=\W*$)""")
# The name or number with which a field of a formatted string begins, as in `{price:.2f}` or `${price}`.
_NAME_IN_A_FIELD = re.compile(r"(?<=\{)[^\W\d][\w.]*")
# A statement without which the code most often does the same, as `code` spells it.
_DOES_WHAT_IS_DONE_ANYWAY = re.compile(r"return(?:None|undefined)?|(?:let|var)\w+|\w+:[^=]+")


def without_new_parts(file: MutableFile, replaced: ReplacedCode) -> Iterator[Edit]:
    """List the edits that each drop a part of the added code which the replaced lines lack."""
    operators = file.operators
    path = file.change.path
    old_text = replaced.text_in(file.change)
    old_words = set(_WORD.findall(" ".join([old_text, *replaced.with_new_names(old_text)])))
    for node in file.mutable_nodes():
        edits: list[Edit] = []
        if is_a_regex(node, operators):
            edits += _without_new_pieces_of_a_regex(node, operators, old_text)
        elif node.type in operators.collections + operators.argument_lists:
            edits += _without_new_members(node, operators, old_words)
        elif node.type in operators.undoable_branches:
            condition = node.child_by_field_name("condition")
            is_added = condition and (replaced.has_fewer_choices or _is_new(condition, old_words))
            if condition and is_added and not replaced.asks(condition, path):
                yield Edit.replacing(condition, operators.false_condition)
        elif field_text(node, "operator") in operators.logical_operators:
            edits += _without_new_operand(node, old_words)
        else:
            edits += _without_new_method_call(node, operators, old_words)
        if edits and not replaced.has(node, path):
            yield from edits


def spelt_defaults(file: MutableFile, replaced: ReplacedCode) -> Iterator[tuple[Node, Edit]]:
    """List the calls that now spell out a default, as `range(0, n)` does, each with the edit that drops it."""
    for node in file.mutable_nodes():
        is_a_call = any(part.type in (*file.operators.argument_lists, "slice") for part in parts(node))
        for pattern in file.operators.spelt_defaults if is_a_call else ():
            if match := re.fullmatch(pattern.encode(), node.text or b""):
                start, end = (node.start_byte + offset for offset in match.span(1))
                argument = node.descendant_for_byte_range(start, end)
                if argument and replaced.has_without(node, argument, file.change.path):
                    yield node, _without_argument(argument)


def with_new_texts_reordered(file: MutableFile, replaced: ReplacedCode) -> Iterator[Edit]:
    """List the edits that each swap the last two words of a new text, which leaves its length and its form alone."""
    for node in file.mutable_nodes():
        is_a_text = node.is_named and node.type in file.syntax.grammar.strings and not is_docstring(node)
        if is_a_text and not replaced.has(node, file.change.path):
            reordered = _LAST_TWO_WORDS.sub(r"\3\2\1", text(node))
            if reordered != text(node):
                yield Edit.replacing(node, reordered)


def without_statements(file: MutableFile, mutated_lines: set[int]) -> Iterator[Edit]:
    """List the edits that each leave out an added statement of which no line is mutated yet.

    Where a function would not compile without its result, it is made to fail there instead.
    """
    operators = file.operators
    for node in walk(file.root, lambda node: not file.syntax.is_test_code(node)):
        if line_of(node) not in file.change.added_lines or not mutated_lines.isdisjoint(lines_of(node)):
            continue
        if operators.failing_statement and not operators.null_value and _ends_a_block(node, file.syntax):
            yield Edit(node.start_byte, node.start_byte, operators.failing_statement.encode())
        elif node.type in operators.simple_statements and not _does_nothing(node):
            yield Edit.replacing(node, operators.empty_statement)


def failing_on_entry(function: Node, syntax: Syntax) -> Edit | None:
    """Make the edit with which a function fails whenever it is called. Returns None if the language has none."""
    failure = syntax.operators.failing_statement
    body = function.child_by_field_name("body")
    if not (failure and body):
        return None
    if body.type in syntax.grammar.bodies:
        return Edit(body.start_byte + 1, body.start_byte + 1, failure.encode())
    return Edit.replacing(body, f"{{ {failure} }}")


def is_grown_or_reworded(old_line: str, new_line: str, operators: OperatorTable, replaced: ReplacedCode) -> bool:
    """Tell whether a line only gained code, as against a type, a comment or a spelling, or only has other values."""
    old = [_NAME_IN_A_FIELD.sub("", token) for token in replaced.with_new_names(old_line)]
    new = [_NAME_IN_A_FIELD.sub("", token) for token in tokens.tokens_of_text(new_line)]
    arrived = {token for difference in tokens.differences(old, new) for token in new[difference.new]}
    is_grown = tokens.gains_code(old, new) and arrived.isdisjoint(operators.type_or_comment_tokens)
    return is_grown or tokens.swaps_values(old, new)


def _without_argument(argument: Node) -> Edit:
    """Drop an argument along with the comma after it, or else the one before it."""
    following, previous = argument.next_sibling, argument.prev_sibling
    if following and following.type == ",":
        return Edit(argument.start_byte, following.end_byte, b"")
    first = previous if previous and previous.type == "," else argument
    return Edit(first.start_byte, argument.end_byte, b"")


def _does_nothing(statement: Node) -> bool:
    return is_docstring(statement) or _DOES_WHAT_IS_DONE_ANYWAY.fullmatch(code(statement)) is not None


def _ends_a_block(node: Node, syntax: Syntax) -> bool:
    """Tell whether this is the last statement of a block within a function."""
    grammar = syntax.grammar
    block = node.parent
    if block is None or block.type not in grammar.bodies or node.type in grammar.bodies:
        return False
    return parts(block)[-1:] == [node] and any(owner.type in grammar.functions for owner in ancestors(node))


def _is_new(node: Node, old_words: set[str]) -> bool:
    return not old_words.issuperset(_WORD.findall(text(node)))


def _without_new_pieces_of_a_regex(regex: Node, operators: OperatorTable, old_text: str) -> Iterator[Edit]:
    literal = regex.text or b""
    for edit in regex_edits(regex, operators):
        piece = literal[edit.start - regex.start_byte : edit.end - regex.start_byte]
        if len(edit.replacement) < len(piece) and piece.decode(errors="replace") not in old_text:
            yield edit


def _without_new_members(node: Node, operators: OperatorTable, old_words: set[str]) -> Iterator[Edit]:
    """Drop each new member of a collection, or each new keyword argument of a call, along with its comma."""
    members = parts(node)
    if len(members) < 2:
        return
    if node.type in operators.argument_lists:
        members = [member for member in members if member.type in operators.keyword_arguments]
    for member in members:
        if _is_new(member, old_words):
            following = member.next_sibling
            last = following if following and following.type == "," else member
            yield Edit(member.start_byte, last.end_byte, b"")


def _without_new_operand(logic: Node, old_words: set[str]) -> Iterator[Edit]:
    if len(parts(logic)) != 2:
        return
    left, right = parts(logic)
    if _is_new(right, old_words):
        yield Edit.replacing(logic, left.text or b"")
    if _is_new(left, old_words):
        yield Edit.replacing(logic, right.text or b"")


def _without_new_method_call(call: Node, operators: OperatorTable, old_words: set[str]) -> Iterator[Edit]:
    """Turn `text.strip()` into `text`, if the old code had `text` and no `strip`."""
    callee = call.child_by_field_name("function")
    receiver = callee.child_by_field_name("object") if callee else None
    if receiver is None or text(receiver) in operators.self_names:
        return
    method = parts(callee)[-1]
    if _is_new(method, old_words) and not _is_new(receiver, old_words):
        yield Edit.replacing(call, receiver.text or b"")
