"""Finding every place that could give a variable to other code, whatever the language's rules of scope."""

import re

from tree_sitter import Node

from spike.languages.syntax.trees import is_docstring, text, walk


def mentions_of(name: str, scope: Node) -> list[Node]:
    """List the tokens that hold this word. Those of texts count, since some code reads a variable by its name."""
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    nodes = walk(scope, lambda node: not is_docstring(node) and node.type != "string_content")
    tokens = [node for node in nodes if not node.child_count or node.type == "string_content"]
    return [token for token in tokens if word.search(text(token))]
