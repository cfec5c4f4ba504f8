"""Whether the program can see an edit of a JavaScript or TypeScript file's imports, types or directives."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from spike.languages.javascript.grammar import GRAMMAR
from spike.languages.javascript.visibility.erasing import is_erased, parameter_properties, types_at_run_time
from spike.languages.javascript.visibility.loading import JavaScriptImports
from spike.languages.javascript.visibility.module import Import, Module, imports_of, read_module
from spike.languages.syntax.stumbles import texts_of_stumbles
from spike.languages.syntax.trees import ancestors, code, field_text, is_docstring, parse_at_any_size, parts, text, walk
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit, Visibility, changed_directives
from spike.languages.visibility.imports import changed_loading

# What compilers, bundlers and test runners read in a comment.
_PRAGMA = re.compile(
    r"""@jsx\w*\ +\S+ | @(?:jest|vitest)-environment\ +\S+ | @ngInject | @vite-ignore
    | [#@]__(?:PURE|NO_SIDE_EFFECTS)__ | \bwebpack[A-Z]\w+:\ *[^\s,*]+""",
    re.VERBOSE,
)
_COMMENTED_OUT = re.compile(r"\A//.*/\*.*")  # a line of code that had a comment of its own
_AUTOMATIC_JSX = re.compile(r'"jsx"\s*:\s*"react-jsx|automatic|@vitejs/plugin-react|"(?:next|react-scripts|expo)"\s*:')
_CONFIG = re.compile(r"(?:^|/)(?:[jt]sconfig[^/]*\.json|package\.json|\.babelrc|babel\.config\.\w+|\.swcrc)$")


class JavaScriptVisibility(Visibility):
    """How to tell the harmless edits of JavaScript and TypeScript from the others."""

    def code(self, path: str, source: bytes) -> str | None:
        """Reduce a file to its code. TypeScript loses its types and casts, as it does when it is compiled."""
        root = parse_at_any_size(path, source)
        module = read_module(path, source)
        if root is None or module is None:
            return None
        return f"{self.shape(path, module.root)} {_holes(root)} {texts_of_stumbles(root)}"

    def is_no_code(self, node: Node) -> bool:
        return node.type == "hash_bang_line" or is_erased(node) or bool(imports_of(node))

    def has_the_same_code(self, edit: FileEdit) -> bool:
        old, new = _modules(edit)
        if old is None or new is None or not super().has_the_same_code(edit):
            return False
        # A name that is lost has a reason of its own. One that is gained, or comes from elsewhere, is code.
        before = _values_imported(old)
        after = _values_imported(new)
        return all(before.get(name) == source for name, source in after.items())

    def reasons_in_the_file(self, edit: FileEdit) -> Iterator[str]:
        old, new = _modules(edit)
        if old is None or new is None:
            return
        yield from changed_directives(_directives(old), _directives(new))
        kept = _values_imported(new)
        for name, is_passed_on in sorted(_values_imported(old).keys() - kept.keys()):
            if not is_passed_on and name in new.values:
                yield f"it uses `{name}` at run time, and no longer imports it as a value"
            elif is_passed_on and not any(entry.name == name and entry.is_type for entry in new.imports):
                yield f"it no longer exports `{name}`, which others may import"
        for name in sorted(set(parameter_properties(old.root)) ^ set(parameter_properties(new.root)))[:1]:
            yield f"it changes whether the constructor keeps `{name}` as a property"
        for name, _ in sorted(_types_at_run_time(old) ^ _types_at_run_time(new)):
            yield f"it changes the type of `{name}`, which the compiler hands to a decorator or turns into code"

    def reasons_in_the_project(self, edit: FileEdit, before: Tree, after: Tree) -> Iterator[str]:
        old, new = _modules(edit)
        if old is None or new is None or edit.is_a_move(before):
            return
        graph = JavaScriptImports(after)
        yield from changed_loading(edit.path, JavaScriptImports(before), graph)
        as_values = {entry.name for entry in old.imports if not entry.is_type}
        for entry in new.imports:
            if entry.is_passed_on and entry.is_type and entry.name in as_values and not _is_a_type(entry, new, graph):
                yield f"it exports `{entry.name}` only as a type, and others may need it as a value"
        for name in sorted(as_values - {entry.name for entry in new.imports if not entry.is_type}):
            if name in ("React", "h") and new.has_jsx and not _has_automatic_jsx(after):
                yield f"it no longer imports `{name}`, which its JSX is compiled to call"


