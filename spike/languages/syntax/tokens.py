"""Code as a flat list of tokens, and what the difference between two such lists says about behaviour.

Most rewrites can only be judged by running them. A few are plainly more than a new spelling, such as one number in
place of another. The functions here recognise those few, and answer no in doubt.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.base import Syntax
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import is_docstring, parts, text, walk

Tokens = Sequence[str]  # a string's token begins with a double quote, and a number's with a digit

_IN_PLAIN_TEXT = re.compile(r'"(?:\\.|[^"\\])*"|\d[\w.]*|\w+|\S')
_NAME = re.compile(r"[^\W\d]\w*")
_SEPARATORS = (",", ";", "\n", "->")
_INTERPOLATIONS = ("interpolation", "template_substitution")
_OPENING_OR_CLOSING_QUOTES = re.compile(r"""^\w*["'`]+|["'`]+$""")
_BOOLEANS = ("true", "false")
OPERATORS = frozenset("< <= > >= == != === !== + - * / // % += -= && || and or".split())  # noqa: SIM905
_CHECKING_WORDS = ("raise", "throw", "panic", "Err")
_DECLARING_WORDS = ("def", "function", "func", "fn", "class", "self", "this")
_NUMBERS_OF_ANY_LOOP = {"0", "1"}
_MOST_COMPARED = 2000  # tokens; the time to align two lists grows with the square of their length

# What a line may gain without doing anything more. The tokens are joined by spaces, and each is followed by one.
_ONLY_SPELLING = re.compile(
    r"""(?: [(){};:]\            # brackets, which a call or a tuple would fill
          | (?:const|let|var|export|default|pub|mut|static|else|pass|self|cls|this|object)\ (?:,\ )?
          | \{\ return\          # an arrow function gets a body
          | (?:return\ )?(?:None|undefined)\      # what is returned anyway
          | \w+\ [.=]\           # a module before a name, or a name for an argument or a result
        )+""",
    re.VERBOSE,
)


class Token(NamedTuple):
    """One token of a syntax tree, spelt so that quotes and the notation of a number make no difference."""

    spelling: str
    node: Node


class Difference(NamedTuple):
    """A stretch in which two lists of tokens differ, by its positions in each."""

    old: slice
    new: slice


def tokens_in(root: Node, syntax: Syntax, omit: Callable[[Node], bool] = lambda _: False) -> list[Token]:
    """List a node's tokens, without comments, docstrings, types, separators and the nodes that `omit` picks."""
    grammar = syntax.grammar

    def is_omitted(node: Node) -> bool:
        return is_docstring(node) or node.type in syntax.operators.not_code or omit(node)

    def is_a_string(node: Node) -> bool:
        return node.is_named and node.type in grammar.strings and not any(map(is_a_string, node.named_children))

    tokens = []
    for node in walk(root, lambda node: not (is_omitted(node) or is_a_string(node))):
        if is_omitted(node):
            continue
        if is_a_string(node):
            fields = [parts(part)[0] for part in parts(node) if part.type in _INTERPOLATIONS and parts(part)]
            tokens.append(Token(_wording_of(node, fields), node))
            for field in fields:
                tokens += tokens_in(field, syntax, omit)
        elif node.type in syntax.operators.regex_literals:
            tokens.append(Token(f'"{text(node)}"', node))
        elif node.is_named and node.type in grammar.numbers:
            tokens.append(Token(_in_plain_digits(text(node)), node))
        elif not node.child_count and node.type not in _SEPARATORS:
            tokens.append(Token(text(node), node))
    return tokens


def spellings(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Keep only how the tokens are spelt."""
    return tuple(token.spelling for token in tokens)


def tokens_of_text(source: str) -> list[str]:
    """Split text that has no syntax tree into strings, numbers, words and single signs."""
    found = _IN_PLAIN_TEXT.findall(source.replace("'", '"'))
    return [_in_plain_digits(token) if is_number(token) else token for token in found]


def differences(old: Tokens, new: Tokens) -> list[Difference]:
    """Find the stretches in which two lists of tokens differ."""
    # Most edits are small, and what lies before and after them need not be aligned.
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    old_middle = old[head : len(old) - tail]
    new_middle = new[head : len(new) - tail]
    matcher = SequenceMatcher(None, old_middle, new_middle, autojunk=len(new_middle) > _MOST_COMPARED)
    return [
        Difference(slice(head + old_start, head + old_end), slice(head + new_start, head + new_end))
        for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if operation != "equal"
    ]


def is_name(token: str) -> bool:
    """Tell whether a token is a name or a keyword."""
    return _NAME.fullmatch(token) is not None


def is_number(token: str) -> bool:
    """Tell whether a token is a number."""
    return token[:1].isdigit()


def renamings(old: Tokens, new: Tokens) -> dict[str, str]:
    """Find the names that the old code declares and uses, and in whose place the new code always has one other."""
    candidates: dict[str, set[str]] = {}
    for difference in differences(old, new):
        if len(old[difference.old]) == len(new[difference.new]):
            for old_name, new_name in zip(old[difference.old], new[difference.new], strict=True):
                candidates.setdefault(old_name, set()).add(new_name)

    vanished = {name for name, count in Counter(old).items() if count > 1} - set(new)
    arrived = set(filter(is_name, new)) - set(old)
    renamed = {}
    for name in vanished & set(_own_names(old)) & candidates.keys():
        new_name, *others = candidates[name]
        if new_name in arrived and not others:
            renamed[name] = new_name
    return renamed


def with_names(tokens: Tokens, renamed: dict[str, str]) -> tuple[str, ...]:
    """Give the tokens their new names."""
    return tuple(renamed.get(token, token) for token in tokens)


def gains_code(old: Tokens, new: Tokens) -> bool:
    """Tell whether the code only grew, and by more than brackets, declaring words and the like."""
    found = differences(old, new)
    if any(old[difference.old] for difference in found):
        return False
    return not all(_is_only_spelling(new, difference.new) for difference in found)


def loses_a_check(old: Tokens, new: Tokens) -> bool:
    """Tell whether the code only shrank, and lost a way to refuse its input."""
    found = differences(old, new)
    lost = [token for difference in found for token in old[difference.old]]
    return not any(new[difference.new] for difference in found) and any(word in lost for word in _CHECKING_WORDS)


def stops_asking(old: Tokens, new: Tokens) -> bool:
    """Tell whether the only edit puts a boolean in the place of a comparison or a call."""
    found = differences(old, new)
    if len(found) != 1:
        return False
    asked = old[found[0].old]
    is_a_boolean = " ".join(new[found[0].new]).lower() in _BOOLEANS
    return is_a_boolean and any(token in OPERATORS or token == "(" for token in asked)


def swaps_values(old: Tokens, new: Tokens) -> bool:
    """Tell whether the code has other strings, numbers or booleans, and is otherwise the same."""
    return _differs_only_in(is_a_value, old, new) and sorted(old) != sorted(new)


def swaps_operators(old: Tokens, new: Tokens) -> bool:
    """Tell whether the code has other operators, and is otherwise the same. `===` for `==` does not count."""
    loosened = {"===": "==", "!==": "!="}
    return _differs_only_in(OPERATORS.__contains__, with_names(old, loosened), with_names(new, loosened))


def replaces_numbers(old: Tokens, new: Tokens) -> bool:
    """Tell whether some numbers gave way to as many others, however the code around them was rewritten.

    `60 * 60` may become `3600`, and `> 99` may become `>= 100`.
    """
    unremarkable = (set(old) & set(new)) | _NUMBERS_OF_ANY_LOOP
    gone = [token for token in old if is_number(token) and token not in unremarkable]
    arrived = [token for token in new if is_number(token) and token not in unremarkable]
    if len(gone) != len(arrived):
        return False
    return any(not _may_be_a_respelling(*pair) for pair in zip(gone, arrived, strict=True))


def _common_length(old: Tokens, new: Tokens) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))


def _is_only_spelling(tokens: Tokens, gained: slice) -> bool:
    readings = [tokens[gained]]
    if gained.start and tokens[gained.start - 1] == tokens[gained.stop - 1]:
        readings.append(tokens[gained.start - 1 : gained.stop - 1])  # `a=a` may have gained `=a` or `a=`
    return any(_ONLY_SPELLING.fullmatch(" ".join(reading) + " ") for reading in readings)


def _may_be_a_respelling(old: str, new: str) -> bool:
    """Tell whether a number may go with a changed operator, as in `>= 100` for `> 99` or `* 0.5` for `/ 2`."""
    try:
        return abs(float(old) - float(new)) == 1 or float(old) * float(new) == 1
    except (ValueError, OverflowError):
        return False


def _differs_only_in(is_of_the_kind: Callable[[str], bool], old: Tokens, new: Tokens) -> bool:
    if len(old) != len(new):
        return False
    swapped = [token for pair in zip(old, new, strict=True) if pair[0] != pair[1] for token in pair]
    return bool(swapped) and all(map(is_of_the_kind, swapped))


def is_a_value(token: str) -> bool:
    """Tell whether a token is a string, a number or a boolean."""
    return token.startswith('"') or is_number(token) or token.lower() in _BOOLEANS


def _own_names(tokens: Tokens) -> Iterator[str]:
    """List the names that are declared, or used otherwise than `len(a)` and `a.strip` use those of a library."""
    padded = ["", "", *tokens, ""]
    for position, (token, following) in enumerate(pairwise(padded[2:]), 2):
        is_a_member = padded[position - 1] == "."
        word_before = padded[position - 2] if is_a_member else padded[position - 1]
        if is_name(token) and (word_before in _DECLARING_WORDS or not (is_a_member or following == "(")):
            yield token


def _wording_of(string: Node, fields: list[Node]) -> str:
    """Spell a string in double quotes, without the expressions that are filled into it."""
    if isinstance(value := value_of(string), str):
        return f'"{value}"'
    source = string.text or b""
    for field in reversed(fields):
        source = source[: field.start_byte - string.start_byte] + source[field.end_byte - string.start_byte :]
    return '"' + _OPENING_OR_CLOSING_QUOTES.sub("", source.decode(errors="replace")) + '"'


def _in_plain_digits(number: str) -> str:
    """Spell `1_000` and `0x3e8` as `1000`."""
    try:
        return str(int(number, 0))
    except ValueError:
        return number.replace("_", "")
