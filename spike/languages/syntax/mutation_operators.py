"""What a language says about its mutants: which nodes may be changed, into what, and which are not worth it."""

from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.declared_tests import NOTHING
from spike.languages.syntax.grammar import NodeTypes
from spike.model.frozen import frozen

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
# A line that only serves a type checker, another version of the language, a script or a module's metadata.
_SPARED_LINE = rb"^[^#]*\b(?:TYPE_CHECKING|version_info)\b|^\s*(?:if __name__|__\w+__ *[:=])"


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


@frozen
class Operators:
    """The mutation operators of one language. The defaults suit a language that looks like C, and name no nodes."""

    # Small wrong versions of the code.
    operations: NodeTypes = ()  # whose operator is swapped
    swaps: Mapping[str, str] = field(default_factory=lambda: C_LIKE_SWAPS)
    booleans: Mapping[str, str] = field(default_factory=lambda: {"true": "false", "false": "true"})
    numbers: NodeTypes = ()  # which grow by one
    branches: NodeTypes = ()  # whose condition is negated
    negation: str = "!({})"
    binding_conditions: NodeTypes = ()  # cannot be negated, since they bind a name
    null: str | None = None  # to return in place of a value
    removable: Mapping[str, str] = field(default_factory=dict)  # by a statement's type, what stands in its place
    defining_assignments: NodeTypes = ()  # may give a name its first value, without which any test would fail
    members: NodeTypes = ()  # the targets of such an assignment that are no new names

    # What is not worth a test.
    spared: NodeTypes = ()  # types, messages, imports
    spared_functions: tuple[str, ...] = ()  # by name: those that only describe a value
    spared_line: bytes = _SPARED_LINE
    error_calls: str = NOTHING  # a pattern for the callees that only word an error
    logging_calls: str = NOTHING  # and for those that only log, if the call stands alone
    not_code: NodeTypes = ()  # types and imports; a hunk that changes only these is not undone

    # Regular expressions.
    regex_literals: NodeTypes = ()
    regex_strings: NodeTypes = ()  # strings that may hold one
    regex_functions: str = REGEX_FUNCTION
    concatenations: NodeTypes = ("parenthesized_expression", "binary_expression")  # may hold a piece of one
    arguments: NodeTypes = ()  # the list of a call's arguments

    # Taking back what a refactoring added.
    collections: NodeTypes = ()
    keyword_arguments: NodeTypes = ()
    ifs: NodeTypes = ()
    false_condition: str = "(false)"
    logic: tuple[str, ...] = ("&&", "||")
    receivers: tuple[str, ...] = ("self", "this")
    type_or_comment_tokens: tuple[str, ...] = (":", ">", "as", "#")  # a line that gains one may do nothing new
    simple_statements: NodeTypes = ()  # can be left out, if there is no other way to mutate them
    empty_statement: str = ""
