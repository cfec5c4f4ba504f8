"""Whether a change could alter a case that no run has met, where the tests' own inputs are all that was tried.

A mutant shows that the tests depend on what the new code has. None shows that they met what the old code had besides,
or the values between an old bound and a new one. So code that has more than one case must keep its *ingredients*: its
values, operators and choices, and what it asks of other code. It may only arrange them in another way.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from tree_sitter import Node

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.replaced_code import CHOOSING_WORDS, replaced_lines
from spike.languages.syntax.tokens import OPERATORS, is_a_value, spellings, tokens_in
from spike.languages.syntax.trees import ancestors, field_text, line_of, lines_of, names_in, parse, walk
from spike.model.changes import Change

_CHOOSES = {*CHOOSING_WORDS, "<", "<=", ">", ">=", "min", "max", "except", "catch"}
# The names by which a function takes an input that is no parameter.
_READS_AN_INPUT = re.compile(r"this|arguments|request|environ|(?:get)?env|argv|stdin|input|open|read\w*")
_SAME_INGREDIENT = {"?": "if", "elif": "if", "===": "==", "!==": "!=", "+=": "+", "-=": "-"}


def altered_ingredient(changes: list[Change]) -> str | None:
    """Name something that code with several cases has lost or gained. Returns None if there is no such thing."""
    if not any(map(_has_several_cases, changes)):
        return None
    old = Counter[str]()
    new = Counter[str]()
    for change in changes:
        old.update(_ingredients(change.path, change.old_source, replaced_lines(change)))
        new.update(_ingredients(change.path, change.new or b"", {line for hunk in change.hunks for line in hunk.new}))
    return next(iter((old - new) + (new - old)), None)


def _has_several_cases(change: Change) -> bool:
    """Tell whether the old code took an input or made a choice, or is a value that such code may read."""
    syntax = syntax_or_default(change.path)
    root = parse(change.path, change.old_source)
    if root is None:
        return bool(change.old_source)
    replaced = replaced_lines(change)

    def is_in_a_function(node: Node) -> bool:
        return any(owner.type in syntax.grammar.functions for owner in ancestors(node))

    values = [token.node for token in tokens_in(root, syntax) if is_a_value(token.spelling)]
    if any(line_of(value) in replaced and not is_in_a_function(value) for value in values):
        return True

    touched = replaced | {hunk.old.start - 1 for hunk in change.hunks if not hunk.old}
    for function in walk(root, lambda node: node.type not in syntax.grammar.functions):
        body = function.child_by_field_name("body")
        if body and function.type in syntax.grammar.functions and not touched.isdisjoint(lines_of(function)):
            words = set(spellings(tokens_in(body, syntax)))
            if words & (_CHOOSES | _parameters_of(function)) or any(map(_READS_AN_INPUT.fullmatch, words)):
                return True
    return False


def _parameters_of(function: Node) -> set[str]:
    declared = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    return set(names_in(declared)) if declared else set()


def _ingredients(path: str, source: bytes, lines: Collection[int]) -> Iterator[str]:
    syntax = syntax_or_default(path)
    root = parse(path, source)
    if root is None:
        return
    own_functions = {field_text(node, "name") for node in walk(root) if node.type in syntax.grammar.named_functions}
    tokens = tokens_in(root, syntax)
    padded = ["", *spellings(tokens), ""]
    for before, (spelling, node), after in zip(padded, tokens, padded[2:], strict=False):
        is_asked_for = "identifier" in node.type and (before == "." or after == "(") and spelling not in own_functions
        is_a_sign = spelling in OPERATORS or spelling in CHOOSING_WORDS
        if line_of(node) in lines and (is_asked_for or is_a_sign or is_a_value(spelling)):
            yield _SAME_INGREDIENT.get(spelling, spelling)
