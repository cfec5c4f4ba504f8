"""Whether the program can see an edit of a Rust file's `use` declarations, lints or doc comments."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, code, field_text, parse_at_any_size, parts, text, walk
from spike.languages.visibility.base import FileEdit, Visibility

_FOR_TOOLS = re.compile(r"#!?\[(?:allow|warn|expect|doc|must_use|rustfmt::skip|clippy::)")
_MAKES_CODE_OF_DOCS = re.compile(r"\bdisplaydoc\b|\bDocumented\b")

_Import = tuple[str, str, str]  # the function or module that has it, the name that it binds, and the whole path


class RustVisibility(Visibility):
    """How to tell Rust's harmless edits from the others. The order of its `use` and `mod` lines never matters."""

    def is_no_code(self, node: Node) -> bool:
        if node.type in ("attribute_item", "inner_attribute_item"):
            return _FOR_TOOLS.match(code(node)) is not None
        return _is_plain_use(node) or _is_plain_mod(node)

    def has_the_same_code(self, edit: FileEdit) -> bool:
        old, new = (parse_at_any_size(edit.path, source) for source in (edit.old, edit.new))
        if old is None or new is None or not super().has_the_same_code(edit) or _modules(old) != _modules(new):
            return False
        nodes = walk(new, lambda node: not _is_plain_use(node))
        used = {text(node) for node in nodes if "identifier" in node.type} | set(re.findall(r"\{(\w+)", text(new)))
        # An unused name may be a trait's. Then the compiler, which runs for the tests, misses it.
        differing = _imports(old, is_public=False) ^ _imports(new, is_public=False)
        if any(name in used or name == "*" for _, name, _ in differing):
            return False
        before = _imports(old, is_public=True)
        return _imports(new, is_public=True) <= before

    def reasons_in_the_file(self, edit: FileEdit) -> Iterator[str]:
        old, new = (parse_at_any_size(edit.path, source) for source in (edit.old, edit.new))
        if old is None or new is None:
            return
        for _, name, _ in sorted(_imports(old, is_public=True) - _imports(new, is_public=True)):
            yield f"it no longer exports `{name}`, which others may use"
        for _, name, path in sorted(_imports(old, is_public=False) ^ _imports(new, is_public=False)):
            if name == "_" and "::" not in path:
                yield f"it changes whether the crate `{path}` is linked"
        if _MAKES_CODE_OF_DOCS.search(text(new)) and _doc_comments(old) != _doc_comments(new):
            yield "it changes a doc comment, of which a macro in this file makes code"


def _has_an_attribute(item: Node) -> bool:
    above = item.prev_named_sibling
    while above and ("comment" in above.type or _FOR_TOOLS.match(text(above))):
        above = above.prev_named_sibling
    return above is not None and above.type == "attribute_item"


def _is_plain_use(node: Node) -> bool:
    return node.type == "use_declaration" and not _has_an_attribute(node)


def _is_plain_mod(node: Node) -> bool:
    return node.type == "mod_item" and node.child_by_field_name("body") is None and not _has_an_attribute(node)


def _owner(node: Node) -> str:
    return "::".join(field_text(outer, "name") for outer in ancestors(node) if outer.type.endswith("_item"))


def _modules(root: Node) -> set[tuple[str, str]]:
    return {(_owner(node), code(node)) for node in walk(root) if _is_plain_mod(node)}


def _imports(root: Node, is_public: bool) -> set[_Import]:
    found = set()
    for node in filter(_is_plain_use, walk(root)):
        visibility = code(parts(node)[0]) if parts(node)[0].type == "visibility_modifier" else ""
        if bool(visibility) == is_public:
            found |= {(visibility + _owner(node), name, path) for name, path in _paths(parts(node)[-1], "")}
    return found


def _paths(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    """Spell out a tree such as `a::{self, b as c}`, as the names `a` and `c` with their paths."""
    if node.type == "use_list":
        for part in parts(node):
            yield from _paths(part, prefix)
    elif node.type == "scoped_use_list":
        yield from _paths(parts(node)[-1], f"{prefix}{field_text(node, 'path')}::")
    else:
        imported = node.child_by_field_name("path") if node.type == "use_as_clause" else node
        path = (prefix + code(imported)).removesuffix("::self")
        yield field_text(node, "alias") or path.rpartition("::")[2], path


def _doc_comments(root: Node) -> list[str]:
    """List the doc comments of structs, enums and their variants."""
    comments = [child for node in walk(root) for child in node.children if child.child_by_field_name("outer")]
    found = []
    for comment in comments:
        below = comment.next_named_sibling
        while below and ("comment" in below.type or below.type == "attribute_item"):
            below = below.next_named_sibling
        if below and below.type in ("struct_item", "enum_item", "enum_variant"):
            found.append(text(comment).strip())
    return found


VISIBILITY = RustVisibility()
