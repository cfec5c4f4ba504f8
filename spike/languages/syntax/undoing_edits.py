"""The edits that take back one thing which a change added: a branch, a member, an argument, a whole statement.

They serve to check a refactoring. If taking back something new changes no result, then the inputs that were tried could
not have shown that it changes behaviour. Code is *new* if it has a word that the replaced lines lack.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from tree_sitter import Node

from spike.languages.syntax.mutable_code import MutableFile
from spike.languages.syntax.mutation_operators import Edit, OperatorTable
from spike.languages.syntax.regex_edits import is_a_regex, regex_edits
from spike.languages.syntax.trees import field_text, is_docstring, line_of, lines_of, parts, text, walk

_WORD = re.compile(r"\w+")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|\S')  # a string, a word or a sign


def without_new_parts(file: MutableFile, old_text: str) -> Iterator[Edit]:
    """List the edits that each drop a part of the added code which `old_text`, the replaced lines, lacks."""
    operators = file.operators
    old_words = set(_WORD.findall(old_text))
    for node in file.mutable_nodes():
        if is_a_regex(node, operators):
            yield from _without_new_pieces_of_a_regex(node, operators, old_text)
        elif node.type in operators.collections + operators.argument_lists:
            yield from _without_new_members(node, operators, old_words)
        elif node.type in operators.undoable_branches:
            condition = node.child_by_field_name("condition")
            if condition and _is_new(condition, old_words):
                yield Edit.replacing(condition, operators.false_condition)
        elif field_text(node, "operator") in operators.logical_operators:
            yield from _without_new_operand(node, old_words)
        else:
            yield from _without_new_method_call(node, operators, old_words)


def without_statements(file: MutableFile, mutated_lines: set[int]) -> Iterator[Edit]:
    """List the edits that each leave out an added statement of which no line is mutated yet."""
    for node in walk(file.root):
        if node.type not in file.operators.simple_statements or is_docstring(node):
            continue
        if line_of(node) in file.change.added_lines and mutated_lines.isdisjoint(lines_of(node)):
            yield Edit.replacing(node, file.operators.empty_statement)


def is_grown_or_reworded(old_line: str, new_line: str, operators: OperatorTable) -> bool:
    """Tell whether a line only gained something other than a type or a comment, or only had a string changed."""
    old_tokens = _TOKEN.findall(old_line.replace("'", '"'))
    new_tokens = _TOKEN.findall(new_line.replace("'", '"'))
    matcher = SequenceMatcher(None, old_tokens, new_tokens, autojunk=False)
    operations = set()
    arrived = []
    for operation, _, _, start, end in matcher.get_opcodes():
        if operation != "equal":
            operations.add(operation)
            arrived += new_tokens[start:end]
    if not arrived:
        return False
    is_grown = operations == {"insert"} and set(arrived).isdisjoint(operators.type_or_comment_tokens)
    is_reworded = len(old_tokens) == len(new_tokens) and all(token.endswith('"') for token in arrived)
    return is_grown or is_reworded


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
