"""Reading Python, JavaScript, TypeScript, Go and Rust with tree-sitter."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

_LARGEST_SOURCE = 1024 * 1024
FUNCTIONS = (
    *("function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "function_item", "method_declaration", "func_literal"),
)
_PUNCTUATION = (";", ",")


@lru_cache(maxsize=64)
def parse(path: str, content: bytes | None) -> Node | None:
    if content is None or len(content) > _LARGEST_SOURCE:
        return None
    return Parser(_grammar(path.rpartition(".")[2])).parse(content).root_node


def walk(root: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """In source order, without comments."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if node is root or enter(node):
            waiting += (child for child in reversed(node.children) if "comment" not in child.type)


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if "comment" not in child.type] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    """Nearest first."""
    while node.parent:
        yield (node := node.parent)


def names_in(node: Node) -> list[str]:
    return [text(leaf) for leaf in walk(node) if "identifier" in leaf.type and not leaf.child_count]


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def code(node: Node | None) -> str:
    """Its tokens, with nothing left that a formatter changes."""
    leaves = (leaf for leaf in walk(node) if not leaf.child_count and leaf.type not in _PUNCTUATION) if node else ()
    return "".join('"' if leaf.type in ("'", "`") else text(leaf) for leaf in leaves if leaf.type != "\n")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


@cache
def _grammar(suffix: str) -> Language:
    if suffix == "py":
        import tree_sitter_python

        return Language(tree_sitter_python.language())
    if suffix == "go":
        import tree_sitter_go

        return Language(tree_sitter_go.language())
    if suffix == "rs":
        import tree_sitter_rust

        return Language(tree_sitter_rust.language())
    if suffix in ("ts", "mts", "cts", "tsx"):
        import tree_sitter_typescript as typescript

        return Language(typescript.language_tsx() if suffix == "tsx" else typescript.language_typescript())
    import tree_sitter_javascript

    return Language(tree_sitter_javascript.language())
