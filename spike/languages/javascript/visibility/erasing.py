"""The parts of TypeScript that its compiler erases, and those that look like types but leave something behind."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, code, field_text, has_parent, parts, text, walk

_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_TYPES = (
    "abstract_method_signature",
    "accessibility_modifier",
    "asserts_annotation",
    "function_signature",
    "implements_clause",
    "index_signature",
    "interface_declaration",
    "method_signature",
    "override_modifier",
    "type_alias_declaration",
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_predicate_annotation",
)
_PARAMETERS = ("required_parameter", "optional_parameter")
_MEMBERS = ("public_field_definition", "method_definition")
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_MODIFIERS = ("readonly", "abstract", "?", "!")
# Compiler plug-ins that turn the type arguments of these calls into code.
_COMPILED_FROM_TYPES = re.compile(r"typia\.|define(?:Props|Emits|Model)$")


def with_casts_blanked(source: bytes, root: Node) -> bytes:
    """Write spaces over each `as T`, `satisfies T`, `!` and `<T>`, and over a parameter `this: T`."""
    blanked = bytearray(source)
    for node in walk(root):
        if node.type in _CASTS:
            start, end = parts(node)[0].end_byte, node.end_byte
        elif node.type == "type_assertion":
            start, end = parts(node)[0].byte_range
        elif node.type == "required_parameter" and field_text(node, "pattern") == "this":
            following = node.next_sibling
            start, end = node.start_byte, (following if following and following.type == "," else node).end_byte
        else:
            continue
        blanked[start:end] = b" " * (end - start)
    return bytes(blanked)


def is_erased(node: Node) -> bool:
    """Tell whether this node only declares, states or exports a type."""
    kind = node.type
    if kind in _MODIFIERS:
        return has_parent(node, *_PARAMETERS, *_MEMBERS, *_CLASSES)
    if kind == "ambient_declaration":
        return "const enum" not in text(node)  # whose values are copied into the code
    if kind in ("export_statement", "class_heritage", "expression_statement") and parts(node):
        return bool(re.match(r"export type\b", text(node))) or all(map(is_erased, parts(node)))
    if kind == "internal_module":
        return all(map(is_erased, parts(node.child_by_field_name("body"))))
    if kind == "public_field_definition":
        marks = {child.type for child in node.children}
        return bool(marks & {"declare", "abstract"}) and "decorator" not in marks
    if kind == "export_specifier":
        return text(node).startswith("type ")
    return kind in _TYPES


def parameter_properties(root: Node) -> list[str]:
    """List the parameters of constructors that a modifier such as `private` makes properties too."""
    parameters = [node for node in walk(root) if node.type in _PARAMETERS]
    marks = {"accessibility_modifier", "override_modifier", "readonly"}
    return [field_text(node, "pattern") for node in parameters if marks & {child.type for child in node.children}]


def types_at_run_time(root: Node) -> Iterator[tuple[str, Node]]:
    """Find the types that the compiler may turn into values, each with the name of what has it.

    It does so for whatever has a decorator, which is how injectors and mappers learn of them.
    """
    for node in walk(root):
        arguments = node.child_by_field_name("type_arguments") if node.type == "call_expression" else None
        if arguments and _COMPILED_FROM_TYPES.match(field_text(node, "function")):
            yield field_text(node, "function"), arguments
        if node.type in _MEMBERS and _is_decorated(node):
            for holder in [node, *parts(node.child_by_field_name("parameters"))]:
                annotation = holder.child_by_field_name("type") or holder.child_by_field_name("return_type")
                if annotation:
                    yield field_text(holder, "name") or code(holder.child_by_field_name("pattern")), annotation


def _is_decorated(member: Node) -> bool:
    holders = [member, *parts(member.child_by_field_name("parameters"))]
    if field_text(member, "name") == "constructor":
        its_class = next((node for node in ancestors(member) if node.type in _CLASSES), member)
        holders += [its_class, its_class.parent or its_class]
    before = member.prev_named_sibling
    while before and before.type == "comment":
        before = before.prev_named_sibling
    if before and before.type == "decorator":
        return True
    return any(part.type == "decorator" for holder in holders for part in parts(holder))