def _modules(edit: FileEdit) -> tuple[Module | None, Module | None]:
    return read_module(edit.path, edit.old), read_module(edit.path, edit.new)


def _holes(root: Node) -> list[tuple[int, int]]:
    """Find the empty places in arrays such as `[, b]`, of which a shape keeps nothing."""
    arrays = [node for node in walk(root) if node.type in ("array", "array_pattern")]
    holes = []
    for number, array in enumerate(arrays):
        kinds = [child.type for child in array.children if child.type != "comment"]
        holes += [(number, place) for place, pair in enumerate(pairwise(kinds)) if pair in (("[", ","), (",", ","))]
    return holes


def _values_imported(module: Module) -> dict[tuple[str, bool], tuple[str, str]]:
    """Say where each value that a file uses or passes on comes from. A key is its name, and whether it is passed on."""
    found = {}
    for entry in module.imports:
        if entry.name and not entry.is_type and (entry.is_passed_on or entry.name in module.values):
            name = f"* from {entry.source}" if entry.name == "*" else entry.name
            found[name, entry.is_passed_on] = (entry.source.removeprefix("node:"), entry.imported)
    return found


def _is_a_type(entry: Import, importer: Module, graph: JavaScriptImports) -> bool:
    """Tell whether the file from which a name is passed on declares it as a type and nothing else."""
    source = graph.tree.text(graph.find(entry.source, importer.path) or "")
    kinds = re.findall(rf"\b(interface|type|class|enum|const|function)\s+{re.escape(entry.imported)}\b", source)
    return bool(kinds) and set(kinds) <= {"interface", "type"}


def _has_automatic_jsx(tree: Tree) -> bool:
    return any(map(_AUTOMATIC_JSX.search, tree.texts([path for path in tree.paths if _CONFIG.search(path)]).values()))


def _types_at_run_time(module: Module) -> set[tuple[str, str]]:
    found = [(name, code(annotation)) for name, annotation in types_at_run_time(module.root)]
    return {
        (name, f"{written} {found[:number].count((name, written))}") for number, (name, written) in enumerate(found)
    }


def _directives(module: Module) -> list[tuple[str, str]]:
    """List the shebang, the strings such as `"use strict"` that open a file or a function, and the pragmas."""
    comments = [_COMMENTED_OUT.sub("", text(comment)) for comment in _comments(module.root)]
    found = [(pragma, "") for comment in comments for pragma in _PRAGMA.findall(comment)]
    found += [(text(node).strip(), "") for node in parts(module.root) if node.type == "hash_bang_line"]
    functions = [node for node in walk(module.root) if node.type in GRAMMAR.functions]
    is_strict = module.is_an_es_module
    for number, owner in enumerate([module.root, *functions]):
        for directive in _prologue(owner.child_by_field_name("body") or owner):
            is_in_a_class = any(node.type == "class_body" for node in ancestors(owner))
            if directive != "use strict" or not (is_strict or is_in_a_class):
                found.append((f"'{directive}'", f"{number} {field_text(owner, 'name')}"))
            is_strict = is_strict or (directive == "use strict" and owner == module.root)
    return found


def _prologue(body: Node) -> Iterator[str]:
    for statement in parts(body):
        if is_docstring(statement):
            yield text(parts(statement)[0])[1:-1]
        elif statement.type != "hash_bang_line":
            return


def _comments(root: Node) -> Iterator[Node]:
    return (child for node in walk(root) for child in node.children if child.type == "comment")


VISIBILITY = JavaScriptVisibility()
