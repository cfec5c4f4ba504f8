"""What a piece of Python means, written so that two pieces are equal if Python compiles them alike.

Quotes, parentheses, commas, comments and line breaks make no difference. In doubt, two pieces differ.
"""

from collections import deque

from tree_sitter import Node

from spike.languages.python.constants import evaluated, is_formatted, literals_of, pieces_of, prefix_of
from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.parsing import (
    code_parts,
    has_comma,
    is_keyword_argument,
    next_branch,
    without_parentheses,
)
from spike.languages.syntax.trees import field_text, has_parent, is_comment, text

# The type of the node that holds them says all that these would.
_PUNCTUATION = frozenset((",", ";", "(", ")", "[", "]", "{", "}", "line_continuation"))
# The grammar names the same thing differently by where it stands.
_SAME_AS = {
    "expression_list": "tuple",
    "pattern_list": "tuple",
    "tuple_pattern": "tuple",
    "list_pattern": "list",
    "list_splat_pattern": "list_splat",
    "typed_default_parameter": "default_parameter",
}
_WITH_BARE_TUPLES = ("expression_statement", "subscript", "match_statement", "case_clause")
_DEEPEST = 30  # levels that are written in one go
_PUT_OFF = "<below>"


class Meaning:
    """Writes out what nodes mean. A subclass may leave more out, by overriding `of` or `children`.

    A tree may be deeper than Python recurses. So a deep node is put off: a mark takes its place, and it is written on a
    line of its own afterwards.
    """

    def __init__(self) -> None:
        self._depth = 0
        self._put_off: deque[Node] = deque()

    def written(self, node: Node) -> str:
        """Write a node's whole meaning: `f((1), "a")` gives `call(f arguments(1 'a'))`."""
        lines = [self.of(node)]
        while self._put_off:
            lines.append(self._of_a_branch(self._put_off.popleft()))
        return "\n".join(lines)

    def of(self, node: Node) -> str:
        """Write a node's meaning, but for the parts that are put off."""
        kind = node.type
        if kind in GRAMMAR.numbers:
            return _value_or_text(node)
        if not node.child_count and kind not in GRAMMAR.bodies:
            return text(node) if node.is_named else kind
        inner = without_parentheses(node)
        if inner != node:
            return f"({self.of(inner)})" if _would_be_misread_without_parentheses(inner, node) else self.of(inner)
        if self._depth == _DEEPEST:
            self._put_off.append(node)
            return _PUT_OFF
        self._depth += 1
        meaning = self._of_a_branch(node)
        self._depth -= 1
        return meaning

    def _of_a_branch(self, node: Node) -> str:
        kind = node.type
        if kind in GRAMMAR.strings:
            return self._string(node)
        if kind == "except_clause" and has_comma(node):
            return self._handler_of_several(node)
        if kind in ("if_statement", "elif_clause"):
            return self._if(node)
        if kind == "argument_list" or _is_the_only_argument(node):
            return self._arguments(node)
        if kind in _WITH_BARE_TUPLES and has_comma(node):
            return self._with_bare_tuple(node)
        return joined(_SAME_AS.get(kind, kind), self.of_all(self.children(node)))

    def of_all(self, nodes: list[Node]) -> list[str]:
        """Write the meaning of each of these nodes."""
        return [self.of(node) for node in nodes]

    def children(self, node: Node) -> list[Node]:
        """List the children that add to a node's meaning, keywords and operators among them."""
        children = [child for child in node.children if child.type not in _PUNCTUATION and not is_comment(child)]
        if node.type == "class_definition":  # `class A():` is `class A:`
            return [child for child in children if child.type != "argument_list" or code_parts(child)]
        if node.type == "slice" and children[-1].type == ":" and [child.type for child in children].count(":") == 2:
            return children[:-1]  # `a[1::]` is `a[1:]`
        return children

    def otherwise(self, branch: Node) -> str:
        """Write what happens if the condition of an `if` or `elif` is false. An `elif` is an `if` in an `else`."""
        following = next_branch(branch)
        if following is None:
            return ""
        if following.type == "elif_clause":
            return self.of(following)
        return self.statements(following.child_by_field_name("body"))

    def statements(self, block: Node | None) -> str:
        """Write the meaning of a block, without the statements that mean nothing."""
        return " ".join(meaning for meaning in self.of_all(code_parts(block)) if meaning)

    def _if(self, branch: Node) -> str:
        condition = self.of(code_parts(branch)[0])
        consequence = self.statements(branch.child_by_field_name("consequence"))
        return f"if({condition} ({consequence}) ({self.otherwise(branch)}))"

    def _arguments(self, node: Node) -> str:
        if node.type == "generator_expression":  # `f(a for a in b)` is `f((a for a in b))`
            return joined("arguments", [joined(node.type, self.of_all(self.children(node)))])
        return joined("arguments", self.of_all(sorted(code_parts(node), key=is_keyword_argument)))

    def _with_bare_tuple(self, node: Node) -> str:
        """Write `a, b` and `c[a, b]` like `(a, b)` and `c[(a, b)]`, though the grammar gives their tuple no node."""
        meanings = self.of_all(self.children(node))
        if node.type == "subscript":
            return joined(node.type, [meanings[0], joined("tuple", meanings[1:])])
        return joined(node.type, [joined("tuple", meanings)])

    def _handler_of_several(self, clause: Node) -> str:
        """Write `except A, B:` like `except (A, B):`."""
        classes = clause.children_by_field_name("value")
        others = self.of_all([child for child in self.children(clause) if child not in classes])
        *keywords, colon, block = others
        return joined(clause.type, [*keywords, joined("tuple", self.of_all(classes)), colon, block])

    def _string(self, string: Node) -> str:
        if not is_formatted(string):
            return _value_or_text(string)
        pieces = [repr(piece) if isinstance(piece, str) else self._field(piece) for piece in pieces_of(string)]
        is_template = "t" in prefix_of(literals_of(string)[0])
        return joined("t" if is_template else "f", pieces)

    def _field(self, interpolation: Node) -> str:
        """Write a `{...}` of an f-string. The text of its format counts as it is, and so does all of `{a = }`."""
        meanings = self.of_all(self.children(interpolation))
        if "=" in meanings:
            meanings.append(text(interpolation))
        return joined("field", [*meanings, field_text(interpolation, "format_specifier")])


def meaning_of(node: Node) -> str:
    """Write what a node means."""
    return Meaning().written(node)


def joined(kind: str, meanings: list[str]) -> str:
    """Write the meaning of a node from those of its parts, as in `call(f 1)`."""
    return f"{kind}({' '.join(meaning for meaning in meanings if meaning)})"


def _value_or_text(literal: Node) -> str:
    value = evaluated(text(literal))
    try:
        return text(literal) if value is None else repr(value)
    except ValueError:  # a number of more digits than Python will print
        return text(literal)


def _is_the_only_argument(node: Node) -> bool:
    if node.type != "generator_expression" or not has_parent(node, "call"):
        return False
    return node.prev_sibling is not None  # or it would be the callee


def _would_be_misread_without_parentheses(inner: Node, parenthesized: Node) -> bool:
    """Tell whether these parentheses matter to Python, though tree-sitter gives the same tree without them.

    It has the wrong precedence for `(a ^ b) & c`, `await (a ** b)` and `(a := b) if c else d`.
    """
    owner = parenthesized.parent
    if owner is None:
        return False
    if inner.type == "named_expression":
        return owner.type == "conditional_expression"
    operator = field_text(inner, "operator")
    return (operator == "^" and field_text(owner, "operator") == "&") or (operator == "**" and owner.type == "await")
