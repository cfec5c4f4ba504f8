"""What a language says about its mutants: which nodes may be changed, into what, and which are not worth it.

A *mutant* is the change with one small mistake put in, to see whether a test notices. A *mutation operator* is one
kind of such mistake. Code is *spared*, and gets no mutant, if no test should be expected to notice.
"""

from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.declared_tests import NOTHING
from spike.languages.syntax.grammar import NodeTypes
from spike.model.frozen import frozen

# Each operator, with the one that a mutant has in its place.
COMPARISON_SWAPS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
ARITHMETIC_SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "+=": "-=", "-=": "+=", "|": "&", "&": "|"}
C_LIKE_SWAPS = COMPARISON_SWAPS | ARITHMETIC_SWAPS | {"&&": "||", "||": "&&"}

# A callee such as `ValueError`, `Error` or `errors.ParseException`.
ERROR_CLASS = r"(?:.*\.)?_*(?:[A-Z]\w*)?(?:Error|Exception|Warning)"
# A callee such as `log`, `console.error` or `self._logger.getChild("a").debug`.
LOGGER = r"""(?isx:
    (?:.*\.)? _* (?:\w+_)? (?:s?log|logger|logging|console|warnings)
    (?:\b.*\. (?:debug|info|warn|error|exception|critical|log|trace|print|fatal)\w* )?
)"""
# A callee such as `re.compile` or `regex.split`, whose first argument is a regular expression.
REGEX_FUNCTION = r"(?:re|regex)\.(?:compile|(?:full)?match|search|subn?|split|find(?:all|iter))|\w*re_compile"


class Edit(NamedTuple):
    """The bytes of a file from `start` to `end`, and what to put in their place."""

    start: int
    end: int
    replacement: bytes

    @classmethod
    def replacing(cls, node: Node, replacement: str | bytes) -> "Edit":
        """Make the edit that puts this text in the place of a node."""
        if isinstance(replacement, str):
            replacement = replacement.encode()
        return cls(node.start_byte, node.end_byte, replacement)

    def applied(self, source: bytes) -> bytes:
        """Make the edited file."""
        return source[: self.start] + self.replacement + source[self.end :]


@frozen
class OperatorTable:
    """One language's table of the nodes that each mutation operator applies to, and of the text that it puts in.

    A `NodeTypes` lists tree-sitter's names for kinds of node, such as "if_statement". The defaults suit a language
    that looks like C, but name no node to mutate. The examples here are in Python.
    """

    # Small mistakes.
    operations: NodeTypes = ()  # expressions whose operator is replaced as `swaps` says: `a < b` becomes `a <= b`
    swaps: Mapping[str, str] = field(default_factory=lambda: C_LIKE_SWAPS)
    booleans: Mapping[str, str] = field(default_factory=lambda: {"true": "false", "false": "true"})
    numbers: NodeTypes = ()  # literals to which one is added: `7` becomes `8`
    negatable_branches: NodeTypes = ()  # statements whose condition is negated: `if a` becomes `if not (a)`
    negation: str = "!({})"  # how to negate a condition, which goes in place of the braces
    binding_conditions: NodeTypes = ()  # conditions that bind a name, like Rust's `if let`, and cannot be negated
    null_value: str | None = None  # what to return instead of a value: `return f(a)` becomes `return None`
    # The types of the statements that are taken out, each with the text that stands in its place, such as `pass`.
    removable_statements: Mapping[str, str] = field(default_factory=dict)
    # Assignments that may create a variable, as `total = 0` does. Without one of those any test would fail, so it is
    # taken out only if it assigns to one of the `member_targets`, as `self.total = 0` and `totals[key] = 0` do.
    defining_assignments: NodeTypes = ()
    member_targets: NodeTypes = ()

    # What is spared.
    spared_nodes: NodeTypes = ()  # nothing within these is mutated: types, messages, imports
    spared_functions: tuple[str, ...] = ()  # the names of functions that only describe a value, such as `__repr__`
    spared_code: str = NOTHING  # a pattern for the whole of a node that only holds metadata or asks for a version
    never_true_in_tests: str = NOTHING  # a pattern for a whole condition; its own branch is spared, but no `else`
    error_calls: str = NOTHING  # a pattern for the callees that only word an error; `NOTHING` never matches
    logging_calls: str = NOTHING  # a pattern for the callees that only log, if the call is a whole statement
    not_code: NodeTypes = ()  # types and imports; no mutant is made by undoing a diff hunk that changes only these

    # Where regular expressions are found. They have mistakes of their own, such as `*` for `+`.
    regex_literals: NodeTypes = ()  # nodes that always are one, such as the inside of JavaScript's `/a+/`
    regex_strings: NodeTypes = ()  # strings that may hold one
    regex_functions: str = REGEX_FUNCTION  # a pattern for the callees whose first argument is one
    # Expressions that may build one from several strings, as `"^a" + "b$"` does.
    concatenations: NodeTypes = ("parenthesized_expression", "binary_expression")
    argument_lists: NodeTypes = ()  # the node that holds a call's arguments

    # Mutants that each take back one thing which a change added. They check a change that claims to be a refactoring.
    collections: NodeTypes = ()  # literals from which a new member is dropped: `[a, new]` becomes `[a, ]`
    keyword_arguments: NodeTypes = ()  # a new one is dropped from its call: `f(a, new=1)` becomes `f(a, )`
    # Patterns for the whole of a built-in call or slice. The group is an argument that has its documented default,
    # as in `range(0, n)`. To add that is nothing new.
    spelt_defaults: tuple[str, ...] = ()
    undoable_branches: NodeTypes = ()  # statements whose new condition is replaced by `false_condition`
    false_condition: str = "(false)"
    logical_operators: tuple[str, ...] = ("&&", "||")  # a new operand of one is dropped: `a and new` becomes `a`
    # A new method call is dropped, so that `text.strip()` becomes `text`, unless it is called on one of these.
    self_names: tuple[str, ...] = ("self", "this")
    # A line that only gained tokens is put back as it was, unless it gained one of these, which suggest a type or a
    # comment and so no new behaviour.
    type_or_comment_tokens: tuple[str, ...] = (":", ">", "as", "#")
    simple_statements: NodeTypes = ()  # statements that are replaced by `empty_statement` if they have no other mutant
    empty_statement: str = ""
    # Put before some code to see whether a test runs it, in a language whose lines spike cannot trace.
    failing_statement: str = ""
