"""A source file as a list of definitions: its functions, its methods, and the other statements that lie in neither.

Imports, lists of exports, types and inline tests are left out, since they do nothing by themselves.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tree_sitter import Node

from spike.languages.syntax import syntax_of
from spike.languages.syntax.base import Syntax
from spike.languages.syntax.mutable_code import only_logs_or_words_an_error
from spike.languages.syntax.tokens import Token, spellings, tokens_in
from spike.languages.syntax.trees import field_text, is_docstring, lines_of, names_in, parse, parts, text, walk

_NAMING_FIELDS = ("name", "left", "key")
# What stands before a string that is only for people, as in `msg = "..."` or `Err(format!("..."))`.
_BEFORE_A_MESSAGE = re.compile(
    rb"""\b(?: (?:msg|help)\ *= | raise\ | throw\ | Err\( | (?:panic|bail|error|warn|info|debug|eprintln)! )
    [\w\s.:!(]* \Z""",
    re.VERBOSE,
)
_LONGEST_LEAD = 80  # bytes
_LISTS_NAMES = re.compile(
    r"""(?:import|from|package|(?:pub(?:\(\w+\))?\ )?use)\ [^=]*
      | export\ (?:type\ )?[{*].*
      | __all__\b.*
      | (?:const|let|var)\ [^=]+=\s*require\([^()]*\)[\w.]*;?
      | (?:module\.)?exports(?:\.\w+)?\ *=(?:[\s{},:;]|\b(?!true\b|false\b)[A-Za-z_]\w*\b)+   # no value but names
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or another statement. Of a class, it is only the head, since each member is a definition too."""

    path: str
    syntax: Syntax
    node: Node
    owner: str  # the name of the class or object that it is a member of; empty if there is none
    end: int  # the byte at which it ends

    @cached_property
    def name(self) -> str:
        """What it defines, such as `fee` for `exports.fee = ...`. It is empty for a statement that defines nothing."""
        grammar = self.syntax.grammar
        stops = grammar.bodies + grammar.functions + self.syntax.operators.argument_lists
        for node in walk(self.node, lambda node: node.type not in stops):
            target = next(filter(None, map(node.child_by_field_name, _NAMING_FIELDS)), None)
            if target and (names := names_in(target)):
                return names[-1]
        return ""

    @cached_property
    def function(self) -> Node | None:
        """The function that it defines, or the first within it."""
        functions = self.syntax.grammar.functions
        inside = [node for node in walk(self.node, lambda node: node.type not in functions) if node.type in functions]
        return next((node for node in inside if node.is_named and node.end_byte <= self.end), None)

    @cached_property
    def tokens(self) -> list[Token]:
        """Its tokens, without those that only log, or word an error or a help text."""
        source = self.source

        def is_omitted(node: Node) -> bool:
            if node.type in self.syntax.grammar.strings:
                offset = node.start_byte - self.node.start_byte
                if _BEFORE_A_MESSAGE.search(source[max(offset - _LONGEST_LEAD, 0) : offset]):
                    return True
            return node.start_byte >= self.end or only_logs_or_words_an_error(node, self.syntax.operators)

        return tokens_in(self.node, self.syntax, is_omitted)

    @cached_property
    def spelling(self) -> tuple[str, ...]:
        """How those tokens are spelt."""
        return spellings(self.tokens)

    @cached_property
    def shape(self) -> str:
        """Its code, written out so that formatting makes no difference. Unlike its tokens, this shows nesting."""
        return self.syntax.normalizer.shape(self.node, omit=lambda node: node.start_byte >= self.end)

    @property
    def is_a_head(self) -> bool:
        """Whether it is what stands before the members of a class or an object."""
        return self.end < self.node.end_byte

    @property
    def source(self) -> bytes:
        """Its code as it is written."""
        return (self.node.text or b"")[: self.end - self.node.start_byte]

    @property
    def signature(self) -> list[str]:
        """The names in its list of parameters."""
        parameters = self.function.child_by_field_name("parameters") if self.function else None
        return names_in(parameters) if parameters else []

    @property
    def body_lines(self) -> list[int]:
        """The lines that run only when it is called, and not when its file is loaded."""
        body = self.function.child_by_field_name("body") if self.function else None
        if body is None or body.type not in self.syntax.grammar.bodies:
            return []
        head = lines_of(body.prev_sibling or body)
        return [line for line in lines_of(body) if line not in head]


@lru_cache(maxsize=256)
def definitions_in(path: str, source: bytes | None) -> list[Definition]:
    """List a file's definitions in source order. There are none if it cannot be read."""
    syntax = syntax_of(path)
    root = parse(path, source) if syntax else None
    return list(_members_of(root, path, syntax, owner="")) if syntax and root else []


def names_leading_to(path: str, source: bytes | None, lines: Collection[int]) -> set[str]:
    """Name the definitions that have one of these lines, those of the same file that use them, and so on."""
    definitions = [definition for definition in definitions_in(path, source) if definition.name]
    found = {each.name for each in definitions if any(line in lines_of(each.node) for line in lines)}
    latest = found
    while latest:
        latest = {each.name for each in definitions if not latest.isdisjoint(each.spelling)} - found
        found = found | latest
    return found


def only_lists_names(statement: Node) -> bool:
    """Tell whether a statement only imports or exports some names."""
    return _LISTS_NAMES.fullmatch(text(statement)) is not None


def _members_of(holder: Node, path: str, syntax: Syntax, owner: str) -> Iterator[Definition]:
    for member in parts(holder):
        if _does_nothing(member, syntax):
            continue
        holders = _holders_in(member, syntax)
        definition = Definition(path, syntax, member, owner, end=holders[0].start_byte if holders else member.end_byte)
        yield definition
        for inner in holders:
            yield from _members_of(inner, path, syntax, definition.name)


def _does_nothing(statement: Node, syntax: Syntax) -> bool:
    operators = syntax.operators
    declared = statement.child_by_field_name("declaration") or statement
    if (
        is_docstring(statement)
        or only_lists_names(statement)
        or declared.type in operators.spared_nodes
        or syntax.is_test_code(statement)
    ):
        return True
    is_metadata = re.fullmatch(operators.spared_code, text(statement), re.DOTALL)
    return bool(is_metadata or re.fullmatch(operators.never_true_in_tests, field_text(statement, "condition")))


def _holders_in(statement: Node, syntax: Syntax) -> list[Node]:
    """Find the bodies of a statement that hold definitions, such as that of a class, or an object of functions."""
    grammar = syntax.grammar

    def defines_a_function(member: Node) -> bool:
        return any(node.type in grammar.functions for node in (member, *parts(member)))

    def is_a_holder(node: Node) -> bool:
        if node.type in grammar.bodies and node.parent and node.parent.type in grammar.classes:
            return True
        return node.type in grammar.bodies + grammar.containers and any(map(defines_a_function, parts(node)))

    def may_enter(node: Node) -> bool:
        return node.type not in grammar.functions and not is_a_holder(node)

    if statement.type in grammar.functions:
        return []
    return [node for node in walk(statement, may_enter) if node is not statement and is_a_holder(node)]
