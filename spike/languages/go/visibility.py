"""Whether the program can see an edit of a Go file's imports, interfaces or comments."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.trees import code, field_text, has_parent, parse_at_any_size, parts, text, walk
from spike.languages.visibility.base import FileEdit, Visibility, changed_directives

# `go generate` is run by hand, and `go fix` only advises.
_DIRECTIVE = re.compile(r"//(?:go:(?!generate|fix)|export |line |extern )")
_OLD_CONSTRAINT = re.compile(r"// *\+build ")
_EXPECTED_OUTPUT = re.compile(r"(?im)^[ \t]*// *(?:unordered )?output:.*(?:\n[ \t]*//.*)*")
_ASSERTS_AN_INTERFACE = re.compile(r"var_[\w.]+=(?:\(\*\w+\)\(nil\)|&?\w+\{\}|new\(\w+\))")  # as `code` gives it


class GoVisibility(Visibility):
    """How to tell Go's harmless edits from the others. The order of its imports never matters."""

    def code(self, path: str, source: bytes) -> str | None:
        shape = super().code(path, source)
        return shape and shape.replace("<interface { }>", "any")

    def is_no_code(self, node: Node) -> bool:
        if node.type == "var_declaration":
            return _ASSERTS_AN_INTERFACE.fullmatch(code(node)) is not None
        return node.type in ("package_clause", "import_declaration") or _is_an_interface(node)

    def has_the_same_code(self, edit: FileEdit) -> bool:
        old, new = (parse_at_any_size(edit.path, source) for source in (edit.old, edit.new))
        if old is None or new is None or not super().has_the_same_code(edit):
            return False
        if edit.old and _package(old) != _package(new):
            return False
        # An interface that was there may decide a type switch. A new one cannot, since the code does not name it.
        old_imports, new_imports = ({each for each in _imports(root) if each[0] != "_"} for root in (old, new))
        return old_imports == new_imports and _interfaces(old) <= _interfaces(new)

    def reasons_in_the_file(self, edit: FileEdit) -> Iterator[str]:
        old, new = (parse_at_any_size(edit.path, source) for source in (edit.old, edit.new))
        if old is None or new is None:
            return
        before, after = ({package for name, package in _imports(root) if name == "_"} for root in (old, new))
        for package in sorted(before - after):
            yield f"it no longer imports {package}, which was there for what loading it does"
        for package in sorted(after - before):
            yield f"it now imports {package}, only for what loading it does"
        yield from changed_directives(_directives(edit.path, old), _directives(edit.path, new))
        if _code_for_cgo(old) != _code_for_cgo(new):
            yield 'it changes the comment above `import "C"`, which is compiled as C'


def _package(root: Node) -> list[str]:
    return [code(node) for node in parts(root) if node.type == "package_clause"]


def _is_an_interface(node: Node) -> bool:
    if node.type != "type_declaration" or not has_parent(node, "source_file"):
        return False
    return all(field_text(spec, "type").startswith("interface") for spec in parts(node))


def _interfaces(root: Node) -> set[str]:
    return {code(node).replace("interface{}", "any") for node in parts(root) if _is_an_interface(node)}


def _imports(root: Node) -> set[tuple[str, str]]:
    declarations = [node for node in parts(root) if node.type == "import_declaration"]
    specs = [node for declaration in declarations for node in walk(declaration) if node.type == "import_spec"]
    return {(field_text(spec, "name"), field_text(spec, "path")) for spec in specs}


def _directives(path: str, root: Node) -> list[tuple[str, str]]:
    """List the comments that steer the compiler, each with the start of the declaration below it."""
    comments = [child for node in walk(root) for child in node.children if child.type == "comment"]
    has_new_constraint = any(text(comment).startswith("//go:build") for comment in comments)
    found = []
    for comment in comments:
        if _DIRECTIVE.match(text(comment)) or (_OLD_CONSTRAINT.match(text(comment)) and not has_new_constraint):
            below = comment.next_named_sibling
            while below and below.type == "comment":
                below = below.next_named_sibling
            found.append((" ".join(text(comment).split()), " ".join(re.findall(r"\w+", text(below))[:2])))
    if path.endswith("_test.go"):
        found += [(" ".join(output.split()), "") for output in _EXPECTED_OUTPUT.findall(text(root))]
    return found


def _code_for_cgo(root: Node) -> list[str]:
    """List the lines of the comments that stand directly above `import "C"`."""
    lines: list[str] = []
    for spec in walk(root):
        if spec.type == "import_spec" and field_text(spec, "path") == '"C"':
            below = spec.parent if spec.parent and spec.parent.type == "import_declaration" else spec
            while (above := below.prev_named_sibling) and above.type == "comment":
                if above.end_point[0] + 1 < below.start_point[0]:
                    break
                lines = [line.strip() for line in text(above).splitlines()] + lines
                below = above
    return lines


VISIBILITY = GoVisibility()
