"""Parsing source with tree-sitter, and getting around in the syntax tree."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser, Point, Range

from spike.languages import LANGUAGES, language_of
from spike.languages.syntax.grammar import Grammar
from spike.model.limits import PARSED_SOURCE_BYTES

_SEPARATORS = (";", ",", "\n")
_OTHER_QUOTES = ("'", "`")

GRAMMARS: tuple[Grammar, ...] = tuple(language.grammar for language in LANGUAGES)
# The types of these nodes in any language, for readers that have a node and no path.
BODIES = frozenset[str]().union(*(grammar.bodies for grammar in GRAMMARS))
FUNCTIONS = frozenset[str]().union(*(grammar.functions for grammar in GRAMMARS))
CLASSES = frozenset[str]().union(*(grammar.classes for grammar in GRAMMARS))
# A file in an unknown language is parsed as if it had this suffix.
_GUESSED_SUFFIX = next(language.suffixes[0] for language in LANGUAGES if language.grammar.reads_unknown_languages)


@lru_cache(maxsize=64)
def parse(path: str, content: bytes | None) -> Node | None:
    """Parse a file and return its root, or None if it is absent or too large. Broken code has `root.has_error`."""
    if content is None or len(content) > PARSED_SOURCE_BYTES:
        return None
    return parse_at_any_size(path, content)


def parse_at_any_size(path: str, content: bytes) -> Node | None:
    """Parse a file without the limit on its size, and without the cache."""
    suffix = "." + path.rpartition(".")[2]
    grammar = _loaded_grammar(suffix if language_of(path) else _GUESSED_SUFFIX)
    if grammar is None:
        return None
    root = Parser(grammar).parse(content).root_node
    language = language_of(path)
    if not (root.has_error and language and language.grammar.unknown_spans):
        return root
    spans = [span for span in language.grammar.unknown_spans(content) if not _is_in_a_text(root, span[0])]
    if not spans:
        return root
    return Parser(grammar, included_ranges=_ranges_around(content, spans)).parse(content).root_node


def has_a_reader(path: str) -> bool:
    """Tell whether spike has a grammar for the language of this file."""
    language = language_of(path)
    return language is not None and language.grammar.load is not None


def walk(root: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Visit the root and all below it in source order, without comments.

    A node that `enter` refuses is still visited, but its children are not. The root is always entered.
    """
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node is root or enter(node):
            waiting += [child for child in reversed(node.children) if not is_comment(child)]


def parts(node: Node | None) -> list[Node]:
    """List a node's children, without punctuation, keywords and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not is_comment(child)]


def ancestors(node: Node) -> Iterator[Node]:
    """Visit the nodes that hold this one, the nearest first."""
    parent = _parent_of(node)
    while parent:
        yield parent
        parent = _parent_of(parent)


def names_in(node: Node) -> list[str]:
    """List every identifier within a node, in source order."""
    return [text(leaf) for leaf in walk(node) if "identifier" in leaf.type and not leaf.child_count]


def text(node: Node | None) -> str:
    """Return a node's source as it is written."""
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def field_text(node: Node, name: str) -> str:
    """Return the source of the child that the grammar calls `name`, or "" if there is none."""
    return text(node.child_by_field_name(name))


def code(node: Node | None) -> str:
    """Join a node's tokens without what a formatter changes: `f('a', b);` gives `f("a"b)`."""
    if node is None:
        return ""
    tokens = []
    for leaf in walk(node):
        if not leaf.child_count and leaf.type not in _SEPARATORS:
            tokens.append('"' if leaf.type in _OTHER_QUOTES else text(leaf))
    return "".join(tokens)


def operators_of(node: Node) -> list[str]:
    """List a node's own operators, keywords and brackets."""
    return [child.type for child in node.children if not child.is_named and child.type not in _SEPARATORS]


def line_of(node: Node) -> int:
    """Return the number of a node's first line, counted from 1."""
    return node.start_point[0] + 1


def lines_of(node: Node) -> range:
    """Return the numbers of all the lines that a node touches."""
    last_line = node.end_point[0] + 1
    return range(line_of(node), last_line + 1)


def has_parent(node: Node, *types: str) -> bool:
    """Tell whether the node directly above this one is of one of these types."""
    parent = node.parent
    return parent is not None and parent.type in types


def is_comment(node: Node) -> bool:
    """Tell whether this node is a comment of any kind."""
    return "comment" in node.type


def is_docstring(node: Node) -> bool:
    """Tell whether this is a statement that is nothing but a string."""
    return node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"]


@lru_cache(maxsize=20_000)  # tree-sitter searches down from the root each time, which is slow in a deep tree
def _parent_of(node: Node) -> Node | None:
    return node.parent


def _is_in_a_text(root: Node, offset: int) -> bool:
    """Tell whether this byte lies in a comment, or in the content of a string."""
    node = root.descendant_for_byte_range(offset, offset + 1)
    return node is not None and (is_comment(node) or node.type == "string_content")


def _ranges_around(content: bytes, spans: list[tuple[int, int]]) -> list[Range]:
    """List the stretches of a file that lie outside these spans of bytes."""

    def point_at(offset: int) -> Point:
        line_start = content.rfind(b"\n", 0, offset) + 1
        return Point(content.count(b"\n", 0, offset), offset - line_start)

    ranges = []
    position = 0
    for start, end in [*sorted(spans), (len(content), len(content))]:
        if position < start:
            ranges.append(Range(point_at(position), point_at(start), position, start))
        position = max(position, end)
    return ranges


@cache
def _loaded_grammar(suffix: str) -> Language | None:
    language = language_of(suffix)
    if language is None or language.grammar.load is None:
        return None
    return Language(language.grammar.load(suffix))
