"""A JavaScript or TypeScript file's imports, and the names that it uses."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.javascript.visibility.erasing import is_erased, types_at_run_time, with_casts_blanked
from spike.languages.syntax.trees import field_text, has_parent, names_in, parse_at_any_size, parts, text, walk

_REQUIRE = re.compile(r"""require\(\s*["']([^"']+)["'],?\s*\)""")


class Import(NamedTuple):
    """One name that a file imports, or passes on from another."""

    name: str  # empty if it only loads the module
    source: str
    imported: str  # `default`, `*` or a name
    is_type: bool
    is_passed_on: bool  # as by `export { a } from "./a"`
    statement: Node


class Module:
    """One version of a file, without its casts."""

    def __init__(self, path: str, root: Node) -> None:
        self.path = path
        self.root = root

    @cached_property
    def imports(self) -> list[Import]:
        """What the statements at the top level import, in order."""
        return [entry for statement in parts(self.root) for entry in imports_of(statement)]

    @cached_property
    def values(self) -> set[str]:
        """The names that the code uses at run time."""

        def is_code(node: Node) -> bool:
            return not (is_erased(node) or imports_of(node))

        nodes = list(walk(self.root, is_code))
        names = {text(node) for node in nodes if node.type in ("identifier", "shorthand_property_identifier")}
        names.update(name for _, annotation in types_at_run_time(self.root) for name in names_in(annotation)[:1])
        if any(node.type.startswith("jsx_") for node in nodes):
            names.update(re.findall(r"@jsx(?:Frag)? +(\w+)", text(self.root)))
        return names

    @property
    def has_jsx(self) -> bool:
        """Whether it has any element such as `<b/>`."""
        return any(node.type.startswith("jsx_") for node in walk(self.root))

    @property
    def is_an_es_module(self) -> bool:
        """Whether it is strict without saying so."""
        has_module_syntax = any(node.type in ("import_statement", "export_statement") for node in parts(self.root))
        return has_module_syntax or self.path.endswith((".mjs", ".mts"))


@lru_cache(maxsize=64)
def read_module(path: str, source: bytes) -> Module | None:
    """Read one version of a file."""
    root = parse_at_any_size(path, source)
    blanked = with_casts_blanked(source, root) if root else source
    if blanked != source:
        root = parse_at_any_size(path, blanked)
    return Module(path, root) if root else None


def imports_of(statement: Node) -> list[Import]:
    """List what a statement at the top level imports: an `import`, an `export ... from` or a plain `require`."""
    if statement.type in ("import_statement", "export_statement"):
        source = statement.child_by_field_name("source")
        has_attributes = any(part.type == "import_attribute" for part in parts(statement))
        if source is None or has_attributes or statement.has_error:
            return []
        is_type = bool(re.match(r"\w+ type\b(?! from)", text(statement)))
        is_passed_on = statement.type == "export_statement"
        names = list(_names_of_a_clause(statement))
        if not names:
            name = "*" if is_passed_on and "*" in text(statement) else ""
            names = [(name, name, False)]
        return [
            Import(name, text(source)[1:-1], imported, is_type or is_marked, is_passed_on, statement)
            for name, imported, is_marked in names
        ]
    if statement.type in ("lexical_declaration", "variable_declaration", "expression_statement"):
        return _required_by(statement) if has_parent(statement, "program") else []
    return []


def _names_of_a_clause(statement: Node) -> Iterator[tuple[str, str, bool]]:
    for node in walk(statement):
        if node.type in ("import_specifier", "export_specifier"):
            imported = field_text(node, "name")
            yield field_text(node, "alias") or imported, imported, node.children[0].type == "type"
        elif node.type in ("namespace_import", "namespace_export"):
            yield text(parts(node)[-1]), "*", False
        elif node.type == "identifier" and has_parent(node, "import_clause"):
            yield text(node), "default", False


def _required_by(statement: Node) -> list[Import]:
    if len(parts(statement)) != 1:
        return []
    [inner] = parts(statement)
    call = inner if statement.type == "expression_statement" else inner.child_by_field_name("value")
    match = _REQUIRE.fullmatch(text(call)) if call and call.type == "call_expression" else None
    if match is None:
        return []
    target = inner.child_by_field_name("name")
    if target is None or target.type == "identifier":
        return [Import(text(target), match[1], "*", False, False, statement)]
    pairs = [re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", text(part)) for part in parts(target)]
    if target.type != "object_pattern" or not all(pairs):
        return []
    return [Import(pair[2] or pair[1], match[1], pair[1], False, False, statement) for pair in pairs if pair]
